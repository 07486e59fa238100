//! Each operation: its arguments, and the task that they ask for.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use warpmat::untyped::{Storage, Task};
use warpmat::{Algorithm, Compute, Diagonal, MatmulOptions, Triangle};

use crate::request::BadPivot::{NotPositiveDefinite, Singular};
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
    /// Factor each positive definite matrix as L Lᵀ, or as Uᵀ U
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
    /// The gradient -Yᵀ G Yᵀ of the inverse Y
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
        common: Common,
        /// The right-hand sides, of shape (..., n, columns), or one vector
        #[arg(index = 2, value_name = "B.npy")]
        b: PathBuf,
        #[command(flatten)]
        status: StatusFile,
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
}

impl Operation {
    pub fn request(&self) -> Request<'_> {
        match self {
            Self::Inverse { common, status, rcond } => {
                common.request(Task::InverseWithRcond).rcond(rcond.as_deref()).status(status, Singular)
            }
            Self::TriInverse { common, status, storage, unit } => {
                let diagonal = if *unit { Diagonal::Unit } else { Diagonal::NonUnit };
                common.request(Task::TriangularInverse(storage.get(), diagonal)).status(status, Singular)
            }
            Self::Cholesky { common, status, storage } => {
                common.request(Task::Cholesky(storage.get())).status(status, NotPositiveDefinite)
            }
            Self::Matmul { common, b, product } => common
                .request(Task::Matmul(product.options()))
                .transposed(product.transpose_a)
                .matrices_or_vector(b)
                .transposed(product.transpose_b)
                .rows_are_independent(),
            Self::InverseGrad { common, g } => common.request(Task::InverseGradient).input(g),
            Self::Solve { common, b, status } => {
                common.request(Task::Solve).matrices_or_vector(b).status(status, Singular)
            }
            Self::SpdInverse { common, status } => {
                common.request(Task::SpdInverse).status(status, NotPositiveDefinite)
            }
            Self::Slogdet { common } => common.request(Task::Slogdet),
        }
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
}

#[derive(Args, Clone, Copy)]
pub struct Product {
    /// Use the transpose of each A
    #[arg(long)]
    transpose_a: bool,
    /// Use the transpose of each B
    #[arg(long)]
    transpose_b: bool,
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
            let (name, required) =
                (command.get_name(), command.get_arguments().filter(|it| it.is_required_set()));
            let words =
                required.map(|it| it.get_long().map_or("file".into(), |long| format!("--{long}=file")));
            let matches =
                program.clone().get_matches_from(["warpmat".into(), name.into()].into_iter().chain(words));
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
