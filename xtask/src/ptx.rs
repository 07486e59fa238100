//! Assembles the kernels, and refuses local memory beyond each one's allowance.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use warpmat_kernel_builder::build::{Caps, Module, Ptxas, in_parallel};
use warpmat_kernel_builder::{TURING, for_card};
use xshell::cmd;

use crate::kernels::{self, Assembler, Usages, local_bytes};
use crate::{Project, tools};

/// Checks these families, or all.
pub fn check(project: &Project, families: &[String]) -> Result<()> {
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
        let (registers, name) = (caps.registers(module)?, || module.name.clone());
        // Turing must have every instruction, but may spill.
        if module.capability == TURING {
            assembler.usage(module, registers, TURING, false).with_context(name)?;
        }
        assembler.usages(module, registers).with_context(name)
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

/// Assembles every variant for these `cards`, which leaves their cubins in the cache.
pub fn check_cubins(project: &Project, cards: &[u32]) -> Result<()> {
    let (modules, caps) = (kernels::build(project, &[])?, Caps::read(&project.root)?);
    let assembler = Assembler::open(project)?;
    in_parallel(&modules, |module| {
        let usage = |&card| assembler.usage(module, caps.registers(module)?, card, true).map(drop);
        let mut cards = cards.iter().filter(|&&card| card >= module.capability);
        cards.try_for_each(usage).with_context(|| module.name.clone())
    })
    .map(drop)
}

/// Assembles every kernel that the `suite`'s programs make on the emulator, for each card in turn.
pub fn check_fused(project: &Project, suite: &Path) -> Result<()> {
    let (sh, ptxas, directory) = (&project.sh, tools::ptxas(project)?, project.target.join("ptx-fused"));
    sh.remove_path(&directory)?;
    sh.create_dir(&directory)?;
    let tests =
        cmd!(sh, "{suite} --quiet fusion:: --skip ::cpu --skip ::cuda").env("WARPMAT_SAVE_PTX", &directory);
    tests.env_remove("WARPMAT_REQUIRE_GPU").run()?;
    let files = sh.read_dir(&directory)?;
    ensure!(files.len() > 100, "the tests made only {} kernels", files.len());
    eprintln!("Assembling the {} modules in {}", files.len(), directory.display());
    let cards = Ptxas::CAPABILITIES.into_iter().chain([TURING]).cycle();
    in_parallel(&files.into_iter().zip(cards).collect::<Vec<_>>(), |(file, card)| {
        let sh = xshell::Shell::new()?;
        sh.write_file(file, for_card(sh.read_file(file)?, *card))?;
        let card = format!("--gpu-name=sm_{card}");
        Ok(cmd!(sh, "{ptxas} --warning-as-error {card} --output-file=/dev/null {file}").quiet().run()?)
    })
    .map(drop)
}

fn fault(name: &str, usages: &Usages, caps: &Caps) -> Option<String> {
    let Some(cap) = caps.0.get(name) else {
        return Some(format!("{name} has no cap: run `cargo xtask tune`"));
    };
    let (used, allowed) =
        (local_bytes(usages), cap.allowance.as_ref().map_or(0, |allowance| allowance.bytes));
    (used > allowed).then(|| {
        format!("{name} uses {used} bytes of local memory, and may use {allowed}: allow them with a reason, or raise its cap")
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
        let allowance = caps.0.get(name).and_then(|cap| cap.allowance.as_ref());
        let note = allowance.map(|allowance| format!("  {}", allowance.reason)).unwrap_or_default();
        println!("{name:width$}{}{note}", columns.collect::<String>());
    }
}

#[test]
fn a_kernel_needs_a_cap_and_local_memory_an_allowance() {
    use warpmat_kernel_builder::build::{Allowance, Cap, Usage};

    let cap = |name: &str, allowance| (name.into(), Cap { registers: 64, allowance });
    let allowance = Allowance { bytes: 8, reason: "speed".into() };
    let caps = Caps([cap("silent", None), cap("allowed", Some(allowance))].into());
    let faulty = |stack_bytes| {
        let usages = vec![None, Some(Usage { stack_bytes, ..Usage::default() })];
        ["silent", "allowed", "new"].map(|name| fault(name, &usages, &caps).is_some())
    };
    assert_eq!([0, 8, 16].map(faulty), [[false, false, true], [true, false, true], [true, true, true]]);
}
