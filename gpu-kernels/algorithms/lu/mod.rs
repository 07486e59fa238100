//! LU with partial pivoting in registers, and from it the solve or the log-determinant.

mod determinant;

use core::array;
use core::marker::PhantomData;

pub use determinant::Determinant;

use crate::Program;
use crate::abi::{Geometry, LuArgs, NOT_FINITE, SUCCESS, Strided};
use crate::algorithms::pivot::{Pivoting, first_failure};
use crate::arch::memory::Word;
use crate::arch::warp::warp_reduce;
use crate::layout::image::Image;
use crate::layout::stage::Span;
use crate::layout::team::Team;
use crate::layout::tile::RollingTile;
use crate::number::real::{Divisor, Real};

pub struct Lu<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

impl<T: Real, L: Team, const R: usize, const C: usize> Program for Lu<T, L, R, C> {
    type Args = LuArgs;
    const GEOMETRY: Geometry = RollingTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &LuArgs) {
        let span = Span::of_block(args.spans);
        // SAFETY: `a` is an operand.
        unsafe { span.load::<T>(&args.a) };
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            let (a, m) = (slot.image(&args.a).holding(T::FORMAT), slot.index());
            let factors =
                Factors::<T, L, R>::new::<C>(a, args.n, slot.scratch::<L>(Self::GEOMETRY.scratch), slot.live);
            if args.slogdet.is_given() {
                let determinant = factors.determinant();
                if slot.leads::<L>() {
                    // SAFETY: the result has two elements for each matrix.
                    unsafe { determinant.write::<T>(args.slogdet.only(m), factors.status) };
                }
            } else {
                let [b, x] = [args.b, args.x].map(|operand| operand.only(m).holding(T::FORMAT));
                // SAFETY: both have n rows and that many columns, and the slot is a matrix of the launch.
                unsafe {
                    let status = factors.solve(b, x, args.right_hand_sides, slot.live);
                    if slot.leads::<L>() {
                        args.status.write(m, status);
                    }
                }
            }
            L::sync();
        });
    }
}

/// L and U in shared memory, in the rows of A that they came from.
struct Factors<T, L, const R: usize> {
    image: Image,
    n: u32,
    /// The address of a table: the row of A that was the pivot of each step.
    order: u32,
    status: i32,
    types: PhantomData<(T, L)>,
}

impl<T: Real, L: Team, const R: usize> Factors<T, L, R> {
    /// Factors `image` in place. Each step's column is final, and goes straight back to it.
    fn new<const C: usize>(image: Image, n: u32, scratch: u32, live: bool) -> Self {
        let mut tile = RollingTile::<T, L, R, C>::load(image, n, scratch);
        let order = RollingTile::<T, L, R, C>::table(scratch);
        let mut pivoting = Pivoting::<L, R>::new(n);
        L::sync();
        let mut status = if L::any(!tile.is_below(T::INFINITY)) { NOT_FINITE } else { SUCCESS };
        for k in 0..n {
            let column = tile.column(k);
            let choice = pivoting.choose_exactly(column);
            let i = choice.unwrap_or(0);
            let pivot = L::from_row(RollingTile::<T, L, R, C>::select(column, i), i);
            status = first_failure(status, k, choice.is_some(), pivot.is_finite());
            pivoting.retire(i, k);

            let divisor = Divisor::new(pivot);
            let multipliers =
                array::from_fn(
                    |r| if pivoting.is_candidate(r) { divisor.divide(column[r]) } else { T::ZERO },
                );
            for r in 0..R {
                if live & RollingTile::<T, L, R, C>::holds_column(k) & (L::dealt_row(r) < n) {
                    image.set(
                        L::dealt_row(r),
                        k,
                        if pivoting.is_candidate(r) { multipliers[r] } else { column[r] },
                    );
                }
            }
            if L::lane() == 0 {
                i.store_shared(order + 4 * k);
            }
            tile.eliminate(k, multipliers, tile.row(i), [T::ZERO; R]);
        }
        L::sync();
        Self { image, n, order, status, types: PhantomData }
    }

    fn pivot_row(&self, k: u32) -> u32 {
        u32::load_shared(self.order + 4 * k.min(self.n - 1))
    }

    fn determinant(&self) -> Determinant {
        let own: [u32; R] = array::from_fn(|r| self.pivot_row(L::dealt_row(r)));
        let (mut determinant, mut inversions) = (Determinant::ONE, 0);
        for k in 0..self.n {
            let i = self.pivot_row(k);
            determinant.multiply(self.image.get::<T>(i, k).to_f64());
            inversions += (0..R).map(|r| u32::from((L::dealt_row(r) < k) & (own[r] > i))).sum::<u32>();
        }
        determinant.exchange_rows(warp_reduce(inversions, L::DOWN, |a, b| a + b));
        determinant
    }

    /// Writes X, and gives the status. Each column of lanes takes its own right-hand sides.
    ///
    /// # Safety
    ///
    /// If `live`, `b` and `x` must have n rows and `columns` columns.
    unsafe fn solve(&self, b: Strided, x: Strided, columns: u64, live: bool) -> i32 {
        let rows: [u32; R] = array::from_fn(|r| self.pivot_row(L::dealt_row(r)));
        let for_each_column = |body: &mut dyn FnMut(u64, [bool; R])| {
            for group in 0..columns.div_ceil(L::ACROSS.into()) {
                let j = group * u64::from(L::ACROSS) + u64::from(L::column());
                body(j, array::from_fn(|r| live & (j < columns) & (L::dealt_row(r) < self.n)));
            }
        };
        let store = |j: u64, exists: [bool; R], values: [T; R]| {
            // SAFETY: each access is to an element that exists.
            (0..R).filter(|&r| exists[r]).for_each(|r| unsafe { x.set(L::dealt_row(r), j, values[r]) })
        };

        let mut finite = true;
        for_each_column(&mut |j, exists| {
            // SAFETY: as above.
            let load = |r: usize| if exists[r] { unsafe { b.get(rows[r], j) } } else { T::ZERO };
            let values = self.substitute(rows, array::from_fn(load));
            finite &= (0..R).fold(true, |all, r| all & (!exists[r] | values[r].is_finite()));
            store(j, exists, values);
        });
        let status = if L::any(!finite) && self.status == SUCCESS { NOT_FINITE } else { self.status };
        if status != SUCCESS {
            for_each_column(&mut |j, exists| store(j, exists, [T::NAN; R]));
        }
        status
    }

    /// U⁻¹ L⁻¹ x, for a vector dealt out down a column of lanes. `rows` are its rows of the image.
    fn substitute(&self, rows: [u32; R], mut x: [T; R]) -> [T; R] {
        let steps = |register: usize| register as u32 * L::DOWN..self.n.min((register as u32 + 1) * L::DOWN);
        let subtract = |x: &mut [T; R], r: usize, k: u32, x_k: T| {
            x[r] = (-self.image.get::<T>(rows[r], k)).fma(x_k, x[r])
        };
        for register in 0..R {
            for k in steps(register) {
                let x_k = L::from_row(x[register], k);
                for r in 0..R {
                    if r > register || (r == register && L::dealt_row(r) > k) {
                        subtract(&mut x, r, k, x_k);
                    }
                }
            }
        }
        for register in (0..R).rev() {
            let diagonal =
                Divisor::new(self.image.get(rows[register], L::dealt_row(register).min(self.n - 1)));
            for k in steps(register).rev() {
                let x_k = L::from_row(diagonal.divide(x[register]), k);
                for r in 0..R {
                    if r < register || (r == register && L::dealt_row(r) < k) {
                        subtract(&mut x, r, k, x_k);
                    }
                }
                x[register] = if L::dealt_row(register) == k { x_k } else { x[register] };
            }
        }
        x
    }
}
