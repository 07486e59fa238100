//! Every operation against a plain `f64` reference, on the CPU, the emulator and the GPU.
//!
//! One body gives the tests `<module>::<name>::cpu`, `::emulator` and `::cuda`. See docs/testing.md.

#[macro_use]
mod harness;
mod generators;
mod reference;
#[path = "../common/require_gpu.rs"]
mod require_gpu;

mod bad_arguments;
mod cholesky;
#[cfg(feature = "complex")]
mod complex;
mod copy;
#[cfg(feature = "decompositions")]
mod decompositions;
mod det;
mod empty;
mod foreign;
mod forms;
mod fusion;
mod gradient;
mod handover;
mod hard_inverses;
mod hard_products;
mod hard_solves;
mod inverse;
mod largest;
mod load;
mod lu;
mod matmul;
mod mixed;
mod parts;
mod pivoting;
mod plans;
mod rcond;
mod scales;
mod slogdet;
mod solve;
mod spd_inverse;
mod steps;
mod substitution;
mod triangular;
mod views;
mod workspace;
mod zero_strides;

use harness::{Op, Suite};
#[cfg(feature = "decompositions")]
use warpmat::untyped::Decomposition;
use warpmat::untyped::Task;

/// Lists the suites under their tasks, so that a task that is left out does not compile.
macro_rules! suites {
    ($($(#[$only:meta])? $task:pat => [$($suite:path),*],)*) => {
        const SUITES: &[&[&Suite]] = &[$($(#[$only])? &[$(&$suite),*],)*];
        const _: fn(Task) = |task| match task { $($(#[$only])? $task => {})* };
    };
}

suites! {
    Task::Inverse => [inverse::SUITE],
    Task::InverseWithRcond => [rcond::SUITE],
    Task::TriangularInverse(..) => [triangular::SUITE, triangular::packed::SUITE],
    Task::Cholesky(_) => [cholesky::SUITE, cholesky::packed::SUITE],
    Task::SpdInverse => [spd_inverse::SUITE],
    Task::Solve => [solve::SUITE],
    Task::SolveWithRcond | Task::SolveWithFactors => [solve::with_more::SUITE],
    Task::Lu => [lu::SUITE],
    Task::TriangularSolve { .. } => [substitution::triangle::SUITE],
    Task::LuSolve { .. } => [substitution::lu_factors::SUITE],
    Task::CholeskySolve(_) => [substitution::cholesky_factor::SUITE],
    Task::SpdSolve => [substitution::positive_definite::SUITE],
    Task::Det => [det::SUITE],
    Task::LuDeterminant(_) | Task::CholeskyDeterminant(..) => [det::of_factors::SUITE],
    Task::Slogdet => [slogdet::SUITE],
    Task::InverseGradient | Task::MaskedInverseGradient => [gradient::SUITE],
    Task::Matmul(_) => [matmul::SUITE],
    Task::Copy | Task::Pack | Task::Unpack(_) => [copy::SUITE],
    // `steps` compares these bit for bit.
    Task::Identity | Task::Convert | Task::Axpby { .. } | Task::ElementwiseProduct => [],
    #[cfg(feature = "decompositions")]
    Task::Decomposition(Decomposition::Qr(_)) => [decompositions::qr::SAMPLE],
    #[cfg(feature = "decompositions")]
    Task::Decomposition(Decomposition::Eigh { .. }) => [decompositions::eigh::SAMPLE],
    #[cfg(feature = "decompositions")]
    Task::Decomposition(Decomposition::Svd(_)) => [decompositions::svd::SAMPLE],
    #[cfg(feature = "decompositions")]
    Task::Decomposition(Decomposition::Lstsq(_)) => [decompositions::lstsq::SAMPLE],
    #[cfg(feature = "decompositions")]
    Task::Decomposition(Decomposition::Pinv(_)) => [decompositions::pinv::SAMPLE],
    #[cfg(feature = "decompositions")]
    Task::Decomposition(Decomposition::Power { .. }) => [decompositions::power::SAMPLE],
    #[cfg(feature = "decompositions")]
    Task::Decomposition(Decomposition::Polar(_)) => [decompositions::polar::SAMPLE],
    // `complex::four_types` has these, for real elements too.
    Task::TridiagonalSolve => [],
    #[cfg(feature = "decompositions")]
    Task::Decomposition(Decomposition::Log(_) | Decomposition::Exp | Decomposition::ExpFrechet) => [],
    #[cfg(feature = "decompositions")]
    Task::GeneralisedEigh { .. } => [],
    #[cfg(all(feature = "decompositions", feature = "complex"))]
    Task::Eig { .. } => [],
}

/// Every variant of every operation, for the tests that apply to them all.
fn every_operation() -> impl Iterator<Item = (&'static Suite, Op)> {
    SUITES.iter().copied().flatten().flat_map(|&suite| suite.variants.iter().map(move |&op| (suite, op)))
}
