//! `cargo xtask`: the commands that build, check and bundle warpmat. See docs/testing.md.

mod bundle;
mod c;
mod cargo;
mod consumer;
mod dist;
mod kernels;
mod lints;
mod pages;
mod ptx;
mod python;
mod test;
mod times;
mod tools;
mod tune;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use warpmat_kernel_builder::build::Cache;
use xshell::{Shell, cmd};

/// The checkout, and a shell at its root.
struct Project {
    sh: Shell,
    root: PathBuf,
    target: PathBuf,
    kernel_cache: PathBuf,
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
        let kernel_cache = env::var_os(Cache::VARIABLE).map_or(target.join("kernel-cache"), PathBuf::from);
        sh.set_var(Cache::VARIABLE, &kernel_cache);
        Ok(Self { sh, root, target, kernel_cache })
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
        ["ptx", families @ ..] => ptx::check(project, families)?,
        ["tune", "--trials", prefixes @ ..] => tune::write_trials(project, prefixes)?,
        ["tune", "--times", file] => tune::adopt(project, Path::new(file))?,
        ["tune", families @ ..] => tune::fill_in(project, families)?,
        ["dist"] => dist::write(project)?,
        ["gpu-bundle"] => bundle::write(project, &kernels::TUNED_CARD.to_string())?,
        ["gpu-bundle", capabilities] => bundle::write(project, capabilities)?,
        _ => bail!("unknown command `{}`\n\n{}", arguments.join(" "), usage()),
    }
    Ok(())
}

fn usage() -> String {
    format!(
        "cargo xtask demo                     invert a large batch, on the GPU if there is one\n\
         cargo xtask test [STEP...]           run every check, or some of: {}\n\
         cargo xtask ptx [FAMILY...]          assemble the kernels; print their registers and local memory\n\
         cargo xtask tune [FAMILY...]         give each new kernel a cap on registers\n\
         cargo xtask tune --trials PREFIX...  write caps to time, for `bundle/run.sh tune`\n\
         cargo xtask tune --times FILE        take the fastest caps from the output of that\n\
         cargo xtask gpu-bundle [80,90]       write bundle/ for a GPU machine; cubins for sm_90 by default\n\
         cargo xtask dist                     write dist/: crates, command line, wheel and C library",
        test::step_names()
    )
}

fn demo(project: &Project) -> Result<()> {
    let sh = &project.sh;
    let cuda = tools::has_gpu(sh);
    if cuda {
        tools::rust_src(project)?;
    } else {
        eprintln!("Building without CUDA: nvidia-smi lists no GPU");
    }
    let features = cuda.then_some("--features=cuda-dynamic");
    Ok(cmd!(sh, "cargo run --release --example demo {features...}").run()?)
}
