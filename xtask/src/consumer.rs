//! Takes warpmat as a user does: from git, from the packaged crates, and by `cargo install`.

use std::path::Path;

use anyhow::Result;
use xshell::cmd;

use crate::Project;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The profile of candle/: the quickest to build, and dependencies can be shared with it.
const PROFILE: [&str; 2] = ["--config=profile.dev.opt-level=0", "--config=profile.dev.debug=false"];

pub fn check(project: &Project, cuda: bool) -> Result<()> {
    let Project { sh, root, target, .. } = project;
    cmd!(
        sh,
        "cargo package -p warpmat-kernel-builder -p warpmat-kernels -p warpmat --no-verify --allow-dirty"
    )
    .run()?;

    let outside = sh.create_temp_dir()?;
    let _outside = sh.push_dir(outside.path());
    let url = format!("file://{}", root.display());
    run_first_example(project, &format!("warpmat = {{ git = {url:?} }}"), cuda)?;

    for package in ["warpmat", "warpmat-kernels"] {
        // The archive's fixed dates would make an earlier build look fresh.
        cmd!(sh, "tar --touch -xf {target}/package/{package}-{VERSION}.crate").run()?;
    }
    let packaged = format!(
        "warpmat = {{ path = 'warpmat-{VERSION}' }}\n\
         [patch.crates-io]\n\
         warpmat-kernels = {{ path = 'warpmat-kernels-{VERSION}' }}"
    );
    run_first_example(project, &packaged, cuda)?;

    install_command_line(project, &url, outside.path())
}

fn run_first_example(Project { sh, root, .. }: &Project, dependencies: &str, cuda: bool) -> Result<()> {
    let package = "[package]\nname = 'first-example'\nedition = '2024'";
    sh.write_file("Cargo.toml", format!("{package}\n[dependencies]\n{dependencies}\n"))?;
    sh.write_file("src/main.rs", include_str!("../assets/first_example.rs"))?;
    // The versions that are already downloaded and, in part, built.
    sh.copy_file(root.join("Cargo.lock"), "Cargo.lock")?;
    cmd!(sh, "cargo run {PROFILE...}").run()?;
    if cuda {
        cmd!(sh, "cargo run {PROFILE...} --features=warpmat/cuda").run()?;
    }
    Ok(())
}

fn install_command_line(Project { sh, target, .. }: &Project, url: &str, prefix: &Path) -> Result<()> {
    cmd!(sh, "cargo install warpmat-cli --git {url} --locked --root {prefix} --target-dir {target}")
        .arg("--debug")
        .args(PROFILE)
        .run()?;
    Ok(cmd!(sh, "{prefix}/bin/warpmat devices").run()?)
}
