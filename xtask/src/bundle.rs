//! Writes bundle/: every program worth running on a GPU, and a script that runs them without cargo.

use std::fs;

use anyhow::{Result, ensure};
use cargo_metadata::Artifact;
use warpmat_kernel_builder::build::Ptxas;
use xshell::cmd;

use crate::{Project, cargo, tools};

pub const DIRECTORY: &str = "bundle";

const MOST_MEGABYTES: f64 = 50.0;

/// Each program embeds the same kernels. A dictionary that spans programs stores them once.
const COMPRESSOR: &str = "xz --threads=1 --lzma2=preset=1,dict=128MiB";

/// Every command has the same packages, so that Cargo builds their dependencies once.
const SCOPE: [&str; 9] = [
    "--release",
    "--workspace",
    "--exclude=xtask",
    "--exclude=warpmat-c",
    "--exclude=warpmat-kernel-builder",
    "--exclude=warpmat-kernels",
    "--exclude=warpmat-python",
    "--no-default-features",
    "--features=emulator,ndarray,cuda-dynamic",
];

const BENCH_SCOPE: [&str; 4] =
    ["--release", "--package=warpmat-bench", "--no-default-features", "--features=cuda-dynamic"];

/// `capabilities` are the cards that get cubins, as in `80,90`.
pub fn write(project: &Project, capabilities: &str, bench_alone: bool) -> Result<()> {
    let Project { sh, root, target, .. } = project;
    tools::enable_cuda(project)?;
    sh.set_var(Ptxas::VARIABLE, tools::ptxas(project)?);
    sh.set_var(Ptxas::CAPABILITIES_VARIABLE, capabilities);

    let staging = target.join("bundle");
    sh.remove_path(&staging)?;
    sh.create_dir(&staging)?;
    let scope = if bench_alone { &BENCH_SCOPE[..] } else { &SCOPE };
    let stage = |command: &[&str], prefix: &str| -> Result<()> {
        for (path, artifact) in cargo::build(project, &[command, scope].concat())? {
            // The benchmark's own tests use no GPU, and look for it in the target directory.
            if !(artifact.profile.test && artifact.manifest_path.ends_with("bench/Cargo.toml")) {
                sh.copy_file(path, staging.join(prefix.to_owned() + &bundled_name(&artifact)))?;
            }
        }
        Ok(())
    };
    if bench_alone {
        stage(&["build", "--bin=warpmat-bench"], "")?;
    } else {
        stage(&["build", "--features=cuda", "--bins", "--examples", "--test=*"], "")?;
        stage(&["test", "--features=cuda", "--no-run", "--lib"], "")?;
        // With both features cust fills the table of driver calls, so libloading needs a build without it.
        stage(&["build", "--test=suite"], "dynamic-")?;
    }

    let directory = sh.create_dir(root.join(DIRECTORY))?;
    let archive = directory.join("programs.tar.xz");
    cmd!(sh, "tar --use-compress-program={COMPRESSOR} -cf {archive} -C {staging} .").run()?;
    sh.copy_file("xtask/assets/run.sh", &directory)?;

    let megabytes = fs::metadata(&archive)?.len() as f64 / 1e6;
    ensure!(
        megabytes < MOST_MEGABYTES,
        "the bundle holds {megabytes:.1} MB, and the limit is {MOST_MEGABYTES}"
    );
    println!("Wrote {DIRECTORY}/, {megabytes:.1} MB. Copy it to the GPU machine and run {DIRECTORY}/run.sh");
    Ok(())
}

/// run.sh finds the tests and the examples by these prefixes.
fn bundled_name(Artifact { target, profile, .. }: &Artifact) -> String {
    let (name, kind) = (&target.name, target.kind[0].to_string());
    match kind.as_str() {
        "test" | "example" => format!("{kind}-{name}"),
        _ if profile.test => format!("test-{name}-{kind}"),
        _ => name.clone(),
    }
}
