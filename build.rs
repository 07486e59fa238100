//! Embeds the GPU kernels, prebuilt or compiled now. docs/toolchain.md explains the route.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "_cuda")]
    warpmat_kernel_builder::build::run_build_script();
}
