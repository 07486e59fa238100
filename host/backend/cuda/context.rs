//! What all the queues on one GPU share.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use cust::device::{Device, DeviceAttribute};
use cust::sys::{
    CUcontext, CUmemAllocationHandleType, CUmemAllocationType, CUmemLocation, CUmemLocationType,
    CUmemPool_attribute, CUmemPoolProps, CUmemoryPool,
};

use super::driver::{self, query};
use super::kernels::Kernels;
use crate::backend::gpu::Card;
use crate::{DeviceKind, Error, Result};

const OLDEST_CAPABILITY: u32 = 80;

/// The pool keeps up to one in this many of the GPU's bytes once they are freed. Giving memory
/// back to the driver is slow, but the rest of the program may need it.
const KEPT_SHARE: usize = 16;

/// A GPU's primary context. It lasts as long as the process, because a CUDA graph that captured
/// one of its kernels can outlive every `Device`.
pub(super) struct Context {
    pub ordinal: usize,
    pub name: String,
    pub card: Card,
    pub pool: CUmemoryPool,
    pub kernels: Kernels,
    handle: CUcontext,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Sync for Context {}

/// The number of GPUs, or why there is none.
pub(crate) fn count(device: &str) -> Result<usize> {
    let unavailable =
        |error: Error| Error::Unavailable { device: device.to_owned(), reason: error.to_string() };
    driver::cuInit(0).check("cuInit").map_err(unavailable)?;
    Ok(query(Device::num_devices())? as usize)
}

fn check_capability(ordinal: usize, name: &str, capability: u32) -> Result<()> {
    if capability >= OLDEST_CAPABILITY {
        return Ok(());
    }
    let (major, minor) = (capability / 10, capability % 10);
    let reason =
        format!("{name} has compute capability {major}.{minor}, and warpmat needs 8.0 (Ampere) or later");
    Err(Error::Unavailable { device: DeviceKind::Cuda(ordinal).to_string(), reason })
}

impl Context {
    pub fn of(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<usize, &'static Context>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(context) = open.get(&ordinal) {
            return Ok(context);
        }
        let context = Box::leak(Box::new(Self::open(ordinal)?));
        Ok(open.entry(ordinal).or_insert(context))
    }

    fn open(ordinal: usize) -> Result<Self> {
        let kind = DeviceKind::Cuda(ordinal).to_string();
        let count = count(&kind)?;
        if ordinal >= count {
            return Err(Error::Unavailable {
                device: kind,
                reason: format!("the number of GPUs is {count}"),
            });
        }
        let device = query(Device::get_device(ordinal as u32))?;
        let attribute = |attribute| query(device.get_attribute(attribute)).map(|value| value as u32);
        let name = query(device.name())?;
        let capability = 10 * attribute(DeviceAttribute::ComputeCapabilityMajor)?
            + attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        check_capability(ordinal, &name, capability)?;
        let processors = attribute(DeviceAttribute::MultiprocessorCount)? as usize;
        let mut kept = (query(device.total_memory())? / KEPT_SHARE) as u64;

        let properties = CUmemPoolProps {
            allocType: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: CUmemLocation {
                type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: device.as_raw(),
            },
            win32SecurityAttributes: ptr::null_mut(),
            reserved: [0; _],
        };
        let (mut shared_bytes, mut handle, mut pool) = (0, ptr::null_mut(), ptr::null_mut());
        // SAFETY: each call gets a live handle, and pointers to values of the types that it takes.
        unsafe {
            driver::cuDeviceGetAttribute(
                &mut shared_bytes,
                driver::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                device.as_raw(),
            )
            .check("cuDeviceGetAttribute")?;
            driver::cuDevicePrimaryCtxRetain(&mut handle, device.as_raw())
                .check("cuDevicePrimaryCtxRetain")?;
            let _current = Current::enter(handle)?;
            driver::cuMemPoolCreate(&mut pool, &properties).check("cuMemPoolCreate")?;
            let threshold = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            driver::cuMemPoolSetAttribute(pool, threshold, (&raw mut kept).cast())
                .check("cuMemPoolSetAttribute")?;
        }
        let card = Card { capability, shared_bytes: shared_bytes as usize, processors };
        Ok(Self { ordinal, name, card, pool, kernels: Kernels::new(card), handle })
    }

    /// Runs `calls` with this context current, and then puts the thread's own back.
    pub fn within<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        let _current = Current::enter(self.handle)?;
        calls()
    }
}

struct Current;

impl Current {
    fn enter(context: CUcontext) -> Result<Self> {
        // SAFETY: retained contexts are never released.
        unsafe { driver::cuCtxPushCurrent_v2(context) }.check("cuCtxPushCurrent").map(|()| Self)
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: pops what `enter` pushed.
        let _ = unsafe { driver::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    }
}

#[test]
fn a_card_before_ampere_is_refused_by_name() {
    assert_eq!(check_capability(0, "A100", 80), Ok(()));
    assert_eq!(
        check_capability(1, "Tesla T4", 75).unwrap_err().to_string(),
        "cuda:1 is not available: Tesla T4 has compute capability 7.5, and warpmat needs 8.0 (Ampere) or later"
    );
}
