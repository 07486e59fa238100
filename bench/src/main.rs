//! Times warpmat beside the memory floor and its peers, and checks every result that it times.
//!
//! Imports run down this list: `run`, `report` and `compare`; `ops`; `peers`; `data`; `machine`; `base`.

mod base;
mod compare;
mod data;
mod machine;
mod ops;
mod peers;
mod report;
mod run;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Times warpmat beside the memory floor and its peers, and checks every result that it times.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    tool: Option<Tool>,
    #[command(flatten)]
    run: run::RunOptions,
}

#[derive(Subcommand)]
enum Tool {
    /// Rewrite the tables and plots of docs/benchmarks.md from docs/benchmarks.jsonl, and print the README's table
    Report(report::ReportOptions),
    /// List the cells where warpmat has become more than 5% slower, and fail if there are any
    Compare(compare::Runs),
    /// Time random operations, types, shapes and layouts, and list those furthest from their limit or behind a peer
    Sweep(run::sweep::SweepOptions),
    /// Time a Kalman step and a log-density as programs, and print a JSON line for each size
    Fused(run::fused::FusedOptions),
    /// Time the first call of this process, for the JSON cell given
    #[command(hide = true)]
    FirstCall { cell: String },
}

fn main() -> Result<ExitCode> {
    sigpipe::reset();
    let arguments = Arguments::parse();
    match &arguments.tool {
        None => return run::run(&arguments.run),
        Some(Tool::Compare(runs)) => return compare::run(runs),
        Some(Tool::Sweep(options)) => return run::sweep::run(options),
        Some(Tool::Fused(options)) => run::fused::run(options)?,
        Some(Tool::Report(options)) => report::run(options)?,
        Some(Tool::FirstCall { cell }) => run::first_call::serve(&serde_json::from_str(cell)?)?,
    }
    Ok(ExitCode::SUCCESS)
}
