//! Assembles the kernels, and refuses local memory that has no stated reason.

use anyhow::{Context, Result, ensure};
use warpmat_kernel_builder::build::{Caps, Module, Ptxas, in_parallel};

use crate::Project;
use crate::kernels::{self, Assembler, Usages, use_local_memory};

/// Checks these families, or all.
pub fn check(project: &Project, families: &[&str]) -> Result<()> {
    let (modules, caps) = (kernels::build(project, families)?, Caps::read(&project.root)?);
    let directory = project.target.join("ptx");
    project.sh.remove_path(&directory)?;
    for module in &modules {
        let ptx = module.ptx(module.variants().end - 1, caps.registers(module)?);
        project.sh.write_file(directory.join(format!("{}.ptx", module.name)), ptx)?;
    }

    eprintln!("Assembling the {} modules in {}", modules.len(), directory.display());
    let assembler = Assembler::open(project)?;
    let usages = in_parallel(&modules, |module| {
        assembler.usages(module, caps.registers(module)?).with_context(|| module.name.clone())
    })?;
    print_table(&modules, &usages, &caps);

    let mut faults: Vec<_> = modules
        .iter()
        .zip(&usages)
        .filter_map(|(module, usages)| fault(&module.name, usages, &caps))
        .collect();
    if families.is_empty() {
        let strays = caps.0.keys().filter(|name| !modules.iter().any(|module| module.name == **name));
        faults.extend(strays.map(|name| format!("{name} is not a kernel: run `cargo xtask tune`")));
    }
    ensure!(faults.is_empty(), "in {}:\n{}", Caps::FILE, faults.join("\n"));
    Ok(())
}

fn fault(name: &str, usages: &Usages, caps: &Caps) -> Option<String> {
    let Some(cap) = caps.0.get(name) else {
        return Some(format!("{name} has no cap: run `cargo xtask tune`"));
    };
    (use_local_memory(usages) && cap.reason.is_none()).then(|| {
        format!("{name} uses local memory: give a reason, or delete its line and run `cargo xtask tune`")
    })
}

fn print_table(modules: &[Module], usages: &[Usages], caps: &Caps) {
    let width = modules.iter().map(|module| module.name.len()).max().unwrap_or(0);
    let heads = Ptxas::CAPABILITIES.map(|sm| format!("  sm_{sm}: registers stack spills"));
    println!("{:width$}{}", "", heads.concat());
    for (Module { name, .. }, usages) in modules.iter().zip(usages) {
        let columns = usages.iter().map(|usage| match usage {
            Some(usage) => format!("{:18}{:6}{:7}", usage.registers, usage.stack_bytes, usage.spilled_bytes),
            None => format!("{:>18}{:>6}{:>7}", "-", "-", "-"),
        });
        let reason = caps.0.get(name).and_then(|cap| cap.reason.as_deref()).unwrap_or("NO REASON");
        let note = if use_local_memory(usages) { format!("  {reason}") } else { String::new() };
        println!("{name:width$}{}{note}", columns.collect::<String>());
    }
}

#[test]
fn a_kernel_needs_a_cap_and_local_memory_a_reason() {
    use warpmat_kernel_builder::build::{Cap, Usage};

    let cap = |name: &str, reason: Option<&str>| {
        (name.into(), Cap { registers: 64, reason: reason.map(Into::into) })
    };
    let caps = Caps([cap("silent", None), cap("explained", Some("speed"))].into());
    let faulty = |usage| {
        ["silent", "explained", "new"].map(|name| fault(name, &vec![None, Some(usage)], &caps).is_some())
    };
    assert_eq!(faulty(Usage::default()), [false, false, true]);
    assert_eq!(faulty(Usage { stack_bytes: 8, ..Usage::default() }), [true, false, true]);
    assert_eq!(faulty(Usage { spilled_bytes: 8, ..Usage::default() }), [true, false, true]);
}
