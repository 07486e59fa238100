//! The inverse by Gauss-Jordan elimination with partial pivoting, in registers.
//!
//! A quick pass leaves each pivot row unscaled until the end, and takes the pivots to be of
//! moderate size. That is right for nearly every matrix, and shows in the result when it is not.
//! Those matrices, the singular ones among them, are shifted into range and get a careful pass,
//! which also finds their status.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::scaling::Band;
use crate::abi::{Format, Geometry, InverseArgs, NOT_FINITE, SUCCESS};
use crate::algorithms::pivot::{Pivoting, first_failure};
use crate::algorithms::shifts::Shifts;
use crate::arch::opaque;
use crate::arch::warp::warp_vote_ballot;
use crate::layout::image::Image;
use crate::layout::stage::Span;
use crate::layout::team::{Relay, Team};
use crate::layout::tile::RollingTile;
use crate::number::{Divisor, Number, Real};

pub struct Inverse<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

/// One team's matrix. `y` may lie over `a`.
#[derive(Clone, Copy)]
pub(super) struct Task {
    pub a: Image,
    pub y: Image,
    pub n: u32,
    pub scratch: u32,
    /// Whether to take the norms.
    pub measured: bool,
    /// If not, the team only keeps its warp in step.
    pub wanted: bool,
}

pub(super) struct Verdict<T> {
    pub status: i32,
    /// The 1-norms of A and Y, over n.
    norms: [T; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Care {
    Quick,
    Full,
}

impl<T: Number, L: Team, const R: usize, const C: usize> Program for Inverse<T, L, R, C> {
    type Args = InverseArgs;
    const GEOMETRY: Geometry = RollingTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &InverseArgs) {
        let (span, n) = (Span::of_block(args.spans), args.n);
        // SAFETY: `a` is an operand.
        unsafe { span.load::<T>(&args.a) };
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            let (a, y) = (slot.image(&args.a), slot.image(&args.y));
            let (scratch, measured) = (slot.scratch::<L>(Self::GEOMETRY.scratch), args.rcond.is_given());
            let Verdict { status, norms } =
                Self::invert(Task { a, y, n, scratch, measured, wanted: slot.live });
            if measured && slot.leads::<L>() {
                let rcond = reciprocal_condition(norms[0], norms[1], n, status);
                // SAFETY: `rcond` has an element for each matrix.
                unsafe { args.rcond.only(slot.index()).set(0u32, 0u32, rcond) };
            }
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { args.status.write(slot.index(), status) };
            }
        });
        // SAFETY: `y` is an output.
        unsafe { span.store::<T>(&args.y) };
    }
}

impl<T: Number, L: Team, const R: usize, const C: usize> Inverse<T, L, R, C> {
    pub(super) fn invert(task: Task) -> Verdict<T::Real> {
        let quick = Self::pass(task, Care::Quick);
        let pending = quick.status != SUCCESS;
        if !L::any_in_step(pending) {
            return quick;
        }
        // With n hidden, the quick pass does not keep its addresses in registers for this one.
        let careful = Task { n: opaque(task.n), wanted: pending, measured: false, ..task };
        let (status, norm_y) = Self::invert_shifted(careful);
        if status != SUCCESS {
            task.y.fill_with_nan::<T, L>(task.n);
        }
        if pending { Verdict { status, norms: [quick.norms[0], norm_y] } } else { quick }
    }

    /// The careful pass, on a matrix that is first brought into range. It gives the status and Y's norm.
    fn invert_shifted(task: Task) -> (i32, T::Real) {
        let Task { a, y, n, scratch, wanted, .. } = task;
        if L::SIZE == 1 && C == 1 {
            // One element has nothing to eliminate, and its kernel no registers to spare.
            let Verdict { status, norms } = Self::pass(Task { measured: true, ..task }, Care::Full);
            return (status, norms[1]);
        }
        // No `f16` is near the ends of `f32`, and its image would not hold a shifted inverse.
        let band =
            if T::narrow_down(a.format) == Format::F16 { Band::WHOLE } else { Band::of_matrix(T::FORMAT) };
        let table = RollingTile::<T, L, R, C>::table(scratch);
        let shifts = Shifts::<L>::new(table, if wanted { n } else { 0 }, band);
        shifts.measure(|i, j| a.get::<T>(i, j));
        shifts.apply(|i, j| a.get::<T>(i, j), a);
        let status = shifts.lend_table::<R, _>(|| Self::pass(task, Care::Full).status);

        let shifts = Shifts::<L>::new(table, if wanted && status == SUCCESS { n } else { 0 }, band);
        let (fits, mean) = shifts.undo_in_inverse::<T>(y);
        let status = if L::any(!fits) { NOT_FINITE } else { status };
        (status, Relay::new::<T, L>(scratch, R).largest::<_, L>(mean))
    }

    /// Writes `y` if it comes out right. An unwanted matrix counts as a success.
    fn pass(Task { a, y, n, scratch, measured, wanted }: Task, care: Care) -> Verdict<T::Real> {
        let (mut tile, mut pivoting) = (RollingTile::load(a, n, scratch), Pivoting::new(n));
        let norm_a = if measured { tile.mean_norm(n, false) } else { T::Real::ZERO };
        let mut status = match care {
            Care::Quick => Self::eliminate_quickly(&mut tile, &mut pivoting, n),
            Care::Full => Self::eliminate_carefully(&mut tile, &mut pivoting, n),
        };
        // The shortcuts also see padding. The verdict must not depend on the tile, or a mixed batch's bits would.
        let limit = T::overflow(y.format);
        let surely_fits = care == Care::Quick
            && if T::widens(y.format) {
                tile.is_all_below(limit)
            } else {
                tile.sum_of_products().is_finite()
            };
        let fits = warp_vote_ballot(!surely_fits) == 0 || tile.is_below(limit, n);
        if L::any(!fits) && status == SUCCESS {
            status = NOT_FINITE;
        }
        tile.store_unpivoted(y, n, pivoting.steps(), scratch, wanted && status == SUCCESS);
        let norm_y = if measured { tile.mean_norm(n, true) } else { T::Real::ZERO };
        L::sync();
        Verdict { status: if wanted { status } else { SUCCESS }, norms: [norm_a, norm_y] }
    }

    /// Leaves something that is not finite in the tile unless every pivot was moderate.
    fn eliminate_quickly(tile: &mut RollingTile<T, L, R, C>, pivoting: &mut Pivoting<L, R>, n: u32) -> i32 {
        let mut pivots = array::from_fn(|r| if pivoting.is_candidate(r) { T::NAN } else { T::ONE });
        let mut column = tile.column(0);
        let mut chosen = pivoting.choose(column);
        for k in 0..n {
            RollingTile::<T, L, R, C>::specialise_row(chosen, |i| {
                let pivot = Self::step(tile, k, column, i, Divisor::moderate);
                pivoting.retire(i, k);
                pivots = Self::in_row(i, pivot, pivots);
                // The search for the next pivot is a long chain, which hides behind this step's update.
                column = tile.column(k + 1);
                chosen = pivoting.choose(column);
            });
        }
        let is_moderate = |pivot: T| (pivot.size() > T::Real::SMALL) & (pivot.size() < T::Real::LARGE);
        let reciprocal =
            |pivot: T| if is_moderate(pivot) { Divisor::moderate(pivot).divide(T::ONE) } else { T::NAN };
        tile.scale_rows(pivots.map(reciprocal));
        SUCCESS
    }

    /// Scales each pivot row at once, so that rows of very different size do not overflow.
    fn eliminate_carefully(tile: &mut RollingTile<T, L, R, C>, pivoting: &mut Pivoting<L, R>, n: u32) -> i32 {
        let mut status = SUCCESS;
        for k in 0..n {
            let column = tile.column(k);
            let choice = pivoting.choose_exactly(column);
            let i = choice.unwrap_or(0);
            let pivot = Self::step(tile, k, column, i, Divisor::new);
            pivoting.retire(i, k);
            tile.scale_rows(Self::in_row(i, Divisor::new(pivot).divide(T::ONE), [T::ONE; R]));
            status = first_failure(status, k, choice.is_some(), pivot.is_finite());
        }
        status
    }

    /// Clears column `k` but for the pivot in row `i`, puts the identity's column, likewise
    /// transformed, in its place, and gives the pivot.
    fn step(
        tile: &mut RollingTile<T, L, R, C>,
        k: u32,
        column: [T; R],
        i: u32,
        divisor: impl Fn(T) -> Divisor<T>,
    ) -> T {
        let pivot = L::from_row(L::in_register_of(column, i), i);
        let row = tile.row(i);
        let divisor = divisor(pivot);
        let quotients = column.map(|value| divisor.divide(value));
        let replacement = Self::in_row(i, T::ONE, quotients.map(|quotient| -quotient));
        tile.eliminate(k, Self::in_row(i, T::ZERO, quotients), row, replacement);
        pivot
    }

    /// `column` with `value` in row `i`.
    fn in_row(i: u32, value: T, column: [T; R]) -> [T; R] {
        array::from_fn(|r| if L::dealt_row(r) == i { value } else { column[r] })
    }
}

/// 1 / (‖A‖ ‖Y‖) from the two norms over n, and 0 for a failed matrix.
pub fn reciprocal_condition<T: Real>(mean_a: T, mean_y: T, n: u32, status: i32) -> T {
    let product = mean_a * mean_y;
    let share = Divisor::moderate(T::of_f32((n * n) as f32)).divide(T::ONE);
    if status == SUCCESS && product.is_finite() { Divisor::new(product).divide(share) } else { T::ZERO }
}
