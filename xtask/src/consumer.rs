//! Takes warpmat as its users do: from git, from the packaged crates, and by `cargo install`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use warpmat_kernel_builder::build::{Cache, Caps, Module, Ptxas};
use xshell::{Cmd, Shell, cmd};

use crate::cargo::OPTIMISATION;
use crate::dist::{self, CRATES, VERSION};
use crate::kernels::{self, TUNED_CARD};
use crate::{Project, tools};

const DYNAMIC: &str = "--features=warpmat/cuda-dynamic";

/// Each of these settings would spoil the kernels, or their build, if it reached them.
const HOSTILE_CONFIG: &str = r#"
build.rustflags = ["-Cdebug-assertions=on"]
profile.dev = { debug = 1, lto = "thin", overflow-checks = true }
profile.release = { debug = 1, lto = "thin", overflow-checks = true, opt-level = "z" }
"#;

/// What the hostile build compiles for itself. The other families come from the cache.
const COMPILED_AGAIN: [&str; 3] = ["core-", "elementwise-", "probe-"];

/// A cold build from the packaged crates takes at most the first, or the second more than without a GPU.
const COLD_BUILD: Duration = Duration::from_secs(90);
const COST_OF_THE_FEATURE: Duration = Duration::from_secs(15);

/// A new program in a directory of its own, on a machine that knows nothing of CUDA.
struct User {
    sh: Shell,
}

pub fn check(project: &Project, has_cust: bool) -> Result<()> {
    let outside = project.sh.create_temp_dir()?;
    let (outside, url) = (outside.path(), format!("file://{}", project.root.display()));
    let git = format!("warpmat = {{ git = {url:?} }}");
    let bare_rustc = rustc_without_source(project, &outside.join("toolchain"))?;

    let user = User::new(project, &outside.join("git"), &git)?;
    user.cargo("run").run()?;
    fails(user.cargo("build").arg(DYNAMIC).env("RUSTC", &bare_rustc), "rustup component add rust-src")?;
    user.sh.set_var(Cache::VARIABLE, &project.kernel_cache);
    let embedded = user.run_and_find_kernels()?;
    if has_cust {
        let _there = project.sh.push_dir(user.sh.current_dir());
        let _target = project.sh.push_env("CARGO_TARGET_DIR", "target");
        let _no_cubins = project.sh.push_env(Ptxas::VARIABLE, "");
        cmd!(project.sh, "cargo run --quiet --features=warpmat/cuda").run()?;
    }
    check_hostile_settings(project, User::new(project, &outside.join("hostile"), &git)?, &embedded)?;
    check_packaged_crates(project, outside, &bare_rustc)?;

    let install =
        user.cargo("install warpmat-cli --locked --debug --features=cuda-dynamic --target-dir=target");
    let install = install.env(Ptxas::CAPABILITIES_VARIABLE, TUNED_CARD.to_string()).env(OPTIMISATION, "0");
    install.args(["--git", &url, "--root=."]).env(Ptxas::VARIABLE, tools::ptxas(project)?).run()?;
    let cubins = cmd!(user.sh, "find target -path '*/out/kernels/*-sm_*'").read()?.lines().count();
    let variants = kernels::build(project, &[])?.iter().flat_map(Module::variants).count();
    ensure!(cubins == variants, "the command line has {cubins} cubins, for {variants} variants");
    Ok(cmd!(user.sh, "bin/warpmat devices").run()?)
}

fn check_hostile_settings(project: &Project, user: User, expected: &Path) -> Result<()> {
    let sh = &user.sh;
    let cache = sh.create_dir("cache")?;
    for entry in sh.read_dir(&project.kernel_cache)? {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if !COMPILED_AGAIN.iter().chain(&["cubin-"]).any(|label| name.starts_with(label)) {
            symlink(&entry, cache.join(&*name))?;
        }
    }
    sh.write_file(".cargo/config.toml", HOSTILE_CONFIG)?;
    sh.set_var(Cache::VARIABLE, cache);
    sh.set_var("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
    // A stable Cargo would ignore that.
    sh.set_var("RUSTC_BOOTSTRAP", "1");
    let found = user.run_and_find_kernels()?;
    ensure!(!sh.path_exists("target/debug/deps"), "Cargo kept its old layout");
    Ok(cmd!(sh, "diff --recursive --brief {expected} {found}").run()?)
}

/// Vendored, offline, without Rust's source or a cache of kernels.
fn check_packaged_crates(project: &Project, outside: &Path, bare_rustc: &Path) -> Result<()> {
    // The space and the combining mark must not upset the build.
    let (home, moved) = (outside.join("cre\u{300}me packaged"), outside.join("moved"));
    let user = User::new(project, &home, &format!("warpmat = '{VERSION}'"))?;
    let (sh, manifest) = (&user.sh, user.sh.read_file("Cargo.toml")?);
    dist::write_crates(project, &home)?;
    let libraries = CRATES.iter().filter(|name| **name != "warpmat-cli");
    let mut patches = String::new();
    for name in libraries.clone() {
        cmd!(sh, "tar --touch -xf {name}-{VERSION}.crate").run()?;
        patches += &format!("{name}.path = '{name}-{VERSION}'\n");
    }
    sh.write_file("Cargo.toml", format!("{manifest}[patch.crates-io]\n{patches}"))?;
    sh.write_file(".cargo/config.toml", cmd!(sh, "cargo vendor").ignore_stderr().read()?)?;
    sh.set_var("RUSTC", bare_rustc);
    sh.set_var("CARGO_HOME", outside.join("empty"));
    sh.set_var("CARGO_NET_OFFLINE", "true");

    // A checkout that is moved with its target directory must not look for the kernels at its old path.
    user.cargo("check").arg(DYNAMIC).run()?;
    fs::rename(&home, &moved)?;
    sh.change_dir(&moved);
    let caps = format!("warpmat-{VERSION}/{}", Caps::FILE);
    cmd!(sh, "touch {caps}").run()?;
    user.cargo("check").arg(DYNAMIC).run()?;

    sh.write_file("Cargo.toml", manifest)?;
    for name in libraries {
        cmd!(sh, "mv {name}-{VERSION} vendor/{name}").run()?;
        sh.write_file(format!("vendor/{name}/.cargo-checksum.json"), r#"{"files":{}}"#)?;
    }
    let cold_build = |features: Option<&str>| -> Result<Duration> {
        sh.remove_path("target")?;
        let start = Instant::now();
        user.cargo("run").args(features).run()?;
        eprintln!("The cold build took {} s", start.elapsed().as_secs());
        Ok(start.elapsed())
    };
    let time = cold_build(Some(DYNAMIC))?;

    sh.write_file(
        "vendor/warpmat-kernels/catalog/lu.rs",
        sh.read_file("vendor/warpmat-kernels/catalog/lu.rs")? + "\n",
    )?;
    user.cargo("clean --package=warpmat-kernels").run()?;
    fails(user.cargo("build").arg(DYNAMIC), "do not match its source")?;
    ensure!(
        time <= COLD_BUILD || time <= cold_build(None)? + COST_OF_THE_FEATURE,
        "the cold build is too slow"
    );
    Ok(())
}

/// rustc, with a sysroot that has only the host's libraries.
fn rustc_without_source(Project { sh, .. }: &Project, sysroot: &Path) -> Result<PathBuf> {
    let real = cmd!(sh, "rustc --print sysroot").read()?;
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    symlink(format!("{real}/lib/rustlib/{host}"), sh.create_dir(sysroot.join("lib/rustlib"))?.join(host))?;
    let script = sysroot.join("rustc");
    sh.write_file(&script, format!("#!/bin/sh\nexec '{real}/bin/rustc' --sysroot {sysroot:?} \"$@\"\n"))?;
    fs::set_permissions(&script, Permissions::from_mode(0o755))?;
    Ok(script)
}

fn fails(command: Cmd, message: &str) -> Result<()> {
    let output = command.ignore_status().output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(!output.status.success() && said.contains(message), "no failure with `{message}`, but:\n{said}");
    Ok(())
}

impl User {
    fn new(project: &Project, home: &Path, dependency: &str) -> Result<Self> {
        let sh = Shell::new()?;
        sh.change_dir(sh.create_dir(home)?);
        sh.set_var("CARGO_TARGET_DIR", "target");
        [Cache::VARIABLE, Ptxas::VARIABLE].into_iter().for_each(|variable| sh.set_var(variable, ""));
        let package = "[package]\nname = 'first-example'\nedition = '2024'";
        // Vendoring takes only what the manifest can turn on.
        let features = "[features]\ngpu = ['warpmat/cuda-dynamic']";
        sh.write_file("Cargo.toml", format!("{package}\n{features}\n[dependencies]\n{dependency}\n"))?;
        sh.write_file("src/main.rs", include_str!("../assets/first_example.rs"))?;
        // The versions that are already downloaded.
        sh.copy_file(project.root.join("Cargo.lock"), "Cargo.lock")?;
        Ok(Self { sh })
    }

    fn cargo(&self, words: &str) -> Cmd<'_> {
        cmd!(self.sh, "cargo --quiet").args(words.split(' '))
    }

    /// Runs the program with `cuda-dynamic`, and gives the directory of the files that it embeds.
    fn run_and_find_kernels(&self) -> Result<PathBuf> {
        self.cargo("run").arg(DYNAMIC).run()?;
        let table = cmd!(self.sh, "find target -path '*/out/kernels/compiled.rs'").read()?;
        let directory = Path::new(&table).parent().context("the build embedded no kernels")?;
        Ok(self.sh.current_dir().join(directory))
    }
}
