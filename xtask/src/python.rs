//! Builds the wheel, and takes the Python package as its users do.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::{Project, dist};

const MOST_WHEEL_BYTES: u64 = 60_000_000;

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
    let wheel = sh.read_dir(directory)?.into_iter().find(is_wheel).context("pip made no wheel")?;
    let bytes = fs::metadata(&wheel)?.len();
    ensure!(bytes < MOST_WHEEL_BYTES, "the wheel has {bytes} bytes, and the limit is {MOST_WHEEL_BYTES}");
    Ok(wheel)
}

/// `base` is a Python that has torch.
pub fn check(project: &Project, base: &Path) -> Result<()> {
    let (sh, outside) = (&project.sh, project.sh.create_temp_dir()?);
    let (outside, source) = (outside.path(), project.root.join("python"));
    let wheel = write_wheel(project, base, "dev", outside)?;

    // This one has no Rust on its path, no CUDA, and only what the wheel asks for.
    let bare = outside.join("bare/bin");
    cmd!(sh, "{base} -m venv {outside}/bare").run()?;
    cmd!(sh, "{bare}/pip install --quiet {wheel}").env("PATH", &bare).run()?;
    let example = "import doctest, warpmat; assert doctest.testmod(warpmat) == (0, 2)";
    cmd!(sh, "{bare}/python -c {example}").env("PATH", &bare).env_remove("LD_LIBRARY_PATH").run()?;

    let bin = outside.join("full/bin");
    let _there = sh.push_dir(source);
    cmd!(sh, "{base} -m venv --system-site-packages {outside}/full").run()?;
    cmd!(sh, "{bin}/pip install --quiet --group=dev {wheel}").run()?;
    cmd!(sh, "{bin}/ruff format --check").run()?;
    cmd!(sh, "{bin}/ruff check").run()?;
    cmd!(sh, "{bin}/mypy").run()?;
    Ok(cmd!(sh, "{bin}/pytest --quiet --numprocesses=auto").env_remove("WARPMAT_REQUIRE_GPU").run()?)
}
