//! Another library's arrays, borrowed through DLPack, and the queue that their work goes on.

use std::ffi::c_void;
use std::fmt::Display;
use std::ops::Range;
use std::ptr;

use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType, DLTensor};
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, ImportedDlpack, StreamArg, from_dlpack};
use dlpark::{DlpackFlags, TensorRef, tensor};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpmat::untyped::{Axes, ElementType};
use warpmat::{Device, DeviceKind, Status};

use crate::error::{OperandTypeError, OperandValueError, exception, wrong_type};

/// An array, which stays where it is while this lives.
pub struct Array {
    pub kind: DeviceKind,
    pub pointer: *mut u8,
    pub extents: Axes<usize>,
    pub strides: Axes<isize>,
    pub element: ElementType,
    /// Its values are the conjugates of what its memory holds.
    pub conjugated: bool,
    /// The object whose values are those in memory.
    pub owner: Py<PyAny>,
    capsule: Option<ImportedDlpack>,
}

impl Array {
    pub fn is_read_only(&self) -> bool {
        let unwritable = DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED;
        self.capsule.as_ref().is_some_and(|capsule| capsule.flags().intersects(unwritable))
    }

    /// Whether the two reach over some of the same addresses.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let (own, other) = (self.reach(), other.reach());
        own.start < other.end && other.start < own.end
    }

    fn reach(&self) -> Range<i128> {
        let (first, bytes) = (self.pointer.addr() as i128, self.element.bytes() as i128);
        self.extents.iter().zip(&self.strides).fold(first..first + bytes, |reach, (&extent, &stride)| {
            let last = extent.saturating_sub(1) as i128 * stride as i128 * bytes;
            reach.start + last.min(0)..reach.end + last.max(0)
        })
    }

    /// The status in an array of `i32` that has no gaps.
    ///
    /// # Safety
    ///
    /// The array must be such, and be on `device`, and the status must not outlive it.
    pub unsafe fn as_status(&self, device: &Device) -> PyResult<Status> {
        // SAFETY: the caller vouches for it.
        unsafe { Status::from_raw_parts(device, self.pointer.cast(), self.extents.iter().product()) }
            .map_err(exception)
    }
}

/// How a library's arrays are borrowed, and its current `CUstream`, which is null on the CPU.
pub struct Stream {
    handle: *mut c_void,
    /// The quick way, where the library has it.
    exchange: Option<ExchangeApi>,
    /// Where the library works on managed memory, to which DLPack need not give a device.
    home: Option<DeviceKind>,
}

// SAFETY: the handle is the one that the arrays' library has just called current.
unsafe impl DlpackStream for Stream {
    fn as_python_arg(&self, _: Python<'_>, device: DLDevice) -> PyResult<StreamArg> {
        let is_gpu = matches!(self.kind(device), Some(DeviceKind::Cuda(_)));
        Ok(if is_gpu { stream::cuda(self.handle) } else { stream::none() })
    }
}

impl Stream {
    /// The stream on which `library` would now work on `array`.
    pub fn current(library: &Bound<'_, PyAny>, array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let stream: Option<(usize, Option<usize>)> = library.call_method1("stream", (array,))?.extract()?;
        if let Some((handle, ordinal)) = stream {
            let home = Some(ordinal.map_or(DeviceKind::Cpu, DeviceKind::Cuda));
            return Ok(Self { handle: ptr::with_exposed_provenance_mut(handle), exchange: None, home });
        }
        let too_old =
            || PyTypeError::new_err("this array's library is too old to tell its stream: upgrade it");
        let exchange = ExchangeApi::from_object(array.as_borrowed())?.ok_or_else(too_old)?;
        let handle = exchange.with_tensor_view_no_sync(array.as_borrowed(), |_, handle| handle)?;
        Ok(Self { handle, exchange: Some(exchange), home: None })
    }

    /// An array of the same library, ready for work on this stream, if its type is one of `types`.
    pub fn import(
        &self,
        name: impl Display,
        object: &Bound<'_, PyAny>,
        types: &[ElementType],
    ) -> PyResult<Array> {
        let stored = self.import_as_stored(&name, object, types);
        // DLPack has no place for torch's conjugate bit: one release drops it, and another refuses the tensor.
        let may_be_conjugated = stored.as_ref().map_or(true, |array| array.element.is_complex());
        if may_be_conjugated && object.hasattr("is_conj")? && object.call_method0("is_conj")?.is_truthy()? {
            let plain = self.import_as_stored(name, &object.call_method0("conj")?, types)?;
            return Ok(Array { conjugated: true, ..plain });
        }
        stored
    }

    fn import_as_stored(
        &self,
        name: impl Display,
        object: &Bound<'_, PyAny>,
        types: &[ElementType],
    ) -> PyResult<Array> {
        let unreadable =
            |reason: &dyn Display| OperandTypeError::new_err(format!("{name} cannot be read: {reason}"));
        let describe = |tensor: Result<TensorRef<'_>, tensor::Error>| {
            let tensor = tensor.map_err(|error| unreadable(&error))?;
            let Some(&element) = types.iter().find(|&&element| data_type(element).matches(tensor.dtype()))
            else {
                return Err(wrong_type(&name, types, object.getattr("dtype")?));
            };
            let elsewhere =
                || OperandValueError::new_err(format!("{name} must be on the CPU or an NVIDIA GPU"));
            let strides = tensor.strides_or_compact().map_err(|error| unreadable(&error))?;
            let bytes = element.bytes() as isize;
            Ok(Array {
                kind: self.kind(tensor.device()).ok_or_else(elsewhere)?,
                pointer: tensor
                    .data_ptr()
                    .cast::<u8>()
                    .cast_mut()
                    .wrapping_add(tensor.byte_offset() as usize),
                extents: tensor.shape().iter().map(|&extent| extent as usize).collect(),
                // CuPy divides a negative stride by the element's size as if it had no sign.
                strides: strides
                    .iter()
                    .map(|&stride| (stride as isize).wrapping_mul(bytes) / bytes)
                    .collect(),
                element,
                conjugated: false,
                owner: object.clone().unbind(),
                capsule: None,
            })
        };
        if let Some(exchange) = &self.exchange {
            // SAFETY: the library keeps the description valid during the closure.
            let view = |tensor: &DLTensor, _| describe(unsafe { TensorRef::from_raw(tensor) });
            return exchange
                .with_tensor_view_no_sync(object.as_borrowed(), view)
                .map_err(|error| unreadable(&error))?;
        }
        let capsule =
            from_dlpack(object.as_borrowed(), Some(self), None).map_err(|error| unreadable(&error))?;
        describe(capsule.validate()).map(|array| Array { capsule: Some(capsule), ..array })
    }

    /// A device that queues on this stream. It must not outlive the call.
    pub fn device(&self, kind: DeviceKind) -> PyResult<Device> {
        let DeviceKind::Cuda(ordinal) = kind else { return Ok(Device::cpu()) };
        // SAFETY: these libraries use the primary context, and keep their current stream alive.
        unsafe { Device::from_raw_stream(ordinal, self.handle) }.map_err(exception)
    }

    fn kind(&self, device: DLDevice) -> Option<DeviceKind> {
        let numbered = device.device_id.try_into().ok().map(DeviceKind::Cuda);
        match device.device_type {
            DLDeviceType::CPU | DLDeviceType::CUDAHOST => Some(DeviceKind::Cpu),
            DLDeviceType::CUDA => numbered,
            DLDeviceType::CUDAMANAGED => self.home.or(numbered),
            _ => None,
        }
    }
}

fn data_type(element: ElementType) -> DLDataType {
    match element {
        ElementType::F32 => DLDataType::F32,
        ElementType::F64 => DLDataType::F64,
        ElementType::F16 => DLDataType::F16,
        ElementType::Bf16 => DLDataType::BF16,
        ElementType::C64 => DLDataType::C64,
        ElementType::C128 => DLDataType::C128,
        ElementType::I32 => DLDataType::I32,
    }
}
