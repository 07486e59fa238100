//! What differs between a GPU and the CPU: the clock, raw copies and the peers.

mod cpu;
#[cfg(feature = "cpu-peers")]
mod cpu_peers;
#[cfg(feature = "_cuda")]
mod cuda;
#[cfg(feature = "_cuda")]
mod cuda_peers;

use anyhow::{Result, bail};
use warpmat::Device;

pub use self::cpu::{Cpu, with_slices};
use crate::cell::{Cell, Hardware};
use crate::memory::Span;
use crate::problem::{Contender, Problem};

/// Queues some work.
pub type Step<'a> = &'a mut dyn FnMut() -> Result<()>;

pub trait Machine {
    /// The queue that all work goes through, the peers' too.
    fn device(&self) -> &Device;

    /// The hardware and the versions.
    fn describe(&self) -> Result<String>;

    /// Copies between disjoint spans of one length, as fast as the machine can.
    fn copy(&self, source: Span, target: Span) -> Result<()>;

    /// Sets every bit, which makes NaN of each element type and -1 of a status.
    fn poison(&self, span: Span) -> Result<()>;

    /// The microseconds of each of `runs` calls of `run`, with `prepare` off the clock before each.
    fn time(&self, runs: usize, prepare: Step<'_>, run: Step<'_>) -> Result<Vec<f64>>;

    /// The microseconds to upload `bytes` and download as many at once, from and to pinned memory.
    fn two_way_time(&self, _bytes: usize) -> Result<f64> {
        bail!("there is no link between the host and this device")
    }

    /// The other libraries' routes through a row-major cell.
    fn peers(&self, _cell: Cell) -> &'static [&'static str] {
        &[]
    }

    /// One of [`peers`](Self::peers). It replaces the one before, whose memory it reuses.
    fn contender(&self, peer: &str, _problem: &Problem) -> Result<Contender<'_>> {
        bail!("this build has no peer {peer}")
    }
}

pub fn open(hardware: Hardware) -> Result<Box<dyn Machine>> {
    match hardware {
        Hardware::Cpu => Ok(Box::new(Cpu(Device::cpu()))),
        #[cfg(feature = "_cuda")]
        Hardware::Cuda => Ok(Box::new(cuda::Cuda::open()?)),
        #[cfg(not(feature = "_cuda"))]
        Hardware::Cuda => bail!("build with `--features cuda` to time a GPU"),
    }
}
