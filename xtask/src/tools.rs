//! Finds what the builds and the checks need, and installs what is missing.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::Project;
use crate::platform::{GLIBC, Platform};

const CUDA_VERSION: &str = "13.0";

/// The newest that GPyTorch, which the tests use, can import.
const TORCH_VERSION: &str = "2.14";

pub const OLDEST_PYTHON: &str = "3.11";

/// cargo-zigbuild and maturin each know only some releases of Zig.
const PACKAGING: [&str; 3] = ["auditwheel==6.8.*", "cargo-zigbuild==0.24.*", "ziglang==0.17.*"];

/// Where cust looks for the toolkit, after `CUDA_LIBRARY_PATH`.
const TOOLKITS: [&str; 2] = ["/opt/cuda", "/usr/local/cuda"];

pub fn has_gpu(sh: &Shell) -> bool {
    cmd!(sh, "nvidia-smi -L").ignore_stderr().read().is_ok_and(|list| list.contains("GPU "))
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    paths_in("PATH").into_iter().map(|directory| directory.join(program)).find(|path| path.is_file())
}

/// Lets the project's shell build programs with the feature `cuda`, and start them.
pub fn enable_cuda(project: &Project) -> Result<()> {
    let sh = &project.sh;
    rust_src(project)?;
    let stub = link_library(project)?;
    if !has_gpu(sh) {
        // Under the driver's name the stub lets a program start, and then reports no GPU.
        let directory = sh.create_dir(project.target.join("tools/no-driver"))?;
        cmd!(sh, "ln -sf {stub} {directory}/libcuda.so.1").quiet().run()?;
        let search = [directory].into_iter().chain(paths_in("LD_LIBRARY_PATH"));
        sh.set_var("LD_LIBRARY_PATH", env::join_paths(search)?);
    }
    Ok(())
}

/// The NVPTX target needs `core` built from source.
pub fn rust_src(project: &Project) -> Result<()> {
    let sh = &project.sh;
    let source = Path::new(&cmd!(sh, "rustc --print sysroot").read()?).join("lib/rustlib/src");
    if source.join("rust/library/core").exists() {
        return Ok(());
    }
    // The link made below dangles after `cargo clean`.
    if source.is_symlink() {
        std::fs::remove_file(&source)?;
    }
    if cmd!(sh, "rustup component add rust-src").run().is_ok() {
        return Ok(());
    }
    let rustc = cmd!(sh, "rustc --version").read()?;
    let version = rustc.split(' ').nth(1).context("rustc gave no version")?;
    let installed = from_conda_forge(project, "rust-src", version, "lib/rustlib/src")
        .context("no rust-src (`rustup component add rust-src` failed)")?;
    Ok(cmd!(sh, "ln -sT {installed} {source}").run()?)
}

pub fn ptxas(project: &Project) -> Result<PathBuf> {
    match on_path("ptxas").or_else(|| in_toolkit("bin/ptxas")) {
        Some(ptxas) => Ok(ptxas),
        None => from_conda_forge(project, "cuda-nvcc-tools", CUDA_VERSION, "bin/ptxas")
            .context("no ptxas (it comes with the CUDA toolkit)"),
    }
}

/// PyPI's torch would bring gigabytes of CUDA with it.
pub fn python_with_torch(project: &Project) -> Result<PathBuf> {
    from_conda_forge(project, "pytorch-cpu", TORCH_VERSION, "bin/python").context("no Python with torch")
}

/// Its home, and the program.
pub fn oldest_python(project: &Project, platform: Platform) -> Result<(PathBuf, PathBuf)> {
    let home = project.target.join(format!("tools/python-{OLDEST_PYTHON}-{}", platform.conda_name()));
    // NumPy's wheels expect the system to have a C++ library.
    let (program, library) =
        if platform == Platform::Windows { ("python.exe", "vc") } else { ("bin/python", "libstdcxx") };
    let program = home.join(program);
    install(project, platform, &[&format!("python={OLDEST_PYTHON}"), library], &home, &program)?;
    Ok((home, program))
}

/// The directory of pip, auditwheel and cargo-zigbuild. It tells the project's shell where Zig is, which links for them.
pub fn packaging(Project { sh, target, .. }: &Project) -> Result<PathBuf> {
    let home = target.join("tools/packaging");
    if !home.join("bin/cargo-zigbuild").exists() {
        cmd!(sh, "python3 -m venv {home}").run()?;
        cmd!(sh, "{home}/bin/pip install --quiet {PACKAGING...}").run()?;
    }
    let zig = cmd!(sh, "{home}/bin/python -c 'import ziglang; print(*ziglang.__path__)'").read()?;
    sh.set_var("CARGO_ZIGBUILD_ZIG_PATH", zig + "/zig");
    Ok(home.join("bin"))
}

pub fn bubblewrap(project: &Project) -> Result<PathBuf> {
    on_path("bwrap").map_or_else(
        || from_conda_forge(project, "bubblewrap", "0", "bin/bwrap").context("no bubblewrap"),
        Ok,
    )
}

pub fn cmake(project: &Project) -> Result<PathBuf> {
    on_path("cmake")
        .map_or_else(|| from_conda_forge(project, "cmake", "4", "bin/cmake").context("no cmake"), Ok)
}

pub fn valgrind() -> Result<PathBuf> {
    on_path("valgrind").context("valgrind is not on the PATH")
}

/// The `libcuda.so` that cust will link to.
fn link_library(project: &Project) -> Result<PathBuf> {
    if let Some(stub) = in_toolkit("lib64/stubs/libcuda.so").or_else(|| in_toolkit("lib64/libcuda.so")) {
        return Ok(stub);
    }
    let sh = &project.sh;
    let stub = from_conda_forge(project, "cuda-driver-dev", CUDA_VERSION, "lib/stubs/libcuda.so")
        .context("no libcuda.so to link to (it comes with the CUDA toolkit)")?;
    let toolkit = project.target.join("tools/link");
    sh.create_dir(toolkit.join("lib64"))?;
    cmd!(sh, "ln -sf {stub} {toolkit}/lib64/libcuda.so").quiet().run()?;
    sh.set_var("CUDA_LIBRARY_PATH", toolkit);
    Ok(stub)
}

fn in_toolkit(file: &str) -> Option<PathBuf> {
    let toolkits = paths_in("CUDA_LIBRARY_PATH").into_iter().chain(TOOLKITS.map(PathBuf::from));
    toolkits.map(|toolkit| toolkit.join(file)).find(|path| path.is_file())
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).iter().flat_map(env::split_paths).collect()
}

/// The path of `file` in a package, which is installed under target/tools at first use.
pub fn from_conda_forge(project: &Project, package: &str, version: &str, file: &str) -> Result<PathBuf> {
    let prefix = project.target.join(format!("tools/{package}-{version}"));
    let path = prefix.join(file);
    install(project, Platform::HOST, &[&format!("{package}={version}")], &prefix, &path)?;
    Ok(path)
}

fn install(
    project: &Project,
    platform: Platform,
    packages: &[&str],
    prefix: &Path,
    wanted: &Path,
) -> Result<()> {
    if !wanted.exists() {
        on_path("micromamba").context("micromamba, which could install it, is not on the PATH")?;
        // micromamba refuses the remains of an interrupted installation.
        project.sh.remove_path(prefix)?;
        let platform = platform.conda_name();
        let create = cmd!(
            project.sh,
            "micromamba create -qy -p {prefix} -c conda-forge --platform={platform} {packages...}"
        );
        // Or it would choose builds that need this machine's.
        create.env("CONDA_OVERRIDE_GLIBC", GLIBC).run()?;
    }
    Ok(())
}
