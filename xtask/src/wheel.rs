//! Builds the wheels, and tries them as installed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::cargo::OPTIMISATION;
use crate::dist::{self, VERSION};
use crate::platform::{self, GLIBC, Platform};
use crate::{Project, tools};

pub fn file_name(platform: Platform) -> String {
    format!("warpmat-{VERSION}-cp311-abi3-{}.whl", platform.wheel_tag())
}

/// Has pip build it from a git URL, as it would for a user. `profile` is Cargo's.
pub fn write(project: &Project, platform: Platform, profile: &str, directory: &Path) -> Result<PathBuf> {
    let (sh, copy) = (&project.sh, dist::copy_of_checkout(project)?);
    let (copy, packaging) = (copy.path(), tools::packaging(project)?);
    platform.install_standard_library(project)?;
    cmd!(sh, "git -C {copy} init --quiet").run()?;
    cmd!(sh, "git -C {copy} add --all").run()?;
    cmd!(sh, "git -C {copy} -c user.name=xtask -c user.email= commit --quiet --no-gpg-sign -m copy").run()?;
    let (target, policy) = (platform.triple(), platform::manylinux());
    cmd!(sh, "{packaging}/pip wheel --quiet --no-deps -w {directory} git+file://{copy}#subdirectory=python")
        .env(
            "MATURIN_PEP517_ARGS",
            format!("--zig --target {target} --compatibility {policy} --profile {profile}"),
        )
        .run()?;

    let wheel = directory.join(file_name(platform));
    if platform != Platform::Windows {
        audit(project, &packaging, &wheel)?;
    }
    Ok(wheel)
}

fn audit(Project { sh, .. }: &Project, packaging: &Path, wheel: &Path) -> Result<()> {
    let report: serde_json::Value =
        serde_json::from_str(&cmd!(sh, "{packaging}/auditwheel show --json {wheel}").read()?)?;
    let tag = report["overall_tag"].as_str().context("auditwheel gave no tag")?;
    let minor = |version: &str| version.split(['_', '.']).nth(1)?.parse::<u32>().ok();
    let needed = tag.strip_prefix("manylinux_").and_then(minor);
    ensure!(
        needed.is_some() && needed <= minor(GLIBC),
        "the wheel needs more than glibc {GLIBC}: {report:#}"
    );
    eprintln!("auditwheel finds it fit for {tag}");
    Ok(())
}

/// Installs it with `extras` for the oldest Python, and starts that with `arguments`.
pub fn run(
    project: &Project,
    platform: Platform,
    wheel: &Path,
    extras: &[&str],
    arguments: &[&str],
) -> Result<()> {
    let (sh, packages) = (&project.sh, project.sh.create_temp_dir()?);
    let (packages, packaging) = (packages.path(), tools::packaging(project)?);
    let (tag, version) = (platform.wheel_tag(), tools::OLDEST_PYTHON);
    let choice = ["--platform", &tag, "--python-version", version, "--only-binary=:all:"];
    cmd!(
        sh,
        "{packaging}/pip install --quiet --no-compile {choice...} --target={packages} {wheel} {extras...}"
    )
    .run()?;
    cmd!(
        sh,
        "diff --recursive --brief -x __pycache__ -x '*.so' -x '*.pyd' python/warpmat {packages}/warpmat"
    )
    .run()?;
    cmd!(sh, "cp -r python/tests xtask/assets/installed.py {packages}").run()?;

    let (home, python) = tools::oldest_python(project, platform)?;
    let (runner, _there) = (platform.runner(project, &[packages, &home])?, sh.push_dir(packages));
    Ok(sh.cmd(&runner[0]).args(&runner[1..]).arg(python).args(arguments).run()?)
}

/// It must hold every file of the package, and work with no Rust, no CUDA, and only what it asks for.
pub fn run_alone(project: &Project, platform: Platform, wheel: &Path) -> Result<()> {
    run(project, platform, wheel, &[], &["installed.py", GLIBC])
}

/// `tools` has a Python with torch, which must find the back end through the wheel's entry point.
pub fn check(project: &Project, tools: &Path) -> Result<()> {
    let (sh, outside) = (&project.sh, project.sh.create_temp_dir()?);
    let (outside, _quick) = (outside.path(), sh.push_env(OPTIMISATION, "0"));
    let wheel = write(project, Platform::HOST, "dev", outside)?;
    run_alone(project, Platform::HOST, &wheel)?;

    let packages = outside.join("packages");
    cmd!(sh, "{tools}/pip install --quiet --no-compile --no-deps --target={packages} {wheel}").run()?;
    Ok(cmd!(sh, "{tools}/python xtask/assets/backend_by_name.py").env("PYTHONPATH", packages).run()?)
}
