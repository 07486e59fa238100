//! Substitution by panels, BLAS's `trsm`, with a block's right-hand sides in shared memory.
//!
//! A thread solves for a panel's rows of one right-hand side, while the other warps fetch the rest of the panel.
//! All later rows then lose their share as one product. The bits are those of single steps.

use core::array;
use core::marker::PhantomData;

use crate::abi::delayed::SEGMENT;
use crate::abi::substitution::{Half, Sweep};
use crate::abi::{Conjugated, Strided};
use crate::arch::warp::{WARP, lane_id, warp_reduce_max};
use crate::arch::{choose, computed, stay_rolled};
use crate::layout::delayed::{PanelBuffer, Patch, Product, WorkMatrix, subtract_product};
use crate::layout::line::load_line;
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::{Divisor, Number};

/// A warp loads a strip of so many rows at once, four steps wide. That fills its sectors in either layout.
const STRIP: u32 = 8;
/// The strips whose loads it has in flight together.
const ABREAST: usize = 4;

/// The triangle of a sweep, as a lower one.
#[derive(Clone, Copy)]
pub struct Triangle {
    stored: Strided,
    last: u32,
    half: Half,
    unit: bool,
}

impl Triangle {
    /// # Safety
    ///
    /// `a` must be a matrix of order `n`.
    pub unsafe fn new(a: Strided, n: u32, Sweep { half, unit, conjugated }: Sweep) -> Self {
        let conjugated = Conjugated::new(a.conjugated.is_set() != conjugated.is_set());
        Self { stored: Strided { conjugated, ..a }, last: n - 1, half, unit }
    }

    /// What row `i` or, if not `IS_ROW`, column `i` adds to an element's address. The last stands in for any beyond it.
    fn offset<const IS_ROW: bool>(self, i: u32) -> u64 {
        let i = i.min(self.last);
        let i = if self.half == Half::Lower { i } else { self.last - i };
        let is_stored_row = IS_ROW != (self.half == Half::Mirror);
        let (index, stride) = match (is_stored_row, self.stored.packed) {
            (true, true) => (i * (i + 1) / 2, self.stored.column),
            (true, false) => (i, self.stored.row),
            (false, _) => (i, self.stored.column),
        };
        u64::from(index).wrapping_mul(stride as u64)
    }

    /// By the offsets of its row and its column. Above the diagonal it gives junk.
    fn get<T: Number>(self, row: u64, column: u64) -> T {
        let address = self.stored.address.wrapping_add(row).wrapping_add(column);
        // SAFETY: the matrix has that row and that column. A packed row runs on into the later ones.
        unsafe { Strided { address, ..self.stored }.get(0u32, 0u32) }
    }
}

/// The block `L` takes up to `COLUMNS` right-hand sides. Panels are `W` wide, and updates go by patches `P`.
pub struct Panels<T, L, P, const W: usize, const COLUMNS: u32> {
    /// This panel's diagonal block and the next one's, by their rows within a segment.
    diagonal: PanelBuffer<T, W>,
    /// The panel's solved rows.
    right: PanelBuffer<T, W>,
    /// The panel below its diagonal block.
    left: PanelBuffer<T, W>,
    shape: PhantomData<(L, P)>,
}

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const COLUMNS: u32> Panels<T, L, P, W, COLUMNS> {
    const WIDTH: u32 = W as u32;
    const SOLVING_WARPS: u32 = COLUMNS.div_ceil(WARP);
    const FETCHING_WARPS: u32 = L::SIZE / WARP - Self::SOLVING_WARPS;
    const SEGMENT_BYTES: u32 = Self::WIDTH * PanelBuffer::<T, W>::STEP_BYTES;
    /// What precedes the last buffer, which has a segment for every 32 rows.
    pub const BYTES: u32 = (1 + COLUMNS.div_ceil(SEGMENT)) * Self::SEGMENT_BYTES;

    pub fn at(address: u32) -> Self {
        const { assert!(2 * Self::WIDTH <= SEGMENT && Self::WIDTH.is_multiple_of(STRIP)) };
        let [diagonal, right, left] =
            [0, Self::SEGMENT_BYTES, Self::BYTES].map(|offset| PanelBuffer::at(address + offset));
        Self { diagonal, right, left, shape: PhantomData }
    }

    /// Replaces `sides`, whose rows before `start` are zero, by L⁻¹ times it. It has a barrier at either end.
    pub fn sweep(&self, l: Triangle, sides: WorkMatrix<T, true>, start: u32) {
        // The reduction tells ptxas that the warp stays together.
        let (warp, n) = (warp_reduce_max(L::lane() / WARP), sides.rows);
        let sides = if l.half == Half::Lower { sides } else { sides.upside_down() };
        // The first turn only fetches the first diagonal block.
        for end in strided(start, n + Self::WIDTH, Self::WIDTH) {
            stay_rolled();
            let (first, is_first_turn) = (end.wrapping_sub(Self::WIDTH), end == start);
            if warp >= Self::SOLVING_WARPS {
                self.fetch(l, warp - Self::SOLVING_WARPS, end, if is_first_turn { end } else { n });
            } else if !is_first_turn && L::lane() < sides.padded_columns() {
                self.solve(sides, first, l.unit);
            }
            L::sync();
            if !is_first_turn && end < n {
                let (left, right) = (self.left, self.right);
                let product =
                    Product { left, right, steps: Self::WIDTH, is_hermitian: false, goes_up: false };
                subtract_product::<T, L, P, W, true>(sides, end..n, 0, product);
                L::sync();
            }
        }
    }

    /// The first `warp` fetches the diagonal block that starts at `corner`, and the others the panel on its left, up to row `end`.
    fn fetch(&self, l: Triangle, warp: u32, corner: u32, end: u32) {
        const ROWS: u32 = STRIP * ABREAST as u32;
        let (is_diagonal, step) = (warp == 0, |index: usize| lane_id() % 4 + 4 * index as u32);
        let (start, end, column) = match is_diagonal {
            true => (corner, corner + Self::WIDTH, corner),
            false => (corner + (warp - 1) * ROWS, end, corner.wrapping_sub(Self::WIDTH)),
        };
        for first in strided(start, end, (Self::FETCHING_WARPS - 1) * ROWS) {
            stay_rolled();
            let row = |strip: usize| first + strip as u32 * STRIP + lane_id() / 4;
            let columns: [u64; W] = array::from_fn(|index| l.offset::<false>(column + step(index)));
            // The last row stands in for those that do not exist, since a branch would part the loads.
            let values: [[T; W]; ABREAST] = array::from_fn(|strip| {
                let row = l.offset::<true>(row(strip).min(end - 1));
                array::from_fn(|index| if index < W / 4 { l.get(row, columns[index]) } else { T::ZERO })
            });
            for strip in 0..ABREAST {
                let i = row(strip);
                let address =
                    choose(is_diagonal, self.diagonal.address(0, i % SEGMENT), self.left.address(0, i));
                for index in 0..W / 4 {
                    if i < end.next_multiple_of(STRIP) {
                        values[strip][index]
                            .store_shared(address + step(index) * PanelBuffer::<T, W>::STEP_BYTES);
                    }
                }
            }
        }
    }

    /// Solves for this thread's column in the panel's rows, from `first` on.
    fn solve(&self, sides: WorkMatrix<T, true>, first: u32, unit: bool) {
        let (j, last) = (L::lane(), sides.rows - 1);
        // Rows beyond the last go to the buffer, which no update then reads.
        let place = |k: usize| {
            let i = first + k as u32;
            choose(i <= last, sides.address(i, j), self.right.address(k as u32, j))
        };
        let mut x: [T; W] = array::from_fn(|k| sides.get((first + k as u32).min(last), j));
        for k in 0..W {
            let l: [T; W] = load_line(self.diagonal.address(k as u32, first % SEGMENT), |i| i >= k);
            let divisor = Divisor::new(choose(unit, T::ONE, l[k]));
            // Other rows make do with a quotient that may be an ulp off, which shortens the chain.
            let known = divisor.estimate(x[k]);
            known.store_shared(self.right.address(k as u32, j));
            divisor.divide(x[k]).store_shared(place(k));
            x = array::from_fn(|i| if i > k { computed(l[i].negated().fma(known, x[i])) } else { x[i] });
        }
    }
}
