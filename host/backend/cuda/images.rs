//! The kernels that the build embedded.

use std::ffi::CString;

use warpmat_kernel_builder::Image;

static IMAGES: &[Image] = include!(concat!(env!("OUT_DIR"), "/kernels/images.rs"));

const _: () = assert!(warpmat_kernel_builder::VARIANTS == warpmat_kernels::abi::VARIANTS);

/// One variant of a kernel, for the driver to compile.
pub fn ptx(name: &str, variant: u32) -> CString {
    let image = image(name);
    CString::new(image.ptx(variant, image.registers)).expect("PTX is text")
}

/// The same, already compiled for cards of this capability, if the build has it.
pub fn cubin(name: &str, variant: u32, capability: u32) -> Option<Vec<u8>> {
    image(name).cubin(variant, capability)
}

fn image(name: &str) -> &'static Image {
    IMAGES.iter().find(|image| image.name == name).expect("built without DOCS_RS")
}

#[test]
fn every_kernel_of_the_catalog_has_a_module() {
    assert_eq!(IMAGES.len(), warpmat_kernels::catalog::KERNELS);
    for Image { name, registers, .. } in IMAGES {
        let ptx = ptx(name, 1).into_string().unwrap();
        assert!(ptx.contains(&format!(".entry {name}(")) && ptx.contains(&format!(".maxnreg {registers}\n")));
    }
}
