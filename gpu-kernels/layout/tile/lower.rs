use core::array;
use core::hint::select_unpredictable;
use core::marker::PhantomData;

use crate::abi::{Above, Geometry, Strided};
use crate::arch::opaque;
use crate::layout::team::{Relay, Team};
use crate::layout::view::SharedView;
use crate::number::Number;

/// A lower triangle, with its columns dealt out in turn like its rows.
///
/// Registers wholly above the diagonal are never touched, so they do not exist. Those that straddle
/// it hold junk in the lanes above it.
pub struct LowerTile<T, L, const R: usize, const C: usize> {
    pub values: [[T; C]; R],
    relay: Relay,
    team: PhantomData<L>,
}

/// Step `k` of an algorithm, whose diagonal element is in register (`r`, `c`) of some lane.
#[derive(Clone, Copy)]
pub struct Step {
    pub k: u32,
    pub r: usize,
    pub c: usize,
}

impl<T: Number, L: Team, const R: usize, const C: usize> LowerTile<T, L, R, C> {
    pub const GEOMETRY: Geometry = {
        let width = C as u32 * L::ACROSS;
        assert!(L::DOWN.is_multiple_of(L::ACROSS) && R as u32 * L::DOWN >= width);
        let scratch = Relay::bytes::<T, L>(R);
        Geometry {
            rows: width,
            columns: width,
            team: L::SIZE,
            scratch,
            repeats: L::SIZE == 1,
            ..Geometry::unbounded(T::FORMAT)
        }
    };

    /// The register row in which register column `c` meets the diagonal.
    pub const fn diagonal_row(c: usize) -> usize {
        c * L::ACROSS as usize / L::DOWN as usize
    }

    /// Runs `body` for each register that holds part of the triangle.
    pub fn for_each_register(mut body: impl FnMut(usize, usize)) {
        for r in 0..R {
            for c in 0..C {
                if r >= Self::diagonal_row(c) {
                    body(r, c);
                }
            }
        }
    }

    /// Runs `body` for k from 0 to `n`, unrolled just so far that the step's registers are constants.
    pub fn for_each_step(n: u32, mut body: impl FnMut(Step)) {
        for c in 0..C {
            let first = c as u32 * L::ACROSS;
            let step = |k| Step { k, r: Self::diagonal_row(c), c };
            if first >= n {
            } else if L::ACROSS == 1 {
                body(step(first));
            } else {
                let (mut k, end) = (opaque(first), n.min(first + L::ACROSS));
                loop {
                    body(step(k));
                    k += 1;
                    if k == end {
                        break;
                    }
                }
            }
        }
    }

    /// Reads nothing above the diagonal.
    pub fn load(view: SharedView, n: u32, scratch: u32) -> Self {
        let mut values = [[T::ZERO; C]; R];
        let row = |r| L::dealt_row(r).min(n - 1);
        let rows: [u32; R] = array::from_fn(|r| opaque(view.row_address(row(r))));
        view.specialise::<T, _>(|view| {
            let offsets: [u32; C] = view.column_offsets(L::column(), L::ACROSS, n - 1);
            Self::for_each_register(|r, c| {
                let limit = if r == Self::diagonal_row(c) { row(r) * view.column } else { u32::MAX };
                values[r][c] = view.load(rows[r] + offsets[c].min(limit));
            });
        });
        Self { values, relay: Relay::new::<T, L>(scratch, R), team: PhantomData }
    }

    /// Loads from device memory. Padding and the junk above the diagonal are zero.
    ///
    /// # Safety
    ///
    /// `matrix` must be of order `n`, in full storage, and hold `T`.
    pub unsafe fn fetch(matrix: Strided, n: u32, scratch: u32) -> Self {
        let mut values = [[T::ZERO; C]; R];
        // SAFETY: the element is in the triangle.
        Self::for_each_element(matrix, n, |r, c, address| values[r][c] = unsafe { T::load_global(address) });
        Self { values, relay: Relay::new::<T, L>(scratch, R), team: PhantomData }
    }

    /// Stores to device memory, with NaN for a matrix that `failed`.
    ///
    /// # Safety
    ///
    /// As for `fetch`, and `matrix` must be an output.
    pub unsafe fn deliver(&self, matrix: Strided, n: u32, failed: bool) {
        Self::for_each_element(matrix, n, |r, c, address| {
            let value = if failed { T::NAN } else { self.values[r][c] };
            // SAFETY: the element is in the triangle.
            unsafe { value.store_global(address) }
        });
    }

    /// Sets every element above the diagonal in device memory.
    ///
    /// # Safety
    ///
    /// As for `deliver`.
    pub unsafe fn fill_above(matrix: Strided, n: u32, value: T) {
        Self::for_each_element(matrix.transposed(), n, |r, c, address| {
            if r > Self::diagonal_row(c) || L::dealt_row(r) != L::dealt_column(c) {
                // SAFETY: the matrix is square.
                unsafe { value.store_global(address) }
            }
        });
    }

    /// Runs `body` for each register of this lane that holds an element of the triangle, with its address.
    fn for_each_element(matrix: Strided, n: u32, mut body: impl FnMut(usize, usize, u64)) {
        let rows: [_; R] = array::from_fn(|r| matrix.from(0, L::dealt_row(r).into(), L::column().into()));
        Self::for_each_register(|r, c| {
            if (L::dealt_row(r) < n) & !Self::is_above(r, c) {
                body(r, c, rows[r].at(0u32, c as u32 * L::ACROSS));
            }
        });
    }

    /// This lane's rows of the diagonal. Padding repeats the last.
    pub fn load_diagonal(view: SharedView, n: u32) -> [T; R] {
        array::from_fn(|r| view.get(L::dealt_row(r).min(n - 1), L::dealt_row(r).min(n - 1)))
    }

    /// Whether this lane has the step's column.
    pub fn holds_column(step: Step) -> bool {
        L::ACROSS == 1 || L::dealt_column(step.c) == step.k
    }

    /// This lane's rows of the step's column, from register `step.r` on.
    pub fn column(&mut self, step: Step) -> [T; R] {
        self.relay.column::<T, L, R>(array::from_fn(|r| self.values[r][step.c]), step.r, step.k % L::ACROSS)
    }

    /// Overwrites the step's column, from register `step.r` on.
    pub fn set_column(&mut self, step: Step, column: [T; R]) {
        for r in 0..R {
            if r >= step.r {
                self.values[r][step.c] =
                    if Self::holds_column(step) { column[r] } else { self.values[r][step.c] };
            }
        }
    }

    /// Adds `a` times `b` to a register, if `wanted`. A branch, once unrolled, would be slow to compile.
    pub fn add_if(&mut self, wanted: bool, r: usize, c: usize, a: T, b: T) {
        let value = &mut self.values[r][c];
        *value = select_unpredictable(wanted, a.fma(b, *value), *value);
    }

    /// Whether register (`r`, `c`) of this lane lies above the diagonal.
    fn is_above(r: usize, c: usize) -> bool {
        r == Self::diagonal_row(c) && L::dealt_column(c) > L::dealt_row(r)
    }

    /// Whether all this lane's elements are below `limit` in magnitude, and so none is NaN.
    pub fn is_below(&self, limit: T::Real, n: u32) -> bool {
        let mut rows = [true; R];
        Self::for_each_register(|r, c| rows[r] &= Self::is_above(r, c) | self.values[r][c].is_below(limit));
        (0..R).fold(true, |all, r| all & (rows[r] | (L::dealt_row(r) >= n)))
    }

    pub fn store(&self, view: SharedView, n: u32, above: Above, keep_diagonal: bool) {
        let full = SharedView { packed: false, ..view };
        view.specialise::<T, _>(|view| {
            self.store_lines(view, n, keep_diagonal, |value, i, j| {
                value.real_if((above == Above::Mirror) & (i == j))
            });
            if above != Above::Keep {
                let mirror = |value: T, _, _| if above == Above::Mirror { value.conj() } else { T::ZERO };
                self.store_lines(full.holding(view.format).transposed(), n, true, mirror);
            }
        });
    }

    fn store_lines(&self, view: SharedView, n: u32, skip_diagonal: bool, convert: impl Fn(T, u32, u32) -> T) {
        let rows: [u32; R] = array::from_fn(|r| opaque(view.row_address(L::dealt_row(r))));
        Self::for_each_register(|r, c| {
            let (i, j) = (L::dealt_row(r), L::dealt_column(c));
            if (i < n) & (r > Self::diagonal_row(c) || j + u32::from(skip_diagonal) <= i) {
                view.store(rows[r] + opaque(j * view.column), convert(self.values[r][c], i, j));
            }
        });
    }
}
