//! Choosing and listing devices.

use std::io::{self, Write};
use std::str::FromStr;

use anyhow::Result;
use warpmat::Device;

use crate::report::say;

/// The value of `--device`.
#[derive(Clone, Copy)]
pub enum Choice {
    Auto,
    Cpu,
    Emulator,
    Cuda(usize),
}

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "emulator" => Ok(Self::Emulator),
            "cuda" => Ok(Self::Cuda(0)),
            _ => (name.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()).map(Self::Cuda))
                .ok_or("expected auto, cpu, emulator, cuda or cuda:N"),
        }
    }
}

impl Choice {
    pub fn open(self) -> warpmat::Result<Device> {
        match self {
            Self::Auto => Device::auto(),
            Self::Cpu => Ok(Device::cpu()),
            Self::Emulator => Device::emulator(),
            Self::Cuda(ordinal) => Device::cuda(ordinal),
        }
    }
}

/// Usable devices go to standard output, the one that `auto` picks first, and the rest to standard error.
pub fn list() -> Result<()> {
    let gpus = match Device::cuda_count() {
        Ok(count) => (0..count).map(Device::cuda).collect(),
        Err(error) => vec![Err(error)],
    };
    for device in gpus.into_iter().chain([Ok(Device::cpu()), Device::emulator()]) {
        match device {
            Ok(device) => writeln!(io::stdout(), "{:<10}{}", device.kind(), device.name())?,
            Err(error) => say(error),
        }
    }
    Ok(())
}
