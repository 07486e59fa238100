//! The types and constants of `cuda.h` that the calls take.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;

/// A context, stream, event, pool, module or function.
pub type Handle = *mut c_void;
/// An address on the device.
pub type Address = u64;

pub const DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: c_int = 16;
pub const DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: c_int = 75;
pub const DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: c_int = 76;
pub const DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;
pub const DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: c_int = 115;

pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const STREAM_CAPTURE_MODE_RELAXED: c_int = 2;
pub const STREAM_CAPTURE_STATUS_NONE: c_int = 0;
pub const STREAM_CAPTURE_STATUS_ACTIVE: c_int = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;

pub const MEMPOOL_ATTR_RELEASE_THRESHOLD: c_int = 4;
pub const POINTER_ATTRIBUTE_BUFFER_ID: c_int = 7;
pub const MEMHOSTALLOC_PORTABLE: c_uint = 1;
const MEM_ALLOCATION_TYPE_PINNED: c_int = 1;
const MEM_HANDLE_TYPE_NONE: c_int = 0;
const MEM_LOCATION_TYPE_DEVICE: c_int = 1;

pub const JIT_ERROR_LOG_BUFFER: c_int = 5;
pub const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;
pub const FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;

/// `CUmemPoolProps`.
#[repr(C)]
pub struct PoolProperties {
    allocation_type: c_int,
    handle_types: c_int,
    location_type: c_int,
    location: c_int,
    security_attributes: *mut c_void,
    reserved: [u8; 64],
}

impl PoolProperties {
    pub fn on(device: c_int) -> Self {
        Self {
            allocation_type: MEM_ALLOCATION_TYPE_PINNED,
            handle_types: MEM_HANDLE_TYPE_NONE,
            location_type: MEM_LOCATION_TYPE_DEVICE,
            location: device,
            security_attributes: ptr::null_mut(),
            reserved: [0; _],
        }
    }
}

/// cudarc's bindings are generated from the header.
#[test]
fn the_constants_are_those_of_the_header() {
    use cudarc::driver::sys::{
        self, CUdevice_attribute::*, CUfunction_attribute::*, CUjit_option::*, CUmemAllocationType::*,
        CUmemLocationType::*, CUmemPool_attribute::*, CUstream_flags::*, CUstreamCaptureMode::*,
        CUstreamCaptureStatus::*,
    };
    macro_rules! same {
        ($($ours:ident = $theirs:expr,)*) => {$(assert_eq!(i64::from($ours), $theirs as i64, stringify!($ours));)*};
    }
    same! {
        DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
        STREAM_NON_BLOCKING = CU_STREAM_NON_BLOCKING,
        STREAM_CAPTURE_MODE_RELAXED = CU_STREAM_CAPTURE_MODE_RELAXED,
        STREAM_CAPTURE_STATUS_NONE = CU_STREAM_CAPTURE_STATUS_NONE,
        STREAM_CAPTURE_STATUS_ACTIVE = CU_STREAM_CAPTURE_STATUS_ACTIVE,
        EVENT_DISABLE_TIMING = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING,
        MEMPOOL_ATTR_RELEASE_THRESHOLD = CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
        POINTER_ATTRIBUTE_BUFFER_ID = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_BUFFER_ID,
        MEMHOSTALLOC_PORTABLE = sys::CU_MEMHOSTALLOC_PORTABLE,
        MEM_ALLOCATION_TYPE_PINNED = CU_MEM_ALLOCATION_TYPE_PINNED,
        MEM_HANDLE_TYPE_NONE = sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE.0,
        MEM_LOCATION_TYPE_DEVICE = CU_MEM_LOCATION_TYPE_DEVICE,
        JIT_ERROR_LOG_BUFFER = CU_JIT_ERROR_LOG_BUFFER,
        JIT_ERROR_LOG_BUFFER_SIZE_BYTES = CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    }
    assert_eq!(size_of::<PoolProperties>(), size_of::<sys::CUmemPoolProps>());
}
