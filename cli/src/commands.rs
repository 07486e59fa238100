//! Each operation: its arguments, and the task that they ask for.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, ValueEnum};
use warpmat::untyped::Decomposition::{Eigh, Exp, ExpFrechet, Log, Lstsq, Pinv, Polar, Power, Qr, Svd};
use warpmat::untyped::{Storage, Task};
use warpmat::{Algorithm, Compute, Diagonal, MatmulOptions, Side, Triangle};

use crate::decompositions;
use crate::request::BadPivot::{self, InFactors, NotPositiveDefinite, Singular};
use crate::request::{Common, Request, StatusFile};

#[derive(Subcommand)]
pub enum Operation {
    /// Invert each matrix, with partial pivoting
    Inverse {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        status: StatusFile,
        /// Write each reciprocal condition number, in the 1-norm
        #[arg(long, value_name = "R.npy")]
        rcond: Option<PathBuf>,
    },
    /// Invert each triangular matrix
    TriInverse {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        status: StatusFile,
        #[command(flatten)]
        storage: StorageFlags,
        /// Take the diagonal to be all ones
        #[arg(long)]
        unit: bool,
    },
    /// Factor each positive definite matrix as L Lᴴ, or as Uᴴ U
    Cholesky {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        status: StatusFile,
        #[command(flatten)]
        storage: StorageFlags,
    },
    /// Multiply each pair
    Matmul {
        #[command(flatten)]
        common: Common,
        /// The right-hand factors, or one vector
        #[arg(index = 2, value_name = "B.npy")]
        b: PathBuf,
        #[command(flatten)]
        product: Product,
    },
    /// The gradient -Yᴴ G Yᴴ of the inverse Y
    #[command(mut_arg("a", |y| y.value_name("Y.npy").help("The inverses")))]
    InverseGrad {
        #[command(flatten)]
        common: Common,
        /// The gradients with respect to the inverses
        #[arg(index = 2, value_name = "G.npy")]
        g: PathBuf,
    },
    /// Solve A X = B for each pair, by LU with partial pivoting
    Solve {
        #[command(flatten)]
        system: System,
        /// Write each reciprocal condition number, in the 1-norm
        #[arg(long, value_name = "R.npy")]
        rcond: Option<PathBuf>,
    },
    /// Solve A X = B for each positive definite A, reading its lower triangle
    SpdSolve {
        #[command(flatten)]
        system: System,
    },
    /// Factor each matrix as P A = L U, in the format of LAPACK's getrf
    Lu {
        #[command(flatten)]
        common: Common,
        /// Write the int32 row swaps, counted from 1
        #[arg(long, value_name = "P.npy", required_unless_present = "explain")]
        pivots: Option<PathBuf>,
        #[command(flatten)]
        status: StatusFile,
    },
    /// Solve A X = B from the factors of A
    #[command(mut_arg("a", |lu| lu.value_name("LU.npy").help("The factors")), mut_arg("b", |b| b.index(3)))]
    LuSolve {
        #[command(flatten)]
        system: System,
        /// The row swaps, counted from 1
        #[arg(index = 2, value_name = "P.npy")]
        pivots: PathBuf,
        #[command(flatten)]
        form: Form,
    },
    /// Solve A X = B for each triangular A
    TriSolve {
        #[command(flatten)]
        system: System,
        #[command(flatten)]
        storage: StorageFlags,
        /// Take the diagonal to be all ones
        #[arg(long)]
        unit: bool,
        #[command(flatten)]
        form: Form,
    },
    /// Solve A X = B from the Cholesky factor of A
    #[command(mut_arg("a", |l| l.value_name("L.npy").help("The factors")))]
    CholeskySolve {
        #[command(flatten)]
        system: System,
        #[command(flatten)]
        storage: StorageFlags,
    },
    /// Solve A X = B for each tridiagonal A, with partial pivoting
    #[command(mut_arg("a", |d| d.value_name("D.npy").help("The diagonals, of shape (..., n)")))]
    TridiagonalSolve {
        #[command(flatten)]
        system: System,
        /// The elements below the diagonal, of shape (..., n - 1)
        #[arg(long, value_name = "L.npy")]
        lower: PathBuf,
        /// The elements above it
        #[arg(long, value_name = "U.npy")]
        upper: PathBuf,
    },
    /// Invert each positive definite matrix, reading its lower triangle
    SpdInverse {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        status: StatusFile,
    },
    /// Each determinant's sign and the logarithm of its magnitude, as shape (..., 2)
    Slogdet {
        #[command(flatten)]
        common: Common,
    },
    /// Each determinant
    Det {
        #[command(flatten)]
        common: Common,
    },
    #[command(flatten)]
    Decomposition(decompositions::Command),
}

impl Operation {
    pub fn request(&self) -> Request<'_> {
        match self {
            Self::Inverse { common, status, rcond } => {
                common.request(Task::InverseWithRcond).rcond(rcond.as_deref()).status(status, Singular)
            }
            Self::TriInverse { common, status, storage, unit } => common
                .request(Task::TriangularInverse(storage.get(), diagonal(*unit)))
                .status(status, Singular),
            Self::Cholesky { common, status, storage } => {
                common.request(Task::Cholesky(storage.get())).status(status, NotPositiveDefinite)
            }
            Self::Matmul { common, b, product } => common
                .request(Task::Matmul(product.options()))
                .transposed(product.transpose_a || product.adjoint_a)
                .matrices_or_vector(b)
                .transposed(product.transpose_b || product.adjoint_b)
                .conjugated([product.adjoint_a, product.adjoint_b])
                .rows_are_independent(),
            Self::InverseGrad { common, g } => common.request(Task::InverseGradient).input(g),
            Self::Solve { system, rcond } => {
                system.request(Task::SolveWithRcond, &[], Singular).rcond(rcond.as_deref())
            }
            Self::SpdSolve { system } => system.request(Task::SpdSolve, &[], NotPositiveDefinite),
            Self::Lu { common, pivots, status } => {
                common.request(Task::Lu).output(pivots.as_deref()).status(status, InFactors)
            }
            Self::LuSolve { system, pivots, form } => system
                .request(Task::LuSolve { transposed: form.is_transposed() }, &[pivots], Singular)
                .conjugated([form.adjoint]),
            Self::TriSolve { system, storage, unit, form } => {
                let transposed = form.is_transposed() != storage.holds_a_transpose();
                let (storage, diagonal, side) = (storage.get(), diagonal(*unit), Side::Left);
                let task = Task::TriangularSolve { storage, diagonal, transposed, side };
                system.request(task, &[], Singular).conjugated([form.adjoint])
            }
            Self::CholeskySolve { system, storage } => system
                .request(Task::CholeskySolve(storage.get()), &[], Singular)
                .conjugated([storage.holds_a_transpose()]),
            Self::TridiagonalSolve { system, lower, upper } => {
                system.request(Task::TridiagonalSolve, &[lower, upper], Singular)
            }
            Self::SpdInverse { common, status } => {
                common.request(Task::SpdInverse).status(status, NotPositiveDefinite)
            }
            Self::Slogdet { common } => common.request(Task::Slogdet),
            Self::Det { common } => common.request(Task::Det),
            Self::Decomposition(command) => command.request(),
        }
    }
}

/// A new task does not compile until it has a command, or is listed as needing none.
const _: fn(Task) = |task| match task {
    Task::InverseWithRcond | Task::TriangularInverse(..) | Task::SpdInverse | Task::InverseGradient => {}
    Task::Cholesky(_) | Task::Lu | Task::Det | Task::Slogdet | Task::Matmul(_) => {}
    Task::SolveWithRcond | Task::SpdSolve | Task::LuSolve { .. } | Task::CholeskySolve(_) => {}
    Task::TriangularSolve { .. } | Task::Decomposition(Qr(_) | Eigh { .. } | Svd(_) | Lstsq(_) | Pinv(_)) => {
    }
    Task::Decomposition(Power { .. } | Log(_) | Exp | ExpFrechet) => {}
    Task::GeneralisedEigh { .. } | Task::Eig { .. } | Task::TridiagonalSolve => {}
    // Other commands give these results.
    Task::Inverse | Task::Solve | Task::SolveWithFactors | Task::MaskedInverseGradient => {}
    Task::LuDeterminant(_) | Task::CholeskyDeterminant(..) => {}
    // These are of use only between calls on a device.
    Task::Copy | Task::Pack | Task::Unpack(_) | Task::Identity | Task::Convert => {}
    Task::Axpby { .. } | Task::ElementwiseProduct => {}
    // The library alone has this.
    Task::Decomposition(Polar(_)) => {}
};

fn diagonal(is_unit: bool) -> Diagonal {
    if is_unit { Diagonal::Unit } else { Diagonal::NonUnit }
}

/// What every solve takes.
#[derive(Args)]
pub struct System {
    #[command(flatten)]
    common: Common,
    /// The right-hand sides, of shape (..., n, columns), or one vector
    #[arg(index = 2, value_name = "B.npy")]
    b: PathBuf,
    #[command(flatten)]
    status: StatusFile,
}

impl System {
    /// The files `between` are the inputs after A and before B.
    fn request<'a>(&'a self, task: Task, between: &[&'a Path], bad_pivot: BadPivot) -> Request<'a> {
        let request = between.iter().copied().fold(self.common.request(task), Request::input);
        request.matrices_or_vector(&self.b).status(&self.status, bad_pivot)
    }
}

#[derive(Args, Clone, Copy)]
pub struct Form {
    /// Solve Aᵀ X = B
    #[arg(long)]
    transpose: bool,
    /// Solve Aᴴ X = B, with the conjugate transpose
    #[arg(long, conflicts_with = "transpose")]
    adjoint: bool,
}

impl Form {
    fn is_transposed(self) -> bool {
        self.transpose || self.adjoint
    }
}

#[derive(Args, Clone, Copy)]
pub struct StorageFlags {
    /// Use the upper triangle instead of the lower
    #[arg(long)]
    upper: bool,
    /// Arrays are (..., n(n+1)/2): the lower triangle by rows, or the upper one by columns
    #[arg(long)]
    packed: bool,
}

impl StorageFlags {
    fn get(self) -> Storage {
        let triangle = if self.upper { Triangle::Upper } else { Triangle::Lower };
        if self.packed { Storage::Packed } else { Storage::Full(triangle) }
    }

    /// The library reads a packed triangle as a lower one.
    fn holds_a_transpose(self) -> bool {
        self.packed && self.upper
    }
}

#[derive(Args, Clone, Copy)]
pub struct Product {
    /// Use the transpose of each A
    #[arg(long)]
    transpose_a: bool,
    /// Use the transpose of each B
    #[arg(long)]
    transpose_b: bool,
    /// Use the conjugate transpose of each A
    #[arg(long, conflicts_with = "transpose_a")]
    adjoint_a: bool,
    /// Use the conjugate transpose of each B
    #[arg(long, conflicts_with = "transpose_b")]
    adjoint_b: bool,
    /// Sum in ascending order, which gives the same bits on every device
    #[arg(long)]
    naive: bool,
    /// The type that float16 sums are kept in
    #[arg(long, default_value = "widened")]
    compute: Sums,
}

impl Product {
    fn options(self) -> MatmulOptions {
        let algorithm = if self.naive { Algorithm::Naive } else { Algorithm::Tuned };
        MatmulOptions::new().algorithm(algorithm).compute(match self.compute {
            Sums::Widened => Compute::Widened,
            Sums::Native => Compute::Native,
        })
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Sums {
    /// float32
    Widened,
    /// The element type
    Native,
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};
    use warpmat::untyped::StatusUse;

    use super::*;

    #[test]
    fn every_command_names_each_operand_of_its_task() {
        let program = Operation::augment_subcommands(Command::new("warpmat"));
        for command in program.get_subcommands() {
            // `lu` needs its pivots unless it only explains.
            let required =
                command.get_arguments().filter(|it| it.is_required_set() || it.get_id() == "pivots");
            let name = command.get_name();
            let words = required.map(|it| it.get_long().map_or("file".into(), |long| format!("--{long}=1")));
            let matches = program.clone().get_matches_from(
                ["warpmat", name, "--output=file"].map(String::from).into_iter().chain(words),
            );
            let operation = Operation::from_arg_matches(&matches).unwrap();
            let Request { task, inputs, outputs, status, .. } = operation.request();
            let task = task.description();
            assert_eq!(
                (name, inputs.len(), outputs.len(), status.is_some()),
                (name, task.inputs.len(), task.outputs.len(), task.status == StatusUse::Written)
            );
        }
    }
}
