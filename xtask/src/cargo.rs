//! Runs cargo, and reads from its messages where it put things.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;
use xshell::cmd;

use crate::Project;

/// Set to 0 for a build that is run only briefly: optimising it takes longer than it saves.
pub const OPTIMISATION: &str = "CARGO_PROFILE_DEV_OPT_LEVEL";

#[derive(Default)]
pub struct Build {
    pub executables: Vec<Executable>,
}

pub struct Executable {
    pub path: PathBuf,
    /// The name of its cargo target.
    pub name: String,
    /// `lib`, `bin`, `test` or `example`.
    pub kind: String,
    /// Whether it is a test runner, as a `lib` always is and a `bin` may be.
    pub is_test: bool,
    pub manifest: PathBuf,
}

impl Build {
    pub fn run(project: &Project, arguments: &[&str]) -> Result<Self> {
        let command = cmd!(project.sh, "cargo {arguments...} --message-format=json-render-diagnostics");
        eprintln!("$ {command}");
        let mut build = Self::default();
        for line in command.read()?.lines() {
            let message: Value = serde_json::from_str(line)?;
            build.executables.extend(Executable::from_message(&message));
        }
        Ok(build)
    }
}

impl Executable {
    fn from_message(message: &Value) -> Option<Self> {
        Some(Self {
            path: message["executable"].as_str()?.into(),
            name: message["target"]["name"].as_str()?.into(),
            kind: message["target"]["kind"][0].as_str()?.into(),
            is_test: message["profile"]["test"].as_bool()?,
            manifest: message["manifest_path"].as_str()?.into(),
        })
    }
}
