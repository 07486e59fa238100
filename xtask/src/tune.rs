//! Finds register caps: first with ptxas alone, and then by timing. See docs/toolchain.md.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use warpmat_kernel_builder::build::{Allowance, Cap, Caps, Module, in_parallel};

use crate::kernels::{self, Assembler, local_bytes};
use crate::times::Times;
use crate::{Project, bundle};

/// The highest caps with which a scheduler's 16,384 registers hold 8, 7, ... 2 warps.
const ROUND_CAPS: [u32; 7] = [64, 72, 80, 96, 128, 168, 255];

/// A cap just below a round one gives the same occupancy, and another choice of registers.
const STEPS_BELOW: [u32; 6] = [0, 3, 6, 10, 14, 20];

/// Gives each kernel without a cap the lowest round one at which it does not spill, and drops stray caps.
pub fn fill_in(project: &Project, families: &[String]) -> Result<()> {
    let (modules, mut caps) = (kernels::build(project, families)?, Caps::read(&project.root)?);
    if families.is_empty() {
        caps.0.retain(|name, _| modules.iter().any(|module| module.name == *name));
    }
    let new: Vec<_> = modules.iter().filter(|module| !caps.0.contains_key(&module.name)).collect();
    let assembler = Assembler::open(project)?;
    for (module, cap) in new.iter().zip(in_parallel(&new, |module| first_cap(&assembler, module))?) {
        println!("{}: {}", module.name, cap.registers);
        caps.0.insert(module.name.clone(), cap);
    }
    caps.write(&project.root)
}

fn first_cap(assembler: &Assembler, module: &Module) -> Result<Cap> {
    let spills = |registers| -> Result<bool> {
        Ok(assembler.usages(module, registers)?.iter().flatten().any(|usage| usage.spilled_bytes > 0))
    };
    let mut registers = module.most_registers();
    if spills(registers)? {
        return cap_for(assembler, module, registers, "register limit");
    }
    for lower in ROUND_CAPS.into_iter().rev().filter(|&cap| cap < module.most_registers()) {
        if spills(lower)? {
            break;
        }
        registers = lower;
    }
    Ok(Cap { registers, allowance: None })
}

/// With an allowance for what the kernel then spills.
fn cap_for(assembler: &Assembler, module: &Module, registers: u32, reason: &str) -> Result<Cap> {
    let bytes = local_bytes(&assembler.usages(module, registers)?);
    Ok(Cap { registers, allowance: (bytes > 0).then(|| Allowance { bytes, reason: reason.into() }) })
}

/// Writes the caps to time for the kernels whose names start so: a line for each run of the benchmark.
pub fn write_trials(project: &Project, prefixes: &[String]) -> Result<()> {
    let (modules, caps) = (kernels::build(project, &[])?, Caps::read(&project.root)?);
    let mut candidates_of = BTreeMap::new();
    for prefix in prefixes {
        let mut chosen = modules.iter().filter(|module| module.name.starts_with(prefix)).peekable();
        ensure!(chosen.peek().is_some(), "no kernel's name starts with `{prefix}`");
        for module in chosen {
            candidates_of.insert(&module.name, candidates(caps.registers(module)?, module.most_registers()));
        }
    }
    let trials = candidates_of.values().map(Vec::len).max().context("name some kernels")?;
    let line = |trial: usize| {
        let caps = candidates_of.iter().map(|(name, caps)| format!("{name}={}", caps[trial % caps.len()]));
        caps.collect::<Vec<_>>().join(",") + "\n"
    };
    let file = format!("{}/trials.txt", bundle::DIRECTORY);
    project.sh.write_file(&file, (0..trials).map(line).collect::<String>())?;
    println!("Wrote {file}: {trials} trials of {} kernels", candidates_of.len());
    Ok(())
}

/// The present cap, others of its occupancy, and the round ones on either side.
fn candidates(present: u32, most: u32) -> Vec<u32> {
    let at = ROUND_CAPS.partition_point(|&cap| cap < present);
    let (round, lower) = (ROUND_CAPS[at], at.checked_sub(1).map_or(present - 8, |at| ROUND_CAPS[at]));
    let near = STEPS_BELOW.into_iter().map(|step| round - step).filter(|&cap| cap > lower);
    let others = near.chain([lower]).chain(ROUND_CAPS.get(at + 1).copied());
    let allowed = others.filter(|&cap| cap != present && (Caps::FEWEST..=most).contains(&cap));
    [present].into_iter().chain(allowed).collect()
}

/// Takes the caps that were clearly fastest in the output of `run.sh tune`.
pub fn adopt(project: &Project, times: &Path) -> Result<()> {
    let text = std::fs::read_to_string(times).with_context(|| times.display().to_string())?;
    let times = Times::parse(&text)?;
    let (modules, mut caps) = (kernels::build(project, &[])?, Caps::read(&project.root)?);
    let names: Vec<_> = modules.iter().map(|module| module.name.as_str()).collect();
    let assembler = Assembler::open(project)?;
    for module in modules.iter().filter(|module| times.has_trials_of(&module.name)) {
        let (name, present) = (&module.name, caps.registers(module)?);
        let Some((registers, ratio)) = times.fastest(name, present, &names) else {
            println!("{name}: keeps {present}");
            continue;
        };
        println!("{name}: {present} -> {registers}, at {ratio:.3} of the time");
        caps.0.insert(name.clone(), cap_for(&assembler, module, registers, "speed")?);
    }
    caps.write(&project.root)
}

#[test]
fn candidates_start_with_the_present_cap_and_can_be_launched() {
    assert_eq!(candidates(122, 255), [122, 128, 125, 118, 114, 108, 96, 168]);
    assert_eq!(candidates(72, 72), [72, 69, 66, 64]);
    for present in Caps::FEWEST..=128 {
        assert!(candidates(present, 128).iter().all(|cap| (Caps::FEWEST..=128).contains(cap)));
    }
}
