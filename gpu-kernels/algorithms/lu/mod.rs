//! LU with partial pivoting in registers, and from it the solve or the log-determinant.
//!
//! A matrix that shows itself near the ends of the range is read again, shifted, and factored again.

mod determinant;
mod solve;

use core::array;
use core::marker::PhantomData;

pub use determinant::Determinant;

use crate::Program;
use crate::abi::scaling::Band;
use crate::abi::{Geometry, LuArgs, NOT_FINITE, SUCCESS};
use crate::algorithms::pivot::{Pivoting, first_failure};
use crate::algorithms::shifts::Shifts;
use crate::arch::memory::{Chunk, Word};
use crate::arch::opaque;
use crate::arch::warp::warp_reduce;
use crate::layout::image::Image;
use crate::layout::stage::Span;
use crate::layout::team::Team;
use crate::layout::tile::RollingTile;
use crate::number::real::{Divisor, Real};

pub struct Lu<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

impl<T: Real, L: Team, const R: usize, const C: usize> Program for Lu<T, L, R, C> {
    type Args = LuArgs;
    /// The tile's table has the order of the pivots, and the shifts follow it.
    const GEOMETRY: Geometry = {
        let tile = RollingTile::<T, L, R, C>::GEOMETRY;
        Geometry { scratch: tile.scratch + (4 * tile.rows).next_multiple_of(2 * Chunk::BYTES), ..tile }
    };

    unsafe fn run(args: &LuArgs) {
        let span = Span::of_block(args.spans);
        // SAFETY: `a` is an operand.
        unsafe { span.load::<T>(&args.a) };
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            let (a, m) = (slot.image(&args.a).holding(T::FORMAT), slot.index());
            // SAFETY: the slot is a matrix of the launch, and `Factors` asks only for its elements.
            let source = |i: u32, j: u32| unsafe { args.source.only(m).holding(T::FORMAT).get(i, j) };
            let scratch = slot.scratch::<L>(Self::GEOMETRY.scratch);
            let factors = Factors::<T, L, R>::new::<C>(a, source, args.n, scratch, slot.live);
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

/// What is factored.
#[derive(Clone, Copy, PartialEq)]
enum Attempt {
    /// A as it is.
    Plain,
    Shifted,
    /// Shifted so far down that no growth can overflow.
    Shrunk,
}

impl Attempt {
    fn band<T: Real>(self, n: u32) -> Band {
        match self {
            Self::Plain => Band::WHOLE,
            Self::Shifted => Band::of_matrix(T::FORMAT),
            Self::Shrunk => Band::with_room(T::FORMAT, n),
        }
    }
}

/// L and U in shared memory, in the rows of A that they came from.
struct Factors<T, L, const R: usize> {
    image: Image,
    n: u32,
    /// The address of a table: the row of A that was the pivot of each step.
    order: u32,
    /// The address of the table of [`Shifts`], which a plain attempt has not filled.
    shifts: u32,
    attempt: Attempt,
    status: i32,
    types: PhantomData<(T, L)>,
}

impl<T: Real, L: Team, const R: usize> Factors<T, L, R> {
    /// A single element has nothing to eliminate, and so needs no shifts.
    const ELIMINATES: bool = L::SIZE > 1 || R > 1;

    /// Factors `image` in place. `source` gives its elements again.
    fn new<const C: usize>(
        image: Image,
        source: impl Fn(u32, u32) -> T,
        n: u32,
        scratch: u32,
        live: bool,
    ) -> Self {
        let order = RollingTile::<T, L, R, C>::table(scratch);
        let shifts = order + 4 * RollingTile::<T, L, R, C>::GEOMETRY.rows;
        let (mut status, moderate) = Self::eliminate::<C>(image, n, scratch, live);
        let mut attempt = Attempt::Plain;
        let mut next = if status == SUCCESS && moderate { attempt } else { Attempt::Shifted };
        while Self::ELIMINATES && L::any_in_step(next != attempt) {
            // The warp's other teams repeat their last attempt, and get the same bits.
            let band = next.band::<T>(n);
            let finite = Shifts::<L>::new(shifts, n, band).measure(&source);
            Shifts::<L>::new(shifts, if live { n } else { 0 }, band).apply(&source, image);
            // With n hidden, the first attempt does not keep its addresses in registers for this one.
            status = Self::eliminate::<C>(image, opaque(n), scratch, live).0;
            attempt = next;
            if !finite {
                status = NOT_FINITE;
            } else if status == NOT_FINITE {
                next = Attempt::Shrunk;
            }
        }
        Self { image, n, order, shifts, attempt, status, types: PhantomData }
    }

    /// Gives the status, and whether no element was large and no pivot small.
    ///
    /// Each step's column is final, and goes straight back to the image.
    fn eliminate<const C: usize>(image: Image, n: u32, scratch: u32, live: bool) -> (i32, bool) {
        let mut tile = RollingTile::<T, L, R, C>::load(image, n, scratch);
        let order = RollingTile::<T, L, R, C>::table(scratch);
        let mut pivoting = Pivoting::<L, R>::new(n);
        L::sync();
        let (mut status, mut moderate) = (SUCCESS, !L::any(!tile.is_below(T::LARGE)));
        for k in 0..n {
            let column = tile.column(k);
            let choice = pivoting.choose_exactly(column);
            let i = choice.unwrap_or(0);
            let pivot = L::from_row(RollingTile::<T, L, R, C>::select(column, i), i);
            status = first_failure(status, k, choice.is_some(), pivot.is_finite());
            moderate &= pivot.abs() > T::SMALL;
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
        (status, moderate)
    }

    /// The whole warp must call this together.
    fn shifts(&self) -> Shifts<L> {
        let n = if self.attempt == Attempt::Plain { 0 } else { self.n };
        Shifts::new(self.shifts, n, self.attempt.band::<T>(n))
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
        if L::any_in_step(self.attempt != Attempt::Plain) {
            determinant.undo_shift(self.shifts().total());
        }
        determinant
    }
}
