//! The operations, a file each.

pub mod operation;
pub mod series;

mod cholesky;
mod decompositions;
mod determinant;
mod gradient;
mod inverse;
mod lu;
mod matmul;
mod solve;
mod spd_inverse;
mod spd_solve;
mod steps;
mod triangular_inverse;
mod triangular_solve;
mod tridiagonal_solve;

use anyhow::{Context, Result};
use warpmat::untyped::{Decomposition, Task};

use self::decompositions::{eigh, general, lstsq, qr, svd};
use self::operation::Operation;

/// Lists the operations under their tasks, so that a task that is left out does not compile.
macro_rules! operations {
    ($($task:pat => [$($operation:path),*],)*) => {
        pub const ALL: &[&Operation] = &[$($(&$operation,)*)*];
        const _: fn(Task) = |task| match task { $($task => {})* };
    };
}

operations! {
    Task::Inverse => [inverse::PLAIN, inverse::MIXED],
    Task::InverseWithRcond => [inverse::WITH_RCOND],
    Task::TriangularInverse(..) => [triangular_inverse::FULL, triangular_inverse::PACKED],
    Task::Cholesky(_) => [cholesky::FULL, cholesky::PACKED],
    Task::Matmul(_) => [matmul::MATMUL, matmul::MIXED],
    Task::InverseGradient | Task::MaskedInverseGradient => [gradient::GRADIENT],
    Task::Solve => [solve::SOLVE],
    Task::SolveWithRcond => [solve::WITH_RCOND],
    Task::SolveWithFactors => [solve::WITH_FACTORS],
    Task::SpdSolve => [spd_solve::SPD_SOLVE],
    Task::SpdInverse => [spd_inverse::SPD_INVERSE],
    Task::Slogdet => [determinant::SLOGDET],
    Task::Det => [determinant::DET],
    Task::Lu => [lu::FACTOR],
    Task::LuSolve { .. } => [lu::SOLVE],
    Task::TriangularSolve { .. } => [triangular_solve::TRIANGULAR_SOLVE],
    Task::CholeskySolve(_) => [spd_solve::FROM_FACTOR],
    Task::Axpby { .. } => [steps::AXPBY],
    Task::ElementwiseProduct => [steps::PRODUCT],
    Task::Convert => [steps::CONVERT],
    Task::Decomposition(Decomposition::Qr(_)) => [qr::QR],
    Task::Decomposition(Decomposition::Eigh { .. }) => [eigh::WITH_VECTORS, eigh::VALUES],
    Task::Decomposition(Decomposition::Svd(_)) => [svd::WITH_VECTORS, svd::VALUES],
    Task::Decomposition(Decomposition::Lstsq(_)) => [lstsq::BY_SVD, lstsq::BY_QR],
    Task::Decomposition(Decomposition::Pinv(_)) => [lstsq::PSEUDOINVERSE],
    Task::Decomposition(Decomposition::Power { .. }) => [eigh::ROOT],
    Task::Decomposition(Decomposition::Polar(_)) => [svd::POLAR],
    Task::Decomposition(Decomposition::Exp | Decomposition::ExpFrechet) => [general::EXP],
    Task::Decomposition(Decomposition::Log(_)) => [general::LOG],
    Task::Eig { .. } => [general::EIG, general::EIGVALS],
    Task::GeneralisedEigh { .. } => [general::GENERALISED],
    Task::TridiagonalSolve => [tridiagonal_solve::TRIDIAGONAL_SOLVE],
    // These work element by element, and are not timed.
    Task::Copy | Task::Pack | Task::Unpack(_) | Task::Identity => [],
    Task::LuDeterminant(_) | Task::CholeskyDeterminant(..) => [],
}

pub fn named(name: &str) -> Result<&'static Operation> {
    ALL.iter()
        .copied()
        .find(|operation| operation.name == name)
        .with_context(|| format!("there is no operation {name}"))
}

#[cfg(test)]
mod tests {
    use warpmat::untyped::Parameter;

    use super::operation::{Generator, Inputs};
    use super::*;
    use crate::base::cell::{Case, Cell, Dtype};
    use crate::base::check::Sample;
    use crate::base::matrix::Matrix;

    #[test]
    fn the_floor_moves_inputs_outputs_and_status() {
        let cell = |name| Cell { batch: 10, ..Cell::new(name, Dtype::F32, 3) };
        let words = |cell: Cell| named(&cell.op).unwrap().bytes_moved(&cell) / 40;
        assert_eq!(words(cell("inverse")), 9 + 9 + 1);
        assert_eq!(words(cell("inverse-rcond")), 9 + 9 + 1 + 1);
        assert_eq!(words(cell("cholesky-packed")), 6 + 6 + 1);
        assert_eq!(words(cell("matmul")), 27);
        assert_eq!(words(Cell { mk: Some((5, 7)), ..cell("matmul") }), 35 + 21 + 15);
        assert_eq!(words(Cell { batch: 30, ..cell("matvec-mixed") }), 14 + 6 + 6);
        assert_eq!(words(cell("solve")), 9 + 3 + 3 + 1);
        assert_eq!(words(Cell { case: Case::ManyRhs, ..cell("solve") }), 27 + 1);
        assert_eq!(words(cell("slogdet")), 9 + 2);
        assert_eq!(words(cell("axpby")), 27);
        assert_eq!(words(Cell { dtype: Dtype::F64, ..cell("convert") }), 18 + 9);
    }

    #[test]
    fn zeros_nan_and_another_matrix_fail_at_every_size_and_precision() {
        let mut rng = fastrand::Rng::with_seed(7);
        for (n, dtype) in [(1, Dtype::F64), (5, Dtype::Bf16), (128, Dtype::Bf16), (1024, Dtype::F32)] {
            for operation in ALL {
                let (description, cell) = (operation.task.description(), Cell::new(operation.name, dtype, n));
                let generators = match operation.inputs {
                    Inputs::Each(generators) => generators,
                    Inputs::MixedSizes => &[Matrix::random as Generator; 2],
                };
                let mut make = |operand: &Parameter, generator: Generator| {
                    let shape = operand.full_shape(operation.sizes(&cell));
                    generator(shape.rows, shape.columns, &mut rng)
                };
                let inputs =
                    description.inputs.iter().zip(generators).map(|(input, &kind)| make(input, kind));
                let mut sample = Sample { dtype, inputs: inputs.collect(), outputs: Vec::new() };
                let wrong: [Generator; 3] = [
                    |rows, columns, _| Matrix::from_fn(rows, columns, |_, _| 0.0),
                    |rows, columns, _| Matrix::from_fn(rows, columns, |_, _| f64::NAN),
                    Matrix::random,
                ];
                for generator in wrong {
                    sample.outputs =
                        description.outputs.iter().map(|output| make(output, generator)).collect();
                    assert!((operation.check)(&sample).is_err(), "{cell}");
                }
            }
        }
    }
}
