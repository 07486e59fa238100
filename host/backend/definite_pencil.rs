//! A v = w B v as a plain Hermitian problem, as in LAPACK's `hegv`: with B = L Lᴴ, that of L⁻¹ A L⁻ᴴ.

use crate::backend::Job;
use crate::base::decomposition::Decomposition;
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::base::task::{Storage, Task};
use crate::{Diagonal, Result, Side, Triangle};

/// What a back end lends the steps: two squares a matrix, and a status for eigh.
#[derive(Clone, Copy)]
pub(crate) struct Pencil {
    /// It starts as the whole of A.
    pub reduced: Region,
    pub factor: Region,
    pub status: usize,
}

impl Pencil {
    /// Hands `run` each step of `job`.
    ///
    /// Cholesky writes the job's status. The back end adds the failures of eigh, and the results that overflow.
    pub fn for_each_step(self, job: &Job<'_>, mut run: impl FnMut(&Job<'_>) -> Result<()>) -> Result<()> {
        let (Self { reduced, factor, status }, lower) = (self, Storage::Full(Triangle::Lower));
        let sizes = Sizes::square(job.sizes.count, job.sizes.n);
        let mut step =
            |task, operands: &[Region], status| run(&Job { task, sizes, operands, status, places: 0 });
        let solve = |transposed| Task::TriangularSolve {
            storage: lower,
            diagonal: Diagonal::NonUnit,
            transposed,
            side: Side::Left,
        };
        let ([_, b], results) = (job.hermitian_halves(), &job.operands[2..]);
        let conjugate = factor.conjugated_if(true);
        let eigh = Decomposition::Eigh { triangle: Triangle::Lower, vectors: results.len() > 1 };
        let operands: arrayvec::ArrayVec<_, 3> = [reduced].iter().chain(results).copied().collect();

        step(Task::Cholesky(lower), &[b, factor], job.status)?;
        step(solve(false), &[factor, reduced, reduced], 0)?;
        step(solve(false), &[conjugate, reduced.transposed(), reduced.transposed()], 0)?;
        step(eigh.into(), &operands, status)?;
        results.get(1).map_or(Ok(()), |&vectors| step(solve(true), &[conjugate, vectors, vectors], 0))
    }
}
