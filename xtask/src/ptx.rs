//! Assembles every kernel, and refuses local memory that has no stated reason.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use warpmat_kernels::abi::{VARIANTS, with_variant};
use xshell::{Shell, cmd};

/// The compute capabilities to assemble for.
const ARCHITECTURES: [u32; 2] = [80, 90];
const REASON: &str = "// local memory:";

struct Kernel {
    name: String,
    /// For each architecture, unless the module needs a later one.
    usage: Vec<Option<Usage>>,
    reason: Option<String>,
}

#[derive(Debug, PartialEq)]
struct Usage {
    registers: u32,
    stack_bytes: u32,
    spilled_bytes: u32,
}

pub fn check(ptxas: &Path, directory: &Path) -> Result<()> {
    let mut modules = Shell::new()?.read_dir(directory)?;
    modules.retain(|path| path.extension().is_some_and(|extension| extension == "ptx"));
    ensure!(!modules.is_empty(), "{} holds no PTX; is DOCS_RS set?", directory.display());
    eprintln!("Assembling the {} modules in {}", modules.len(), directory.display());
    let kernels = modules
        .par_iter()
        .with_max_len(1)
        .map(|path| Kernel::assemble(ptxas, path).with_context(|| path.display().to_string()))
        .collect::<Result<Vec<_>>>()?;

    print_table(&kernels);
    let unexplained = kernels.iter().filter(|kernel| kernel.uses_local_memory() && kernel.reason.is_none());
    let names: Vec<_> = unexplained.map(|kernel| kernel.name.as_str()).collect();
    ensure!(names.is_empty(), "local memory without a line `{REASON} <reason>` in {}", names.join(", "));
    Ok(())
}

fn print_table(kernels: &[Kernel]) {
    let width = kernels.iter().map(|kernel| kernel.name.len()).max().unwrap_or(0);
    let heads = ARCHITECTURES.map(|sm| format!("  sm_{sm}: registers stack spills"));
    println!("{:width$}{}", "", heads.concat());
    for kernel in kernels {
        let columns = kernel.usage.iter().map(|usage| match usage {
            Some(usage) => format!("{:18}{:6}{:7}", usage.registers, usage.stack_bytes, usage.spilled_bytes),
            None => format!("{:>18}{:>6}{:>7}", "-", "-", "-"),
        });
        let note = match &kernel.reason {
            _ if !kernel.uses_local_memory() => String::new(),
            Some(reason) => format!("  {reason}"),
            None => "  NO REASON".to_owned(),
        };
        println!("{:width$}{}{note}", kernel.name, columns.collect::<String>());
    }
}

impl Kernel {
    fn assemble(ptxas: &Path, path: &Path) -> Result<Self> {
        let module = fs::read_to_string(path)?;
        let oldest: u32 = after(&module, ".target sm_").context("no .target")?.parse()?;
        ensure!(ARCHITECTURES.iter().any(|&sm| sm >= oldest), "sm_{oldest} is not checked");
        let mut variants: Vec<_> = (1..VARIANTS).map(|variant| with_variant(&module, variant)).collect();
        variants.dedup();
        let usage = ARCHITECTURES.map(|sm| (sm >= oldest).then(|| Usage::measure(ptxas, &variants, sm)));
        Ok(Self {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            usage: usage.into_iter().map(Option::transpose).collect::<Result<_>>()?,
            reason: after(&module, REASON).map(str::to_owned),
        })
    }

    fn uses_local_memory(&self) -> bool {
        self.usage.iter().flatten().any(|usage| usage.stack_bytes > 0 || usage.spilled_bytes > 0)
    }
}

impl Usage {
    fn measure(ptxas: &Path, variants: &[String], sm: u32) -> Result<Self> {
        let (sh, gpu, mut report) = (Shell::new()?, format!("sm_{sm}"), String::new());
        for ptx in variants {
            let assemble = cmd!(sh, "{ptxas} --verbose --gpu-name={gpu} --output-file=/dev/null -");
            let output = assemble.stdin(ptx).ignore_status().output()?;
            report += &String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "ptxas failed for {gpu}:\n{report}");
        }
        Self::parse(&report).with_context(|| format!("ptxas wrote a report of an unknown form:\n{report}"))
    }

    /// The report has figures for each function of each variant. The largest count.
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

/// The rest of the first line that starts with `key` and says more.
fn after<'a>(module: &'a str, key: &str) -> Option<&'a str> {
    let rests = module.lines().filter_map(|line| line.trim().strip_prefix(key));
    rests.map(str::trim).find(|rest| !rest.is_empty())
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

    #[test]
    fn an_empty_reason_is_none() {
        assert_eq!(after("\t// local memory: a table\n", REASON), Some("a table"));
        assert_eq!(after("// local memory: \nret;\n", REASON), None);
    }
}
