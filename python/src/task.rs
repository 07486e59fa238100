//! The tasks by name, and what each takes and gives.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmat::untyped::{
    Axes, Broadcast, Decomposition, Description, Determinant, ElementType, Holds, Parameter, StatusUse,
    Storage, Task,
};
use warpmat::{Basis, Complex, Cutoff, Diagonal, Fill, Isometry, MatmulOptions, Rank, Side, Triangle};

use crate::error::{exception, wrong_type};

/// Options are numbers, and a flag is 0 or 1, because that is what a torch operator can carry.
pub fn task(name: &str, options: &[f64]) -> PyResult<Task> {
    let unknown = || PyValueError::new_err(format!("there is no task `{name}` with options {options:?}"));
    find_task(name, options).ok_or_else(unknown)
}

pub fn find_task(name: &str, options: &[f64]) -> Option<Task> {
    let full = |upper| Storage::Full(triangle(upper));
    let diagonal = |unit: f64| if unit == 0.0 { Diagonal::NonUnit } else { Diagonal::Unit };
    let by_triangle = |storage, unit, transposed: f64| Task::TriangularSolve {
        storage,
        diagonal: diagonal(unit),
        transposed: transposed != 0.0,
        side: Side::Left,
    };
    Some(match (name, options) {
        ("inverse", []) => Task::Inverse,
        ("inverse_with_rcond", []) => Task::InverseWithRcond,
        ("inverse_gradient", []) => Task::InverseGradient,
        ("spd_inverse", []) => Task::SpdInverse,
        ("triangular_inverse", &[upper, unit]) => Task::TriangularInverse(full(upper), diagonal(unit)),
        ("packed_triangular_inverse", &[unit]) => Task::TriangularInverse(Storage::Packed, diagonal(unit)),
        ("cholesky", &[upper]) => Task::Cholesky(full(upper)),
        ("packed_cholesky", []) => Task::Cholesky(Storage::Packed),
        ("lu", []) => Task::Lu,
        ("det", []) => Task::Det,
        ("slogdet", []) => Task::Slogdet,
        ("lu_det", []) => Task::LuDeterminant(Determinant::Value),
        ("lu_slogdet", []) => Task::LuDeterminant(Determinant::Logarithm),
        ("solve", []) => Task::Solve,
        ("solve_with_rcond", []) => Task::SolveWithRcond,
        ("solve_with_factors", []) => Task::SolveWithFactors,
        ("spd_solve", []) => Task::SpdSolve,
        ("lu_solve", &[transposed]) => Task::LuSolve { transposed: transposed != 0.0 },
        ("cholesky_solve", &[upper]) => Task::CholeskySolve(full(upper)),
        ("packed_cholesky_solve", []) => Task::CholeskySolve(Storage::Packed),
        ("triangular_solve", &[upper, unit, transposed]) => by_triangle(full(upper), unit, transposed),
        ("packed_triangular_solve", &[unit, transposed]) => by_triangle(Storage::Packed, unit, transposed),
        ("matmul", []) => Task::Matmul(MatmulOptions::new()),
        ("matmul_add", &[alpha_re, alpha_im, beta_re, beta_im]) => {
            let (alpha, beta) = (Complex::new(alpha_re, alpha_im), Complex::new(beta_re, beta_im));
            Task::Matmul(MatmulOptions::new().complex_alpha(alpha).complex_beta(beta))
        }
        ("pack", []) => Task::Pack,
        ("unpack", &[mirror]) => Task::Unpack(if mirror == 0.0 { Fill::Zero } else { Fill::Mirror }),
        _ => decomposition(name, options)?.into(),
    })
}

fn decomposition(name: &str, options: &[f64]) -> Option<Decomposition> {
    let basis = |complete: f64| Some(if complete == 0.0 { Basis::Reduced } else { Basis::Complete });
    let cutoff = |given: f64, factor| if given == 0.0 { Cutoff::Rounding } else { Cutoff::Relative(factor) };
    Some(match (name, options) {
        ("qr", &[complete]) => Decomposition::Qr(basis(complete)),
        ("qr_r", []) => Decomposition::Qr(None),
        ("eigh", &[upper]) => Decomposition::Eigh { triangle: triangle(upper), vectors: true },
        ("eigvalsh", &[upper]) => Decomposition::Eigh { triangle: triangle(upper), vectors: false },
        ("svd", &[complete]) => Decomposition::Svd(basis(complete)),
        ("svdvals", []) => Decomposition::Svd(None),
        ("lstsq", &[given, factor]) => Decomposition::Lstsq(Rank::Revealed(cutoff(given, factor))),
        ("full_rank_lstsq", []) => Decomposition::Lstsq(Rank::Full),
        ("pinv", &[given, factor]) => Decomposition::Pinv(cutoff(given, factor)),
        ("power", &[upper, exponent, floor]) => {
            Decomposition::Power { triangle: triangle(upper), exponent, floor }
        }
        ("polar", &[rotation]) => {
            Decomposition::Polar(if rotation == 0.0 { Isometry::Any } else { Isometry::Rotation })
        }
        _ => return None,
    })
}

fn triangle(upper: f64) -> Triangle {
    if upper == 0.0 { Triangle::Lower } else { Triangle::Upper }
}

/// The name of each input, and how many of its last axes one matrix takes.
#[pyfunction]
pub fn operands(name: &str, options: Vec<f64>) -> PyResult<Vec<(&'static str, usize)>> {
    Ok(task(name, &options)?.description().inputs.iter().map(|input| (input.name, input.rank())).collect())
}

/// Refuses inputs of the wrong types, which are given by NumPy's names.
#[pyfunction]
pub fn check_types(name: &str, options: Vec<f64>, dtypes: Vec<String>) -> PyResult<()> {
    let numpy_name = |element| match element {
        ElementType::F32 => "float32",
        ElementType::F64 => "float64",
        ElementType::F16 => "float16",
        ElementType::Bf16 => "bfloat16",
        ElementType::C64 => "complex64",
        ElementType::C128 => "complex128",
        ElementType::I32 => "int32",
    };
    let Description { name, types, inputs, .. } = task(name, &options)?.description();
    let mut first = None;
    for (input, dtype) in inputs.iter().zip(dtypes) {
        let expected = first.map_or(types.to_vec(), |first| vec![input.element(first)]);
        let found = expected.iter().copied().find(|&element| numpy_name(element) == dtype);
        let refusal = || wrong_type(format_args!("{name}: `{}`", input.name), &expected, &dtype);
        first.get_or_insert(found.ok_or_else(refusal)?);
    }
    Ok(())
}

/// The number of arrays that `run` gives.
#[pyfunction]
pub fn result_count(name: &str, options: Vec<f64>) -> PyResult<usize> {
    Ok(results(task(name, &options)?.description()).count())
}

/// The shape of each of those for inputs of `shapes`, and what it holds.
#[pyfunction]
pub fn shapes(
    name: &str,
    options: Vec<f64>,
    shapes: Vec<Vec<usize>>,
) -> PyResult<Vec<(Axes<usize>, &'static str)>> {
    let description = task(name, &options)?.description();
    let call = Broadcast::new(&description, shapes.iter().map(Vec::as_slice)).map_err(exception)?;
    Ok(results(description).map(|result| (call.extents(result), spelled(result.holds))).collect())
}

/// As `Holds` in the package.
pub fn spelled(holds: Holds) -> &'static str {
    match holds {
        Holds::Indices => "indices",
        Holds::Real => "real",
        Holds::Elements | Holds::ElementsOrWidened | Holds::AnyElements => "elements",
    }
}

fn results(Description { outputs, status, .. }: Description) -> impl Iterator<Item = &'static Parameter> {
    outputs.iter().chain((status == StatusUse::Written).then_some(&Parameter::STATUS))
}
