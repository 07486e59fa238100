//! Measures warpmat's device memory. The GPU's free memory would not show what a pool has cached.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUmemPool_attribute, CUmemoryPool, CUpointer_attribute};
use warpmat::{Device, Shape};

pub struct Gauge {
    context: Arc<CudaContext>,
    /// Null if warpmat works without one.
    pool: CUmemoryPool,
}

impl Gauge {
    pub fn new(device: &Device) -> Self {
        let (context, mut pool): (_, CUmemoryPool) = (CudaContext::new(0).unwrap(), ptr::null_mut());
        let sample = device.upload(&[0.0f32], Shape::new(1, 1, 1)).unwrap();
        let (attribute, address) =
            (CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, sample.view().as_ptr());
        // SAFETY: this attribute is a pool's handle. For other memory it is null or refused.
        let _ = unsafe { sys::cuPointerGetAttribute((&raw mut pool).cast(), attribute, address as u64) };
        let gauge = Self { context, pool };

        let supported = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
        let is_small =
            std::env::var_os("WARPMAT_SMALL_CARD").is_some_and(|value| !value.is_empty() && value != "0");
        assert_eq!(gauge.has_pool(), gauge.context.attribute(supported).unwrap() != 0 && !is_small);
        drop(sample);
        device.synchronize().unwrap();
        gauge
    }

    pub fn has_pool(&self) -> bool {
        !self.pool.is_null()
    }

    /// Bytes of the pool, or else of the whole GPU. The queues must have been waited for.
    pub fn in_use(&self) -> usize {
        if self.has_pool() {
            return self.of_pool(CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
        }
        let (free, total) = self.context.mem_get_info().unwrap();
        total - free
    }

    /// The bytes that `work` and its result take. With a pool, that includes what it frees again.
    pub fn growth_during<T>(&self, device: &Device, work: impl FnOnce() -> T) -> usize {
        let peak = CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_HIGH;
        device.synchronize().unwrap();
        let before = self.in_use();
        if self.has_pool() {
            // SAFETY: the pool lasts for good, and the attribute is a `u64`, which 0 resets.
            unsafe { sys::cuMemPoolSetAttribute(self.pool, peak, ptr::from_mut(&mut 0u64).cast()) }
                .result()
                .unwrap();
        }
        let _result = work();
        device.synchronize().unwrap();
        if self.has_pool() { self.of_pool(peak) } else { self.in_use() }.saturating_sub(before)
    }

    fn of_pool(&self, attribute: CUmemPool_attribute) -> usize {
        let mut bytes = 0u64;
        // SAFETY: the pool lasts for good, and both attributes of its use are a `u64`.
        unsafe { sys::cuMemPoolGetAttribute(self.pool, attribute, (&raw mut bytes).cast()) }
            .result()
            .unwrap();
        bytes as usize
    }
}
