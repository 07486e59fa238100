//! Loads each kernel's module at its first use.

use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

use cust::sys::{CUfunc_st, CUfunction, CUfunction_attribute, CUjit_option, CUmodule};
use warpmat_kernels::abi::VARIANTS;
use warpmat_kernels::catalog::{KERNELS, Kernel};

use super::{driver, images};
use crate::Result;
use crate::backend::gpu::Card;

const LOG_BYTES: usize = 16 << 10;

/// Held while loading, so that no kernel is compiled twice and no two threads start the driver's compiler.
static LOADING: Mutex<()> = Mutex::new(());

/// Null until its kernel is loaded.
type Slot = AtomicPtr<CUfunc_st>;

/// The loaded kernels of one context, which must be current during every call.
pub(super) struct Kernels {
    slots: Vec<[Slot; VARIANTS as usize]>,
    card: Card,
}

impl Kernels {
    pub fn new(card: Card) -> Self {
        Self { slots: (0..KERNELS).map(|_| Default::default()).collect(), card }
    }

    pub fn function<A>(&self, kernel: &Kernel<A>, variant: u32) -> Result<CUfunction> {
        let slot = &self.slots[kernel.id][variant as usize];
        let function = slot.load(Ordering::Acquire);
        if function.is_null() { self.load(slot, kernel.name, variant) } else { Ok(function) }
    }

    /// A failure is not remembered: it may be for want of memory that is freed later.
    #[cold]
    fn load(&self, slot: &Slot, name: &str, variant: u32) -> Result<CUfunction> {
        let _loading = LOADING.lock().unwrap_or_else(PoisonError::into_inner);
        let mut function = slot.load(Ordering::Acquire);
        if function.is_null() {
            let cubin = images::cubin(name, variant, self.card.capability);
            let module = match cubin.and_then(|cubin| load_image(&cubin).ok()) {
                Some(module) => module,
                None => compile(&images::ptx(name, variant))?,
            };
            let name = CString::new(name).expect("a kernel's name is an identifier");
            let shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the module is loaded, and is never unloaded.
            unsafe {
                driver::cuModuleGetFunction(&mut function, module, name.as_ptr())
                    .check("cuModuleGetFunction")?;
                driver::cuFuncSetAttribute(function, shared, self.card.shared_bytes as i32)
                    .check("cuFuncSetAttribute")?;
            }
            slot.store(function, Ordering::Release);
        }
        Ok(function)
    }
}

pub(super) fn compile(ptx: &CStr) -> Result<CUmodule> {
    load_image(ptx.to_bytes_with_nul())
}

fn load_image(image: &[u8]) -> Result<CUmodule> {
    let (mut module, mut log) = (ptr::null_mut(), vec![0u8; LOG_BYTES]);
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
    // SAFETY: each option has its value, and the log is as long as it says.
    let code = unsafe {
        driver::cuModuleLoadDataEx(
            &mut module,
            image.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    code.check_with_log("cuModuleLoadDataEx", &log).map(|()| module)
}
