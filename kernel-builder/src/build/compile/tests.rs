//! With the real compiler, on a copy of the real kernels.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::*;

struct Checkout {
    rustc: Rustc,
    cache: Cache,
    source: PathBuf,
    directory: TempDir,
}

impl Checkout {
    /// Its cache is empty. Only `core` comes from elsewhere, as that takes long.
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (source, original) = (directory.path().join("source"), Path::new("../gpu-kernels"));
        assert!(Command::new("cp").arg("-r").args([original, &source]).status().unwrap().success());
        let shared = std::env::var_os(Cache::VARIABLE).unwrap_or("../target/kernel-cache".into());
        let rustc =
            Rustc::prepare("rustc".as_ref(), &Cache::open(shared.as_ref()).unwrap(), directory.path());
        let cache = Cache::open(&directory.path().join("cache")).unwrap();
        Self { rustc: rustc.unwrap(), cache, source, directory }
    }

    fn append(&self, file: &str, text: &str) {
        let path = self.source.join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap() + text).unwrap();
    }

    fn compile(&self, families: &[&str]) -> Result<Vec<Module>> {
        let families = Vec::from_iter(families.iter().map(|&name| name.into()));
        modules(compile(&self.rustc, &self.cache, &self.source, &families)?)
    }

    /// The entries that hold the output of a run of rustc.
    fn compiled(&self) -> BTreeSet<String> {
        let entries = fs::read_dir(self.directory.path().join("cache")).unwrap();
        entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .filter(|name| name.contains("-rustc-"))
            .collect()
    }
}

#[test]
fn an_edit_changes_the_keys_of_the_families_that_use_the_file() {
    let checkout = Checkout::new();
    let families = ["gradient", "matmul", "triangular"];
    let keys = || families.map(|family| checkout.rustc.source_key(&checkout.source, family).unwrap());
    let edits = [
        ("catalog/gradient.rs", [true, false, false]),
        ("programs/matmul/staged.rs", [false, true, false]),
        ("algorithms/inverse/gauss_jordan.rs", [false, false, false]),
        ("arch/warp.rs", [true, true, true]),
    ];
    let mut before = keys();
    for (file, expected) in edits {
        checkout.append(file, "// edited\n");
        let after = keys();
        assert_eq!(std::array::from_fn(|family| before[family] != after[family]), expected, "{file}");
        before = after;
    }
}

#[test]
fn another_path_and_an_edit_to_unused_code_compile_nothing() {
    let checkout = Checkout::new();
    let modules = checkout.compile(&["elementwise", "probe"]).unwrap();
    let before = checkout.compiled();
    checkout.append("abi/args.rs", "pub struct Unused;\n");
    let moved = checkout.directory.path().join("de\u{301}place\u{301} 'here'");
    fs::rename(&checkout.source, &moved).unwrap();
    let checkout = Checkout { source: moved, ..checkout };

    assert_eq!(checkout.compile(&["elementwise", "probe"]).unwrap(), modules);
    assert_eq!(checkout.compiled(), before);
}

#[test]
fn an_edit_to_a_kernel_compiles_only_its_family() {
    let checkout = Checkout::new();
    let modules = checkout.compile(&["elementwise", "probe"]).unwrap();
    let before = checkout.compiled();
    let catalog = checkout.source.join("catalog/probe.rs");
    fs::write(&catalog, fs::read_to_string(&catalog).unwrap().replace(" 64;", " 96;")).unwrap();

    assert_ne!(checkout.compile(&["elementwise", "probe"]).unwrap(), modules);
    let new = Vec::from_iter(&checkout.compiled() - &before);
    assert!(matches!(&new[..], [entry] if entry.starts_with("probe-")), "{new:?}");
}

#[test]
fn a_share_among_more_than_ten_builds_only_its_own() {
    let checkout = Checkout::new();
    let ptx = checkout.rustc.compile(&checkout.source, &Share { family: "probe", index: 1, of: 12 }).unwrap();
    assert_eq!(
        Vec::from_iter(split(&ptx, 1, 12).unwrap().0.into_iter().map(|module| module.name)),
        ["probe"]
    );
}

#[test]
fn bad_source_and_bad_ptx_fail_the_build() {
    let checkout = Checkout::new();
    for (text, message) in
        [("#[unsafe(no_mangle)] static TABLE: [u8; 2] = [1, 2];", "TABLE"), ("fn", "programs/probe.rs")]
    {
        checkout.append("programs/probe.rs", text);
        let error = format!("{:#}", checkout.compile(&["probe"]).unwrap_err());
        assert!(error.contains("`probe`") && error.contains(message), "{error}");
    }
}
