//! The kinds of hardware.

use std::fmt;

/// Which hardware a [`Device`](crate::Device) runs on. Displays as `cpu`, `emulator` or `cuda:N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's cores.
    Cpu,
    /// The GPU kernels, run lane by lane on the host.
    Emulator,
    /// The NVIDIA GPU with this ordinal.
    Cuda(usize),
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
            Self::Emulator => f.pad("emulator"),
            Self::Cuda(ordinal) => f.pad(&format!("cuda:{ordinal}")),
        }
    }
}
