//! The symmetric eigenproblem, with and without vectors, and the square root.

use anyhow::Result;
use warpmat::Triangle::Lower;
use warpmat::untyped::{Decomposition, Task};

use super::{DEFICIENT, GRADED, GRID, GRID_TO_128, PEER_SLACK};
use super::{bound, diagonal, has_orthonormal_columns, is_spectrum, size};
use crate::base::check::{Sample, agree, within};
use crate::base::matrix::Matrix;
use crate::data::operand::Operand;
use crate::data::problem::{Action, Contender, Problem};
use crate::ops::operation::{Family, Inputs, Operation, Peer, Route};
use crate::ops::series::Series;
use crate::peers::cusolver::{LARGEST_FOR_JACOBI, MOST_MATRICES};
use crate::peers::libraries::Libraries;

pub const WITH_VECTORS: Operation = Operation {
    name: "eigh",
    title: "Symmetric eigenvectors",
    family: Some(Family::Decompositions),
    task: Task::Decomposition(Decomposition::Eigh { triangle: Lower, vectors: true }),
    inputs: Inputs::Each(&[Matrix::uniform_symmetric]),
    check: |sample| check(sample, bound(sample)),
    peers: &[
        Peer {
            name: "cusolver-syevj-scaled",
            takes: |cell| cell.n <= LARGEST_FOR_JACOBI,
            route: Route::Cuda(|cuda, problem| contender(cuda, problem, Libraries::syevj)),
        },
        Peer::new(
            "cusolver-syev-scaled",
            Route::Cuda(|cuda, problem| contender(cuda, problem, Libraries::syev)),
        ),
        #[cfg(feature = "cpu-peers")]
        Peer::real("faer", Route::Cpu(crate::peers::faer::eigh)),
    ],
    series: &[GRID, Series::COMPLEX, GRADED, DEFICIENT],
};

pub const VALUES: Operation = Operation {
    name: "eigvalsh",
    title: "Symmetric eigenvalues",
    task: Task::Decomposition(Decomposition::Eigh { triangle: Lower, vectors: false }),
    series: &[GRID_TO_128, Series::COMPLEX, GRADED, DEFICIENT],
    ..WITH_VECTORS
};

pub const ROOT: Operation = Operation {
    name: "power",
    title: "Square root",
    family: Some(Family::FromDecompositions),
    task: Task::Decomposition(Decomposition::Power { triangle: Lower, exponent: 0.5, floor: 0.0 }),
    inputs: Inputs::Each(&[Matrix::random_positive_definite]),
    check: |sample| {
        let ([a], [root]) = sample.matrices();
        agree(&[root, root], &[a], bound(sample) * size(a))
    },
    peers: &[],
    series: &[GRID_TO_128, Series::COMPLEX],
};

fn check(sample: &Sample, bound: f64) -> Result<()> {
    let (a, values) = (&sample.inputs[0], &sample.outputs[0]);
    is_spectrum(values, a, f64::le, bound)?;
    let excess: f64 = (0..a.rows).map(|i| (values.at(0, i) - a.at(i, i)).re).sum();
    within("the mean of the values", excess.abs() / a.rows as f64, bound * size(a))?;
    let Some(v) = sample.outputs.get(1) else { return Ok(()) };
    has_orthonormal_columns(v, bound)?;
    agree(&[v, &diagonal(values), &v.adjoint()], &[a], bound * size(a))
}

/// Replaces A by its vectors, if they are wanted.
type Routine<'a> = fn(&Libraries<'a>, Operand, &Problem<'a>) -> Result<Action<'a>>;

fn contender<'a>(cuda: &Libraries<'a>, problem: Problem<'a>, routine: Routine<'a>) -> Result<Contender<'a>> {
    let check = |sample: &Sample| check(sample, PEER_SLACK * bound(sample));
    Problem { check, ..problem.by_columns() }.scaled_from(MOST_MATRICES, |part| {
        let a = part.inputs[0];
        let work = part.outputs.get(1).map_or_else(|| cuda.work_like(a), |&vectors| Ok(vectors))?;
        let call = routine(cuda, work, &part)?;
        Ok(Contender::new(part, [call]).after(cuda.copy(a, work)))
    })
}
