//! The tasks that each public [`Operation`] stands for.

#[cfg(feature = "decompositions")]
use super::decomposition::Basis::{Complete, Reduced};
#[cfg(feature = "decompositions")]
use super::decomposition::{Cutoff, Decomposition, Isometry, Rank};
use super::description::Sizes;
use super::task::{Storage, Task};
use crate::Diagonal::NonUnit;
use crate::Triangle::Lower;
use crate::{Operation, Shape};

/// Gives each `Operation` tasks, of which one needs as much workspace as it can, and lists them all.
macro_rules! operations {
    ($($operation:ident => $task:expr,)* ; $($decomposition:ident => [$($variant:expr),*],)*) => {
        impl Operation {
            pub(crate) const ALL: &[Self] = &[
                $(Self::$operation,)*
                $(#[cfg(feature = "decompositions")] Self::$decomposition,)*
            ];

            pub(crate) fn tasks(self) -> &'static [Task] {
                match self {
                    $(Self::$operation => &[$task],)*
                    $(#[cfg(feature = "decompositions")] Self::$decomposition => &[$(Task::Decomposition($variant)),*],)*
                }
            }
        }
    };
}

operations! {
    Inverse => Task::Inverse,
    TriangularInverse => Task::TriangularInverse(Storage::Full(Lower), NonUnit),
    Cholesky => Task::Cholesky(Storage::Full(Lower)),
    SpdInverse => Task::SpdInverse,
    Solve => Task::Solve,
    Slogdet => Task::Slogdet,
    InverseGradient => Task::InverseGradient,
    Lu => Task::Lu,
    Det => Task::Det,
    SolveWithRcond => Task::SolveWithRcond,
    SpdSolve => Task::SpdSolve,
    PackedTriangularSolve => Task::CholeskySolve(Storage::Packed),
    ;
    Qr => [Decomposition::Qr(Some(Reduced)), Decomposition::Qr(None)],
    CompleteQr => [Decomposition::Qr(Some(Complete))],
    Eigh => [
        Decomposition::Eigh { triangle: Lower, vectors: true },
        Decomposition::Eigh { triangle: Lower, vectors: false }
    ],
    Svd => [Decomposition::Svd(Some(Reduced)), Decomposition::Svd(None)],
    CompleteSvd => [Decomposition::Svd(Some(Complete))],
    Lstsq => [Decomposition::Lstsq(Rank::Revealed(Cutoff::Rounding)), Decomposition::Lstsq(Rank::Full)],
    Pinv => [Decomposition::Pinv(Cutoff::Rounding)],
    Power => [Decomposition::Power { triangle: Lower, exponent: 0.5, floor: 0.0 }],
    Polar => [Decomposition::Polar(Isometry::Any), Decomposition::Polar(Isometry::Rotation)],
}

impl Operation {
    /// Those of its tasks that take a first input of `shape`, each with its sizes.
    pub(crate) fn calls(self, shape: Shape) -> impl Iterator<Item = (Task, Sizes)> {
        let sizes = Sizes { m: shape.rows, ..Sizes::square(shape.count, shape.columns) };
        let takes =
            move |task: &Task| !shape.is_empty() && task.description().check_first("", "", shape).is_ok();
        self.tasks().iter().copied().filter(takes).map(move |task| (task, sizes))
    }
}
