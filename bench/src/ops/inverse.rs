//! The inverse, alone, with rcond and of mixed sizes.

use anyhow::Result;
use warpmat::untyped::Task;

use super::operation::{Family, Inputs, Operation, Peer, Route};
use super::series::{Extents, FULL_PRECISION, HALF_PRECISION, Series};
use crate::base::cell::{Case, Dtype};
use crate::base::check::{RESIDUAL_BOUND, Sample, norms, within};
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::libraries::Libraries;

pub const PLAIN: Operation = Operation {
    name: "inverse",
    title: "Inverse",
    family: Some(Family::Inverses),
    task: Task::Inverse,
    inputs: Inputs::Each(&[Matrix::random]),
    check,
    peers: &[
        Peer::new("cublas-getrf-getri", Route::Cuda(getrf_getri)),
        Peer {
            name: "cublas-matinv",
            takes: |cell| !cell.dtype.is_half() && cell.n <= 32,
            route: Route::Cuda(matinv),
        },
        #[cfg(feature = "cpu-peers")]
        Peer::real("faer", Route::Cpu(crate::peers::cpu::faer)),
        #[cfg(feature = "cpu-peers")]
        Peer::real("nalgebra", Route::Cpu(crate::peers::cpu::nalgebra)),
    ],
    series: &[
        Series::grid(FULL_PRECISION, 1024),
        Series::COMPLEX,
        Series::grid(HALF_PRECISION, 128),
        Series::OTHER_LAYOUTS,
        Series::TENFOLD,
        Series::new(Case::Latency, &[Dtype::F32], Extents::Squares(&[4])),
        Series::new(Case::Stream, &[Dtype::F32], Extents::Squares(&[16])),
        Series::new(Case::PinnedStream, &[Dtype::F32], Extents::Squares(&[16])),
    ],
};

pub const WITH_RCOND: Operation = Operation {
    name: "inverse-rcond",
    title: "Inverse with rcond",
    family: None,
    task: Task::InverseWithRcond,
    check: check_with_rcond,
    peers: &[],
    series: &[Series::grid(FULL_PRECISION, 128), Series::COMPLEX],
    ..PLAIN
};

pub const MIXED: Operation = Operation {
    name: "inverse-mixed",
    title: "Inverse of mixed sizes",
    family: None,
    inputs: Inputs::MixedSizes,
    peers: &[],
    series: &[Series::new(Case::Grid, FULL_PRECISION, Extents::Squares(&[32, 128]))],
    ..PLAIN
};

fn check(sample: &Sample) -> Result<()> {
    let ([a], [y]) = sample.matrices();
    sample.is_inverse(a, y)
}

fn check_with_rcond(sample: &Sample) -> Result<()> {
    let ([a], [y, rcond]) = sample.matrices();
    sample.is_inverse(a, y)?;
    let allowed = RESIDUAL_BOUND * a.rows as f64 * sample.dtype.unit_roundoff();
    within("rcond", (rcond.at(0, 0) * norms(&[a, y]) - 1.0).norm(), allowed)
}

fn getrf_getri<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let (([a], [y]), status) = (problem.operands(), problem.status);
    let (lu, pivots) = (cuda.work_like(a)?, cuda.pivots_for(a)?);
    let calls = [cuda.getrf(lu, pivots, status)?, cuda.getri(lu, pivots, y, status)?];
    Ok(Contender::new(problem, calls).after(cuda.copy(a, lu)))
}

fn matinv<'a>(cuda: &Libraries<'a>, problem: Problem<'a>) -> Result<Contender<'a>> {
    let (([a], [y]), status) = (problem.operands(), problem.status);
    Ok(Contender::new(problem, [cuda.matinv(a, y, status)?]))
}
