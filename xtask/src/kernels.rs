//! The checkout's kernels, by way of the kernel builder and the cache that every build here shares.

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};
use warpmat_kernel_builder::build::{self, Cache, Families, Module, Ptxas, Rustc, Usage};
use xshell::{TempDir, cmd};

use crate::{Project, tools};

/// The capability that the kernels are timed on.
pub const TUNED_CARD: u32 = 90;

/// The modules of these families, or of all.
pub fn build(project: &Project, chosen: &[String]) -> Result<Vec<Module>> {
    // A copy, so that an edit during the build cannot enter the cache under the old source's key.
    let copy = project.sh.create_temp_dir()?;
    let source = copy.path().join("source");
    cmd!(project.sh, "cp -r gpu-kernels {source}").quiet().run()?;
    build::modules(build_in(project, &source, chosen)?)
}

/// The same by family, from a `source` that nothing edits meanwhile.
pub fn build_in(project: &Project, source: &Path, chosen: &[String]) -> Result<Families> {
    tools::rust_src(project)?;
    let (cache, scratch) = (Cache::open(&project.kernel_cache)?, project.sh.create_temp_dir()?);
    let mut families = build::families(source)?;
    for name in chosen {
        ensure!(families.contains(name), "no family `{name}` in {families:?}");
    }
    families.retain(|family| chosen.is_empty() || chosen.contains(family));
    let rustc = Rustc::prepare(&env::var_os("RUSTC").unwrap_or("rustc".into()), &cache, scratch.path())?;
    build::compile(&rustc, &cache, source, &families)
}

pub struct Assembler {
    ptxas: Ptxas,
    cache: Cache,
    _scratch: TempDir,
}

/// For each of [`Ptxas::CAPABILITIES`], unless the module needs a later one.
pub type Usages = Vec<Option<Usage>>;

impl Assembler {
    pub fn open(project: &Project) -> Result<Self> {
        let scratch = project.sh.create_temp_dir()?;
        let ptxas = Ptxas::open(&tools::ptxas(project)?, scratch.path())?;
        Ok(Self { ptxas, cache: Cache::open(&project.kernel_cache)?, _scratch: scratch })
    }

    /// The most that any variant needs under this cap. For the untuned cards, the last and fullest stands for all.
    pub fn usages(&self, module: &Module, registers: u32) -> Result<Usages> {
        let oldest = module.capability;
        ensure!(Ptxas::CAPABILITIES.iter().any(|&card| card >= oldest), "sm_{oldest} is not checked");
        let usage = |card| self.usage(module, registers, card, card == TUNED_CARD);
        Ptxas::CAPABILITIES.iter().map(|&card| (card >= oldest).then(|| usage(card)).transpose()).collect()
    }

    /// The same for one card. It fails on code that ptxas may have miscompiled.
    pub fn usage(&self, module: &Module, registers: u32, card: u32, every_variant: bool) -> Result<Usage> {
        let mut variants = module.variants().rev().take(if every_variant { usize::MAX } else { 1 });
        variants.try_fold(Usage::default(), |most, variant| {
            let assembly = self.ptxas.assemble(&self.cache, &module.ptx(variant, registers), card)?;
            let is_suspect = has_predicated_redux(&assembly.cubin());
            ensure!(!is_suspect, "for sm_{card}, a `redux` has a predicate: see docs/toolchain.md");
            let usage = assembly.usage;
            Ok(Usage {
                registers: most.registers.max(usage.registers),
                stack_bytes: most.stack_bytes.max(usage.stack_bytes),
                spilled_bytes: most.spilled_bytes.max(usage.spilled_bytes),
            })
        })
    }
}

/// An instruction has 16 bytes. Its lowest 12 bits are the opcode, and the next 4 its predicate.
fn has_predicated_redux(cubin: &[u8]) -> bool {
    const REDUX: u64 = 0x3c4;
    const ALWAYS: u64 = 7;
    let mut words = cubin.as_chunks::<8>().0.iter().step_by(2).map(|&bytes| u64::from_le_bytes(bytes));
    // Tables hold such words too, but with no registers named.
    words.any(|word| {
        word & 0xfff == REDUX && word >> 12 & 0xf != ALWAYS && (1..1 << 16).contains(&(word >> 16))
    })
}

/// A thread's largest frame in local memory, which holds its spills.
pub fn local_bytes(usages: &Usages) -> u32 {
    usages.iter().flatten().map(|usage| usage.stack_bytes).max().unwrap_or(0)
}

#[test]
fn a_predicate_on_a_redux_is_seen() {
    let instruction = |low: u64| [low, 0x000e_6400_0001_4000].map(u64::to_le_bytes).concat();
    assert_eq!([0x560b_73c4, 0x0b0b_b3c4].map(|low| has_predicated_redux(&instruction(low))), [false, true]);
}
