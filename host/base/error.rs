//! What can go wrong.

use warpmat_kernels::abi::{NOT_CONVERGED, NOT_DEFINITE, PIVOT_GROWTH};

use crate::Shape;

/// The result of a warpmat call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// `operation` is the name of the method, without `_into` or `_in_place`, and `operand` the name
/// of its parameter. A bad argument is found before anything is written, and the device stays
/// usable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    /// The operation needs square matrices.
    #[error("{operation}: `{operand}` must hold square matrices, but its shape is {found}")]
    #[non_exhaustive]
    NotSquare { operation: &'static str, operand: &'static str, found: Shape },

    /// An operand's shape does not fit the others'.
    #[error("{operation}: `{operand}` must have shape {expected}, but has {found}{advice}")]
    #[non_exhaustive]
    ShapeMismatch {
        operation: &'static str,
        operand: &'static str,
        expected: Shape,
        found: Shape,
        advice: &'static str,
    },

    /// A slice, a status or a packed matrix has the wrong number of elements.
    #[error("{operation}: `{operand}` must have {expected} elements, but has {found}")]
    #[non_exhaustive]
    LengthMismatch { operation: &'static str, operand: &'static str, expected: usize, found: usize },

    /// A view would reach outside the memory that it is taken from.
    #[error("{operation}: the view needs {what} {start}..{end}, but there are {available}")]
    #[non_exhaustive]
    OutOfBounds { operation: &'static str, what: &'static str, start: i128, end: i128, available: usize },

    /// An output shares memory with another operand, or with itself.
    #[error("{operation}: `{operand}` is written, so it must not overlap {other}")]
    #[non_exhaustive]
    Overlap { operation: &'static str, operand: &'static str, other: String },

    /// An operand belongs to another device, or to another queue of the same one.
    #[error("{operation}: `{operand}` belongs to {found}, not to {expected}")]
    #[non_exhaustive]
    WrongDevice { operation: &'static str, operand: &'static str, expected: String, found: String },

    /// The size in bytes does not fit an address.
    #[error("{operation}: shape {shape} is too large to address")]
    #[non_exhaustive]
    SizeOverflow { operation: &'static str, shape: Shape },

    /// The matrices are larger than the operation takes. In a decomposition, n is the smaller dimension.
    #[error("{operation}: `{operand}` has n = {found}, and the limit is {limit}")]
    #[non_exhaustive]
    TooLarge { operation: &'static str, operand: &'static str, limit: usize, found: usize },

    /// The workspace, or the memory limit, that the caller gave is too small.
    #[error("{operation}: needs {needed} bytes of device memory to work in, but was given {found}")]
    #[non_exhaustive]
    WorkspaceTooSmall { operation: &'static str, needed: usize, found: usize },

    /// The arguments make a combination that is not offered.
    #[error("{operation}: {what} is not supported")]
    #[non_exhaustive]
    Unsupported { operation: &'static str, what: String },

    /// There is no such device, it is too old, or its feature is off.
    #[error("{device} is not available: {reason}")]
    #[non_exhaustive]
    Unavailable { device: String, reason: String },

    /// An allocation failed.
    #[error("out of memory: could not allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory { bytes: usize },

    /// The CUDA driver, or the emulator that stands in for it, reported a fault.
    ///
    /// `name` is the driver's name for it, and `log` its description or the compiler's log.
    #[error("{call} failed with {name}: {log}")]
    #[non_exhaustive]
    Driver { call: &'static str, name: String, log: String },

    /// Some matrices failed. `index` is the first of them, and `status` its [`Status`](crate::Status).
    #[error("{failures} of {count} matrices failed; the first is matrix {index}: {}", explain(*.status))]
    #[non_exhaustive]
    Failed { failures: usize, count: usize, index: usize, status: i32 },

    /// A step of a [`Program`](crate::Program) could not be built. `location` is its place in the source.
    #[error("at {location}: {cause}")]
    #[non_exhaustive]
    BadStep { location: String, cause: Box<Error> },

    /// Some items of a program failed. `index` is the first of them, and `status` that of its first failed `step`.
    #[error("{failures} of {count} items failed; the first is item {index}, in {step}: {}", explain(*.status))]
    #[non_exhaustive]
    StepFailed { failures: usize, count: usize, index: usize, step: String, status: i32 },
}

/// The cause of a failed matrix's `status`, and its cure.
pub fn explain(status: i32) -> String {
    let cause = match status {
        1.. => {
            return format!(
                "its factor's diagonal element {status} is zero or, in Cholesky, not positive: it is singular, \
                 or not positive definite. `pinv` and `lstsq` take any rank by default"
            );
        }
        NOT_CONVERGED => "its iteration did not converge",
        PIVOT_GROWTH => {
            "pivot growth in its LU factors would spoil the result. `solve` and the inverse cure nearly all \
             growth, and `lstsq` has none"
        }
        NOT_DEFINITE => {
            "it has a negative eigenvalue, or a zero one under a negative power or the logarithm. Give `power` a \
             floor, or add a multiple of the identity"
        }
        _ => "it holds NaN or infinity, or its result does not fit the type",
    };
    cause.to_owned()
}
