//! Runs rustc itself, so that nothing of Cargo's reaches the kernels: no profile, flag or wrapper.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use borsh::BorshSerialize;

use super::cache::{Cache, hash};
use super::compile::COMPLEX;

const TARGET: &str = "nvptx64-nvidia-cuda";

const COMMON_FLAGS: [&str; 6] = [
    "--edition=2024",
    "--cap-lints=allow",
    "-Ctarget-cpu=sm_80",
    "-Ctarget-feature=+ptx78",
    "-Copt-level=3",
    "-Ccodegen-units=1",
];

const LIBRARY_FLAGS: [&str; 3] = ["--crate-type=rlib", "-Clinker-plugin-lto", "-Zforce-unstable-if-unmarked"];

const KERNEL_FLAGS: [&str; 10] = [
    "--crate-name=kernels",
    "--crate-type=staticlib",
    "-Cno-vectorize-slp",
    "-Cno-vectorize-loops",
    // Neither rustc nor LLVM may copy a barrier into the two arms of a branch.
    "-Zmir-opt-level=1",
    "-Cllvm-args=-force-attribute=convergent",
    // A tile stays in registers only if every call is inlined and every loop over it unrolled.
    "-Cllvm-args=-force-attribute=alwaysinline",
    "-Cllvm-args=-unroll-threshold=100000",
    "-Cllvm-args=-unroll-runtime=false",
    "-Cllvm-args=-unroll-allow-partial=false",
];

/// It brings in what the kernels call in `core`, with no linker.
const WHOLE_PROGRAM: &str = "-Clto=fat";

/// rustc wants a crate of this name. It can be empty, since a kernel may call no function.
const BUILTINS: &str = "#![feature(compiler_builtins)] #![compiler_builtins] #![no_builtins] #![no_std]";

const NO_RUST_SRC: &str = "warpmat compiles its GPU kernels with Rust's source, which is missing: run `rustup component add rust-src`";

/// A compiler for the GPU, with its `core`.
pub struct Rustc {
    program: OsString,
    version: String,
    knows_llvm_intrinsic_abi: bool,
    scratch: PathBuf,
}

/// One of the `of` runs of rustc among which a family's kernels are dealt out.
pub(super) struct Share<'a> {
    pub family: &'a str,
    pub index: usize,
    pub of: usize,
}

impl Rustc {
    /// Builds `core`, unless the cache has it. `scratch` is a directory that nothing else uses.
    pub fn prepare(program: &OsStr, cache: &Cache, scratch: &Path) -> Result<Self> {
        let ask = |question: &[&str]| run(command(program).args(question));
        let conventions = ask(&["-Zunstable-options", "--print=calling-conventions"])?;
        let rustc = Self {
            program: program.to_owned(),
            version: ask(&["-vV"])?,
            knows_llvm_intrinsic_abi: conventions.lines().any(|name| name == "llvm-intrinsic"),
            scratch: path::absolute(scratch)?,
        };
        let libraries = rustc.scratch.join("lib/rustlib").join(TARGET).join("lib");
        fs::create_dir_all(&libraries)?;
        let build_library = |name: &str, source: &Path| {
            let mut command = rustc.for_gpu();
            run(command
                .args(LIBRARY_FLAGS)
                .args(["--crate-name", name, "--out-dir"])
                .arg(&libraries)
                .arg(source))
        };

        let core = libraries.join("libcore.rlib");
        let bytes = cache.get("core", hash(&(&rustc.version, COMMON_FLAGS, LIBRARY_FLAGS)), || {
            build_library("core", &core_source(Path::new(ask(&["--print=sysroot"])?.trim_end()))?)?;
            Ok(fs::read(&core)?)
        })?;
        fs::write(core, bytes)?;
        let builtins = rustc.scratch.join("builtins.rs");
        fs::write(&builtins, BUILTINS)?;
        build_library("compiler_builtins", &builtins)?;
        Ok(rustc)
    }

    /// A hash of the compiler, its flags, and those files under `source` that it reads for this family.
    pub(super) fn source_key(&self, source: &Path, family: &str) -> Result<u128> {
        let rules = self.emit("dep-info", WHOLE_PROGRAM, source, &Share { family, index: 0, of: 1 })?;
        let names =
            rules.lines().filter_map(|line| line.strip_suffix(':')).map(|name| name.replace("\\ ", " "));
        let files =
            names.map(|name| Ok((fs::read(source.join(&name))?, name))).collect::<Result<Vec<_>>>()?;
        ensure!(files.iter().any(|(_, name)| name == "lib.rs"), "rustc listed its input in an unknown form");
        Ok(self.key(&(family, files)))
    }

    /// A hash of the compiler, its flags, and the code that LLVM would get for this share.
    ///
    /// It takes a twentieth of the time to compile, and stays the same after an edit to code that the share does not use.
    pub(super) fn code_key(&self, source: &Path, share: &Share) -> Result<u128> {
        let code = self.emit("llvm-ir", "-Cno-prepopulate-passes", source, share)?;
        // These say where each `asm!` stands in the source, for messages.
        let places: HashSet<_> =
            code.split("!srcloc ").skip(1).filter_map(|rest| rest.split([',', '\n']).next()).collect();
        let is_place = |line: &&str| {
            line.starts_with('!') && line.split(' ').next().is_some_and(|name| places.contains(name))
        };
        Ok(self.key(&code.lines().filter(|line| !is_place(line)).collect::<Vec<_>>()))
    }

    fn key(&self, input: &impl BorshSerialize) -> u128 {
        hash(&(&self.version, COMMON_FLAGS, LIBRARY_FLAGS, KERNEL_FLAGS, WHOLE_PROGRAM, input))
    }

    /// The PTX of all the family's entry points, of which those of other shares are empty.
    pub(super) fn compile(&self, source: &Path, share: &Share) -> Result<String> {
        self.emit("asm", WHOLE_PROGRAM, source, share)
    }

    fn emit(&self, kind: &str, flag: &str, source: &Path, share: &Share) -> Result<String> {
        // rustc names its temporary files after the crate, so each run needs a directory.
        let directory = self.scratch.join(format!("{}-{}", share.family, share.index));
        fs::create_dir_all(&directory)?;
        run(self
            .for_gpu()
            .args(KERNEL_FLAGS)
            .args([flag, "lib.rs", "--cfg", share.family.trim_start_matches(COMPLEX)])
            .args([&format!("--emit={kind}=-"), "--out-dir"])
            .arg(directory)
            .args(share.family.starts_with(COMPLEX).then_some("--cfg=complex"))
            .args(self.knows_llvm_intrinsic_abi.then_some("--cfg=llvm_intrinsic_abi"))
            .env("WARPMAT_SHARE", share.index.to_string())
            .env("WARPMAT_SHARES", share.of.to_string())
            .current_dir(source))
    }

    fn for_gpu(&self) -> Command {
        let mut command = command(&self.program);
        command.args(COMMON_FLAGS).args(["--target", TARGET, "--sysroot"]).arg(&self.scratch);
        command
    }
}

fn core_source(sysroot: &Path) -> Result<PathBuf> {
    let source = sysroot.join("lib/rustlib/src/rust/library/core/src/lib.rs");
    ensure!(source.exists(), NO_RUST_SRC);
    Ok(source)
}

/// Without the variables that steer rustc. The others stay, since rustup and the loader need theirs.
fn command(program: &OsStr) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if ["RUSTC_", "RUST_"].iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    // The target and its inline assembly are unstable.
    command.env("RUSTC_BOOTSTRAP", "1");
    command
}

fn run(command: &mut Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("{} did not start", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "rustc failed ({}):\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

#[test]
fn missing_source_names_the_cure() {
    let error = core_source(tempfile::tempdir().unwrap().path()).unwrap_err().to_string();
    assert!(error.contains("rustup component add rust-src"), "{error}");
}
