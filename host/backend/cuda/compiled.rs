//! The kernels that the build embedded.

use std::env;

use warpmat_kernel_builder::CompiledKernel;

static COMPILED: &[CompiledKernel] = include!(concat!(env!("OUT_DIR"), "/kernels/compiled.rs"));

const _: () = assert!(warpmat_kernel_builder::VARIANTS == warpmat_kernels::abi::VARIANTS);
const _: () = assert!(warpmat_kernel_builder::TURING == warpmat_kernels::abi::TURING);

/// One variant of a kernel, for the driver to compile.
pub fn ptx(name: &str, variant: u32) -> String {
    let kernel = compiled(name);
    kernel.ptx(variant, trial_cap(name).unwrap_or(kernel.registers))
}

/// The same, already compiled for cards of this capability, if the build has it.
pub fn cubin(name: &str, variant: u32, capability: u32) -> Option<Vec<u8>> {
    trial_cap(name).is_none().then(|| compiled(name).cubin(variant, capability))?
}

/// The test setting through which `cargo xtask tune` times other caps on registers.
fn trial_cap(name: &str) -> Option<u32> {
    cap_in(&env::var("WARPMAT_REGISTER_CAPS").ok()?, name)
}

fn cap_in(list: &str, name: &str) -> Option<u32> {
    list.split(',').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
}

fn compiled(name: &str) -> &'static CompiledKernel {
    COMPILED.iter().find(|kernel| kernel.name == name).expect("built without DOCS_RS")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_of_the_catalog_has_a_module() {
        assert_eq!(COMPILED.len(), warpmat_kernels::catalog::KERNELS);
        for CompiledKernel { name, registers, .. } in COMPILED {
            let ptx = ptx(name, 1);
            assert!(
                ptx.contains(&format!(".entry {name}(")) && ptx.contains(&format!(".maxnreg {registers}\n"))
            );
        }
    }

    #[test]
    fn a_build_with_ptxas_has_a_cubin_of_every_variant() {
        let has_ptxas = option_env!("WARPMAT_PTXAS").is_some_and(|path| !path.is_empty());
        let cards = option_env!("WARPMAT_CUBINS").unwrap_or("80,90");
        for card in cards.split(',').map(|card| card.parse().unwrap()) {
            for CompiledKernel { name, .. } in
                COMPILED.iter().filter(|kernel| card >= 90 || !kernel.name.ends_with("hopper"))
            {
                for variant in 1..warpmat_kernels::abi::VARIANTS {
                    let is_elf = cubin(name, variant, card).map(|cubin| cubin.starts_with(b"\x7fELF"));
                    assert_eq!(is_elf, has_ptxas.then_some(true), "{name}, variant {variant}, sm_{card}");
                }
            }
        }
    }

    #[test]
    fn a_trial_cap_is_for_its_kernel_alone() {
        let caps = ["lu_1", "lu_16", "lu_2"].map(|name| cap_in("lu_16=72,lu_1=64", name));
        assert_eq!(caps, [Some(64), Some(72), None]);
    }
}
