//! Compiles gpu-kernels to PTX with rustc, and embeds one compressed module a kernel.
//!
//! docs/toolchain.md explains the route.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "_cuda")]
    if let Err(error) = ptx::build() {
        println!("cargo::error={error}");
    }
}

#[cfg(feature = "_cuda")]
mod ptx {
    use std::collections::BTreeMap;
    use std::error::Error;
    use std::fmt::Write;
    use std::path::{Path, PathBuf};
    use std::process::Command;
    use std::{env, fs, io, thread};

    type Result<T> = std::result::Result<T, Box<dyn Error>>;

    /// The crates among which the catalog's kernels are dealt out, so that they build in parallel.
    const SHARES: usize = 8;

    const REGISTERS_NOTE: &str = "// registers: ";

    const TARGET: &str = "nvptx64-nvidia-cuda";
    const TARGET_FLAGS: [&str; 2] = ["-Ctarget-cpu=sm_80", "-Ctarget-feature=+ptx78"];

    const KERNEL_FLAGS: [&str; 9] = [
        "--emit=asm",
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

    pub fn build() -> Result<()> {
        let out = PathBuf::from(env::var("OUT_DIR")?);
        let source = PathBuf::from(env::var("DEP_WARPMAT_KERNELS_SOURCE")?);
        println!("cargo::rerun-if-changed={}", source.display());
        println!("cargo::rerun-if-env-changed=DOCS_RS");

        let mut modules = BTreeMap::new();
        if env::var_os("DOCS_RS").is_none() {
            check_rust_src()?;
            for share in compile(&source, &out.join("kernels"))? {
                modules.extend(split(&share)?);
            }
        }
        embed(&modules, &out)
    }

    fn check_rust_src() -> Result<()> {
        let sysroot = Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?.stdout;
        match Path::new(str::from_utf8(&sysroot)?.trim()).join("lib/rustlib/src/rust/library/core").exists() {
            true => Ok(()),
            false => {
                Err("the feature `cuda` needs Rust's source: run `rustup component add rust-src`".into())
            }
        }
    }

    /// Builds the shares in a workspace of their own, and gives the PTX of each.
    fn compile(source: &Path, workspace: &Path) -> Result<Vec<String>> {
        let shares: Vec<_> = (0..SHARES).map(|share| format!("share_{share}_of_{SHARES}")).collect();
        let mut manifest = format!(
            "cargo-features = ['profile-rustflags']\n\
             [workspace]\nresolver = '3'\nmembers = {shares:?}\n\
             [profile.release]\nlto = 'fat'\ncodegen-units = 1\n"
        );
        let (library, flags) = (source.join("lib.rs"), [&KERNEL_FLAGS[..], &["--cap-lints=allow"]].concat());
        for share in &shares {
            let package = format!(
                "[package]\nname = '{share}'\nedition = '2024'\n\
                 [lib]\npath = {library:?}\ncrate-type = ['staticlib']\n"
            );
            fs::create_dir_all(workspace.join(share))?;
            fs::write(workspace.join(share).join("Cargo.toml"), package)?;
            writeln!(manifest, "[profile.release.package.{share}]\nrustflags = {flags:?}")?;
        }
        fs::write(workspace.join("Cargo.toml"), manifest)?;

        let products = workspace.join("target").join(TARGET).join("release");
        let mut cargo = Command::new(env::var("CARGO")?);
        cargo
            .args(["build", "--release", "-Zbuild-std=core", "--target", TARGET, "--target-dir", "target"])
            .current_dir(workspace)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_ENCODED_RUSTFLAGS", TARGET_FLAGS.join("\x1f"))
            .env("CARGO_BUILD_BUILD_DIR", workspace.join("target"))
            .env_remove("RUSTC_WORKSPACE_WRAPPER");
        // The caller's profile settings are for the host.
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PROFILE_")).for_each(
            |(name, _)| {
                cargo.env_remove(name);
            },
        );
        if !cargo.status()?.success() {
            return Err("gpu-kernels did not compile to PTX; `cargo build -vv` shows why".into());
        }
        shares.iter().map(|share| newest_assembly(&products.join("deps"), share)).collect()
    }

    /// The file's name holds a hash, and one of an earlier compiler may lie beside it.
    fn newest_assembly(directory: &Path, share: &str) -> Result<String> {
        let files = fs::read_dir(directory)?.flatten().filter(|file| {
            let name = file.file_name().to_string_lossy().into_owned();
            name.starts_with(&format!("{share}-")) && name.ends_with(".s")
        });
        let newest = files.max_by_key(|file| file.metadata().and_then(|data| data.modified()).ok());
        Ok(fs::read_to_string(newest.ok_or("rustc wrote no PTX")?.path())?)
    }

    /// One module a kernel, because the driver compiles a whole module when it loads it.
    fn split(ptx: &str) -> Result<Vec<(String, String)>> {
        const ENTRY: &str = ".visible .entry ";
        let (header, entries) = ptx.split_once(ENTRY).ok_or("a share has no kernels")?;
        let is_shared = |line: &&str| {
            [".version", ".target", ".address_size", ".extern .shared"]
                .iter()
                .any(|key| line.starts_with(key))
        };
        let header: String = header.lines().filter(is_shared).flat_map(|line| [line, "\n"]).collect();

        let module = |entry: &str| -> Option<_> {
            let (name, rest) = entry.split_once('(')?;
            let (parameter, body) = rest.split_once("\n}\n")?.0.split_once("\n{\n")?;
            // What Rust cannot declare, `arch` leaves as notes.
            let note = |key: &str| body.split_once(key).and_then(|(_, rest)| rest.lines().next());
            let header = header.replace("sm_80", note("// target: ").unwrap_or("sm_80"));
            let registers = note(REGISTERS_NOTE)?;
            let lines =
                body.lines().map(str::trim).filter(|line| !line.is_empty() && !line.ends_with("inline asm"));
            let body =
                lines.map(|line| unpack_by_shift(line).unwrap_or(line.into())).collect::<Vec<_>>().join("\n");
            Some((
                name.to_owned(),
                format!("{header}{ENTRY}{name}({parameter}\n.maxnreg {registers}\n{{\n{body}\n}}\n"),
            ))
        };
        entries
            .split(ENTRY)
            // The kernels of the other shares are empty.
            .filter(|entry| entry.contains(REGISTERS_NOTE))
            .map(|entry| module(entry).ok_or("rustc wrote PTX of an unknown form".into()))
            .collect()
    }

    /// Rewrites `mov.b64 {low, high}, whole;`. ptxas 13.0 takes that `high` for a low half, and moves
    /// multiplications across it.
    fn unpack_by_shift(line: &str) -> Option<String> {
        let (halves, whole) = line.strip_prefix("mov.b64")?.trim().strip_prefix('{')?.split_once("},")?;
        let ((low, high), whole) = (halves.split_once(',')?, whole.trim_end_matches(';'));
        let low = if low == "_" { String::new() } else { format!("cvt.u32.u64 {low},{whole}; ") };
        Some(format!(
            "{low}{{ .reg .b64 shifted; shr.u64 shifted,{whole}, 32; cvt.u32.u64{high}, shifted; }}"
        ))
    }

    /// Writes each module, plain for tools and compressed for the library, and a sorted table of them.
    fn embed(modules: &BTreeMap<String, String>, out: &Path) -> Result<()> {
        let directory = out.join("ptx");
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fs::create_dir(&directory)?;
        let modules: Vec<_> = modules.iter().collect();
        let write = |part: &[(&String, &String)]| -> io::Result<String> {
            let mut table = String::new();
            for (name, module) in part {
                let compressed = directory.join(format!("{name}.deflate"));
                fs::write(directory.join(format!("{name}.ptx")), module)?;
                fs::write(&compressed, miniz_oxide::deflate::compress_to_vec(module.as_bytes(), 5))?;
                table += &format!("({name:?}, include_bytes!({compressed:?})),\n");
            }
            Ok(table)
        };
        // A build script is not optimised, so deflating is slow.
        let table = thread::scope(|scope| {
            let parts = modules.chunks(modules.len().div_ceil(SHARES).max(1));
            let writers: Vec<_> = parts.map(|part| scope.spawn(|| write(part))).collect();
            writers
                .into_iter()
                .map(|writer| writer.join().expect("it does not panic"))
                .collect::<io::Result<String>>()
        })?;
        Ok(fs::write(out.join("modules.rs"), format!("&[\n{table}]"))?)
    }
}
