//! The plans of the calls that a Python function makes.

use pyo3::prelude::*;
use warpmat::untyped::explain_everywhere;

use crate::library::Object;

/// It hears every thread, because XLA and torch's backward pass call from their own.
#[pyfunction]
pub fn plans(calls: &Object<'_>) -> PyResult<Vec<String>> {
    Ok(explain_everywhere(|| calls.call0())?.iter().map(ToString::to_string).collect())
}
