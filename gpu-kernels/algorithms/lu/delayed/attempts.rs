//! Eliminates a matrix as it is and, if that result does not stand, scaled and then shuffled.

use super::eliminate::Form;
use crate::abi::{NOT_FINITE, PIVOT_GROWTH, SUCCESS, Strided};
use crate::algorithms::lu::attempt::Attempt;
use crate::algorithms::lu::determinant::Determinant;
use crate::algorithms::lu::equilibration::Equilibration;
use crate::algorithms::lu::growth::{bound, shuffle_row};
use crate::arch::memory::Word;
use crate::arch::stay_rolled;
use crate::arch::warp::{WARP, lane_id};
use crate::layout::delayed::{Delayed, Patch};
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::{Number, Peak, Real};

/// The attempt that stands, and its status.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub attempt: Attempt,
    pub status: i32,
}

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Delayed<T, L, P, W, ON_CHIP> {
    /// Leaves `a` in this `form`, and gives the outcome. Only a square that `may_scale` gets further attempts.
    ///
    /// `inspect` sees the work matrix as it is first loaded. `finish` follows each attempt that has all its pivots,
    /// and gives its status.
    ///
    /// # Safety
    ///
    /// `a` must have the work matrix's shape.
    pub unsafe fn factor(
        &self,
        a: Strided,
        form: Form,
        may_scale: bool,
        mut inspect: impl FnMut(),
        mut finish: impl FnMut(Attempt) -> i32,
    ) -> Outcome {
        let mut attempt = Attempt::Plain;
        loop {
            stay_rolled();
            let mut peak = Peak::of(&[[T::ZERO]]);
            // SAFETY: the caller vouches for the shape.
            unsafe { self.work.load::<L, false>(a, |i| i, |value| peak = peak.with(value)) };
            L::sync();
            if attempt == Attempt::Plain {
                inspect();
            } else if let Some(scaled) = self.equilibrate(attempt) {
                peak = scaled;
            } else {
                return Outcome { attempt: Attempt::Hopeless, status: NOT_FINITE };
            }
            let largest = Self::largest(if peak.get().is_finite() { peak.get() } else { T::Real::INFINITY });
            let is_bounded = self.eliminate(form, bound(largest, self.work.rows));
            let (status, has_small) = self.judge_pivots();
            if !may_scale {
                let status =
                    if is_bounded && largest.is_finite() || self.is_finite() { status } else { NOT_FINITE };
                return Outcome { attempt, status };
            }
            // Growth can also cause a zero pivot, or overflow.
            let status = if is_bounded { status } else { PIVOT_GROWTH };
            let status = if status == SUCCESS { finish(attempt) } else { status };
            let next = attempt.next(status, (largest < T::Real::LARGE) & !has_small);
            if next == attempt {
                return Outcome { attempt, status };
            }
            attempt = next;
        }
    }

    /// The scales that A has in an attempt. The whole block must call this together.
    pub fn scales(&self, attempt: Attempt) -> Equilibration<L> {
        let n = if attempt == Attempt::Plain { 0 } else { self.work.rows };
        Equilibration::new(Self::scales_table(), n, attempt.range::<T>())
    }

    /// Gives this thread's peak of the matrix for an attempt, or nothing if that is not finite.
    fn equilibrate(&self, attempt: Attempt) -> Option<Peak<T>> {
        let (work, i) = (self.work, L::lane());
        if attempt == Attempt::Shuffled && i < work.rows {
            shuffle_row::<T>(work.rows, |j| work.get(i, j), |j, value| work.set(i, j, value));
        }
        L::sync();
        let (scales, mut peak) = (self.scales(attempt), Peak::of(&[[T::ZERO]]));
        if !scales.measure::<T>(|i, j| work.get(i, j)) {
            return None;
        }
        work.for_each_slowly::<L>(|i, j, value| {
            let scaled = value.scalbn(scales.row(i) + scales.column(j));
            work.set(i, j, scaled);
            peak = peak.with(scaled);
        });
        Some(peak)
    }

    /// The first zero pivot's number, and whether any pivot is small.
    fn judge_pivots(&self) -> (i32, bool) {
        let pivot = if L::lane() < self.steps() { Self::pivot(L::lane()) } else { T::ONE };
        if !L::any(pivot.size() <= T::Real::SMALL) {
            return (SUCCESS, false);
        }
        let from_the_end =
            Self::largest(if pivot == T::ZERO { L::SIZE - L::lane() } else { 0 } as f32) as u32;
        (if from_the_end == 0 { SUCCESS } else { (L::SIZE - from_the_end) as i32 + 1 }, true)
    }

    fn is_finite(&self) -> bool {
        let mut is_finite = true;
        self.work.for_each_slowly::<L>(|_, _, value| is_finite &= value.is_finite());
        !L::any(!is_finite)
    }

    /// Of a square matrix, in each warp that calls this.
    pub fn determinant(&self, attempt: Attempt) -> Determinant<T> {
        let (n, mut own) = (self.work.rows, Determinant::ONE);
        if attempt == Attempt::Hopeless {
            return own;
        }
        let scales = self.scales(attempt);
        for k in strided(lane_id(), n, WARP) {
            stay_rolled();
            own.multiply(Self::pivot(k));
            own.exchange_rows((u32::load_shared(Self::exchange_at(k)) != k).into());
            own.undo_scale(scales.row(k) + scales.column(k));
        }
        let mut determinant = own.product_over(WARP);
        determinant.exchange_rows(if attempt == Attempt::Shuffled { n - 1 } else { 0 });
        determinant
    }
}
