//! The steps of `cargo xtask test`.

use std::cell::{OnceCell, RefCell};
use std::env;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Artifact;
use warpmat_kernel_builder::build::Ptxas;
use xshell::cmd;

use crate::kernels::TUNED_CARD;
use crate::{Project, c, cargo, consumer, lints, ptx, python, tools};

type Step = (&'static str, fn(&Run) -> Result<()>);

const STEPS: [Step; 10] = [
    ("lints", lints),
    ("docs", |run| lints::docs(run.project)),
    ("tests", tests),
    ("examples", examples),
    ("valgrind", valgrind),
    ("ptx", ptx),
    ("candle", candle),
    ("python", python),
    ("c", c),
    ("consumer", consumer),
];

const FEATURES_WITHOUT_CUDA: &str = "--features=warpmat/emulator,warpmat/ndarray,warpmat-cli/emulator";

struct Run<'a> {
    project: &'a Project,
    cuda: OnceCell<bool>,
    skipped: RefCell<Vec<String>>,
}

pub fn step_names() -> String {
    STEPS.map(|(name, _)| name).join(" ")
}

/// Runs the chosen steps, or all. It goes on after a failure, so that one run shows every fault.
pub fn run(project: &Project, chosen: &[&str]) -> Result<()> {
    for name in chosen {
        ensure!(STEPS.iter().any(|step| step.0 == *name), "no step `{name}`; there are: {}", step_names());
    }
    let run = Run { project, cuda: OnceCell::new(), skipped: RefCell::default() };
    let mut summary = String::new();
    let mut failed = Vec::new();
    for (name, step) in STEPS.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.contains(name)) {
        eprintln!("\n== {name}");
        let (start, skips) = (Instant::now(), run.skipped.borrow().len());
        let verdict = match step(&run) {
            Ok(()) if run.skipped.borrow().len() > skips => "incomplete".to_owned(),
            Ok(()) => "ok".to_owned(),
            Err(error) => {
                failed.push(name);
                format!("FAILED: {error:#}")
            }
        };
        let line = format!("{name:9}{:5} s  {verdict}\n", start.elapsed().as_secs());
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

    /// Four steps use this one command, so that they share a build.
    fn cargo_test(&self, option: &'static str) -> [&'static str; 4] {
        let features = if self.has_cuda() { "--all-features" } else { FEATURES_WITHOUT_CUDA };
        self.embed_cubins();
        ["test", "--workspace", features, option]
    }

    /// The step `ptx` finds them in the cache, and reports a missing ptxas.
    fn embed_cubins(&self) {
        if let Ok(ptxas) = tools::ptxas(self.project) {
            self.project.sh.set_var(Ptxas::VARIABLE, ptxas);
            self.project.sh.set_var(Ptxas::CAPABILITIES_VARIABLE, TUNED_CARD.to_string());
        }
    }

    fn build(&self) -> Result<Vec<(PathBuf, Artifact)>> {
        cargo::build(self.project, &self.cargo_test("--no-run"))
    }
}

fn lints(run: &Run) -> Result<()> {
    lints::host(run.project)?;
    match run.or_skip(tools::rust_src(run.project), "clippy on the device target") {
        Some(()) => lints::device(run.project),
        None => Ok(()),
    }
}

fn tests(run: &Run) -> Result<()> {
    let arguments = run.cargo_test("--no-fail-fast");
    let require_gpu = run.has_gpu().then_some(("WARPMAT_REQUIRE_GPU", "1"));
    Ok(cmd!(run.project.sh, "cargo {arguments...}").envs(require_gpu).run()?)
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
    let suite = run.build()?.into_iter().find(|(_, artifact)| artifact.target.name == "suite");
    let (suite, _) = suite.context("there is no test `suite`")?;
    let filter = ["views::", "--skip", "::emulator", "--skip", "::cuda"];
    let command = cmd!(run.project.sh, "{valgrind} --quiet --error-exitcode=1 {suite} {filter...}");
    // With a GPU required, the suite would start itself again, outside valgrind.
    Ok(command.env("WARPMAT_LIGHT", "1").env_remove("WARPMAT_REQUIRE_GPU").run()?)
}

fn ptx(run: &Run) -> Result<()> {
    if run.has_kernel_tools("the PTX check") { ptx::check(run.project, &[]) } else { Ok(()) }
}

fn python(run: &Run) -> Result<()> {
    let what = "the Python package";
    match run.or_skip(tools::python_with_torch(run.project), what) {
        Some(base) if run.has_kernel_tools(what) => {
            run.embed_cubins();
            python::check(run.project, &base)
        }
        _ => Ok(()),
    }
}

fn c(run: &Run) -> Result<()> {
    let what = "the C library";
    match (run.or_skip(tools::cmake(run.project), what), run.or_skip(tools::valgrind(), what)) {
        (Some(cmake), Some(valgrind)) if run.has_kernel_tools(what) => {
            run.embed_cubins();
            c::check(run.project, &cmake, &valgrind)
        }
        _ => Ok(()),
    }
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
