//! Turns what a call returns into an error that names the cure, where one is known.

use std::ffi::{CStr, c_int};
use std::ptr;

use super::Driver;
use crate::{Error, Result};

pub const INSTALL: &str =
    "install NVIDIA's driver, version 520 or later, or start the container with `--gpus all`";
pub const UPDATE: &str = "update the driver to version 520 (CUDA 11.8) or later";

/// A `CUresult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Code(pub c_int);

impl Code {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const STUB_LIBRARY: Self = Self(34);
    pub const NO_DEVICE: Self = Self(100);
    pub const JIT_COMPILER_NOT_FOUND: Self = Self(221);
    pub const UNSUPPORTED_PTX_VERSION: Self = Self(222);
    pub const JIT_COMPILATION_DISABLED: Self = Self(223);
    pub const NOT_SUPPORTED: Self = Self(801);
    pub const SYSTEM_NOT_READY: Self = Self(802);
    pub const SYSTEM_DRIVER_MISMATCH: Self = Self(803);
    pub const COMPAT_NOT_SUPPORTED_ON_DEVICE: Self = Self(804);

    /// What to do about a fault of the installation.
    pub fn cure(self) -> Option<&'static str> {
        Some(match self {
            Self::STUB_LIBRARY => INSTALL,
            Self::NO_DEVICE => {
                "check that `nvidia-smi` lists one, and that CUDA_VISIBLE_DEVICES does not hide it"
            }
            Self::JIT_COMPILER_NOT_FOUND => "reinstall the driver, with its libnvidia-ptxjitcompiler",
            Self::UNSUPPORTED_PTX_VERSION => UPDATE,
            Self::JIT_COMPILATION_DISABLED => "unset CUDA_DISABLE_PTX_JIT",
            Self::SYSTEM_NOT_READY => "start the driver's services, such as nvidia-fabricmanager",
            Self::SYSTEM_DRIVER_MISMATCH => "reboot if the driver was updated, or else reinstall it",
            Self::COMPAT_NOT_SUPPORTED_ON_DEVICE => "take the cuda-compat package off the library path",
            _ => return None,
        })
    }
}

/// What one call returned.
#[derive(Clone, Copy)]
#[must_use]
pub struct Answer<'a> {
    pub driver: &'a Driver,
    pub call: &'static str,
    pub code: Code,
}

impl Answer<'_> {
    #[inline]
    pub fn check(self) -> Result<()> {
        self.check_with_log("")
    }

    /// Like `check`, for a call that asked for `bytes` of memory.
    pub fn check_allocation(self, bytes: usize) -> Result<()> {
        if self.code == Code::OUT_OF_MEMORY { Err(Error::OutOfMemory { bytes }) } else { self.check() }
    }

    /// Like `check`, with the compiler's `log`, if it wrote one, for the description.
    #[inline]
    pub fn check_with_log(self, log: &str) -> Result<()> {
        if self.code == Code::SUCCESS { Ok(()) } else { Err(self.error(log)) }
    }

    /// The driver's name for the code.
    pub fn name(self) -> String {
        let mut name = ptr::null();
        // SAFETY: on success the driver points to a string of its own that lives for good.
        unsafe {
            match self.driver.cuGetErrorName(self.code, &mut name).code {
                Code::SUCCESS => CStr::from_ptr(name).to_string_lossy().into_owned(),
                _ => format!("CUDA error {}", self.code.0),
            }
        }
    }

    fn description(self) -> String {
        let mut description = ptr::null();
        // SAFETY: as in `name`.
        unsafe {
            match self.driver.cuGetErrorString(self.code, &mut description).code {
                Code::SUCCESS => CStr::from_ptr(description).to_string_lossy().into_owned(),
                _ => "the driver gives no reason".to_owned(),
            }
        }
    }

    #[cold]
    fn error(self, log: &str) -> Error {
        let mut log = if log.is_empty() { self.description() } else { log.to_owned() };
        if let Some(cure) = self.code.cure() {
            log = format!("{log}; {cure}");
        }
        Error::Driver { call: self.call.trim_end_matches("_v2"), name: self.name(), log }
    }
}
