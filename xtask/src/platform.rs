//! The systems that we distribute for, and how to start their programs here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::cmd;

use crate::{Project, tools};

/// The oldest that the Linux builds run on: that of RHEL 8.
pub const GLIBC: &str = "2.28";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Platform {
    X86Linux,
    ArmLinux,
    Windows,
}

impl Platform {
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::ArmLinux } else { Self::X86Linux };

    pub fn triple(self) -> &'static str {
        match self {
            Self::X86Linux => "x86_64-unknown-linux-gnu",
            Self::ArmLinux => "aarch64-unknown-linux-gnu",
            Self::Windows => "x86_64-pc-windows-gnullvm",
        }
    }

    /// As cargo-zigbuild takes it.
    pub fn zig_target(self) -> String {
        if self == Self::Windows { self.triple().to_owned() } else { format!("{}.{GLIBC}", self.triple()) }
    }

    pub fn wheel_tag(self) -> String {
        match self {
            Self::X86Linux => format!("{}_x86_64", manylinux()),
            Self::ArmLinux => format!("{}_aarch64", manylinux()),
            Self::Windows => "win_amd64".to_owned(),
        }
    }

    pub fn conda_name(self) -> &'static str {
        match self {
            Self::X86Linux => "linux-64",
            Self::ArmLinux => "linux-aarch64",
            Self::Windows => "win-64",
        }
    }

    pub fn install_standard_library(self, Project { sh, .. }: &Project) -> Result<()> {
        if self != Self::HOST {
            cmd!(sh, "rustup target add").arg(self.triple()).run()?;
        }
        Ok(())
    }

    /// The words that go before one of its programs. On Linux, that gets the oldest glibc.
    ///
    /// The host's programs run in a root that holds only that glibc and these `directories`.
    pub fn runner(self, project: &Project, directories: &[&Path]) -> Result<Vec<OsString>> {
        if self == Self::Windows {
            let wine = tools::on_path("wine").context("wine is not on the PATH")?;
            // Wine's own C library lacks `crealf`, which NumPy calls. Microsoft's lies beside Python.
            return Ok(vec!["env".into(), "WINEDLLOVERRIDES=ucrtbase=n,b".into(), wine.into()]);
        }
        let root = self.old_root(project)?;
        if self != Self::HOST {
            let name = format!("qemu-{}", self.processor());
            let qemu = tools::on_path(&name).with_context(|| format!("{name} is not on the PATH"))?;
            return Ok(vec![qemu.into(), "-L".into(), root.into()]);
        }
        let mut words = vec![tools::bubblewrap(project)?.into()];
        words.extend(
            "--unsetenv LD_LIBRARY_PATH --proc /proc --dev /dev --tmpfs /tmp".split(' ').map(Into::into),
        );
        for libraries in ["lib", "lib64"] {
            words.extend(["--ro-bind".into(), root.join(libraries).into(), format!("/{libraries}").into()]);
        }
        for &directory in directories {
            words.extend(["--bind".into(), directory.into(), directory.into()]);
        }
        Ok(words)
    }

    fn old_root(self, project: &Project) -> Result<PathBuf> {
        let root = format!("{}-conda-linux-gnu/sysroot", self.processor());
        tools::from_conda_forge(project, &format!("sysroot_{}", self.conda_name()), GLIBC, &root)
    }

    pub fn processor(self) -> &'static str {
        if self == Self::ArmLinux { "aarch64" } else { "x86_64" }
    }
}

pub fn manylinux() -> String {
    format!("manylinux_{}", GLIBC.replace('.', "_"))
}
