//! warpmat's operations on `.npy` files.

// They panic when they cannot write.
#![deny(clippy::print_stderr, clippy::print_stdout)]

mod chunks;
mod commands;
mod decompositions;
mod devices;
mod explain;
mod findings;
mod header;
mod input;
mod interrupt;
mod number;
mod operands;
mod output;
mod report;
mod request;
mod run;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::Operation;
use crate::interrupt::Interrupted;
use crate::report::say;

const SOME_MATRICES_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  some matrices failed; the outputs are written, with NaN for those
  2  bad input or no such device; existing files are untouched";

/// Batched linear algebra on .npy files of shape (..., rows, columns).
#[derive(Parser)]
#[command(name = "warpmat", version, after_help = EXIT_CODES)]
enum Command {
    #[command(flatten)]
    Operation(Box<Operation>),
    /// List the devices, and say why any cannot be used
    Devices,
}

fn main() -> ExitCode {
    let matches = Command::command().get_matches();
    let name = matches.subcommand_name().unwrap_or_default();
    let result = match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Devices => devices::list().map(|()| None),
        Command::Operation(operation) => match operation.request() {
            request if request.explain => explain::print(name, &request).map(|()| None),
            request => run::run(name, &request),
        },
    };
    match result {
        Ok(None) => ExitCode::SUCCESS,
        Ok(Some(failures)) => {
            say(format!("error: {failures}"));
            ExitCode::from(SOME_MATRICES_FAILED)
        }
        Err(error) => {
            say(format!("error: {error:#}"));
            ExitCode::from(error.downcast_ref().map_or(BAD_INPUT, Interrupted::exit_code))
        }
    }
}
