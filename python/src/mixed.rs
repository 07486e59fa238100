//! Matrices of mixed sizes, whose table lies in the arrays' library.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use warpmat::untyped::{self, ElementType, Input, MixedTable, Output};
use warpmat::{Device, Shape, Strides};

use crate::array::Array;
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
    let copy = without_gaps(&lender, a, &lender.first)?;
    let (inverses, y) = lender.allocate(extents, element, false)?;
    let (info, status) = lender.allocate(&[counts.iter().sum()], ElementType::I32, false)?;
    let (a, places) = (copy.as_ref().unwrap_or(&lender.first), table.pointer.expose_provenance());
    // SAFETY: the arrays have no gaps, and are kept until the call is queued. `y` is new, and `MixedSizes`
    // in the package passes the table as it got it.
    unsafe {
        let (a, y) = (flat(device, a)?, Output::of(flat(device, &y)?).map_err(exception)?);
        let mut status = status.as_status(device)?;
        let invert = || untyped::inverse_mixed(device, places, &counts, a, y, &mut status);
        library.py().detach(invert).map_err(exception)?;
    }
    Ok((inverses, info))
}

/// `table` and `counts` must be what [`mixed_table`] gave.
#[pyfunction]
pub fn matvec_mixed<'py>(
    library: &Object<'py>,
    a: &Object<'py>,
    x: &Object<'py>,
    table: &Object<'py>,
    counts: Vec<usize>,
) -> PyResult<Object<'py>> {
    let lender = Lender::new("matvec_mixed", library, ("a", a), ElementType::ALL)?;
    let (device, element) = (&lender.device, lender.first.element);
    let (vector, table) = (lender.import("x", x, element)?, lender.import("sizes", table, ElementType::I32)?);
    let copies = [without_gaps(&lender, a, &lender.first)?, without_gaps(&lender, x, &vector)?];
    let (product, y) = lender.allocate(&vector.extents, element, false)?;
    let (a, x) = (copies[0].as_ref().unwrap_or(&lender.first), copies[1].as_ref().unwrap_or(&vector));
    let places = table.pointer.expose_provenance();
    // SAFETY: as for the inverse.
    unsafe {
        let (inputs, y) =
            ([flat(device, a)?, flat(device, x)?], Output::of(flat(device, &y)?).map_err(exception)?);
        library
            .py()
            .detach(|| untyped::matvec_mixed(device, places, &counts, inputs, y))
            .map_err(exception)?;
    }
    Ok(product)
}

/// A copy of `object`, if its `array` has gaps.
fn without_gaps<'py>(
    lender: &Lender<'_, 'py>,
    object: &Object<'py>,
    array: &Array,
) -> PyResult<Option<Array>> {
    let copy = || Ok(lender.dense(object, &array.extents, array.element)?.1);
    (array.strides[..] != [1]).then(copy).transpose()
}

/// # Safety
///
/// `array` must be on `device`, have no gaps, and be kept while the view is used.
unsafe fn flat<'a>(device: &'a Device, array: &Array) -> PyResult<Input<'a>> {
    let shape = Shape::new(1, 1, array.extents.iter().product());
    // SAFETY: the caller vouches for the array.
    let view = unsafe {
        Input::from_raw_parts(device, array.pointer, array.element, shape, Strides::row_major(shape))
    };
    Ok(view.map_err(exception)?.conjugated_if(array.conjugated))
}
