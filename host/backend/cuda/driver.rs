//! The driver's calls that can fail in ways that cust's `CUresult`, a closed enum, has no value for.
//!
//! cust links the driver and declares the types. Here each call returns a plain integer, and the
//! driver itself names it.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use cust::sys::{
    CUcontext, CUdevice, CUdeviceptr, CUfunction, CUfunction_attribute, CUjit_option, CUmemPool_attribute,
    CUmemPoolProps, CUmemoryPool, CUmodule, CUstream,
};

use crate::{Error, Result};

/// What a call returns.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(super) struct Code(c_int);

/// cust's own list of attributes ends before this one.
pub(super) const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;

unsafe extern "C" {
    pub safe fn cuInit(flags: c_uint) -> Code;
    fn cuGetErrorName(code: Code, name: *mut *const c_char) -> Code;
    fn cuGetErrorString(code: Code, description: *mut *const c_char) -> Code;
    pub fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: CUdevice) -> Code;
    pub fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) -> Code;
    pub fn cuCtxPushCurrent_v2(context: CUcontext) -> Code;
    pub fn cuCtxPopCurrent_v2(context: *mut CUcontext) -> Code;

    pub fn cuStreamCreate(stream: *mut CUstream, flags: c_uint) -> Code;
    pub fn cuStreamSynchronize(stream: CUstream) -> Code;
    pub fn cuStreamDestroy_v2(stream: CUstream) -> Code;

    pub fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps) -> Code;
    pub fn cuMemPoolSetAttribute(
        pool: CUmemoryPool,
        attribute: CUmemPool_attribute,
        value: *mut c_void,
    ) -> Code;
    pub fn cuMemAllocFromPoolAsync(
        address: *mut CUdeviceptr,
        bytes: usize,
        pool: CUmemoryPool,
        stream: CUstream,
    ) -> Code;
    pub fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream) -> Code;
    pub fn cuMemHostAlloc(memory: *mut *mut c_void, bytes: usize, flags: c_uint) -> Code;
    pub fn cuMemFreeHost(memory: *mut c_void) -> Code;
    pub fn cuMemsetD8Async(address: CUdeviceptr, value: u8, bytes: usize, stream: CUstream) -> Code;
    pub fn cuMemcpyHtoDAsync_v2(
        target: CUdeviceptr,
        source: *const c_void,
        bytes: usize,
        stream: CUstream,
    ) -> Code;
    pub fn cuMemcpyDtoHAsync_v2(
        target: *mut c_void,
        source: CUdeviceptr,
        bytes: usize,
        stream: CUstream,
    ) -> Code;

    pub fn cuModuleLoadDataEx(
        module: *mut CUmodule,
        image: *const c_void,
        count: c_uint,
        options: *mut CUjit_option,
        values: *mut *mut c_void,
    ) -> Code;
    pub fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char) -> Code;
    pub fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int) -> Code;
    pub fn cuLaunchKernel(
        function: CUfunction,
        blocks_x: c_uint,
        blocks_y: c_uint,
        blocks_z: c_uint,
        threads_x: c_uint,
        threads_y: c_uint,
        threads_z: c_uint,
        shared_bytes: c_uint,
        stream: CUstream,
        parameters: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Code;
}

impl Code {
    const SUCCESS: Self = Self(0);
    const OUT_OF_MEMORY: Self = Self(2);

    pub fn check(self, call: &'static str) -> Result<()> {
        self.check_with_log(call, "")
    }

    /// Like `check`, for a call that asked for `bytes` of memory.
    pub fn check_allocation(self, call: &'static str, bytes: usize) -> Result<()> {
        if self == Self::OUT_OF_MEMORY { Err(Error::OutOfMemory { bytes }) } else { self.check(call) }
    }

    /// Like `check`, with the compiler's `log`, if it wrote one, for the description.
    pub fn check_with_log(self, call: &'static str, log: &str) -> Result<()> {
        if self == Self::SUCCESS {
            return Ok(());
        }
        let name = self.text(cuGetErrorName).unwrap_or_else(|| format!("CUDA error {}", self.0));
        let description =
            || self.text(cuGetErrorString).unwrap_or_else(|| "the driver gives no reason".to_owned());
        Err(Error::Driver { call, name, log: if log.is_empty() { description() } else { log.to_owned() } })
    }

    fn text(self, ask: unsafe extern "C" fn(Self, *mut *const c_char) -> Self) -> Option<String> {
        let mut text = ptr::null();
        // SAFETY: on success the driver points to a string of its own that lives for good.
        unsafe {
            (ask(self, &mut text) == Self::SUCCESS)
                .then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }
}

/// The answer to one of cust's questions about a GPU.
pub(super) fn query<T>(answer: cust::error::CudaResult<T>) -> Result<T> {
    answer.map_err(|error| Error::Driver {
        call: "a query of the GPU",
        name: format!("{error:?}"),
        log: error.to_string(),
    })
}
