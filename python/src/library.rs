//! What one call borrows from the arrays' library: its stream and its allocator.

use std::fmt::Display;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use warpmat::untyped::{Axes, ElementType, Holds};
use warpmat::{Device, Workspace};

use crate::array::{Array, Stream};
use crate::error::{OperandValueError, exception};
use crate::task::spelled;

pub type Object<'py> = Bound<'py, PyAny>;

/// A `Library` of the package, during one call.
pub struct Lender<'a, 'py> {
    pub device: Device,
    pub first: Array,
    pub library: &'a Object<'py>,
    operation: &'static str,
    stream: Stream,
}

impl<'a, 'py> Lender<'a, 'py> {
    pub fn new(
        operation: &'static str,
        library: &'a Object<'py>,
        (name, like): (&str, &'a Object<'py>),
        types: &[ElementType],
    ) -> PyResult<Self> {
        let stream = Stream::current(library, like)?;
        let first = stream.import(format_args!("{operation}: `{name}`"), like, types)?;
        Ok(Self { device: stream.device(first.kind)?, first, operation, library, stream })
    }

    /// Another operand, if it is on the same device and holds `element`.
    pub fn import(&self, name: &str, object: &Object<'py>, element: ElementType) -> PyResult<Array> {
        match self.stream.import(format_args!("{}: `{name}`", self.operation), object, &[element])? {
            array if array.kind == self.first.kind => Ok(array),
            Array { kind, .. } => {
                Err(self.refuse(format!("`{name}` must be on {}, not on {kind}", self.first.kind)))
            }
        }
    }

    pub fn refuse(&self, reason: impl Display) -> PyErr {
        OperandValueError::new_err(format!("{}: {reason}", self.operation))
    }

    /// A new array without gaps, of `i32`, or of the first operand's type or that of its real part.
    pub fn allocate(
        &self,
        extents: &[usize],
        element: ElementType,
        by_columns: bool,
    ) -> PyResult<(Object<'py>, Array)> {
        let (py, rank) = (self.library.py(), extents.len());
        let mut fastest_first: Axes<_> = (0..rank).rev().collect();
        if by_columns {
            fastest_first.swap(0, 1);
        }
        let (mut strides, mut stride) = (Axes::from_elem(0, rank), 1usize);
        for axis in fastest_first {
            (strides[axis], stride) = (stride, stride.saturating_mul(extents[axis].max(1)));
        }
        let (shape, strides) = (PyTuple::new(py, extents)?, PyTuple::new(py, strides)?);
        let other = if element.is_complex() { Holds::Complex } else { Holds::Real };
        let floats = if element == self.first.element { Holds::Elements } else { other };
        let holds = if element == ElementType::I32 { Holds::Indices } else { floats };
        let arguments = (&self.first.owner, shape, strides, spelled(holds));
        let object = self.library.call_method1("empty", arguments)?;
        self.import("result", &object, element).map(|array| (object, array))
    }

    /// A copy of `object`, broadcast to `extents`, without gaps.
    pub fn dense(
        &self,
        object: &Object<'py>,
        extents: &[usize],
        element: ElementType,
    ) -> PyResult<(Object<'py>, Array)> {
        let py = object.py();
        let copy = self.library.call_method1("dense", (object, PyTuple::new(py, extents)?))?;
        self.import("copy", &copy, element).map(|array| (copy, array))
    }

    /// So many bytes of the library's memory, and their address. The array must be kept until the call is queued.
    pub fn workspace(&self, bytes: usize) -> PyResult<Option<(Array, usize)>> {
        const ALIGNMENT: usize = 256;
        if bytes == 0 {
            return Ok(None);
        }
        let (_, array) =
            self.allocate(&[(bytes + ALIGNMENT).div_ceil(size_of::<i32>())], ElementType::I32, false)?;
        let address = array.pointer.expose_provenance().next_multiple_of(ALIGNMENT);
        Ok(Some((array, address)))
    }

    /// The same, and the device that works in it.
    pub fn with_workspace(&self, bytes: usize) -> PyResult<Option<(Array, Device)>> {
        let Some((array, address)) = self.workspace(bytes)? else { return Ok(None) };
        // SAFETY: the array is new and that long, and is freed in the order of the stream.
        let workspace =
            unsafe { Workspace::from_raw_parts(&self.device, array.pointer.with_addr(address), bytes) };
        let device = workspace.and_then(|workspace| self.device.with_workspace(workspace));
        Ok(Some((array, device.map_err(exception)?)))
    }
}
