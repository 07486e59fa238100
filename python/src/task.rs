//! The tasks by name, and what each takes and gives.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmat::untyped::{
    Axes, Broadcast, Decomposition, Description, Determinant, ElementType, Holds, Parameter, StatusUse,
    Storage, Task,
};
use warpmat::{Basis, Complex, Cutoff, Diagonal, Fill, Isometry, MatmulOptions, Rank, Side, Triangle};

use crate::error::{exception, wrong_type};

/// Declares [`Options`], and their spelling as numbers.
macro_rules! options {
    ($($name:ident),*) => {
        /// As in the package. A flag is 0 or 1, because a torch operator can carry only numbers.
        #[derive(Clone, Copy, Debug, FromPyObject)]
        pub struct Options { $($name: f64),* }

        impl Options {
            pub fn from_numbers(numbers: &[f64]) -> Option<Self> {
                if let &[$($name),*] = numbers { Some(Self { $($name),* }) } else { None }
            }

            pub fn numbers(self) -> Vec<f64> {
                vec![$(self.$name),*]
            }
        }
    };
}
options!(
    upper, unit, transposed, mirror, complete, rotation, has_cutoff, cutoff, exponent, floor, alpha_re,
    alpha_im, beta_re, beta_im
);

/// The options, as XLA's custom call takes them.
#[pyfunction]
pub fn numbers(options: Options) -> Vec<f64> {
    options.numbers()
}

pub fn task(name: &str, options: Options) -> PyResult<Task> {
    find_task(name, options).ok_or_else(|| PyValueError::new_err(format!("there is no task `{name}`")))
}

fn choose<T>(flag: f64, if_set: T, if_not: T) -> T {
    if flag == 0.0 { if_not } else { if_set }
}

pub fn find_task(name: &str, options: Options) -> Option<Task> {
    let triangle = choose(options.upper, Triangle::Upper, Triangle::Lower);
    let (name, storage) =
        name.strip_prefix("packed_").map_or((name, Storage::Full(triangle)), |name| (name, Storage::Packed));
    let (diagonal, transposed) =
        (choose(options.unit, Diagonal::Unit, Diagonal::NonUnit), options.transposed != 0.0);
    let basis = Some(choose(options.complete, Basis::Complete, Basis::Reduced));
    let cutoff = choose(options.has_cutoff, Cutoff::Relative(options.cutoff), Cutoff::Rounding);
    Some(match name {
        "inverse" => Task::Inverse,
        "inverse_with_rcond" => Task::InverseWithRcond,
        "inverse_gradient" => Task::InverseGradient,
        "spd_inverse" => Task::SpdInverse,
        "triangular_inverse" => Task::TriangularInverse(storage, diagonal),
        "cholesky" => Task::Cholesky(storage),
        "lu" => Task::Lu,
        "det" => Task::Det,
        "slogdet" => Task::Slogdet,
        "lu_det" => Task::LuDeterminant(Determinant::Value),
        "lu_slogdet" => Task::LuDeterminant(Determinant::Logarithm),
        "solve" => Task::Solve,
        "solve_with_rcond" => Task::SolveWithRcond,
        "solve_with_factors" => Task::SolveWithFactors,
        "spd_solve" => Task::SpdSolve,
        "lu_solve" => Task::LuSolve { transposed },
        "cholesky_solve" => Task::CholeskySolve(storage),
        "triangular_solve" => Task::TriangularSolve { storage, diagonal, transposed, side: Side::Left },
        "tridiagonal_solve" => Task::TridiagonalSolve,
        "matmul" => Task::Matmul(MatmulOptions::new()),
        "matmul_add" => {
            let scaled = MatmulOptions::new().complex_alpha(Complex::new(options.alpha_re, options.alpha_im));
            Task::Matmul(scaled.complex_beta(Complex::new(options.beta_re, options.beta_im)))
        }
        "pack" => Task::Pack,
        "unpack" => Task::Unpack(choose(options.mirror, Fill::Mirror, Fill::Zero)),
        "qr" => Decomposition::Qr(basis).into(),
        "qr_r" => Decomposition::Qr(None).into(),
        "eigh" => Decomposition::Eigh { triangle, vectors: true }.into(),
        "eigvalsh" => Decomposition::Eigh { triangle, vectors: false }.into(),
        "svd" => Decomposition::Svd(basis).into(),
        "svdvals" => Decomposition::Svd(None).into(),
        "lstsq" => Decomposition::Lstsq(Rank::Revealed(cutoff)).into(),
        "full_rank_lstsq" => Decomposition::Lstsq(Rank::Full).into(),
        "pinv" => Decomposition::Pinv(cutoff).into(),
        "power" => Decomposition::Power { triangle, exponent: options.exponent, floor: options.floor }.into(),
        "spd_log" => Decomposition::Log(triangle).into(),
        "matrix_exp" => Decomposition::Exp.into(),
        "matrix_exp_frechet" => Decomposition::ExpFrechet.into(),
        "generalised_eigh" => Task::GeneralisedEigh { triangle, vectors: true },
        "generalised_eigvalsh" => Task::GeneralisedEigh { triangle, vectors: false },
        "eig" => Task::Eig { vectors: true },
        "eigvals" => Task::Eig { vectors: false },
        "polar" => Decomposition::Polar(choose(options.rotation, Isometry::Rotation, Isometry::Any)).into(),
        _ => return None,
    })
}

/// The number of a task's outputs, without its status.
#[pyfunction]
pub fn output_count(name: &str, options: Options) -> PyResult<usize> {
    Ok(task(name, options)?.description().outputs.len())
}

/// The name of each input, and how many of its last axes one matrix takes.
#[pyfunction]
pub fn operands(name: &str, options: Options) -> PyResult<Vec<(&'static str, usize)>> {
    Ok(task(name, options)?.description().inputs.iter().map(|input| (input.name, input.rank())).collect())
}

/// Refuses inputs of the wrong types, which are given by NumPy's names.
#[pyfunction]
pub fn check_types(name: &str, options: Options, dtypes: Vec<String>) -> PyResult<()> {
    let numpy_name = |element| match element {
        ElementType::F32 => "float32",
        ElementType::F64 => "float64",
        ElementType::F16 => "float16",
        ElementType::Bf16 => "bfloat16",
        ElementType::C64 => "complex64",
        ElementType::C128 => "complex128",
        ElementType::I32 => "int32",
    };
    let description @ Description { name, inputs, .. } = task(name, options)?.description();
    let mut first = None;
    for (input, dtype) in inputs.iter().zip(dtypes) {
        let expected = description.types_of(input, first);
        let found = expected.iter().copied().find(|&element| numpy_name(element) == dtype);
        let refusal = || wrong_type(format_args!("{name}: `{}`", input.name), &expected, &dtype);
        first.get_or_insert(found.ok_or_else(refusal)?);
    }
    Ok(())
}

/// The number of arrays that `run` gives.
#[pyfunction]
pub fn result_count(name: &str, options: Options) -> PyResult<usize> {
    Ok(results(task(name, options)?.description()).count())
}

/// The shape of each of those for inputs of `shapes`, and what it holds.
#[pyfunction]
pub fn shapes(
    name: &str,
    options: Options,
    shapes: Vec<Vec<usize>>,
) -> PyResult<Vec<(Axes<usize>, &'static str)>> {
    let description = task(name, options)?.description();
    let call = Broadcast::new(&description, shapes.iter().map(Vec::as_slice)).map_err(exception)?;
    Ok(results(description).map(|result| (call.extents(result), spelled(result.holds))).collect())
}

/// As `Holds` in the package.
pub fn spelled(holds: Holds) -> &'static str {
    match holds {
        Holds::Indices => "indices",
        Holds::Real => "real",
        Holds::Complex => "complex",
        Holds::Elements | Holds::ElementsOrWidened | Holds::AnyElements => "elements",
    }
}

fn results(Description { outputs, status, .. }: Description) -> impl Iterator<Item = &'static Parameter> {
    outputs.iter().chain((status == StatusUse::Written).then_some(&Parameter::STATUS))
}
