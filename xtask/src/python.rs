//! Tests and lints the Python package.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::cmd;

use crate::{Project, tools};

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
    cmd!(sh, "{tools}/ruff format --check --config=pyproject.toml . ../xtask/assets").run()?;
    cmd!(sh, "{tools}/ruff check --config=pyproject.toml . ../xtask/assets").run()?;
    Ok(cmd!(sh, "{tools}/mypy").run()?)
}
