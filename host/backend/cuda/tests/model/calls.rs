//! What each call does to the model.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem;

use super::{CAPTURE_UNSUPPORTED, INVALID_VALUE, Model, NO_BINARY_FOR_GPU, Object, Outcome, Source};
use crate::backend::cuda::driver::Code;
use crate::backend::cuda::driver::types::{self, Address, Handle, PoolProperties};

fn give<T>(target: *mut T, value: T) -> Outcome {
    // SAFETY: the driver's callers pass pointers that it can write through.
    unsafe { target.write(value) };
    Ok(())
}

/// The start of the allocation that holds `address`.
fn start(address: Address) -> usize {
    (address >> 48 << 48) as usize
}

impl Model {
    pub fn cuInit(&mut self, _: c_uint) -> Outcome {
        Ok(())
    }

    pub fn cuDriverGetVersion(&mut self, version: *mut c_int) -> Outcome {
        give(version, self.version)
    }

    /// It knows only one code, as a driver may not know them all.
    pub fn cuGetErrorName(&mut self, code: Code, name: *mut *const c_char) -> Outcome {
        if code == INVALID_VALUE {
            give(name, c"CUDA_ERROR_INVALID_VALUE".as_ptr())
        } else {
            Err(INVALID_VALUE)
        }
    }

    pub fn cuGetErrorString(&mut self, code: Code, description: *mut *const c_char) -> Outcome {
        if code == INVALID_VALUE {
            give(description, c"invalid argument".as_ptr())
        } else {
            Err(INVALID_VALUE)
        }
    }

    pub fn cuDeviceGetCount(&mut self, count: *mut c_int) -> Outcome {
        give(count, 1)
    }

    pub fn cuDeviceGet(&mut self, device: *mut c_int, ordinal: c_int) -> Outcome {
        give(device, ordinal)
    }

    pub fn cuDeviceGetName(&mut self, name: *mut c_char, _: c_int, _: c_int) -> Outcome {
        give(name.cast(), *b"Mock\0")
    }

    pub fn cuDeviceGetAttribute(&mut self, value: *mut c_int, attribute: c_int, _: c_int) -> Outcome {
        match attribute {
            types::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => give(value, self.capability / 10),
            types::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => give(value, self.capability % 10),
            types::DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => give(value, 227 << 10),
            types::DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => give(value, 132),
            types::DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED => give(value, self.has_pools.into()),
            _ => Err(INVALID_VALUE),
        }
    }

    pub fn cuDeviceTotalMem_v2(&mut self, bytes: *mut usize, _: c_int) -> Outcome {
        give(bytes, 80 << 30)
    }

    pub fn cuDevicePrimaryCtxRetain(&mut self, context: *mut Handle, _: c_int) -> Outcome {
        give(context, self.create(Object::Context))
    }

    pub fn cuDevicePrimaryCtxRelease_v2(&mut self, _: c_int) -> Outcome {
        let context = self.objects.iter().find(|(_, object)| **object == Object::Context);
        self.destroy(context.map_or(1, |(&handle, _)| handle))
    }

    pub fn cuCtxPushCurrent_v2(&mut self, context: Handle) -> Outcome {
        self.get(context.addr())?;
        self.thread().contexts += 1;
        Ok(())
    }

    pub fn cuCtxPopCurrent_v2(&mut self, _: *mut Handle) -> Outcome {
        self.thread().contexts -= 1;
        Ok(())
    }

    pub fn cuThreadExchangeStreamCaptureMode(&mut self, mode: *mut c_int) -> Outcome {
        // SAFETY: the caller passes a mode that can be read and written.
        mem::swap(unsafe { &mut *mode }, &mut self.thread().capture_mode);
        Ok(())
    }

    pub fn cuStreamCreate(&mut self, stream: *mut Handle, _: c_uint) -> Outcome {
        give(stream, self.create(Object::Stream { busy: false }))
    }

    pub fn cuStreamGetCaptureInfo(&mut self, stream: Handle, status: *mut c_int, id: *mut u64) -> Outcome {
        match self.capture_of(stream)? {
            Some(capture) => give(id, capture.id).and(give(status, types::STREAM_CAPTURE_STATUS_ACTIVE)),
            None => give(status, types::STREAM_CAPTURE_STATUS_NONE),
        }
    }

    pub fn cuStreamSynchronize(&mut self, stream: Handle) -> Outcome {
        let is_free = matches!(self.capture_of(stream), Ok(None));
        self.require(is_free, "spoils a capture").or(Err(CAPTURE_UNSUPPORTED))?;
        *self.get(stream.addr())? = Object::Stream { busy: false };
        Ok(())
    }

    pub fn cuStreamDestroy_v2(&mut self, stream: Handle) -> Outcome {
        self.destroy(stream.addr())
    }

    pub fn cuStreamWaitEvent(&mut self, stream: Handle, event: Handle, _: c_uint) -> Outcome {
        let Object::Event(recorder @ Some(_)) = *self.get(event.addr())? else { return Err(INVALID_VALUE) };
        for (&address, object) in &self.objects {
            if matches!(object, Object::Memory { last_stream, .. } if *last_stream == recorder) {
                self.waiters.insert(address, stream.addr());
            }
        }
        self.enqueue(stream, &[]).map(drop)
    }

    pub fn cuEventCreate(&mut self, event: *mut Handle, _: c_uint) -> Outcome {
        give(event, self.create(Object::Event(None)))
    }

    pub fn cuEventRecord(&mut self, event: Handle, stream: Handle) -> Outcome {
        *self.get(event.addr())? = Object::Event(Some(stream.addr()));
        self.enqueue(stream, &[]).map(drop)
    }

    pub fn cuEventDestroy_v2(&mut self, event: Handle) -> Outcome {
        self.destroy(event.addr())
    }

    pub fn cuMemPoolCreate(&mut self, pool: *mut Handle, _: *const PoolProperties) -> Outcome {
        self.require(self.has_pools, "needs pools")?;
        give(pool, self.create(Object::Pool))
    }

    pub fn cuMemPoolSetAttribute(&mut self, pool: Handle, _: c_int, _: *mut c_void) -> Outcome {
        self.get(pool.addr()).map(drop)
    }

    pub fn cuMemPoolDestroy(&mut self, pool: Handle) -> Outcome {
        self.destroy(pool.addr())
    }

    pub fn cuMemAllocFromPoolAsync(
        &mut self,
        address: *mut Address,
        _: usize,
        pool: Handle,
        stream: Handle,
    ) -> Outcome {
        self.get(pool.addr())?;
        let source = self.enqueue(stream, &[])?.map_or(Source::Pool, Source::Graph);
        let memory = Object::Memory { source, last_stream: Some(stream.addr()) };
        give(address, self.create(memory).addr() as Address)
    }

    pub fn cuMemFreeAsync(&mut self, address: Address, stream: Handle) -> Outcome {
        let address = address as usize;
        let Object::Memory { source, .. } = *self.get(address)? else { return Err(INVALID_VALUE) };
        let is_ordered = self.user_of(address)?.is_none_or(|user| user == stream.addr())
            || self.waiters.get(&address) == Some(&stream.addr());
        self.require(self.has_pools && is_ordered, "frees memory that is in use, or needs pools")?;
        let is_allowed = self.enqueue(stream, &[])?.is_none_or(|id| source == Source::Graph(id));
        self.require(is_allowed, "gives a graph memory that it did not allocate")?;
        self.destroy(address)
    }

    pub fn cuMemAlloc_v2(&mut self, address: *mut Address, _: usize) -> Outcome {
        give(
            address,
            self.create(Object::Memory { source: Source::Plain, last_stream: None }).addr() as Address,
        )
    }

    pub fn cuPointerGetAttribute(&mut self, id: *mut c_void, _: c_int, address: Address) -> Outcome {
        *self.objects.get_mut(&(address as usize)).ok_or(INVALID_VALUE)? = Object::Marker;
        give(id.cast(), address)
    }

    /// It waits for the GPU if the memory is plain, but that memory itself must be idle before.
    pub fn cuMemFree_v2(&mut self, address: Address) -> Outcome {
        let is_idle = self.user_of(address as usize)?.is_none();
        self.require(is_idle, "frees memory that is in use")?;
        if let Some(Object::Memory { source: Source::Plain, .. }) = self.objects.remove(&(address as usize)) {
            for object in self.objects.values_mut() {
                if let Object::Stream { busy } = object {
                    *busy = false;
                }
            }
        }
        Ok(())
    }

    pub fn cuMemHostAlloc(&mut self, memory: *mut *mut c_void, bytes: usize, _: c_uint) -> Outcome {
        let mut bytes = vec![0xff; bytes];
        let pointer = bytes.as_mut_ptr();
        self.objects.insert(pointer.addr(), Object::Staging { bytes, last_stream: None });
        give(memory, pointer.cast())
    }

    pub fn cuMemFreeHost(&mut self, memory: *mut c_void) -> Outcome {
        let is_idle = self.user_of(memory.addr())?.is_none();
        self.require(is_idle, "frees memory that is in use")?;
        self.destroy(memory.addr())
    }

    pub fn cuMemsetD8Async(&mut self, address: Address, _: u8, _: usize, stream: Handle) -> Outcome {
        self.enqueue(stream, &[start(address)]).map(drop)
    }

    pub fn cuMemcpyHtoDAsync_v2(
        &mut self,
        target: Address,
        source: *const c_void,
        _: usize,
        stream: Handle,
    ) -> Outcome {
        let staging = Some(source.addr()).filter(|address| self.objects.contains_key(address));
        self.enqueue(stream, &Vec::from_iter(staging.into_iter().chain([start(target)]))).map(drop)
    }

    pub fn cuMemcpyDtoHAsync_v2(
        &mut self,
        target: *mut c_void,
        source: Address,
        bytes: usize,
        stream: Handle,
    ) -> Outcome {
        self.cuMemcpyHtoDAsync_v2(source, target, bytes, stream)
    }

    /// It takes PTX, and a cubin for exactly its card.
    pub fn cuModuleLoadDataEx(
        &mut self,
        module: *mut Handle,
        code: *const c_void,
        _: c_uint,
        _: *mut c_int,
        _: *mut *mut c_void,
    ) -> Outcome {
        // SAFETY: the mock's modules are texts that end in a zero.
        let code = unsafe { CStr::from_ptr(code.cast()) }.to_string_lossy().into_owned();
        let target = code.strip_prefix(".target sm_").and_then(|target| target.trim().parse().ok());
        if !target.map_or(code == format!("sm_{}", self.capability), |target| self.capability >= target) {
            return Err(NO_BINARY_FOR_GPU);
        }
        give(module, self.create(Object::Module(code)))
    }

    pub fn cuModuleUnload(&mut self, module: Handle) -> Outcome {
        self.destroy(module.addr())
    }

    /// A function has the handle of its module.
    pub fn cuModuleGetFunction(
        &mut self,
        function: *mut Handle,
        module: Handle,
        _: *const c_char,
    ) -> Outcome {
        self.get(module.addr())?;
        give(function, module)
    }

    pub fn cuFuncSetAttribute(&mut self, function: Handle, _: c_int, value: c_int) -> Outcome {
        self.shared_limit = value;
        self.get(function.addr()).map(drop)
    }

    /// A kernel counts as using all the memory that was last used on its stream.
    pub fn cuLaunchKernel(
        &mut self,
        function: Handle,
        _: c_uint,
        _: c_uint,
        _: c_uint,
        _: c_uint,
        _: c_uint,
        _: c_uint,
        shared_bytes: c_uint,
        stream: Handle,
        _: *mut *mut c_void,
        _: *mut *mut c_void,
    ) -> Outcome {
        self.get(function.addr())?;
        self.require(shared_bytes as c_int <= self.shared_limit, "takes too much shared memory")?;
        self.enqueue(stream, &[]).map(drop)
    }
}
