//! Runs cargo, and reads from its messages where it put things.

use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::{Artifact, Message};
use xshell::cmd;

use crate::Project;

/// Set to 0 for a build that is run only briefly: optimising it takes longer than it saves.
pub const OPTIMISATION: &str = "CARGO_PROFILE_DEV_OPT_LEVEL";

/// Runs a command that builds, and gives each program's path with what Cargo says of it.
pub fn build(project: &Project, arguments: &[&str]) -> Result<Vec<(PathBuf, Artifact)>> {
    let command = cmd!(project.sh, "cargo {arguments...} --message-format=json-render-diagnostics");
    eprintln!("$ {command}");
    let mut programs = Vec::new();
    for message in Message::parse_stream(command.read()?.as_bytes()) {
        if let Message::CompilerArtifact(artifact) = message? {
            programs.extend(artifact.executable.clone().map(|path| (path.into(), artifact)));
        }
    }
    Ok(programs)
}
