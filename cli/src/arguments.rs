//! The command line's grammar.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::devices::Choice;

/// Batched linear algebra on .npy files of shape (..., rows, columns).
#[derive(Parser)]
#[command(name = "warpmat", version, after_help = EXIT_CODES)]
pub enum Command {
    #[command(flatten)]
    Operation(Box<Operation>),
    /// List the devices, and say why any cannot be used
    Devices,
}

const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  some matrices failed; the outputs are written, with NaN for those
  2  bad input or no such device; existing files are untouched";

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
        storage: Storage,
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
        storage: Storage,
    },
    /// Multiply each pair; a 2-D operand is used for every pair
    Matmul {
        #[command(flatten)]
        common: Common,
        /// The right-hand factors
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
        /// The right-hand sides, of shape (..., n, columns)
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

#[derive(Args)]
pub struct Common {
    /// The matrices
    #[arg(index = 1, value_name = "A.npy")]
    pub a: PathBuf,
    /// Where to write the result; it may be an input
    #[arg(short, long, value_name = "OUT.npy")]
    pub output: PathBuf,
    /// auto, cpu, emulator, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: Choice,
}

#[derive(Args)]
pub struct StatusFile {
    /// Write one int32 a matrix: 0 for success, k for a bad k-th pivot, -1 for NaN or infinity
    #[arg(long = "status", value_name = "S.npy")]
    pub path: Option<PathBuf>,
}

#[derive(Args, Clone, Copy)]
pub struct Storage {
    /// Use the upper triangle instead of the lower
    #[arg(long)]
    pub upper: bool,
    /// Arrays are (..., n(n+1)/2): the lower triangle by rows, or the upper one by columns
    #[arg(long)]
    pub packed: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Product {
    /// Use the transpose of each A
    #[arg(long)]
    pub transpose_a: bool,
    /// Use the transpose of each B
    #[arg(long)]
    pub transpose_b: bool,
    /// Sum in ascending order, which gives the same bits on every device
    #[arg(long)]
    pub naive: bool,
    /// The type that float16 sums are kept in
    #[arg(long, default_value = "widened")]
    pub compute: Compute,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Compute {
    /// float32
    Widened,
    /// The element type
    Native,
}

impl Operation {
    /// The command's name, its common arguments, and where its status goes.
    pub fn parts(&self) -> (&'static str, &Common, Option<&StatusFile>) {
        match self {
            Self::Inverse { common, status, .. } => ("inverse", common, Some(status)),
            Self::TriInverse { common, status, .. } => ("tri-inverse", common, Some(status)),
            Self::Cholesky { common, status, .. } => ("cholesky", common, Some(status)),
            Self::Matmul { common, .. } => ("matmul", common, None),
            Self::InverseGrad { common, .. } => ("inverse-grad", common, None),
            Self::Solve { common, status, .. } => ("solve", common, Some(status)),
            Self::SpdInverse { common, status } => ("spd-inverse", common, Some(status)),
            Self::Slogdet { common } => ("slogdet", common, None),
        }
    }
}
