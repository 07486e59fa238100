//! A panel's update of a work matrix: BLAS's `gemm` or `herk`, whose depth is the panel's width.
//!
//! Each element takes the steps in their order, so its bits are those of single steps.

use core::array;
use core::ops::Range;

use super::buffer::PanelBuffer;
use super::matrix::WorkMatrix;
use crate::arch::memory::{Chunk, Word};
use crate::arch::mma::mma_f64;
use crate::arch::warp::{WARP, lane_id};
use crate::arch::{opaque, stay_rolled};
use crate::layout::line::load_line;
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::Number;

/// The steps in one turn of a loop. A buffer has zeros from its last step up to a multiple of this.
const UNROLLED: u32 = 8;

/// The neighbouring chunks of a row that a patch deals to different lanes.
const ACROSS: u32 = 4;

#[derive(Clone, Copy)]
pub struct Product<T, const W: usize> {
    pub left: PanelBuffer<T, W>,
    pub right: PanelBuffer<T, W>,
    pub steps: u32,
    /// Then the right factor is conjugated, and only the lower triangle matters.
    pub is_hermitian: bool,
    /// Panels go up and down the matrix in turn, so each starts with the rows that are still in the cache.
    pub goes_up: bool,
}

/// A rectangle of the matrix, which some lanes update together.
pub trait Patch<T> {
    /// One for matrices of few columns, which would leave lanes idle.
    type Small: Patch<T>;
    const LANES: u32;
    const ROWS: u32;
    const COLUMNS: u32;

    /// Updates the patch that starts at (`i`, `j`), as far as `c` goes.
    fn subtract<const W: usize, const ON_CHIP: bool>(
        c: WorkMatrix<T, ON_CHIP>,
        i: u32,
        j: u32,
        product: Product<T, W>,
    );
}

/// Subtracts the product from these `rows` of `c`, from column `first` on, with the block `L`.
///
/// Both start at multiples of 8.
pub fn subtract_product<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool>(
    mut c: WorkMatrix<T, ON_CHIP>,
    rows: Range<u32>,
    first: u32,
    product: Product<T, W>,
) {
    if first >= c.columns || rows.is_empty() {
        return;
    }
    c.rows = rows.end;
    // With a constant depth, rustc would move the arithmetic to the stores, and keep every operand until then.
    let product = Product { steps: opaque(product.steps), ..product };
    let last = (rows.end - 1 - rows.start) / P::ROWS * P::ROWS;
    let row = |i: u32| if product.goes_up { rows.start + last.saturating_sub(i - rows.start) } else { i };
    let patches_at = |i: u32| {
        let end = if product.is_hermitian { c.columns.min(row(i) + P::ROWS) } else { c.columns };
        (end - first).div_ceil(P::COLUMNS)
    };
    let (mut i, mut index) = (rows.start, L::lane() / P::LANES);
    loop {
        stay_rolled();
        while index >= patches_at(i) {
            stay_rolled();
            (i, index) = (i + P::ROWS, index - patches_at(i));
        }
        if i >= rows.end {
            return;
        }
        P::subtract(c, row(i), first + index * P::COLUMNS, product);
        index += L::SIZE / P::LANES;
    }
}

/// A quarter of a warp, in which a lane has `R` by `C` elements.
///
/// The lanes of a pair read the same chunks of the right factor, and every other lane those of the left, which
/// halves the time of each load. The two lanes' rows are four apart, and so in different banks.
pub struct InRegisters<const R: usize, const C: usize>;

impl<T: Number, const R: usize, const C: usize> Patch<T> for InRegisters<R, C> {
    type Small = InRegisters<4, 4>;
    const LANES: u32 = 2 * ACROSS;
    const ROWS: u32 = 2 * R as u32;
    const COLUMNS: u32 = ACROSS * C as u32;

    fn subtract<const W: usize, const ON_CHIP: bool>(
        c: WorkMatrix<T, ON_CHIP>,
        i: u32,
        j: u32,
        product: Product<T, W>,
    ) {
        let (each, apart) = (T::IN_A_CHUNK, ACROSS * T::IN_A_CHUNK as u32);
        let row = |r: usize| i + lane_id() % 2 * 4 + (r / 4 * 8 + r % 4) as u32;
        let j = j + lane_id() / 2 % ACROSS * each as u32;
        let mut values: [[T; C]; R] = c.patch(array::from_fn(row), j, apart);
        let (last_row, last_column) = ((c.rows - 1) / 4 * 4, c.padded_columns() - each as u32);
        let left: [u32; R] = array::from_fn(|r| product.left.address(0, row(r).min(last_row)));
        let right: [u32; C] =
            array::from_fn(|index| product.right.address(0, (j + index as u32 * apart).min(last_column)));
        for start in strided(0, product.steps, UNROLLED) {
            stay_rolled();
            for step in 0..UNROLLED {
                let offset = (start + step) * PanelBuffer::<T, W>::STEP_BYTES;
                let mut chunk = Chunk::default();
                let u: [T; C] = array::from_fn(|c| {
                    if c % each == 0 {
                        chunk = Chunk::load_shared(right[c / each] + offset);
                    }
                    T::of_chunk(chunk, c % each).conj_if(product.is_hermitian)
                });
                for four in 0..R / 4 {
                    let l: [T; 4] = load_line(left[4 * four] + offset, |_| true);
                    for r in 0..4 {
                        let own = &mut values[4 * four + r];
                        *own = array::from_fn(|c| l[r].negated().fma(u[c], own[c]));
                    }
                }
            }
        }
        c.set_patch(array::from_fn(row), j, apart, values);
    }
}

/// A warp's square of 32, in `f64`.
pub struct OnTensorCores;

impl Patch<f64> for OnTensorCores {
    type Small = Self;
    const LANES: u32 = WARP;
    const ROWS: u32 = 32;
    const COLUMNS: u32 = 32;

    fn subtract<const W: usize, const ON_CHIP: bool>(
        c: WorkMatrix<f64, ON_CHIP>,
        i: u32,
        j: u32,
        product: Product<f64, W>,
    ) {
        let (g, t) = (lane_id() / ACROSS, lane_id() % ACROSS);
        // Neighbouring groups' rows are four apart, and so in different banks.
        let row = |r: usize| i + 8 * r as u32 + g % 2 * 4 + g / 2;
        let mut values: [[f64; 8]; 4] = c.patch(array::from_fn(row), j + 2 * t, 8);
        let left: [u32; 4] = array::from_fn(|r| product.left.address(t, row(r).min(c.rows - 1)));
        let right: [u32; 4] = array::from_fn(|block| {
            product.right.address(t, (j + 8 * block as u32 + g).min(c.padded_columns() - 1))
        });
        for start in strided(0, product.steps, UNROLLED) {
            stay_rolled();
            for four in 0..UNROLLED / 4 {
                let offset = (start + 4 * four) * PanelBuffer::<f64, W>::STEP_BYTES;
                let l = left.map(|address| f64::load_shared(address + offset).negated());
                let u = right.map(|address| f64::load_shared(address + offset));
                for half in 0..2 {
                    for block in 0..4 {
                        let place = |index: usize| (2 * half + index / 2, 2 * block + index % 2);
                        let mut sums = array::from_fn(|index| values[place(index).0][place(index).1]);
                        mma_f64::<false>([l[2 * half], l[2 * half + 1]], u[block], &mut sums);
                        (0..4).for_each(|index| values[place(index).0][place(index).1] = sums[index]);
                    }
                }
            }
        }
        c.set_patch(array::from_fn(row), j + 2 * t, 8, values);
    }
}
