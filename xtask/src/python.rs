//! Tests and lints the Python package, and builds its wheel.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::cargo::OPTIMISATION;
use crate::{Project, dist, tools};

/// Has pip build it from a git URL, as it would for a user. `profile` is Cargo's.
pub fn write_wheel(project: &Project, python: &Path, profile: &str, directory: &Path) -> Result<PathBuf> {
    let (sh, copy) = (&project.sh, dist::copy_of_checkout(project)?);
    let copy = copy.path();
    cmd!(sh, "git -C {copy} init --quiet").run()?;
    cmd!(sh, "git -C {copy} add --all").run()?;
    cmd!(sh, "git -C {copy} -c user.name=xtask -c user.email= commit --quiet --no-gpg-sign -m copy").run()?;
    cmd!(sh, "{python} -m pip wheel --quiet --no-deps -w {directory} git+file://{copy}#subdirectory=python")
        .env("MATURIN_PEP517_ARGS", format!("--compatibility pypi --profile {profile}"))
        .run()?;

    let is_wheel = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "whl");
    sh.read_dir(directory)?.into_iter().find(is_wheel).context("pip made no wheel")
}

/// The programs of an environment that has torch and the group `dev`.
pub fn tools(project: &Project) -> Result<PathBuf> {
    let (base, home) = (tools::python_with_torch(project)?, project.target.join("tools/python"));
    let _there = project.sh.push_dir("python");
    cmd!(project.sh, "{base} -m venv --system-site-packages {home}").run()?;
    cmd!(project.sh, "{home}/bin/pip install --quiet --no-compile --group=dev").run()?;
    Ok(home.join("bin"))
}

/// On the package where it lies, with the native layer that the Rust tests' build has made.
pub fn test(Project { sh, root, target, .. }: &Project, tools: &Path) -> Result<()> {
    let _there = sh.push_dir("python");
    cmd!(sh, "install {target}/debug/lib_native.so warpmat/_native.abi3.so").run()?;
    let pytest =
        cmd!(sh, "{tools}/pytest --quiet --numprocesses=auto").env("PYTHONPATH", root.join("python"));
    Ok(pytest.env_remove("WARPMAT_REQUIRE_GPU").run()?)
}

pub fn lint(Project { sh, .. }: &Project, tools: &Path) -> Result<()> {
    let _there = sh.push_dir("python");
    cmd!(sh, "{tools}/ruff format --check").run()?;
    cmd!(sh, "{tools}/ruff check").run()?;
    Ok(cmd!(sh, "{tools}/mypy").run()?)
}

/// It must hold every file of the package, and work with no Rust, no CUDA, and only what it asks for.
pub fn check_wheel(project: &Project, tools: &Path) -> Result<()> {
    let (sh, outside) = (&project.sh, project.sh.create_temp_dir()?);
    let (outside, _quick) = (outside.path(), sh.push_env(OPTIMISATION, "0"));
    let wheel = write_wheel(project, &tools.join("python"), "dev", outside)?;

    let bare = outside.join("bare/bin");
    cmd!(sh, "{tools}/python -m venv {outside}/bare").run()?;
    cmd!(sh, "{bare}/pip install --quiet {wheel}").env("PATH", &bare).run()?;
    let example = "import doctest, warpmat; assert doctest.testmod(warpmat) == (0, 2); \
        assert 'libcuda' not in open('/proc/self/maps').read(); print(*warpmat.__path__)";
    let installed =
        cmd!(sh, "{bare}/python -c {example}").env("PATH", &bare).env_remove("LD_LIBRARY_PATH").read()?;
    Ok(cmd!(sh, "diff --recursive --brief -x __pycache__ -x '*.so' python/warpmat {installed}").run()?)
}
