//! The inverse by Gauss-Jordan elimination with partial pivoting, in registers.
//!
//! A quick pass leaves each pivot row unscaled until the end, and takes the pivots to be of
//! moderate size. That is right for nearly every matrix, and shows in the result when it is not.
//! Those matrices, the singular ones among them, get a careful pass, which also finds their status.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, InverseArgs, NOT_FINITE, SUCCESS};
use crate::arch::opaque;
use crate::image::Image;
use crate::pivot::{Pivoting, first_failure};
use crate::real::{Divisor, Real};
use crate::stage::Span;
use crate::team::{Relay, Team};
use crate::tile::RollingTile;

pub struct Inverse<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

#[derive(Clone, Copy, PartialEq)]
enum Care {
    Quick,
    Full,
}

impl<T: Real, L: Team, const R: usize, const C: usize> Program for Inverse<T, L, R, C> {
    type Args = InverseArgs;
    const GEOMETRY: Geometry = RollingTile::<T, L, R, C>::GEOMETRY;

    unsafe fn run(args: &InverseArgs) {
        let (span, n) = (Span::of_block(args.spans), args.n);
        // SAFETY: `a` is an operand.
        unsafe { span.load::<T>(&args.a) };
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            let (a, y) = (slot.image(&args.a), slot.image(&args.y));
            let scratch = slot.scratch::<L>(Self::GEOMETRY.scratch);
            let norm_a = if args.rcond.is_given() { Self::mean_norm(a, n, scratch) } else { T::ZERO };

            let status = Self::invert(a, y, n, scratch, slot.live);

            if args.rcond.is_given() {
                let rcond = reciprocal_condition(norm_a, Self::mean_norm(y, n, scratch), n, status);
                if slot.leads::<L>() {
                    // SAFETY: `rcond` has an element for each matrix.
                    unsafe { args.rcond.only(slot.index()).set(0u32, 0u32, rcond) };
                }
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

impl<T: Real, L: Team, const R: usize, const C: usize> Inverse<T, L, R, C> {
    /// Writes `y`, which may lie over `a`, and gives the status.
    fn invert(a: Image, y: Image, n: u32, scratch: u32, live: bool) -> i32 {
        let pending = Self::pass(a, y, n, scratch, live, Care::Quick) != SUCCESS;
        if !L::any_in_step(pending) {
            return SUCCESS;
        }
        // With n hidden, the quick pass does not keep its addresses in registers for this one.
        let status = Self::pass(a, y, opaque(n), scratch, pending, Care::Full);
        if status != SUCCESS {
            y.fill_with_nan::<T, L>(n);
        }
        status
    }

    /// Writes `y` if it is `wanted` and comes out right. An unwanted matrix counts as a success.
    fn pass(
        a: Image,
        y: Image,
        n: u32,
        scratch: u32,
        wanted: bool,
        care: Care,
    ) -> i32 {
        let (mut tile, mut pivoting) = (RollingTile::load(a, n, scratch), Pivoting::new(n));
        let mut status = match care {
            Care::Quick => Self::eliminate_quickly(&mut tile, &mut pivoting, n),
            Care::Full => Self::eliminate_carefully(&mut tile, &mut pivoting, n),
        };
        let fits = if care == Care::Quick && !T::widens(y.format) {
            tile.sum_of_products().is_finite()
        } else {
            tile.is_below(T::overflow(y.format))
        };
        if L::any(!fits) && status == SUCCESS {
            status = NOT_FINITE;
        }
        tile.store_unpivoted(y, n, pivoting.steps(), scratch, wanted && status == SUCCESS);
        L::sync();
        if wanted { status } else { SUCCESS }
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
        let reciprocal =
            |pivot: T| if pivot.abs() < T::HUGE { Divisor::moderate(pivot).divide(T::ONE) } else { T::NAN };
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
        let pivot = L::from_row(RollingTile::<T, L, R, C>::select(column, i), i);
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

    /// The 1-norm over n, which cannot overflow.
    fn mean_norm(image: Image, n: u32, scratch: u32) -> T {
        L::sync();
        let weight = T::of_f32(n as f32).rough_reciprocal();
        // The columns are dealt out to the lanes, at most `R` each.
        let columns: [u32; R] = image.column_offsets(L::lane(), L::SIZE, n - 1);
        let mut means = [T::ZERO; R];
        image.specialise::<T, _>(|image| {
            for i in 0..n {
                let row = opaque(image.row_address(i));
                for r in 0..(C * L::ACROSS as usize).div_ceil(L::SIZE as usize) {
                    means[r] = image.load::<T>(columns[r] + row).abs().fma(weight, means[r]);
                }
            }
        });
        let largest = (1..R).fold(means[0], |largest, r| largest.larger(means[r]));
        let largest = Relay::new::<T, L>(scratch, R).largest::<T, L>(largest);
        L::sync();
        largest
    }
}

/// 1 / (‖A‖ ‖Y‖) from the two norms over n, and 0 for a failed matrix.
pub fn reciprocal_condition<T: Real>(mean_a: T, mean_y: T, n: u32, status: i32) -> T {
    let product = mean_a * mean_y;
    let share = Divisor::moderate(T::of_f32((n * n) as f32)).divide(T::ONE);
    if status == SUCCESS && product.is_finite() { Divisor::new(product).divide(share) } else { T::ZERO }
}
