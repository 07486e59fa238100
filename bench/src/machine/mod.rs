//! What differs between a GPU and the CPU: the clock and raw copies.

mod cpu;
mod cuda;
mod interface;

use anyhow::Result;
use warpmat::Device;

pub use self::cpu::Cpu;
#[cfg(feature = "cpu-peers")]
pub use self::cpu::with_slices;
pub use self::interface::Machine;
use crate::base::cell::Hardware;

pub fn open(hardware: Hardware) -> Result<Box<dyn Machine>> {
    Ok(match hardware {
        Hardware::Cpu => Box::new(Cpu(Device::cpu())),
        Hardware::Cuda => Box::new(cuda::Cuda::open()?),
    })
}
