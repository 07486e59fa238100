//! The steps of `cargo xtask test` and `cargo xtask check`.

use std::cell::{OnceCell, RefCell};
use std::env;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Artifact;
use clap::ValueEnum;
use warpmat_kernel_builder::build::Ptxas;
use xshell::cmd;

use crate::cargo::OPTIMISATION;
use crate::kernels::TUNED_CARD;
use crate::platform::Platform;
use crate::{Project, c, cargo, cli, consumer, dist, lints, ptx, python, tools, wheel};

/// All but `Candle` share one build of the library.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Test {
    Build,
    Rust,
    Examples,
    Python,
    Candle,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Check {
    Lints,
    Platforms,
    Valgrind,
    Ptx,
    Fused,
    Wheel,
    C,
    Cli,
    Consumer,
}

pub trait Step: ValueEnum + PartialEq {
    fn take(&self, run: &Run) -> Result<()>;
}

impl Step for Test {
    fn take(&self, run: &Run) -> Result<()> {
        match self {
            Self::Build => run.build().map(drop),
            Self::Rust => rust(run),
            Self::Examples => examples(run),
            Self::Python => python(run),
            Self::Candle => candle(run),
        }
    }
}

impl Step for Check {
    fn take(&self, run: &Run) -> Result<()> {
        match self {
            Self::Lints => lints(run),
            Self::Platforms => platforms(run),
            Self::Valgrind => valgrind(run),
            Self::Ptx => ptx(run),
            Self::Fused => fused(run),
            Self::Wheel => wheel(run),
            Self::C => c(run),
            Self::Cli => cli(run),
            Self::Consumer => consumer(run),
        }
    }
}

const FEATURES_WITHOUT_CUDA: &str = "--features=warpmat/emulator,warpmat/ndarray,warpmat-cli/emulator";

pub struct Run<'a> {
    project: &'a Project,
    cuda: OnceCell<bool>,
    skipped: RefCell<Vec<String>>,
}

/// Runs the chosen steps, or all. It goes on after a failure, so that one run shows every fault.
pub fn run<S: Step>(project: &Project, chosen: &[S]) -> Result<()> {
    let run = Run { project, cuda: OnceCell::new(), skipped: RefCell::default() };
    let mut summary = String::new();
    let mut failed = Vec::new();
    for step in S::value_variants().iter().filter(|step| chosen.is_empty() || chosen.contains(step)) {
        let name = step.to_possible_value().context("each step has a name")?.get_name().to_owned();
        eprintln!("\n== {name}");
        let (start, skips) = (Instant::now(), run.skipped.borrow().len());
        let verdict = match step.take(&run) {
            Ok(()) if run.skipped.borrow().len() > skips => "incomplete".to_owned(),
            Ok(()) => "ok".to_owned(),
            Err(error) => {
                failed.push(name.clone());
                format!("FAILED: {error:#}")
            }
        };
        let line = format!("{name:10}{:5} s  {verdict}\n", start.elapsed().as_secs());
        eprint!("{line}");
        summary += &line;
    }

    eprint!("\n== summary\n{summary}");
    let skipped = run.skipped.into_inner();
    skipped.iter().for_each(|what| eprintln!("SKIPPED {what}"));
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    ensure!(skipped.is_empty() || !env::var("CI").is_ok_and(|ci| ci == "true"), "CI=true allows no skips");
    Ok(())
}

impl Run<'_> {
    /// The tool, or else a note that `what` goes unchecked.
    fn or_skip<T>(&self, tool: Result<T>, what: &str) -> Option<T> {
        tool.inspect_err(|error| self.skipped.borrow_mut().push(format!("{what}: {error:#}"))).ok()
    }

    fn has_cuda(&self) -> bool {
        let enable = || self.or_skip(tools::enable_cuda(self.project), "every build with `cuda`").is_some();
        *self.cuda.get_or_init(enable)
    }

    fn has_kernel_tools(&self, needed_for: &str) -> bool {
        let tools = tools::rust_src(self.project).and_then(|()| tools::ptxas(self.project));
        self.or_skip(tools, needed_for).is_some()
    }

    fn has_gpu(&self) -> bool {
        self.has_cuda() && tools::has_gpu(&self.project.sh)
    }

    /// Every command that has it shares one build.
    fn scope(&self) -> [&'static str; 2] {
        self.project.sh.set_var("PYO3_BUILD_EXTENSION_MODULE", "1");
        ["--workspace", if self.has_cuda() { "--all-features" } else { FEATURES_WITHOUT_CUDA }]
    }

    fn build(&self) -> Result<Vec<(PathBuf, Artifact)>> {
        let targets = ["build", "--lib", "--bins", "--tests", "--examples"];
        cargo::build(self.project, &[&targets[..], &self.scope()].concat())
    }

    fn suite(&self) -> Result<PathBuf> {
        let suite = self.build()?.into_iter().find(|(_, artifact)| artifact.target.name == "suite");
        Ok(suite.context("there is no test `suite`")?.0)
    }

    /// Runs `check` with cubins in its builds. The step `ptx` has left them in the cache.
    fn with_cubins(&self, what: &str, check: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.has_kernel_tools(what) {
            return Ok(());
        }
        let _ptxas = self.project.sh.push_env(Ptxas::VARIABLE, tools::ptxas(self.project)?);
        let _card = self.project.sh.push_env(Ptxas::CAPABILITIES_VARIABLE, TUNED_CARD.to_string());
        check()
    }

    /// Whether programs can be linked to the oldest glibc, and started on it.
    fn has_old_glibc(&self, needed_for: &str) -> bool {
        let tools = tools::packaging(self.project).and_then(|_| Platform::HOST.runner(self.project, &[]));
        self.or_skip(tools, needed_for).is_some()
    }

    /// Gives `check` the directory of the command line and the C libraries, which share one build.
    fn with_portable(&self, what: &str, check: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if !self.has_old_glibc(what) {
            return Ok(());
        }
        let _quick = self.project.sh.push_env(OPTIMISATION, "0");
        self.with_cubins(what, || check(&dist::build_portable(self.project, "dev")?))
    }
}

fn lints(run: &Run) -> Result<()> {
    lints::host(run.project)?;
    lints::docs(run.project)?;
    if let Some(tools) = run.or_skip(python::tools(run.project), "Python's lints") {
        python::lint(run.project, &tools)?;
    }
    match run.or_skip(tools::rust_src(run.project), "clippy on the device target") {
        Some(()) => lints::device(run.project),
        None => Ok(()),
    }
}

fn platforms(run: &Run) -> Result<()> {
    match run.or_skip(tools::rust_src(run.project), "the other platforms") {
        Some(()) => lints::other_platforms(run.project),
        None => Ok(()),
    }
}

fn rust(run: &Run) -> Result<()> {
    let scope = run.scope();
    let require_gpu = run.has_gpu().then_some(("WARPMAT_REQUIRE_GPU", "1"));
    Ok(cmd!(run.project.sh, "cargo test --no-fail-fast {scope...}").envs(require_gpu).run()?)
}

fn examples(run: &Run) -> Result<()> {
    for (program, Artifact { target, .. }) in run.build()? {
        if target.is_example() && (!["cudarc", "cust"].contains(&&*target.name) || run.has_gpu()) {
            cmd!(run.project.sh, "{program}").run()?;
        }
    }
    Ok(())
}

fn valgrind(run: &Run) -> Result<()> {
    let Some(valgrind) = run.or_skip(tools::valgrind(), "valgrind") else { return Ok(()) };
    let suite = run.suite()?;
    let filter = ["views::", "--skip", "::emulator", "--skip", "::cuda"];
    let command = cmd!(run.project.sh, "{valgrind} --quiet --error-exitcode=1 {suite} {filter...}");
    // With a GPU required, the suite would start itself again, outside valgrind.
    Ok(command.env("WARPMAT_LIGHT", "1").env_remove("WARPMAT_REQUIRE_GPU").run()?)
}

fn ptx(run: &Run) -> Result<()> {
    if run.has_kernel_tools("the PTX check") { ptx::check(run.project, &[]) } else { Ok(()) }
}

fn fused(run: &Run) -> Result<()> {
    let can_run = run.has_kernel_tools("the fused kernels' PTX") && run.has_cuda();
    if can_run { ptx::check_fused(run.project, &run.suite()?) } else { Ok(()) }
}

fn python(run: &Run) -> Result<()> {
    let Some(tools) = run.or_skip(python::tools(run.project), "the Python tests") else { return Ok(()) };
    run.build()?;
    python::test(run.project, &tools)
}

fn wheel(run: &Run) -> Result<()> {
    let Some(tools) = run.or_skip(python::tools(run.project), "the wheel") else { return Ok(()) };
    if !run.has_old_glibc("the wheel") {
        return Ok(());
    }
    run.with_cubins("the wheel", || wheel::check(run.project, &tools))
}

fn c(run: &Run) -> Result<()> {
    let what = "the C library";
    match (run.or_skip(tools::cmake(run.project), what), run.or_skip(tools::valgrind(), what)) {
        (Some(cmake), Some(valgrind)) => {
            run.with_portable(what, |built| c::check(run.project, built, &cmake, &valgrind))
        }
        _ => Ok(()),
    }
}

fn cli(run: &Run) -> Result<()> {
    run.with_portable("the command line", |built| cli::check(run.project, &built.join("warpmat")))
}

fn consumer(run: &Run) -> Result<()> {
    if run.has_kernel_tools("the users' builds") {
        consumer::check(run.project, run.has_cuda())
    } else {
        Ok(())
    }
}

/// Only on the CPU: candle's own `cuda` feature needs nvcc and the whole toolkit.
fn candle(run: &Run) -> Result<()> {
    let command = cmd!(run.project.sh, "cargo test --manifest-path=candle/Cargo.toml");
    Ok(command.env_remove("WARPMAT_REQUIRE_GPU").run()?)
}
