//! Assembles PTX into cubins, each through the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};

use super::cache::{Cache, hash};
use crate::compression::{compress, decompress};
use crate::for_card;

const INSTRUCTION_BYTES: u32 = 16;

/// NVIDIA's assembler.
pub struct Ptxas {
    program: PathBuf,
    version: Vec<u8>,
    scratch: PathBuf,
    runs: AtomicUsize,
}

/// What ptxas made of a module.
pub struct Assembly {
    pub(super) compressed: Vec<u8>,
    /// What it reported.
    pub usage: Usage,
}

impl Assembly {
    /// The machine code, as an ELF file.
    pub fn cubin(&self) -> Vec<u8> {
        decompress(&self.compressed, u32::MAX)
    }
}

/// What a thread of a kernel needs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// At most its cap.
    pub registers: u32,
    /// Its frame in local memory.
    pub stack_bytes: u32,
    /// What its code stores there for want of registers.
    pub spilled_bytes: u32,
}

impl Ptxas {
    /// The variable that names the program, and so asks a build for cubins.
    pub const VARIABLE: &str = "WARPMAT_PTXAS";

    /// The variable that replaces [`Self::CAPABILITIES`], as in `80,90,120`.
    pub const CAPABILITIES_VARIABLE: &str = "WARPMAT_CUBINS";

    /// The cards that get cubins by default, and on which spills are limited.
    pub const CAPABILITIES: [u32; 2] = [80, 90];

    /// `scratch` is a directory that nothing else uses.
    pub fn open(program: &Path, scratch: &Path) -> Result<Self> {
        let output = Command::new(program).arg("--version").output();
        let version = output.with_context(|| format!("ptxas did not start as {}", program.display()))?.stdout;
        fs::create_dir_all(scratch)?;
        Ok(Self { program: program.to_owned(), version, scratch: scratch.to_owned(), runs: 0.into() })
    }

    /// Assembles for `sm_<capability>`.
    pub fn assemble(&self, cache: &Cache, ptx: &str, capability: u32) -> Result<Assembly> {
        let ptx = &*for_card(ptx.to_owned(), capability);
        let flags = ["--verbose", &format!("--gpu-name=sm_{capability}")];
        let (compressed, report): (_, String) =
            cache.get("cubin-xz", hash(&(&self.version, flags, ptx)), || {
                // A cubin records the names of the files, so they are the same in every run.
                let directory =
                    self.scratch.join(format!("ptxas-{}", self.runs.fetch_add(1, Ordering::Relaxed)));
                fs::create_dir_all(&directory)?;
                fs::write(directory.join("kernel.ptx"), ptx)?;
                let mut command = Command::new(&self.program);
                command
                    .args(flags)
                    .args(["--output-file=kernel.cubin", "kernel.ptx"])
                    .current_dir(&directory);
                let output = command.output()?;
                let report = String::from_utf8_lossy(&output.stderr).into_owned();
                ensure!(output.status.success(), "ptxas failed for sm_{capability}:\n{report}");
                let cubin = fs::read(directory.join("kernel.cubin"))?;
                fs::remove_dir_all(directory)?;
                Ok((compress(&cubin, INSTRUCTION_BYTES), report))
            })?;
        let usage =
            Usage::parse(&report).with_context(|| format!("ptxas wrote an unknown report:\n{report}"))?;
        Ok(Assembly { compressed, usage })
    }
}

impl Usage {
    /// The report has figures for each function. The largest count.
    fn parse(report: &str) -> Option<Self> {
        let largest = |unit: &str| {
            let before = report.match_indices(unit).map(|(at, _)| &report[..at]);
            before.filter_map(|text| text.split_whitespace().next_back()?.parse().ok()).max()
        };
        Some(Self {
            registers: largest("registers")?,
            stack_bytes: largest("bytes stack frame")?,
            spilled_bytes: largest("bytes spill stores")?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_called_function_cannot_hide_local_memory() {
        let report = "ptxas info    : Function properties for kernel
                0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
            ptxas info    : Used 40 registers, used 1 barriers, 360 bytes cmem[0]
            ptxas info    : Function properties for called
                24 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads";
        assert_eq!(Usage::parse(report), Some(Usage { registers: 40, stack_bytes: 24, spilled_bytes: 8 }));
    }

    #[test]
    fn an_unknown_report_does_not_pass_as_clean() {
        assert_eq!(Usage::parse("ptxas info    : Used 40 registers"), None);
    }
}
