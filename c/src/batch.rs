//! The descriptor of an operand.

use std::ffi::c_void;

use warpmat::untyped::{ElementType, Input};
use warpmat::{Device, Shape, Strides};

use crate::error::{Fault, WARPMAT_BAD_SHAPE, WARPMAT_BAD_TYPE};

/// An element type: one of the constants from WARPMAT_F32 on.
pub type warpmat_type = i32;

/// float.
pub const WARPMAT_F32: warpmat_type = 1;
/// double.
pub const WARPMAT_F64: warpmat_type = 2;
/// CUDA's half, in the functions that say so.
pub const WARPMAT_F16: warpmat_type = 3;
/// CUDA's nv_bfloat16, likewise.
pub const WARPMAT_BF16: warpmat_type = 4;
/// int32_t, for pivots and ranks.
pub const WARPMAT_I32: warpmat_type = 5;
/// Two floats, as in cuFloatComplex, wherever float is taken. Eigenvalues, singular values and rcond are then floats.
pub const WARPMAT_C64: warpmat_type = 6;
/// Two doubles, likewise.
pub const WARPMAT_C128: warpmat_type = 7;
/// Joined to a type by |, it says that the memory holds the conjugate of each element. Nothing is copied.
pub const WARPMAT_CONJUGATED: warpmat_type = 256;

/// A batch in the device's memory. Element (i, j) of matrix b is data[b matrix_stride + i row_stride + j column_stride].
///
/// Strides count elements, and can be negative. An input's can be 0, so that one matrix serves the whole batch.
/// A list of numbers, such as one matrix's pivots, is one row.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct warpmat_batch {
    pub data: *mut c_void,
    pub element: warpmat_type,
    pub count: i64,
    pub rows: i64,
    pub columns: i64,
    pub matrix_stride: i64,
    pub row_stride: i64,
    pub column_stride: i64,
}

pub(crate) fn extent(name: &str, value: i64) -> Result<usize, Fault> {
    value.try_into().map_err(|_| Fault(WARPMAT_BAD_SHAPE, format!("`{name}` has the negative size {value}")))
}

impl warpmat_batch {
    /// Its view, if its type is one of `types`.
    pub(crate) unsafe fn view<'a>(
        &self,
        device: &'a Device,
        name: &str,
        types: &[ElementType],
    ) -> Result<Input<'a>, Fault> {
        let element = match self.element & !WARPMAT_CONJUGATED {
            WARPMAT_F32 => ElementType::F32,
            WARPMAT_F64 => ElementType::F64,
            WARPMAT_F16 => ElementType::F16,
            WARPMAT_BF16 => ElementType::Bf16,
            WARPMAT_I32 => ElementType::I32,
            WARPMAT_C64 => ElementType::C64,
            WARPMAT_C128 => ElementType::C128,
            other => return Err(Fault(WARPMAT_BAD_TYPE, format!("`{name}` has the unknown type {other}"))),
        };
        if !types.contains(&element) {
            return Err(Fault(WARPMAT_BAD_TYPE, format!("`{name}` cannot hold {element} here")));
        }
        let shape =
            Shape::new(extent(name, self.count)?, extent(name, self.rows)?, extent(name, self.columns)?);
        if self.data.is_null() && ![shape.count, shape.rows, shape.columns].contains(&0) {
            return Err(Fault::null(&format!("{name}->data")));
        }
        let strides =
            Strides::new(self.matrix_stride as isize, self.row_stride as isize, self.column_stride as isize);
        // SAFETY: the caller has these elements on the device.
        let view = unsafe { Input::from_raw_parts(device, self.data.cast(), element, shape, strides) }?;
        Ok(view.conjugated_if(self.element & WARPMAT_CONJUGATED != 0))
    }
}
