//! QR, eigh, the SVD, and what follows from them.
//!
//! Each is written once, on tiles, from three factorisations. [`small`] has those across the lanes, and
//! [`large`] for one matrix at a time. Every matrix is first scaled by a power of two.

mod bidiagonal;
mod condensed;
mod eigh;
mod exponential;
#[cfg(feature = "complex")]
mod general;
mod householder;
mod large;
mod lstsq;
mod polar;
mod qr;
mod scaling;
mod small;
mod svd;
mod tiles;

use std::ops::Range;

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::negligible;

#[cfg(feature = "complex")]
pub(super) use self::general::eig;
pub(super) use self::small::recorded;
use super::plan::Plan;
use super::verdicts::{Statuses, Verdicts};
use crate::backend::Job;
use crate::backend::cpu::layout::matrices::{Matrices, Part};
use crate::backend::cpu::number::{Number, with_number};
use crate::base::decomposition::{Decomposition, raising};
use crate::base::region::Region;
use crate::{Cutoff, Rank, Result, Shape};

/// A type with the limits of its precision.
trait Field: Number {
    const EPSILON: f64 = if size_of::<Self::Part>() == 4 { f32::EPSILON as f64 } else { f64::EPSILON };
    /// The smallest normal number.
    const TINY: f64 = if size_of::<Self::Part>() == 4 { f32::MIN_POSITIVE as f64 } else { f64::MIN_POSITIVE };
    const NEGLIGIBLE: f64 = negligible(Self::FORMAT);
    /// A sum of squares above this has kept its digits. Any other is negligible.
    const SIGNIFICANT: f64 = Self::TINY / Self::EPSILON;
}

impl<T: Number> Field for T {}

/// Above so many elements in an operand, a group outgrows the L2 cache.
const MOST_ELEMENTS_IN_LANES: usize = 8192;

/// Runs a job, whose operands `matrices` gives.
pub(super) fn run<'a>(
    decomposition: Decomposition,
    job: &Job<'_>,
    matrices: &dyn Fn(Region) -> Matrices<'a>,
    statuses: Statuses<'a>,
) -> Result<()> {
    with_number!(job.format(), T => run_in::<T>(decomposition, job, matrices, statuses))
}

fn run_in<'a, T: Field>(
    decomposition: Decomposition,
    job: &Job<'_>,
    matrices: &dyn Fn(Region) -> Matrices<'a>,
    statuses: Statuses<'a>,
) -> Result<()> {
    let operands = job.reversed_if_upper();
    let (plan, operand) = (&plan::<T>(decomposition, job), |index: usize| matrices(operands[index]));
    let optional = |index| (index < job.operands.len()).then(|| operand(index));
    let lower = || operand(0).only(Part::Lower);
    let factor = |cutoff: Cutoff| cutoff.factor(job.format(), job.sizes);
    match decomposition {
        Decomposition::Qr(None) => qr::qr(plan, operand(0), None, operand(1), statuses),
        Decomposition::Qr(Some(_)) => qr::qr(plan, operand(0), Some(operand(1)), operand(2), statuses),
        Decomposition::Eigh { .. } => eigh::eigh(plan, lower(), operand(1), optional(2), statuses),
        Decomposition::Power { .. } | Decomposition::Log(_) => {
            let raising = raising(decomposition, job.format(), job.sizes.n);
            eigh::power(plan, lower(), raising, operand(1), statuses)
        }
        Decomposition::Exp => exponential::exp(plan, &[operand(0)], operand(1), statuses),
        Decomposition::ExpFrechet => exponential::exp(plan, &[0, 1].map(operand), operand(2), statuses),
        Decomposition::Svd(_) => {
            svd::svd(plan, operand(0), operand(1), optional(2).zip(optional(3)), statuses)
        }
        Decomposition::Polar(isometry) => polar::polar(plan, [0, 1, 2].map(operand), isometry, statuses),
        Decomposition::Pinv(cutoff) => lstsq::pinv(plan, [0, 1, 2].map(operand), factor(cutoff), statuses),
        Decomposition::Lstsq(Rank::Revealed(cutoff)) => {
            lstsq::by_svd(plan, [0, 1, 2, 3].map(operand), factor(cutoff), statuses)
        }
        Decomposition::Lstsq(Rank::Full) => {
            lstsq::by_qr(plan, [0, 1, 2, 3].map(operand), factor(Cutoff::Rounding), statuses)
        }
    }
}

/// Lanes up to the order at which whole matrices overtake them.
fn plan<T: Field>(decomposition: Decomposition, job: &Job<'_>) -> Plan<T> {
    let largest_in_lanes = match decomposition {
        Decomposition::Qr(_) | Decomposition::Lstsq(Rank::Full) => 48,
        Decomposition::Eigh { .. } | Decomposition::Power { .. } | Decomposition::Log(_) => 48,
        Decomposition::Exp | Decomposition::ExpFrechet => 16,
        Decomposition::Svd(_) | Decomposition::Polar(_) => 32,
        Decomposition::Lstsq(Rank::Revealed(_)) | Decomposition::Pinv(_) => 32,
    };
    let Shape { rows, columns, .. } = job.operands[0].shape;
    let fits = |operand: &Region| operand.shape.rows * operand.shape.columns <= MOST_ELEMENTS_IN_LANES;
    let in_lanes = rows.min(columns) <= largest_in_lanes && job.operands.iter().all(fits);
    Plan::new([rows, rows.min(columns), columns], if in_lanes { usize::MAX } else { 0 })
}

/// Writes the statuses, and NaN over the results of the matrices that failed.
fn report<'a>(
    verdicts: Verdicts,
    group: &Range<usize>,
    results: impl IntoIterator<Item = Matrices<'a>>,
    statuses: Statuses<'_>,
) {
    results.into_iter().for_each(|result| verdicts.report(group, result, statuses));
}

/// Whichever of A and Aᴴ has at least as many rows as columns, and whether that is Aᴴ.
fn upright(a: Matrices<'_>) -> (Matrices<'_>, bool) {
    let is_wide = a.shape().rows < a.shape().columns;
    (if is_wide { a.adjoint() } else { a }, is_wide)
}
