//! Follows a plan.

use super::elementwise::copy::Copying;
use super::matmul::plan::Product;
use super::operand::report;
use super::plan::{Plan, system_of};
use super::queue::{Gpu, Queue};
use super::triangular::diagonal::FromDiagonal;
use super::workspace::BatchChunk;
use crate::Result;
use crate::backend::Job;

impl<Q: Queue> Gpu<Q> {
    /// Queues a valid `job`, for whose matrices the `workspace` must have what the plan needs.
    pub unsafe fn follow(&self, plan: &Plan, job: &Job<'_>, workspace: usize) -> Result<()> {
        let (operand, status) = (|index| job.operands.get(index).copied(), job.status);
        let chunk = &BatchChunk { address: workspace, job, needs: plan.needs(job) };
        // SAFETY: the caller vouches for the job and the workspace, and the plan is the job's.
        unsafe {
            match *plan {
                Plan::Inverse(plan) => self.inverse(plan, [operand(1), operand(2)], chunk),
                Plan::Gradient(plan) => self.gradient(plan, chunk),
                Plan::Lu(plan) => self.lu(plan, job.operands(), chunk),
                Plan::Determinant(plan, form) => self.determinant(plan, form, chunk),
                Plan::Solve(plan) => self.solve(plan, chunk),
                Plan::SolveWithRcond(plan) => self.solve_with_rcond(plan, chunk),
                Plan::SolveWithFactors(plan) => self.solve_with_factors(plan, chunk),
                Plan::Triangle(task, kernel) => {
                    let [a, y] = job.lower_triangles();
                    self.triangle_on_chip(task, kernel, a, y, report(status))
                }
                Plan::TriangularInverse(plan) => self.triangular_inverse_blocked(plan, chunk),
                Plan::Cholesky(plan) => self.cholesky_blocked(plan, chunk),
                Plan::SpdInverse(plan) => self.spd_inverse_blocked(plan, chunk),
                Plan::SpdSolve(plan) => self.spd_solve(plan, chunk),
                Plan::Substitution(plan) => self.solve_system(plan, system_of(job), chunk),
                Plan::Tridiagonal => self.tridiagonal_solve(job, workspace),
                Plan::DeterminantOfFactors(form) => {
                    let (factor, pivots, result) = job.factor_and_result();
                    self.read_diagonal(factor, pivots, FromDiagonal::Determinant(form, result))
                }
                Plan::Product(plan, options, slices) => {
                    let whole = Product::whole(job.operands(), options);
                    match slices {
                        None => self.launch_product(plan, whole),
                        Some(slices) => self.multiply_split_k(plan, whole, slices, workspace),
                    }
                }
                Plan::Copy(above) => {
                    self.run_copy(operand(0), job.operands[1], Copying { above, ..Copying::WHOLE })
                }
                Plan::Step(step) => self.step(step),
                #[cfg(feature = "decompositions")]
                Plan::Decomposition(ref plan) => self.decompose(plan, job, workspace),
                #[cfg(feature = "decompositions")]
                Plan::Pencil(plan) => self.eigh_of_pencil(plan, job, workspace),
                #[cfg(all(feature = "decompositions", feature = "complex"))]
                Plan::Eig(plan) => self.eig(plan, job, workspace),
            }
        }
    }
}
