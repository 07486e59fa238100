//! Turns on the families of the catalog, and hands their names and source to warpmat's build script.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The families that only the feature `decompositions` turns on.
const DECOMPOSITIONS: [&str; 5] = ["decomposition", "jacobi", "large_spectrum", "panel_qr", "qr"];

fn main() -> io::Result<()> {
    let mut families = Vec::new();
    for file in fs::read_dir("catalog")? {
        if let Some(family) = file?.file_name().to_str().and_then(|name| name.strip_suffix(".rs"))
            && family != "mod"
            && !family.starts_with('.')
        {
            println!("cargo::rustc-check-cfg=cfg({family})");
            if cfg!(feature = "decompositions") || !DECOMPOSITIONS.contains(&family) {
                println!("cargo::rustc-cfg={family}");
                families.push(family.to_owned());
            }
        }
    }
    println!("cargo::rustc-check-cfg=cfg(complex)");
    if cfg!(feature = "complex") {
        println!("cargo::rustc-cfg=complex");
        families.extend(families.clone().iter().map(|family| format!("complex_{family}")));
    }
    println!("cargo::metadata=families={}", families.join(","));
    println!("cargo::rustc-check-cfg=cfg(llvm_intrinsic_abi)");

    // A copy, because `OUT_DIR` is the only path that Cargo corrects when a checkout is moved.
    let source = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("source");
    if source.exists() {
        fs::remove_dir_all(&source)?;
    }
    copy(Path::new("."), &source)?;
    println!("cargo::metadata=source={}", source.display());
    Ok(())
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() && name != "target" {
            copy(&from, &to)?;
        } else if from.is_file() {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}
