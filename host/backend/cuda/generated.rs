//! The modules of the kernels that are made at run time. A context keeps those that it loaded last.

use std::num::NonZero;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use lru::LruCache;

use super::context::Context;
use super::driver::types;
use super::ptx;
use crate::Result;
use crate::backend::gpu::fused::Generated;

const MOST_MODULES: NonZero<usize> = NonZero::new(256).unwrap();

pub struct Module {
    context: &'static Context,
    handle: types::Handle,
    pub function: types::Handle,
    /// A CUDA graph can launch it at any later time, so it is then never unloaded.
    pub is_captured: AtomicBool,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Drop for Module {
    fn drop(&mut self) {
        let context = self.context;
        if !*self.is_captured.get_mut() {
            // SAFETY: nothing can launch it any more, and earlier launches have finished.
            let unload = || unsafe { context.driver.cuModuleUnload(self.handle) }.check();
            let _ = context.within(|| context.wait_for_the_gpu().and_then(|()| unload()));
        }
    }
}

/// A kernel's own way to the module that it last had.
#[derive(Default)]
pub struct Handle(Mutex<Weak<Module>>);

/// By their PTX, which programs that differ only in their numbers share.
pub struct Modules(Mutex<LruCache<String, Arc<Module>>>);

impl Default for Modules {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_MODULES)))
    }
}

impl Context {
    pub fn module_of(&'static self, kernel: &Generated) -> Result<Arc<Module>> {
        let mut last = kernel.module.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = last.upgrade().filter(|module| ptr::eq(module.context, self)) {
            return Ok(module);
        }
        let ptx = ptx::print(kernel);
        let mut modules = self.modules.0.lock().unwrap_or_else(PoisonError::into_inner);
        let load = || {
            let (handle, function) =
                self.within(|| self.kernels.load_generated(ptx.clone(), Generated::NAME))?;
            Ok(Arc::new(Module { context: self, handle, function, is_captured: false.into() }))
        };
        let module = modules.try_get_or_insert(ptx.clone(), load)?;
        *last = Arc::downgrade(module);
        Ok(module.clone())
    }
}

impl Module {
    pub fn keep_for_good(&self) {
        self.is_captured.store(true, Ordering::Relaxed);
    }
}
