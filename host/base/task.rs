//! Every operation, described once.
//!
//! The validation, the shapes of the results, the empty cases and the untyped entry point all
//! follow from a task's [`Description`]. Each back end matches on [`Task`], so it cannot miss one.

use super::description::Dimension::{Fixed, K, M, N};
use super::description::{Description, Parameter, Sizes, StatusUse};
use super::element::ElementType;
use crate::Diagonal::NonUnit;
use crate::Triangle::Lower;
use crate::{Diagonal, Fill, MatmulOptions, Operation, Triangle};

/// An operation with its options. The method of `Device` with the same name says what it computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the typed methods explain them")]
pub enum Task {
    Inverse,
    InverseWithRcond,
    TriangularInverse(Storage, Diagonal),
    Cholesky(Storage),
    SpdInverse,
    Solve,
    Slogdet,
    InverseGradient,
    /// The gradient, given the inverse's status.
    MaskedInverseGradient,
    Matmul(MatmulOptions),
    Copy,
    Pack,
    Unpack(Fill),
    Identity,
    Convert,
    Axpby {
        alpha: f64,
        beta: f64,
    },
    /// Of inputs that have been given one shape.
    ElementwiseProduct,
}

/// How a triangular or symmetric matrix is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// As a square, of which this triangle is read.
    Full(Triangle),
    /// As its lower triangle by rows.
    Packed,
}

impl Storage {
    /// The triangle that is stored.
    pub fn triangle(self) -> Triangle {
        match self {
            Self::Full(triangle) => triangle,
            Self::Packed => Lower,
        }
    }

    fn choose<T>(self, full: T, packed: T) -> T {
        match self {
            Self::Full(_) => full,
            Self::Packed => packed,
        }
    }
}

const ANY: &[ElementType] = &ElementType::REAL;
const FULL_PRECISION: &[ElementType] = &[ElementType::F32, ElementType::F64];

const fn square(name: &'static str) -> Parameter {
    Parameter::new(name, N, N)
}

const A: Parameter = square("a");
const Y: Parameter = square("y");

/// Borrows a list of parameters for good.
macro_rules! list {
    ($($parameter:expr),*) => { const { &[$($parameter),*] } };
}

impl Task {
    /// Whether its `_into` form uses what the outputs held.
    pub(crate) fn reads_its_outputs(self) -> bool {
        match self {
            Self::Matmul(MatmulOptions { beta, .. }) | Self::Axpby { beta, .. } => beta != 0.0,
            Self::Inverse | Self::InverseWithRcond | Self::TriangularInverse(..) | Self::Cholesky(_) => false,
            Self::SpdInverse | Self::Solve | Self::Slogdet => false,
            Self::InverseGradient | Self::MaskedInverseGradient | Self::ElementwiseProduct => false,
            Self::Copy | Self::Pack | Self::Unpack(_) | Self::Identity | Self::Convert => false,
        }
    }

    /// What it takes and gives.
    pub fn description(self) -> Description {
        use StatusUse::{Read, Written};
        match self {
            Self::Inverse => Description::new("inverse", ANY, &[A], &[Y]).status(Written).overwrites(0),
            Self::InverseWithRcond => {
                let outputs = list![Y, Parameter::new("rcond", Fixed(1), Fixed(1)).of_nothing(&[1.0])];
                Description::new("inverse", ANY, &[A], outputs).status(Written)
            }
            Self::TriangularInverse(storage, diagonal) => {
                let (a, y) = storage.choose((list![A], list![Y]), (list![A.packed()], list![Y.packed()]));
                Description::new("triangular_inverse", ANY, a, y)
                    .reads(storage.triangle(), diagonal)
                    .status(Written)
                    .overwrites(0)
            }
            Self::Cholesky(storage) => {
                const L: Parameter = square("factor");
                let (a, factor) =
                    storage.choose((list![A], list![L]), (list![A.packed()], list![L.packed()]));
                Description::new("cholesky", FULL_PRECISION, a, factor)
                    .reads(storage.triangle(), NonUnit)
                    .status(Written)
                    .overwrites(0)
            }
            Self::SpdInverse => Description::new("spd_inverse", FULL_PRECISION, &[A], &[Y])
                .reads(Lower, NonUnit)
                .status(Written)
                .overwrites(0),
            Self::Solve => {
                let (inputs, x) = (list![A, Parameter::new("b", N, K)], list![Parameter::new("x", N, K)]);
                Description::new("solve", FULL_PRECISION, inputs, x).status(Written).overwrites(1)
            }
            Self::Slogdet => {
                let result = list![Parameter::new("result", Fixed(1), Fixed(2)).of_nothing(&[1.0, 0.0])];
                Description::new("slogdet", FULL_PRECISION, &[A], result)
            }
            Self::InverseGradient => {
                Description::new("inverse_gradient", ANY, list![Y, square("g")], list![square("da")])
            }
            Self::MaskedInverseGradient => Self::InverseGradient.description().status(Read),
            Self::Matmul(_) => {
                let inputs = list![Parameter::new("a", M, K), Parameter::new("b", K, N)];
                Description::new("matmul", ANY, inputs, list![Parameter::new("c", M, N).may_be_widened()])
                    .unlimited()
            }
            Self::Copy => {
                let target = list![Parameter::new("target", M, N)];
                Description::new("copy", ANY, list![Parameter::new("source", M, N)], target).unlimited()
            }
            Self::Pack => {
                Description::new("pack", ANY, list![square("source")], list![square("target").packed()])
                    .reads(Lower, NonUnit)
                    .unlimited()
            }
            Self::Unpack(_) => {
                Description::new("unpack", ANY, list![square("source").packed()], list![square("target")])
                    .reads(Lower, NonUnit)
                    .unlimited()
            }
            Self::Identity => Description::new("identity", ANY, &[], list![square("target")]).unlimited(),
            Self::Convert => {
                let target = list![Parameter::new("target", M, N).of_any_type()];
                Description::new("convert", ANY, list![Parameter::new("source", M, N)], target).unlimited()
            }
            Self::Axpby { .. } => {
                let (x, y) = (list![Parameter::new("x", M, N)], list![Parameter::new("y", M, N)]);
                Description::new("axpby", ANY, x, y).unlimited()
            }
            Self::ElementwiseProduct => {
                let inputs = list![Parameter::new("a", M, N), Parameter::new("b", M, N)];
                Description::new("elementwise_product", ANY, inputs, list![Parameter::new("c", M, N)])
                    .overwrites(0)
                    .unlimited()
            }
        }
    }
}

impl Operation {
    /// A task that needs the same workspace, and its sizes for `count` matrices of order `n`.
    pub(crate) fn task(self, count: usize, n: usize) -> (Task, Sizes) {
        let lower = Storage::Full(Lower);
        let task = match self {
            Self::Inverse => Task::Inverse,
            Self::TriangularInverse => Task::TriangularInverse(lower, NonUnit),
            Self::Cholesky => Task::Cholesky(lower),
            Self::SpdInverse => Task::SpdInverse,
            Self::Solve => Task::Solve,
            Self::Slogdet => Task::Slogdet,
            Self::InverseGradient => Task::InverseGradient,
        };
        (task, Sizes::square(count, n))
    }
}
