//! The commands for the decompositions.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use warpmat::untyped::{Decomposition, Task};
use warpmat::{Basis, Cutoff, Rank, Triangle};

use crate::request::{BadPivot, Common, Request, StatusFile};

#[derive(Subcommand)]
pub enum Command {
    /// Factor each matrix as Q R, by Householder reflections; the output is Q
    Qr {
        #[command(flatten)]
        files: Files,
        /// Write the upper triangular factors
        #[arg(long, value_name = "R.npy")]
        r: PathBuf,
        /// Make Q square
        #[arg(long)]
        complete: bool,
    },
    /// The eigenvalues of each symmetric or Hermitian matrix, ascending
    Eigh {
        #[command(flatten)]
        files: Files,
        /// Write the eigenvectors, as columns
        #[arg(long, value_name = "V.npy")]
        vectors: Option<PathBuf>,
        /// Solve A v = w B v, for these positive definite matrices
        #[arg(long, value_name = "B.npy")]
        metric: Option<PathBuf>,
        /// Read the upper triangle instead of the lower
        #[arg(long)]
        upper: bool,
    },
    /// The complex eigenvalues of each general matrix, in no order
    Eig {
        #[command(flatten)]
        files: Files,
        /// Write the right eigenvectors, as columns
        #[arg(long, value_name = "V.npy")]
        vectors: Option<PathBuf>,
    },
    /// The singular values of each matrix, descending
    Svd {
        #[command(flatten)]
        files: Files,
        /// Write the left vectors, as columns
        #[arg(long, value_name = "U.npy")]
        u: Option<PathBuf>,
        /// Write the right vectors, as rows
        #[arg(long, value_name = "VH.npy")]
        vh: Option<PathBuf>,
        /// Make U and VH square
        #[arg(long)]
        full: bool,
    },
    /// The shortest X that minimises the length of each column of A X - B
    Lstsq {
        #[command(flatten)]
        files: Files,
        /// The right-hand sides, of shape (..., m, columns), or one vector
        #[arg(index = 2, value_name = "B.npy")]
        b: PathBuf,
        #[command(flatten)]
        rank: RankFlags,
        /// Go through QR, which is faster, and fail a matrix whose rank it finds deficient
        #[arg(long, conflicts_with = "cutoff")]
        full_rank: bool,
    },
    /// The pseudoinverse of each matrix
    Pinv {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        rank: RankFlags,
    },
    /// A real power of each positive semidefinite matrix
    Power {
        #[command(flatten)]
        files: Files,
        /// The exponent, such as 0.5 for the square root
        #[arg(long, value_name = "P", value_parser = parse_finite, allow_negative_numbers = true)]
        exponent: f64,
        /// First raise the eigenvalues below F to it; above 0, none is then too low
        #[arg(long, value_name = "F", default_value_t = 0.0)]
        #[arg(value_parser = parse_floor, allow_negative_numbers = true)]
        floor: f64,
        /// Read the upper triangle instead of the lower
        #[arg(long)]
        upper: bool,
    },
    /// The logarithm of each positive definite matrix
    LogSpd {
        #[command(flatten)]
        files: Files,
        /// Read the upper triangle instead of the lower
        #[arg(long)]
        upper: bool,
    },
    /// The exponential of each matrix
    Exp {
        #[command(flatten)]
        files: Files,
        /// Give the exponential's derivative along these matrices instead
        #[arg(long, value_name = "E.npy")]
        direction: Option<PathBuf>,
    },
}

impl Command {
    pub fn request(&self) -> Request<'_> {
        let basis = |is_complete| if is_complete { Basis::Complete } else { Basis::Reduced };
        let triangle = |is_upper| if is_upper { Triangle::Upper } else { Triangle::Lower };
        match self {
            Self::Qr { files, r, complete } => {
                files.request(Decomposition::Qr(Some(basis(*complete)))).output(Some(r))
            }
            Self::Eigh { files, vectors: file, metric, upper } => {
                let (triangle, vectors) = (triangle(*upper), file.is_some());
                let request = match metric {
                    None => files.request(Decomposition::Eigh { triangle, vectors }),
                    Some(b) => {
                        let request = files.common.request(Task::GeneralisedEigh { triangle, vectors });
                        request.input(b).status(&files.status, BadPivot::NotPositiveDefinite)
                    }
                };
                if vectors { request.output(file.as_deref()) } else { request }
            }
            Self::Eig { files, vectors: None } => files.request(Task::Eig { vectors: false }),
            Self::Eig { files, vectors } => {
                files.request(Task::Eig { vectors: true }).output(vectors.as_deref())
            }
            Self::LogSpd { files, upper } => files.request(Decomposition::Log(triangle(*upper))),
            Self::Exp { files, direction: None } => files.request(Decomposition::Exp),
            Self::Exp { files, direction: Some(e) } => files.request(Decomposition::ExpFrechet).input(e),
            Self::Svd { files, u: None, vh: None, .. } => files.request(Decomposition::Svd(None)),
            Self::Svd { files, u, vh, full } => files
                .request(Decomposition::Svd(Some(basis(*full))))
                .output(u.as_deref())
                .output(vh.as_deref()),
            Self::Lstsq { files, b, rank, full_rank } => files
                .request(Decomposition::Lstsq(if *full_rank {
                    Rank::Full
                } else {
                    Rank::Revealed(rank.cutoff())
                }))
                .matrices_or_vector(b)
                .output(rank.file.as_deref()),
            Self::Pinv { files, rank } => {
                files.request(Decomposition::Pinv(rank.cutoff())).output(rank.file.as_deref())
            }
            &Self::Power { ref files, exponent, floor, upper } => {
                files.request(Decomposition::Power { triangle: triangle(upper), exponent, floor })
            }
        }
    }
}

/// What every decomposition takes.
#[derive(Args)]
pub struct Files {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    status: StatusFile,
}

impl Files {
    fn request(&self, task: impl Into<Task>) -> Request<'_> {
        self.common.request(task.into()).status(&self.status, BadPivot::Dependent)
    }
}

#[derive(Args)]
pub struct RankFlags {
    /// Singular values up to C times the largest count as zero [default: min(max(m, n), 512) epsilon]
    #[arg(long, value_name = "C", value_parser = parse_finite, allow_negative_numbers = true)]
    cutoff: Option<f64>,
    /// Write each matrix's rank, as int32
    #[arg(long = "rank", value_name = "K.npy")]
    file: Option<PathBuf>,
}

impl RankFlags {
    fn cutoff(&self) -> Cutoff {
        self.cutoff.map_or(Cutoff::Rounding, Cutoff::Relative)
    }
}

fn parse_finite(text: &str) -> Result<f64> {
    let number: f64 = text.parse()?;
    ensure!(number.is_finite(), "it must be finite");
    Ok(number)
}

fn parse_floor(text: &str) -> Result<f64> {
    let floor = parse_finite(text)?;
    ensure!(floor >= 0.0, "it must not be negative");
    Ok(floor)
}
