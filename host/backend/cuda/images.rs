//! The kernels that the build embedded.

use std::env;
use std::ffi::CString;

use warpmat_kernel_builder::Image;

static IMAGES: &[Image] = include!(concat!(env!("OUT_DIR"), "/kernels/images.rs"));

const _: () = assert!(warpmat_kernel_builder::VARIANTS == warpmat_kernels::abi::VARIANTS);

/// One variant of a kernel, for the driver to compile.
pub fn ptx(name: &str, variant: u32) -> CString {
    let image = image(name);
    CString::new(image.ptx(variant, trial_cap(name).unwrap_or(image.registers))).expect("PTX is text")
}

/// The same, already compiled for cards of this capability, if the build has it.
pub fn cubin(name: &str, variant: u32, capability: u32) -> Option<Vec<u8>> {
    trial_cap(name).is_none().then(|| image(name).cubin(variant, capability))?
}

/// The test setting through which `cargo xtask tune` times other caps on registers.
fn trial_cap(name: &str) -> Option<u32> {
    cap_in(&env::var("WARPMAT_REGISTER_CAPS").ok()?, name)
}

fn cap_in(list: &str, name: &str) -> Option<u32> {
    list.split(',').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
}

fn image(name: &str) -> &'static Image {
    IMAGES.iter().find(|image| image.name == name).expect("built without DOCS_RS")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_of_the_catalog_has_a_module() {
        assert_eq!(IMAGES.len(), warpmat_kernels::catalog::KERNELS);
        for Image { name, registers, .. } in IMAGES {
            let ptx = ptx(name, 1).into_string().unwrap();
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
            for Image { name, .. } in
                IMAGES.iter().filter(|image| card >= 90 || !image.name.ends_with("hopper"))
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
