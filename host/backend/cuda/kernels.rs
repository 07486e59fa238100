//! Loads each kernel's module at its first use.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

use warpmat_kernel_builder::for_card;
use warpmat_kernels::abi::VARIANTS;
use warpmat_kernels::catalog::{KERNELS, Kernel};

use super::compiled;
use super::driver::Driver;
use super::driver::types::{self, Handle};
use crate::backend::gpu::Card;
use crate::{Error, Result};

const LOG_BYTES: usize = 16 << 10;

/// Held while loading, so that no kernel is compiled twice and no two threads start the driver's compiler.
static LOADING: Mutex<()> = Mutex::new(());

/// Where the kernels' code comes from.
#[derive(Clone, Copy)]
pub(super) struct Sources {
    pub ptx: fn(name: &str, variant: u32) -> String,
    pub cubin: fn(name: &str, variant: u32, capability: u32) -> Option<Vec<u8>>,
}

impl Sources {
    pub const EMBEDDED: Self = Self { ptx: compiled::ptx, cubin: compiled::cubin };
}

/// The loaded kernels of one context, which must be current during a load.
pub(super) struct Kernels {
    driver: &'static Driver,
    sources: Sources,
    card: Card,
    /// Each is null until its kernel is loaded.
    functions: Vec<[AtomicPtr<c_void>; VARIANTS as usize]>,
}

impl Kernels {
    pub fn new(driver: &'static Driver, sources: Sources, card: Card) -> Self {
        Self { driver, sources, card, functions: (0..KERNELS).map(|_| Default::default()).collect() }
    }

    pub fn loaded<A>(&self, kernel: &Kernel<A>, variant: u32) -> Option<Handle> {
        let function = self.functions[kernel.id][variant as usize].load(Ordering::Acquire);
        (!function.is_null()).then_some(function)
    }

    /// A failure is not remembered: it may be for want of memory that is freed later.
    #[cold]
    pub fn load<A>(&self, kernel: &Kernel<A>, variant: u32) -> Result<Handle> {
        let _loading = LOADING.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = self.loaded(kernel, variant) {
            return Ok(function);
        }
        let function = self.load_function(kernel.name, variant)?;
        self.functions[kernel.id][variant as usize].store(function, Ordering::Release);
        Ok(function)
    }

    /// The driver refuses a cubin for another card, or from a newer toolkit than its own.
    fn load_function(&self, name: &str, variant: u32) -> Result<Handle> {
        let cubin = (self.sources.cubin)(name, variant, self.card.capability);
        let from_ptx = || self.function_in(&self.for_driver((self.sources.ptx)(name, variant)), name);
        let Some(cubin) = cubin else { return from_ptx() };
        self.function_in(&cubin, name).or_else(|refusal| {
            from_ptx().map_err(|mut error| {
                if let Error::Driver { log, .. } = &mut error {
                    *log += &format!(". Its cubin was tried first, and {refusal}");
                }
                error
            })
        })
    }

    /// The module and the function of a kernel that is not the catalog's.
    pub fn load_generated(&self, ptx: String, name: &str) -> Result<(Handle, Handle)> {
        let _loading = LOADING.lock().unwrap_or_else(PoisonError::into_inner);
        self.module_and_function(&self.for_driver(ptx), name)
    }

    fn for_driver(&self, ptx: String) -> Vec<u8> {
        (for_card(ptx, self.card.capability) + "\0").into_bytes()
    }

    /// `code` is a cubin, or PTX that ends in a zero.
    pub fn function_in(&self, code: &[u8], name: &str) -> Result<Handle> {
        self.module_and_function(code, name).map(|(_, function)| function)
    }

    fn module_and_function(&self, code: &[u8], name: &str) -> Result<(Handle, Handle)> {
        let (driver, module, mut function) = (self.driver, self.load_module(code)?, ptr::null_mut());
        let name = CString::new(name).expect("a kernel's name is an identifier");
        let (limit, bytes) = (types::FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, self.card.shared_bytes);
        // SAFETY: the module is loaded, and is unloaded only if its function is not handed out.
        unsafe {
            (driver.cuModuleGetFunction(&mut function, module, name.as_ptr()).check())
                .and_then(|()| driver.cuFuncSetAttribute(function, limit, bytes as c_int).check())
                .inspect_err(|_| _ = driver.cuModuleUnload(module))?;
        }
        Ok((module, function))
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        let (mut module, mut log) = (ptr::null_mut(), vec![0u8; LOG_BYTES]);
        let mut options = [types::JIT_ERROR_LOG_BUFFER, types::JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
        let (code, options, values) = (code.as_ptr().cast(), options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the code is whole, each option has its value, and the log is as long as it says.
        let answer = unsafe { self.driver.cuModuleLoadDataEx(&mut module, code, 2, options, values) };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        answer.check_with_log(&log).map(|()| module)
    }
}
