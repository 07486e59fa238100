//! The kernels that the build embedded.

use std::ffi::CString;

use warpmat_kernels::abi::with_variant;

/// Each kernel's name and its deflated PTX.
static MODULES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// One variant of a kernel, for the driver to compile.
pub fn ptx(name: &str, variant: u32) -> CString {
    let (_, deflated) = MODULES.iter().find(|module| module.0 == name).expect("built without DOCS_RS");
    let ptx = miniz_oxide::inflate::decompress_to_vec(deflated).expect("the build script deflated it");
    CString::new(with_variant(str::from_utf8(&ptx).expect("PTX is text"), variant)).expect("PTX is text")
}

/// The same, already compiled for cards of this capability, if the build has it.
pub fn cubin(_name: &str, _variant: u32, _capability: u32) -> Option<Vec<u8>> {
    None
}

#[test]
fn every_kernel_of_the_catalog_has_a_module() {
    assert_eq!(MODULES.len(), warpmat_kernels::catalog::KERNELS);
}
