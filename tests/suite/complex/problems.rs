//! The operands of one matrix of each task.

use fastrand::Rng;
#[cfg(feature = "decompositions")]
use warpmat::untyped::Decomposition;
use warpmat::untyped::{ElementType, Holds, Sizes, Task};
use warpmat::{Diagonal, Shape, Triangle};

use super::matrix::{Matrix, Number, ZERO};

pub fn random(rng: &mut Rng, rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |_, _| Number::new(rng.f64() - 0.5, rng.f64() - 0.5))
}

/// Its singular values are near 1, and so are those of its triangles.
pub fn dominant(rng: &mut Rng, rows: usize, columns: usize) -> Matrix {
    let weight = 0.5 / (rows.max(columns) as f64).sqrt();
    random(rng, rows, columns)
        .map_at(|value, i, j| value * weight + if i == j { value / value.norm() } else { ZERO })
}

/// The same, in need of pivoting.
pub fn shuffled(rng: &mut Rng, rows: usize, columns: usize) -> Matrix {
    let mut a = dominant(rng, rows, columns);
    (0..rows).for_each(|i| a.exchange_rows(i, rng.usize(i..rows)));
    a
}

fn definite(rng: &mut Rng, n: usize) -> Matrix {
    let half = dominant(rng, n, n);
    (&half * &half.adjoint()).hermitian()
}

/// Whether the imaginary parts of the first input's diagonal are ignored.
pub fn is_hermitian(task: Task) -> bool {
    #[cfg(feature = "decompositions")]
    if let Task::Decomposition(
        Decomposition::Eigh { .. } | Decomposition::Power { .. } | Decomposition::Log(_),
    )
    | Task::GeneralisedEigh { .. } = task
    {
        return true;
    }
    matches!(task, Task::Cholesky(_) | Task::SpdInverse | Task::SpdSolve)
}

fn first_input(rng: &mut Rng, task: Task, rows: usize, columns: usize) -> Matrix {
    let triangle = task.description().triangle;
    #[cfg(feature = "decompositions")]
    if let Task::Decomposition(decomposition) = task {
        return match decomposition {
            Decomposition::Eigh { .. } => random(rng, rows, rows).hermitian(),
            Decomposition::Power { .. } | Decomposition::Log(_) => definite(rng, rows),
            Decomposition::Exp | Decomposition::ExpFrechet => random(rng, rows, rows),
            Decomposition::Qr(_) | Decomposition::Svd(_) if rng.u8(..3) == 0 => {
                let rank = rng.usize(..=rows.min(columns));
                &random(rng, rows, rank) * &random(rng, rank, columns)
            }
            Decomposition::Qr(_) | Decomposition::Svd(_) => random(rng, rows, columns),
            Decomposition::Lstsq(_) | Decomposition::Pinv(_) | Decomposition::Polar(_) => {
                shuffled(rng, rows, columns)
            }
        };
    }
    match triangle {
        _ if is_hermitian(task) => definite(rng, rows),
        Some((triangle, diagonal)) => dominant(rng, rows, rows).triangle(triangle, diagonal),
        None if matches!(task, Task::LuSolve { .. } | Task::LuDeterminant(_)) => dominant(rng, rows, rows),
        None if matches!(task, Task::Det | Task::Slogdet | Task::InverseWithRcond | Task::SolveWithRcond) => {
            shuffled(rng, rows, rows)
        }
        None => random(rng, rows, columns),
    }
}

/// The inputs in full, and then what the outputs start as. All are exact in the type.
pub fn operands(rng: &mut Rng, task: Task, element: ElementType, sizes: Sizes) -> Vec<Matrix> {
    let description = task.description();
    let round = |part: f64| if element == ElementType::C64 { f64::from(part as f32) } else { part };
    let operands =
        description.inputs.iter().chain(description.outputs).enumerate().map(|(index, parameter)| {
            let Shape { rows, columns, .. } = parameter.full_shape(sizes);
            let matrix = match (index, parameter.holds == Holds::Indices) {
                (_, true) => Matrix::from_fn(1, columns, |_, k| (rng.usize(k..columns) as f64 + 1.0).into()),
                (0, _) => first_input(rng, task, rows, columns),
                _ => random(rng, rows, columns),
            };
            matrix.map(|value| Number::new(round(value.re), round(value.im)))
        });
    operands.collect()
}

/// The first input, with NaN wherever the task must not look.
pub fn poisoned(task: Task, a: &Matrix) -> Matrix {
    let Some((triangle, diagonal)) = task.description().triangle else { return a.clone() };
    a.map_at(|value, i, j| match i == j {
        true if is_hermitian(task) => Number::new(value.re, f64::NAN),
        true if diagonal == Diagonal::NonUnit => value,
        false if (i > j) == (triangle == Triangle::Lower) => value,
        _ => Number::new(f64::NAN, f64::NAN),
    })
}

/// Puts NaN in one part of an element that is read, if there is one.
pub fn corrupt(rng: &mut Rng, task: Task, a: &mut Matrix) -> bool {
    let seen = poisoned(task, a);
    let read: Vec<_> = (0..a.values.len()).filter(|&index| !seen.values[index].is_nan()).collect();
    let Some(index) = rng.choice(read) else { return false };
    *if rng.u8(..4) == 0 { &mut a.values[index].re } else { &mut a.values[index].im } = f64::NAN;
    true
}
