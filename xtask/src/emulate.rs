//! Tests another platform's builds under qemu-user or Wine.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::platform::Platform;
use crate::{Project, tools, wheel};

/// Those that need only NumPy and SciPy. Both lists leave out the tests that start a process, which qemu-user cannot.
const OUR_TESTS: [&str; 5] = [
    "tests/test_functions.py",
    "tests/test_layouts.py",
    "tests/test_numpy.py",
    "-k",
    "not (torch or bfloat16 or jax or cupy or numpys_own_tests)",
];

const NUMPYS_TESTS: [&str; 7] = [
    "--noconftest",
    "-ptests.numpy_plugin",
    "--always",
    "--pyargs",
    "numpy.linalg.tests",
    "-k",
    "not test_sdot_bug_8577",
];

pub fn test(project: &Project, platform: Platform) -> Result<()> {
    ensure!(platform != Platform::HOST, "this machine needs no emulation for that: run `cargo xtask test`");
    let wheel = project.root.join("dist").join(wheel::file_name(platform));
    ensure!(wheel.exists(), "there is no {}: run `cargo xtask dist` for its platform", wheel.display());
    library(project, platform)?;
    wheel::run_alone(project, platform, &wheel)?;
    for tests in [&OUR_TESTS[..], &NUMPYS_TESTS] {
        wheel::run(
            project,
            platform,
            &wheel,
            &["pytest", "scipy"],
            &[&["-m", "pytest", "--quiet"], tests].concat(),
        )?;
    }
    Ok(())
}

/// The unit tests, which have the mock driver, and the light suite on the CPU.
fn library(project: &Project, platform: Platform) -> Result<()> {
    let (sh, packaging) = (&project.sh, tools::packaging(project)?);
    platform.install_standard_library(project)?;
    let variable = format!("CARGO_TARGET_{}_RUNNER", platform.triple().replace('-', "_").to_uppercase());
    let _runner = sh.push_env(variable, platform.runner(project, &[])?.join(" ".as_ref()));
    let (target, features) = (platform.zig_target(), "--features=cuda-dynamic,complex,decompositions");
    let test = cmd!(sh, "{packaging}/cargo-zigbuild test --target={target} {features} --lib --test=suite");
    Ok(test
        .args(["--no-fail-fast", "--", "--quiet"])
        .env("WARPMAT_LIGHT", "1")
        .env_remove("WARPMAT_REQUIRE_GPU")
        .run()?)
}
