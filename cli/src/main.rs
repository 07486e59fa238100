//! warpmat's operations on `.npy` files.

mod arguments;
mod commands;
mod devices;
mod input;
mod interrupt;
mod job;
mod output;
mod real;

use std::process::ExitCode;

use clap::Parser;

use crate::arguments::Command;
use crate::interrupt::Interrupted;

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
            eprintln!("error: {failures}");
            ExitCode::from(SOME_MATRICES_FAILED)
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(error.downcast_ref().map_or(BAD_INPUT, Interrupted::exit_code))
        }
    }
}
