//! warpmat's errors as Python's.

use std::fmt::Display;

use pyo3::exceptions::{PyMemoryError, PyRuntimeError};
use pyo3::{PyErr, import_exception};
use warpmat::Error;
use warpmat::untyped::ElementType;

import_exception!(warpmat._errors, LinAlgError);
import_exception!(warpmat._errors, OperandTypeError);
import_exception!(warpmat._errors, OperandValueError);

/// A batch's count is left out of the messages, as the caller has leading axes instead.
#[allow(clippy::wildcard_enum_match_arm, reason = "every other error is a bad argument")]
pub fn exception(error: Error) -> PyErr {
    match error {
        Error::NotSquare { operation, operand, found, .. } => OperandValueError::new_err(format!(
            "{operation}: `{operand}` must hold square matrices, not {} by {}",
            found.rows, found.columns
        )),
        Error::ShapeMismatch { operation, operand, expected, found, .. } => {
            OperandValueError::new_err(format!(
                "{operation}: each matrix of `{operand}` must be {} by {}, not {} by {}",
                expected.rows, expected.columns, found.rows, found.columns
            ))
        }
        Error::Failed { .. } | Error::StepFailed { .. } => LinAlgError::new_err(error.to_string()),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::Driver { .. } | Error::Unavailable { .. } => PyRuntimeError::new_err(error.to_string()),
        _ => OperandValueError::new_err(error.to_string()),
    }
}

pub fn wrong_type(operand: impl Display, expected: &[ElementType], found: impl Display) -> PyErr {
    let expected = expected.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
    OperandTypeError::new_err(format!("{operand} must hold {expected}, not {found}"))
}
