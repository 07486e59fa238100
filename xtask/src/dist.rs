//! Writes dist/: the crates, with prebuilt kernels, and the command line, wheel and C library, with cubins.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use warpmat_kernel_builder::build::{Ptxas, prebuilt};
use xshell::{TempDir, cmd};

use crate::platform::Platform;
use crate::{Project, c, cli, kernels, ptx, tools, wheel};

pub const CRATES: [&str; 4] = ["warpmat-kernel-builder", "warpmat-kernels", "warpmat", "warpmat-cli"];
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Those that get cubins. Each takes about 20 MB of the wheel, which has no room for sm_100.
const CARDS: [u32; 4] = [75, 80, 90, 120];

const MOST_CRATE_BYTES: u64 = 7_000_000;
const MOST_WHEEL_BYTES: u64 = 95_000_000;

pub fn write(project: &Project) -> Result<()> {
    let Project { sh, root, .. } = project;
    let dist = root.join("dist");
    sh.remove_path(&dist)?;
    sh.create_dir(&dist)?;
    write_crates(project, &dist)?;

    add_wheels(project, &[Platform::HOST])?;
    wheel::run_alone(project, Platform::HOST, &dist.join(wheel::file_name(Platform::HOST)))?;
    let built = build_portable(project, "release")?;
    sh.copy_file(built.join("warpmat"), &dist)?;
    cli::check(project, &dist.join("warpmat"))?;
    c::check_on_old_glibc(project, &c::write_archive(project, &built, &dist)?)?;
    Ok(cmd!(sh, "ls -lh {dist}").run()?)
}

/// It turns cubins on, for later builds too.
pub fn add_wheels(project: &Project, platforms: &[Platform]) -> Result<()> {
    let (sh, dist) = (&project.sh, project.root.join("dist"));
    tools::rust_src(project)?;
    sh.set_var(Ptxas::VARIABLE, tools::ptxas(project)?);
    sh.set_var(Ptxas::CAPABILITIES_VARIABLE, CARDS.map(|card| card.to_string()).join(","));
    ptx::check_cubins(project, &CARDS)?;
    for &platform in platforms {
        check_size(&wheel::write(project, platform, "release", &dist)?, MOST_WHEEL_BYTES)?;
    }
    Ok(())
}

/// Builds the command line and the C libraries for the oldest glibc, and gives their directory. `profile` is Cargo's.
pub fn build_portable(project: &Project, profile: &str) -> Result<PathBuf> {
    let (packaging, target) = (tools::packaging(project)?, Platform::HOST.zig_target());
    let scope = ["--package=warpmat-cli", "--package=warpmat-c", "--features=cuda-dynamic"];
    cmd!(project.sh, "{packaging}/cargo-zigbuild zigbuild {scope...} --target={target} --profile={profile}")
        .run()?;
    Ok(project.target.join(Platform::HOST.triple()).join(if profile == "dev" { "debug" } else { profile }))
}

fn check_size(file: &Path, most: u64) -> Result<()> {
    let bytes = fs::metadata(file)?.len();
    ensure!(bytes <= most, "{} has {bytes} bytes, and the limit is {most}", file.display());
    Ok(())
}

/// With its uncommitted changes, and without what git ignores.
pub fn copy_of_checkout(Project { sh, root, .. }: &Project) -> Result<TempDir> {
    let copy = sh.create_temp_dir()?;
    let files = cmd!(sh, "git ls-files -z --cached --others --exclude-standard").read()?;
    for file in files.split_terminator('\0').map(PathBuf::from).filter(|file| root.join(file).is_file()) {
        let to = copy.path().join(&file);
        sh.create_dir(to.parent().context("a file has a directory")?)?;
        sh.copy_file(file, to)?;
    }
    Ok(copy)
}

/// Packages a copy of the checkout, so that the checkout itself never holds prebuilt kernels.
pub fn write_crates(project: &Project, directory: &Path) -> Result<()> {
    let (Project { sh, target, .. }, copy) = (project, copy_of_checkout(project)?);
    let source = copy.path().join("gpu-kernels");
    prebuilt::write(&source, &kernels::build_in(project, &source, &[])?)?;

    let packages = CRATES.map(|name| format!("--package={name}"));
    let manifest = copy.path().join("Cargo.toml");
    cmd!(sh, "cargo package --quiet --no-verify --manifest-path={manifest} {packages...}").run()?;
    for name in CRATES {
        let archive = target.join(format!("package/{name}-{VERSION}.crate"));
        check_size(&archive, MOST_CRATE_BYTES)?;
        sh.copy_file(archive, directory)?;
    }
    Ok(())
}
