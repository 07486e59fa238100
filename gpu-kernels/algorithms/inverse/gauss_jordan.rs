//! The inverse by Gauss-Jordan elimination with partial pivoting, in registers: the result of LAPACK's `getri`.
//!
//! A quick pass leaves each pivot row unscaled until the end, and takes the pivots to be of
//! moderate size. That is right for nearly every matrix, and shows in the result when it is not.
//! Those matrices, the singular ones among them, are scaled into range and get a careful pass,
//! which also finds their status. So do those in which the quick pass suspects one of the faults of
//! [`growth`](crate::abi::growth).

use core::array;
use core::marker::PhantomData;

use crate::abi::growth::LARGEST_WITHOUT_GROWTH;
use crate::abi::scaling::SafeRange;
use crate::abi::{Format, NOT_FINITE, PIVOT_GROWTH, SUCCESS, growth};
use crate::algorithms::lu::equilibration::Equilibration;
use crate::algorithms::lu::growth::{bound, shuffle_row, unshuffle_column};
use crate::algorithms::lu::pivot::{Pivoting, first_failure};
use crate::arch::math::Instructions;
use crate::arch::opaque;
use crate::arch::warp::warp_vote_ballot;
use crate::layout::team::{Relay, Team};
use crate::layout::tile::RollingTile;
use crate::layout::view::{SharedView, strided};
use crate::number::real::with_sign_of;
use crate::number::{Divisor, Number, Real};

pub struct Inverse<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

/// One team's matrix. `y` may lie over `a`.
#[derive(Clone, Copy)]
pub struct Task {
    pub a: SharedView,
    pub y: SharedView,
    pub n: u32,
    pub scratch: u32,
    /// Whether to take the norms.
    pub measured: bool,
    /// If not, only the product of the norms is right.
    pub keeps_inverse: bool,
    /// Whether n is at most [`LARGEST_TINY`]. It is a constant where the tile tells.
    pub is_tiny: bool,
    /// If not, the team only keeps its warp in step.
    pub wanted: bool,
}

pub struct Verdict<T> {
    pub status: i32,
    /// The 1-norms of A and Y, over n.
    pub norms: [T; 2],
}

/// What one step found: the pivot, its row, and this lane's multipliers.
struct Step<T, const R: usize, const C: usize> {
    pivot: T,
    row: [T; C],
    multipliers: [T; R],
}

#[derive(Clone, Copy, PartialEq)]
enum Care {
    Quick,
    Full,
}

impl<T: Number, L: Team, const R: usize, const C: usize> Inverse<T, L, R, C> {
    const CAN_GROW: bool = RollingTile::<T, L, R, C>::GEOMETRY.rows > LARGEST_WITHOUT_GROWTH;

    pub fn invert(task: Task) -> Verdict<T::Real> {
        let quick = Self::pass(task, Care::Quick);
        let pending = quick.status != SUCCESS;
        if !L::any_in_step(pending) {
            return quick;
        }
        // With n hidden, the quick pass does not keep its addresses in registers for this one.
        let careful = Self::invert_scaled(Task { n: opaque(task.n), wanted: pending, ..task }, quick.norms);
        if careful.status != SUCCESS {
            task.y.fill_with_nan::<T, L>(task.n);
        }
        careful
    }

    /// The careful pass, on a matrix that is first brought into range. An unwanted one keeps its `norms`.
    fn invert_scaled(task: Task, mut norms: [T::Real; 2]) -> Verdict<T::Real> {
        let Task { a, y, n, scratch, keeps_inverse, wanted, .. } = task;
        if L::SIZE == 1 && C == 1 {
            // One element has nothing to eliminate, and its kernel no registers to spare. Its rcond is 1.
            let status = Self::pass(Task { measured: false, ..task }, Care::Full).status;
            let is_forgiven = !keeps_inverse && status == NOT_FINITE && a.get::<T>(0, 0).is_finite();
            let status = if is_forgiven { SUCCESS } else { status };
            return Verdict { status, norms: if wanted { [T::Real::ONE; 2] } else { norms } };
        }
        // No `f16` is near the ends of `f32`, and its view would not hold a scaled inverse.
        let range = if T::narrow_down(a.format) == Format::F16 {
            SafeRange::WHOLE
        } else {
            SafeRange::of_matrix(T::FORMAT)
        };
        let table = RollingTile::<T, L, R, C>::table(scratch);
        // A multiple of A has the same rcond, and an inverse that fits.
        let lift = |scales: &Equilibration<L>| if keeps_inverse { 0 } else { scales.common() };
        let norm_or = |old: T::Real, mean: T::Real| {
            let norm = Relay::new::<T, L>(scratch, R).largest::<_, L>(mean);
            if wanted { norm } else { old }
        };

        let scales = Equilibration::<L>::new(table, if wanted { n } else { 0 }, range);
        scales.measure(|i, j| a.get::<T>(i, j));
        let lifted = lift(&scales);
        norms[0] = norm_or(norms[0], scales.largest_mean(|i, j| a.get::<T>(i, j).scalbn(lifted)));
        scales.apply(|i, j| a.get::<T>(i, j), a);
        let status = scales.lend_table::<R, _>(|| Self::invert_carefully(Task { measured: false, ..task }));

        let scales = Equilibration::<L>::new(table, if wanted && status == SUCCESS { n } else { 0 }, range);
        let fits = scales.undo_in_inverse::<T>(y, lift(&scales));
        let status = if L::any(!fits) { NOT_FINITE } else { status };
        norms[1] = norm_or(norms[1], scales.largest_mean(|i, j| y.get::<T>(i, j)));
        L::sync();
        Verdict { status, norms }
    }

    /// One careful pass, and after growth another, with the columns shuffled. It gives the status.
    fn invert_carefully(mut task: Task) -> i32 {
        let (Task { a, y, .. }, mut status, mut is_shuffled) = (task, SUCCESS, false);
        let own_lines = |n: u32, wanted: bool| strided(L::lane(), if wanted { n } else { 0 }, L::SIZE);
        loop {
            let found = Self::pass(task, Care::Full).status;
            status = if task.wanted { found } else { status };
            task = Task { n: opaque(task.n), wanted: found == PIVOT_GROWTH && !is_shuffled, ..task };
            if !Self::CAN_GROW || warp_vote_ballot(task.wanted) == 0 {
                break;
            }
            is_shuffled |= task.wanted;
            for i in own_lines(task.n, task.wanted) {
                shuffle_row::<T>(task.n, |j| a.get(i, j), |j, value| a.set(i, j, value));
            }
            L::sync();
        }
        for j in own_lines(task.n, is_shuffled && status == SUCCESS) {
            unshuffle_column::<T>(task.n, |i| y.get(i, j), |i, value| y.set(i, j, value));
        }
        status
    }

    /// Writes `y` if it comes out right. An unwanted matrix counts as a success.
    fn pass(task: Task, care: Care) -> Verdict<T::Real> {
        let Task { a, y, n, scratch, measured, is_tiny, wanted, .. } = task;
        let (mut tile, mut pivoting) = (RollingTile::load(a, n, scratch), Pivoting::new(n));
        let norm_a = if measured { tile.mean_norm(n, false) } else { T::Real::ZERO };
        let mut status = match care {
            Care::Quick => Self::eliminate_quickly(&mut tile, &mut pivoting, n, is_tiny),
            Care::Full => Self::eliminate_carefully(&mut tile, &mut pivoting, n, is_tiny),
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
    ///
    /// To watch all of U would cost a third more. But U = L⁻¹ P A, so it is enough to watch L⁻¹, by
    /// LINPACK's estimate: a probe column of units, whose signs are chosen so that it grows. The unit is so
    /// large that the probe overflows at the limit on growth, which carries NaN into all its later steps.
    fn eliminate_quickly(
        tile: &mut RollingTile<T, L, R, C>,
        pivoting: &mut Pivoting<L, R>,
        n: u32,
        is_tiny: bool,
    ) -> i32 {
        // A pivot of a tiny matrix must also be more than a multiplier's rounding can leave.
        let noise =
            if is_tiny { tile.largest() * (T::Real::ROUNDOFF * T::Real::of(32.0)) } else { T::Real::ZERO };
        let least =
            |r| if is_tiny & (L::dealt_row(r) < n) { T::Real::SMALL.larger(noise) } else { T::Real::SMALL };
        let unit = T::Real::HUGE * T::Real::of_f32(8.0 * growth::limit(n).rough_reciprocal());
        let (mut probe, mut solved) = ([T::ZERO; R], T::ZERO);
        let mut pivots = array::from_fn(|r| if pivoting.is_candidate(r) { T::NAN } else { T::ONE });
        let mut column = tile.column(0);
        let mut chosen = pivoting.choose(column);
        for k in 0..n {
            RollingTile::<T, L, R, C>::specialise_row(chosen, |i| {
                if Self::CAN_GROW {
                    let sum = L::from_row(L::in_register_of(probe, i), i);
                    solved = T::new(sum.re() + with_sign_of(unit, sum.re()), sum.im());
                }
                let Step { pivot, multipliers, .. } =
                    Self::step(tile, k, column, i, Divisor::moderate, false);
                pivoting.retire(i, k);
                pivots = Self::in_row(i, pivot, pivots);
                probe = array::from_fn(|r| (-multipliers[r]).fma(solved, probe[r]));
                // The search for the next pivot is a long chain, which hides behind this step's update.
                column = tile.column(k + 1);
                chosen = pivoting.choose(column);
            });
        }
        let is_moderate = |r: usize| (pivots[r].size() > least(r)) & (pivots[r].size() < T::Real::LARGE);
        let reciprocal =
            |r| if is_moderate(r) { Divisor::moderate(pivots[r]).divide(T::ONE) } else { T::NAN };
        tile.scale_rows(array::from_fn(reciprocal));
        if solved.is_finite() { SUCCESS } else { PIVOT_GROWTH }
    }

    /// Scales each pivot row at once, so that rows of very different size do not overflow.
    fn eliminate_carefully(
        tile: &mut RollingTile<T, L, R, C>,
        pivoting: &mut Pivoting<L, R>,
        n: u32,
        is_tiny: bool,
    ) -> i32 {
        let (mut status, mut has_grown) = (SUCCESS, false);
        let bound = if Self::CAN_GROW { bound(tile.largest(), n) } else { T::Real::INFINITY };
        for k in 0..n {
            let column = tile.column(k);
            let choice = pivoting.choose_exactly(column);
            let i = choice.unwrap_or(0);
            let Step { pivot, row, .. } = Self::step(tile, k, column, i, Divisor::new, is_tiny);
            pivoting.retire(i, k);
            tile.scale_rows(Self::in_row(i, Divisor::new(pivot).divide(T::ONE), [T::ONE; R]));
            status = first_failure(status, k, choice.is_some(), pivot.is_finite());
            has_grown |= (status == SUCCESS) & !RollingTile::<T, L, R, C>::is_row_below(row, k, bound);
        }
        // Growth can also cause a zero pivot, or overflow.
        if Self::CAN_GROW && L::any(has_grown) && bound.is_finite() { PIVOT_GROWTH } else { status }
    }

    /// Clears column `k` but for the pivot in row `i`, and puts the identity's column, likewise
    /// transformed, in its place.
    fn step(
        tile: &mut RollingTile<T, L, R, C>,
        k: u32,
        column: [T; R],
        i: u32,
        divisor: impl Fn(T) -> Divisor<T>,
        flushes: bool,
    ) -> Step<T, R, C> {
        let pivot = L::from_row(L::in_register_of(column, i), i);
        let row = tile.row(i);
        let divisor = divisor(pivot);
        let quotients = column.map(|value| divisor.divide(value));
        let replacement = Self::in_row(i, T::ONE, quotients.map(|quotient| -quotient));
        let multipliers = Self::in_row(i, T::ZERO, quotients);
        tile.eliminate(k, multipliers, row, replacement, flushes);
        Step { pivot, row, multipliers }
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
