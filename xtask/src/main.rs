//! `cargo xtask`: the commands that build, check and bundle warpmat. See docs/testing.md.

mod bundle;
mod c;
mod cargo;
mod cli;
mod consumer;
mod dist;
mod emulate;
mod kernels;
mod lints;
mod pages;
mod platform;
mod ptx;
mod python;
mod steps;
mod times;
mod tools;
mod tune;
mod wheel;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use warpmat_kernel_builder::build::Cache;
use xshell::{Shell, cmd};

use crate::platform::Platform;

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

/// The commands that build, check and bundle warpmat.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Invert a large batch, on the GPU if there is one
    Demo,
    /// Run every Rust and Python test, or some steps
    Test { steps: Vec<steps::Test> },
    /// Run the lints and the checks of the kernels and the packages, or some steps
    Check { steps: Vec<steps::Check> },
    /// Assemble the kernels, and print their registers and local memory
    Ptx { families: Vec<String> },
    /// Give each new kernel a cap on registers
    Tune {
        families: Vec<String>,
        /// Write caps to time, for `bundle/run.sh tune`
        #[arg(long, value_name = "PREFIX", num_args = 1.., exclusive = true)]
        trials: Vec<String>,
        /// Take the fastest caps from the output of that
        #[arg(long, value_name = "FILE", exclusive = true)]
        times: Option<PathBuf>,
    },
    /// Write bundle/ for a GPU machine
    GpuBundle {
        /// The cards that get cubins, as in 80,90
        #[arg(default_value_t = kernels::TUNED_CARD.to_string())]
        capabilities: String,
        /// Hold the benchmark alone
        #[arg(long)]
        bench: bool,
    },
    /// Write dist/: the crates, the command line, the wheel and the C library
    Dist {
        /// Add only the wheels for these
        platforms: Vec<Platform>,
    },
    /// Test another platform's wheel from dist/, and the library, under qemu-user or Wine
    Emulate { platform: Platform },
}

fn main() -> Result<()> {
    let (command, project) = (Command::parse(), &Project::open()?);
    match command {
        Command::Demo => demo(project),
        Command::Test { steps } => steps::run(project, &steps),
        Command::Check { steps } => steps::run(project, &steps),
        Command::Ptx { families } => ptx::check(project, &families),
        Command::Tune { times: Some(file), .. } => tune::adopt(project, &file),
        Command::Tune { families, trials, .. } if trials.is_empty() => tune::fill_in(project, &families),
        Command::Tune { trials, .. } => tune::write_trials(project, &trials),
        Command::GpuBundle { capabilities, bench } => bundle::write(project, &capabilities, bench),
        Command::Dist { platforms } if platforms.is_empty() => dist::write(project),
        Command::Dist { platforms } => dist::add_wheels(project, &platforms),
        Command::Emulate { platform } => emulate::test(project, platform),
    }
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
