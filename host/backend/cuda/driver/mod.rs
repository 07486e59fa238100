//! The table of the driver's calls, filled from cust or from the library at run time.

mod answer;
pub mod types;

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

pub use self::answer::{Answer, Code, UPDATE};
use self::types::{Address, Handle, PoolProperties};

/// Gives `$declare` every call that warpmat makes, as `cuda.h` has it.
macro_rules! for_all_calls {
    ($declare:ident) => {
        $declare! {
            cuInit(flags: c_uint);
            cuDriverGetVersion(version: *mut c_int);
            cuGetErrorName(code: Code, name: *mut *const c_char);
            cuGetErrorString(code: Code, description: *mut *const c_char);

            cuDeviceGetCount(count: *mut c_int);
            cuDeviceGet(device: *mut c_int, ordinal: c_int);
            cuDeviceGetName(name: *mut c_char, room: c_int, device: c_int);
            cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
            cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);

            cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
            cuDevicePrimaryCtxRelease_v2(device: c_int);
            cuCtxPushCurrent_v2(context: Handle);
            cuCtxPopCurrent_v2(context: *mut Handle);
            cuThreadExchangeStreamCaptureMode(mode: *mut c_int);

            cuStreamCreate(stream: *mut Handle, flags: c_uint);
            cuStreamGetCaptureInfo(stream: Handle, status: *mut c_int, id: *mut u64);
            cuStreamSynchronize(stream: Handle);
            cuStreamDestroy_v2(stream: Handle);
            cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint);
            cuEventCreate(event: *mut Handle, flags: c_uint);
            cuEventRecord(event: Handle, stream: Handle);
            cuEventDestroy_v2(event: Handle);

            cuMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties);
            cuMemPoolSetAttribute(pool: Handle, attribute: c_int, value: *mut c_void);
            cuMemPoolDestroy(pool: Handle);
            cuMemAllocFromPoolAsync(address: *mut Address, bytes: usize, pool: Handle, stream: Handle);
            cuMemFreeAsync(address: Address, stream: Handle);
            cuMemAlloc_v2(address: *mut Address, bytes: usize);
            cuMemFree_v2(address: Address);
            cuPointerGetAttribute(value: *mut c_void, attribute: c_int, address: Address);
            cuMemHostAlloc(memory: *mut *mut c_void, bytes: usize, flags: c_uint);
            cuMemFreeHost(memory: *mut c_void);
            cuMemsetD8Async(address: Address, value: u8, bytes: usize, stream: Handle);
            cuMemcpyHtoDAsync_v2(target: Address, source: *const c_void, bytes: usize, stream: Handle);
            cuMemcpyDtoHAsync_v2(target: *mut c_void, source: Address, bytes: usize, stream: Handle);

            cuModuleLoadDataEx(
                module: *mut Handle, code: *const c_void,
                count: c_uint, options: *mut c_int, values: *mut *mut c_void
            );
            cuModuleUnload(module: Handle);
            cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
            cuFuncSetAttribute(function: Handle, attribute: c_int, value: c_int);
            cuLaunchKernel(
                function: Handle,
                blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint,
                threads_x: c_uint, threads_y: c_uint, threads_z: c_uint,
                shared_bytes: c_uint, stream: Handle,
                parameters: *mut *mut c_void, extra: *mut *mut c_void
            );
        }
    };
}
#[cfg(test)]
pub(super) use for_all_calls;

/// Stands for cust's own type of a parameter.
#[cfg(feature = "cuda")]
macro_rules! inferred {
    ($parameter:ident) => {
        _
    };
}

macro_rules! table {
    ($($call:ident($($parameter:ident: $type:ty),*);)*) => {
        /// Each call is a method too, which has the conditions that NVIDIA documents for it.
        #[allow(non_snake_case)]
        pub struct Driver {
            $(pub $call: unsafe extern "C" fn($($type),*) -> Code,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Driver {
            $(pub unsafe fn $call(&self, $($parameter: $type),*) -> Answer<'_> {
                // SAFETY: the method has the conditions of the function.
                let code = unsafe { (self.$call)($($parameter),*) };
                Answer { driver: self, call: stringify!($call), code }
            })*

            /// cust's bindings. Its `CUresult` is a closed enum that lacks codes which today's
            /// drivers return, so they are called as returning an integer.
            #[cfg(feature = "cuda")]
            fn linked() -> Self {
                use cust::sys;
                Self {$(
                    // SAFETY: both types describe one C function, whose enums are integers.
                    $call: unsafe {
                        std::mem::transmute::<
                            unsafe extern "C" fn($(inferred!($parameter)),*) -> sys::CUresult,
                            unsafe extern "C" fn($($type),*) -> Code,
                        >(sys::$call)
                    },
                )*}
            }

            /// The functions of `library`, which stays loaded, or the name of one that it lacks.
            #[cfg(all(feature = "cuda-dynamic", any(test, not(feature = "cuda"))))]
            fn from_library(library: libloading::Library) -> Result<Self, &'static str> {
                let driver = Self {$(
                    // SAFETY: the function of this name has this type.
                    $call: *unsafe { library.get(stringify!($call)) }.map_err(|_| stringify!($call))?,
                )*};
                std::mem::forget(library);
                Ok(driver)
            }
        }
    };
}

for_all_calls!(table);

impl Driver {
    /// This machine's driver, or why there is none.
    pub fn installed() -> Result<&'static Self, &'static str> {
        static DRIVER: LazyLock<Result<Driver, String>> = LazyLock::new(|| {
            cfg_select! {
                feature = "cuda" => Ok(Driver::linked()),
                feature = "cuda-dynamic" => Driver::load(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }),
                _ => compile_error!("`_cuda` is internal: use the feature `cuda` or `cuda-dynamic`"),
            }
        });
        DRIVER.as_ref().map_err(String::as_str)
    }

    #[cfg(all(feature = "cuda-dynamic", any(test, not(feature = "cuda"))))]
    pub fn load(file: &str) -> Result<Self, String> {
        // SAFETY: loading the driver runs only what linking to it would run.
        let library = unsafe { libloading::Library::new(file) }.map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            format!("no NVIDIA driver was found ({cause}); {}", answer::INSTALL)
        })?;
        Self::from_library(library)
            .map_err(|call| format!("the NVIDIA driver is too old (it lacks {call}); {UPDATE}"))
    }
}
