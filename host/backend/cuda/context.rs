//! What all the queues on one GPU share.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use super::driver::types::{self, Address, Handle, PoolProperties};
use super::driver::{Code, Driver};
use super::generated::Modules;
use super::hardware::{self, Hardware};
use super::kernels::{Kernels, Sources};
use crate::backend::gpu::Card;
use crate::{DeviceKind, Result};

/// The pool keeps up to one in this many of the GPU's bytes once they are freed. Giving memory
/// back to the driver is slow, but the rest of the program may need it.
const KEPT_SHARE: usize = 16;

/// A GPU's primary context. It lasts as long as the process, because a CUDA graph that captured
/// one of its kernels can outlive every `Device`.
pub(super) struct Context {
    pub driver: &'static Driver,
    pub hardware: Hardware,
    /// Some GPUs, such as virtual ones, have no pools.
    pub pool: Option<Handle>,
    pub kernels: Kernels,
    pub modules: Modules,
    handle: Handle,
    marker: Marker,
}

/// A byte of the context's memory. `cudaDeviceReset` frees it with all else, and the driver never gives its id again.
#[derive(Clone, Copy, Default)]
struct Marker {
    address: Address,
    id: u64,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Sync for Context {}

impl Context {
    pub fn of(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<usize, &'static Context>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(context) = open.get(&ordinal).filter(|context| context.is_intact()) {
            return Ok(context);
        }
        let driver = hardware::driver(DeviceKind::Cuda(ordinal))?;
        let hardware = Hardware::find(driver, ordinal)?;
        let hardware = Card::asked_for().into_iter().fold(hardware, Hardware::acting_as);
        let context = Box::leak(Box::new(Self::open(driver, hardware, Sources::EMBEDDED)?));
        open.insert(ordinal, context);
        Ok(context)
    }

    pub fn open(driver: &'static Driver, hardware: Hardware, sources: Sources) -> Result<Self> {
        let (device, mut handle) = (hardware.device, ptr::null_mut());
        // SAFETY: the device is the driver's, and it writes one handle.
        unsafe { driver.cuDevicePrimaryCtxRetain(&mut handle, device) }.check()?;
        let kernels = Kernels::new(driver, sources, hardware.card);
        let (modules, marker) = Default::default();
        let mut context = Self { driver, hardware, pool: None, kernels, modules, handle, marker };
        let furnish = || {
            let marker = context.create_marker()?;
            let pool = if context.hardware.has_pools { context.create_pool() } else { Ok(None) };
            // SAFETY: nothing uses the byte.
            Ok((marker, pool.inspect_err(|_| _ = unsafe { driver.cuMemFree_v2(marker.address) })?))
        };
        (context.marker, context.pool) = context.within(furnish).inspect_err(|_| {
            // SAFETY: it was retained above, and is used no more.
            let _ = unsafe { driver.cuDevicePrimaryCtxRelease_v2(device) };
        })?;
        Ok(context)
    }

    /// Whether its kernels and its pool are still alive.
    pub fn is_intact(&self) -> bool {
        self.enter().and_then(|_current| self.id_of(self.marker.address)) == Ok(self.marker.id)
    }

    fn create_marker(&self) -> Result<Marker> {
        let mut address = 0;
        // SAFETY: the context is current, it writes one address, and nothing uses the byte.
        unsafe {
            self.driver.cuMemAlloc_v2(&mut address, 1).check_allocation(1)?;
            let id = self.id_of(address).inspect_err(|_| _ = self.driver.cuMemFree_v2(address))?;
            Ok(Marker { address, id })
        }
    }

    fn id_of(&self, address: Address) -> Result<u64> {
        let (mut id, attribute) = (0u64, types::POINTER_ATTRIBUTE_BUFFER_ID);
        // SAFETY: the attribute is a `u64`, and the driver refuses an address that it does not know.
        unsafe { self.driver.cuPointerGetAttribute((&raw mut id).cast(), attribute, address) }.check()?;
        Ok(id)
    }

    fn create_pool(&self) -> Result<Option<Handle>> {
        let (driver, mut pool) = (self.driver, ptr::null_mut());
        let mut kept = (self.hardware.memory_bytes / KEPT_SHARE) as u64;
        // SAFETY: the context is current, the threshold is a `u64`, and nothing else has seen the pool.
        unsafe {
            match driver.cuMemPoolCreate(&mut pool, &PoolProperties::on(self.hardware.device)) {
                refusal if refusal.code == Code::NOT_SUPPORTED => return Ok(None),
                answer => answer.check()?,
            }
            driver
                .cuMemPoolSetAttribute(pool, types::MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut kept).cast())
                .check()
                .inspect_err(|_| _ = driver.cuMemPoolDestroy(pool))?;
        }
        Ok(Some(pool))
    }

    /// Waits for all queued work, also during a capture. Waiting for the stream or the context would
    /// spoil the capture, but the driver also waits when it frees memory that is not a pool's.
    pub fn wait_for_the_gpu(&self) -> Result<()> {
        let mut address = 0;
        // SAFETY: the context is current, and nothing uses the byte.
        unsafe {
            self.driver.cuMemAlloc_v2(&mut address, 1).check()?;
            self.driver.cuMemFree_v2(address).check()
        }
    }

    /// Runs `calls` with this context current, and lets them pass a graph capture on another stream.
    ///
    /// By default a capture forbids every thread to allocate, free or wait, and is spoilt by the attempt.
    pub fn within<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        let _current = self.enter()?;
        let _relaxed = RelaxedCapture::enter(self.driver)?;
        calls()
    }

    /// Makes this context current until the result is dropped. That is enough for a launch.
    pub fn enter(&self) -> Result<Current> {
        // SAFETY: the context stays retained.
        unsafe { self.driver.cuCtxPushCurrent_v2(self.handle) }.check().map(|()| Current(self.driver))
    }
}

/// Puts the thread's own context back.
pub(super) struct Current(&'static Driver);

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: it pops what `Context::enter` pushed.
        let _ = unsafe { self.0.cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    }
}

/// Puts the thread's own capture mode back.
struct RelaxedCapture {
    driver: &'static Driver,
    previous: c_int,
}

impl RelaxedCapture {
    fn enter(driver: &'static Driver) -> Result<Self> {
        let mut mode = types::STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: it swaps one valid mode for another.
        unsafe { driver.cuThreadExchangeStreamCaptureMode(&mut mode) }.check()?;
        Ok(Self { driver, previous: mode })
    }
}

impl Drop for RelaxedCapture {
    fn drop(&mut self) {
        // SAFETY: the mode came from the driver.
        let _ = unsafe { self.driver.cuThreadExchangeStreamCaptureMode(&mut self.previous) };
    }
}
