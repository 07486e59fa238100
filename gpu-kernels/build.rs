//! Tells warpmat's build script where the kernel source is, in a checkout or a registry alike.

fn main() {
    println!("cargo::metadata=source={}", env!("CARGO_MANIFEST_DIR"));
}
