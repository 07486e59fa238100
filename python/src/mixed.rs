//! The inverse of matrices of mixed sizes, whose table lies in the arrays' library.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use warpmat::untyped::{self, ElementType, Input, MixedTable, Output};
use warpmat::{Shape, Strides};

use crate::error::exception;
use crate::library::{Lender, Object};

/// The bytes of the table, and the number of matrices of each size.
#[pyfunction]
pub fn mixed_table(py: Python<'_>, sizes: Vec<usize>) -> PyResult<(Bound<'_, PyBytes>, Vec<usize>)> {
    let MixedTable { places, counts } = MixedTable::new(&sizes).map_err(exception)?;
    Ok((PyBytes::new(py, bytemuck::cast_slice(&places)), counts.into()))
}

/// Gives the inverses and the status. `table` and `counts` must be what [`mixed_table`] gave.
#[pyfunction]
pub fn inverse_mixed<'py>(
    library: &Object<'py>,
    a: &Object<'py>,
    table: &Object<'py>,
    counts: Vec<usize>,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let lender = Lender::new("inverse_mixed", library, ("a", a), ElementType::ALL)?;
    let (device, element, extents) = (&lender.device, lender.first.element, &lender.first.extents);
    let table = lender.import("sizes", table, ElementType::I32)?;
    let copy = (lender.first.strides[..] != [1]).then(|| lender.dense(a, extents, element)).transpose()?;
    let a = copy.as_ref().map_or(&lender.first, |(_, array)| array);
    let conjugated = a.conjugated;
    let (inverses, y) = lender.allocate(extents, element, false)?;
    let (info, status) = lender.allocate(&[counts.iter().sum()], ElementType::I32, false)?;

    let (shape, places) = (Shape::new(1, 1, extents.iter().product()), table.pointer.expose_provenance());
    let strides = Strides::row_major(shape);
    // SAFETY: the arrays have no gaps, and are kept until the call is queued. `MixedSizes` in the package
    // passes the table as it got it.
    unsafe {
        let a = Input::from_raw_parts(device, a.pointer, element, shape, strides).map_err(exception)?;
        let a = a.conjugated_if(conjugated);
        let y = Output::from_raw_parts(device, y.pointer, element, shape, strides).map_err(exception)?;
        let mut status = status.as_status(device)?;
        library
            .py()
            .detach(|| untyped::inverse_mixed(device, places, &counts, a, y, &mut status))
            .map_err(exception)?;
    }
    Ok((inverses, info))
}
