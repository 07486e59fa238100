//! Finds a GPU that warpmat can use, or says why there is none and what to do about it.

use std::ffi::{CStr, c_int};

use warpmat_kernels::abi::TURING;

use super::driver::{Code, Driver, UPDATE, types};
use crate::backend::gpu::Card;
use crate::{DeviceKind, Error, Result};

/// CUDA 11.8, the first to read the kernels' PTX 7.8.
const OLDEST_DRIVER: c_int = 11_080;

/// What the driver says of one GPU.
pub(super) struct Hardware {
    pub ordinal: usize,
    /// Its `CUdevice`.
    pub device: c_int,
    pub name: String,
    pub card: Card,
    pub memory_bytes: usize,
    pub has_pools: bool,
}

fn unavailable(device: impl ToString, reason: impl ToString) -> Error {
    Error::Unavailable { device: device.to_string(), reason: reason.to_string() }
}

/// The installed driver, which is needed for `device`.
pub(super) fn driver(device: impl ToString) -> Result<&'static Driver> {
    Driver::installed().map_err(|reason| unavailable(device, reason))
}

/// Starts the driver, and gives the number of its GPUs.
pub(super) fn count(driver: &Driver, device: impl ToString) -> Result<usize> {
    // SAFETY: the flags must be 0.
    let started = unsafe { driver.cuInit(0) };
    let fault = match started.code {
        Code::SUCCESS => {
            let mut count = 0;
            // SAFETY: it writes one integer.
            unsafe { driver.cuDeviceGetCount(&mut count) }.check()?;
            return Ok(count as usize);
        }
        Code::NO_DEVICE => "the NVIDIA driver sees no GPU",
        Code::STUB_LIBRARY => "no NVIDIA driver was found, only the CUDA toolkit's stub",
        _ => "the NVIDIA driver does not start",
    };
    let cure =
        started.code.cure().unwrap_or("see what `nvidia-smi` says, then reboot or reinstall the driver");
    Err(unavailable(device, format!("{fault} (cuInit gave {}); {cure}", started.name())))
}

impl Hardware {
    pub fn find(driver: &Driver, ordinal: usize) -> Result<Self> {
        let kind = DeviceKind::Cuda(ordinal);
        let count = count(driver, kind)?;
        if ordinal >= count {
            return Err(unavailable(kind, format!("the number of GPUs is {count}")));
        }
        let mut version = 0;
        // SAFETY: it writes one integer.
        unsafe { driver.cuDriverGetVersion(&mut version) }.check()?;
        if version < OLDEST_DRIVER {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            let reason = format!("the NVIDIA driver is too old (it is for CUDA {major}.{minor}); {UPDATE}");
            return Err(unavailable(kind, reason));
        }
        let hardware = Self::describe(driver, ordinal)?;
        let Self { name, card: Card { capability, .. }, .. } = &hardware;
        if *capability < TURING {
            let (major, minor) = (capability / 10, capability % 10);
            let reason = format!(
                "{name} has compute capability {major}.{minor}, and warpmat needs 7.5 (Turing) or later; \
                 use a newer GPU, or the CPU"
            );
            return Err(unavailable(kind, reason));
        }
        Ok(hardware)
    }

    /// The same GPU, acting as a smaller one that has no pools.
    pub fn acting_as(self, small: Card) -> Self {
        Self { card: self.card.acting_as(small), has_pools: false, ..self }
    }

    fn describe(driver: &Driver, ordinal: usize) -> Result<Self> {
        let (mut device, mut name, mut memory_bytes) = (0, [0u8; 256], 0);
        // SAFETY: each call writes one value of the type that it is given, and the name has that room.
        unsafe {
            driver.cuDeviceGet(&mut device, ordinal as c_int).check()?;
            driver.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device).check()?;
            driver.cuDeviceTotalMem_v2(&mut memory_bytes, device).check()?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: it writes one integer.
            unsafe { driver.cuDeviceGetAttribute(&mut value, attribute, device) }
                .check()
                .map(|()| value as u32)
        };
        let card = Card {
            capability: 10 * attribute(types::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + attribute(types::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            shared_bytes: attribute(types::DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            sm_count: attribute(types::DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            has_one_warp: false,
        };
        let has_pools = attribute(types::DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { ordinal, device, name, card, memory_bytes, has_pools })
    }
}
