//! Writes dist/: every program worth running on a GPU, and a script that runs them without cargo.

use std::fs;

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::cargo::{Build, Executable};
use crate::{Project, tools};

const MOST_MEGABYTES: f64 = 40.0;

/// Each program embeds the same kernels. A dictionary that spans programs stores them once.
const COMPRESSOR: &str = "xz --threads=1 --lzma2=preset=2,dict=128MiB";

pub fn write(project: &Project) -> Result<()> {
    let Project { sh, root, target, .. } = project;
    tools::enable_cuda(project)?;
    // This builds the binaries and the examples too, all on one build of the library.
    let arguments = ["test", "--no-run", "--release", "--workspace", "--exclude=xtask", "--all-features"];
    let build = Build::run(project, &arguments)?;

    let (staging, dist) = (target.join("bundle"), root.join("dist"));
    for directory in [&staging, &dist] {
        sh.remove_path(directory)?;
        sh.create_dir(directory)?;
    }
    for executable in &build.executables {
        // The benchmark's own tests use no GPU, and look for it in the target directory.
        if !(executable.is_test && executable.manifest.ends_with("bench/Cargo.toml")) {
            sh.copy_file(&executable.path, staging.join(bundled_name(executable)))?;
        }
    }
    let archive = dist.join("programs.tar.xz");
    cmd!(sh, "tar --use-compress-program={COMPRESSOR} -cf {archive} -C {staging} .").run()?;
    sh.copy_file("xtask/assets/run.sh", &dist)?;

    let megabytes = fs::metadata(&archive)?.len() as f64 / 1e6;
    ensure!(megabytes < MOST_MEGABYTES, "dist/ holds {megabytes:.1} MB, and the limit is {MOST_MEGABYTES}");
    println!("Wrote dist/, {megabytes:.1} MB. Copy it to the GPU machine and run dist/run.sh");
    Ok(())
}

/// run.sh finds the tests and the examples by these prefixes.
fn bundled_name(Executable { name, kind, is_test, .. }: &Executable) -> String {
    match kind.as_str() {
        "test" | "example" => format!("{kind}-{name}"),
        _ if *is_test => format!("test-{name}-{kind}"),
        _ => name.clone(),
    }
}
