//! `cargo xtask`: the commands that build, check and bundle warpmat. See docs/testing.md.

mod bundle;
mod cargo;
mod consumer;
mod lints;
mod ptx;
mod test;
mod tools;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use xshell::{Shell, cmd};

use crate::cargo::Build;

/// The checkout, and a shell at its root.
struct Project {
    sh: Shell,
    root: PathBuf,
    target: PathBuf,
}

impl Project {
    fn open() -> Result<Self> {
        let xtask = env::var_os("CARGO_MANIFEST_DIR").context("run this as `cargo xtask`")?;
        let root = Path::new(&xtask).parent().context("xtask is not in a workspace")?.to_owned();
        let target = env::var_os("CARGO_TARGET_DIR").map_or(Ok(root.join("target")), std::path::absolute)?;
        let sh = Shell::new()?;
        sh.change_dir(&root);
        // candle/ and the programs outside the checkout reuse what is built here.
        sh.set_var("CARGO_TARGET_DIR", &target);
        Ok(Self { sh, root, target })
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Result<()> {
    let project = &Project::open()?;
    match arguments {
        [] | [.., "-h" | "--help"] => println!("{}", usage()),
        ["demo"] => demo(project)?,
        ["test", steps @ ..] => test::run(project, steps)?,
        ["ptx"] => check_ptx(project)?,
        ["gpu-bundle"] => bundle::write(project)?,
        _ => bail!("unknown command `{}`\n\n{}", arguments.join(" "), usage()),
    }
    Ok(())
}

fn usage() -> String {
    format!(
        "cargo xtask demo            invert a large batch, on the GPU if there is one\n\
         cargo xtask test [STEP...]  run every check, or some of: {}\n\
         cargo xtask ptx             assemble every kernel; print its registers and local memory\n\
         cargo xtask gpu-bundle      write dist/, to run on a GPU machine without cargo",
        test::step_names()
    )
}

fn demo(project: &Project) -> Result<()> {
    let sh = &project.sh;
    let cuda = if tools::has_gpu(sh) {
        tools::enable_cuda(project).inspect_err(|error| eprintln!("Building without CUDA: {error:#}")).is_ok()
    } else {
        eprintln!("Building without CUDA: nvidia-smi lists no GPU");
        false
    };
    let features = cuda.then_some("--features=cuda");
    Ok(cmd!(sh, "cargo run --release --example demo {features...}").run()?)
}

fn check_ptx(project: &Project) -> Result<()> {
    tools::enable_cuda(project)?;
    let ptxas = tools::ptxas(project)?;
    // This runs the build script without compiling the host code; the tests then reuse its PTX.
    let build = Build::run(project, &["check", "--package=warpmat", "--all-features"])?;
    ptx::check(&ptxas, build.ptx_directory()?)
}
