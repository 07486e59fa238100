//! The checks that only read the source: rustfmt, clippy, rustdoc and `cargo check`.

use anyhow::Result;
use clap::ValueEnum;
use xshell::{Cmd, cmd};

use crate::Project;
use crate::platform::Platform;

pub fn host(project: &Project) -> Result<()> {
    let candle = "--manifest-path=candle/Cargo.toml";
    cmd!(project.sh, "cargo fmt --all --check").run()?;
    cmd!(project.sh, "cargo fmt {candle} --check").run()?;
    // A macro declares these modules, which hides them from `cargo fmt`.
    let families = project.sh.read_dir("gpu-kernels/catalog")?;
    cmd!(project.sh, "rustfmt --edition=2024 --check {families...}").run()?;
    for scope in [&["--workspace", "--all-features"][..], &["--workspace"], &[candle]] {
        cargo(project).arg("clippy").args(scope).args(["--all-targets", "--", "-Dwarnings"]).run()?;
    }
    Ok(())
}

/// The kernels as the GPU sees them, with the PTX bodies of `arch`.
pub fn device(project: &Project) -> Result<()> {
    let clippy = "clippy -p warpmat-kernels -Zbuild-std=core --target nvptx64-nvidia-cuda";
    for features in ["--features=decompositions", "--features=decompositions,complex"] {
        let command = cargo(project).args(clippy.split(' ')).args([features, "--", "-Dwarnings"]);
        command.env("RUSTC_BOOTSTRAP", "1").run()?;
    }
    Ok(())
}

/// What their wheels hold. With `std` from its source, it needs none of their toolchains.
pub fn other_platforms(project: &Project) -> Result<()> {
    let others = Platform::value_variants().iter().filter(|&&platform| platform != Platform::HOST);
    let check = "check --package=warpmat-python --features=cuda-dynamic -Zbuild-std";
    let targets = others.map(|platform| format!("--target={}", platform.triple()));
    Ok(cargo(project).args(check.split(' ')).args(targets).env("RUSTC_BOOTSTRAP", "1").run()?)
}

pub fn docs(project: &Project) -> Result<()> {
    Ok(cargo(project).args(["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "-Dwarnings").run()?)
}

/// `DOCS_RS` skips the PTX build. It also makes cust leave out libcuda, which cargo would remember
/// for later builds, so these commands get a target directory of their own.
fn cargo(project: &Project) -> Cmd<'_> {
    cmd!(project.sh, "cargo").env("DOCS_RS", "1").env("CARGO_TARGET_DIR", project.target.join("lint"))
}
