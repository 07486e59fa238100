//! warpmat's operations on `.npy` files.

// They panic when they cannot write.
#![deny(clippy::print_stderr, clippy::print_stdout)]

mod arguments;
mod commands;
mod devices;
mod header;
mod input;
mod interrupt;
mod job;
mod output;
mod real;
mod report;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Command;
use crate::interrupt::Interrupted;
use crate::report::say;

const SOME_MATRICES_FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Devices => devices::list().map(|()| None),
        Command::Operation(operation) => commands::run(&operation),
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
