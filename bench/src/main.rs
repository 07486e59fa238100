//! Times warpmat beside the memory floor and its peers, and checks every result that it times.

mod cell;
mod check;
mod machine;
mod matrix;
mod measure;
mod memory;
mod mixed;
mod plan;
mod problem;
mod report;
mod stream;
mod subject;

use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};

use crate::cell::{Case, Cell, FLOOR, Record, WARPMAT};
use crate::measure::Bench;
use crate::plan::Plan;

/// Times warpmat beside the memory floor and its peers, and checks every result that it times.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    task: Option<Task>,
    #[command(flatten)]
    plan: Plan,
    #[command(flatten)]
    stream: stream::Settings,
    /// Print one JSON line a measurement, instead of a table
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Task {
    /// Turn saved JSON lines into Markdown tables, a list of missed targets and a plot
    Report(report::Options),
    /// Time the first call of this process, for the JSON cell given
    #[command(hide = true)]
    FirstCall { cell: String },
}

fn main() -> Result<ExitCode> {
    sigpipe::reset();
    let arguments = Arguments::parse();
    match &arguments.task {
        None => return run(&arguments),
        Some(Task::Report(options)) => report::run(options)?,
        Some(Task::FirstCall { cell }) => {
            let cell: Cell = serde_json::from_str(cell)?;
            println!("{}", Bench::new(&*machine::open(cell.device)?).first_call(cell)?);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn run(Arguments { plan, stream, json, .. }: &Arguments) -> Result<ExitCode> {
    let cells = plan.cells();
    ensure!(!cells.is_empty(), "no cell matches the filters");
    let machine = machine::open(plan.device)?;
    eprintln!("{} cells on {}", cells.len(), machine.describe()?);

    let mut bench = Bench::new(&*machine);
    let mut failures = 0;
    for cell in cells {
        let mut records = Vec::new();
        for peer in bench.peers(cell).into_iter().filter(|peer| plan.wants_peer(peer)) {
            let time = match cell.case {
                Case::FirstCall => first_call_in_child(cell),
                Case::Stream if peer == FLOOR => stream::floor(&*machine, cell),
                Case::Stream => stream::time(machine.device(), cell, stream),
                _ => bench.time(cell, peer),
            };
            match time {
                Ok(us) => {
                    records.push(Record { cell, peer: peer.to_owned(), us: (us * 100.0).round() / 100.0 })
                }
                Err(error) => {
                    failures += 1;
                    eprintln!("FAILED {cell}, {peer}: {error:#}");
                }
            }
        }
        if *json {
            for record in &records {
                println!("{}", serde_json::to_string(record)?);
            }
        } else if !records.is_empty() {
            println!("{:<46}{}", cell.to_string(), table_row(&records));
        }
    }
    if failures > 0 {
        eprintln!("{failures} measurements failed");
    }
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Only a new process has no kernel loaded.
fn first_call_in_child(cell: Cell) -> Result<f64> {
    let child = Command::new(std::env::current_exe()?)
        .args(["first-call", &serde_json::to_string(&cell)?])
        .env("CUDA_CACHE_DISABLE", "1")
        .output()?;
    ensure!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr).trim());
    Ok(String::from_utf8(child.stdout)?.trim().parse()?)
}

fn table_row(records: &[Record]) -> String {
    let ours = records.iter().find(|record| record.peer == WARPMAT).map(|record| record.us);
    let column = |Record { peer, us, .. }: &Record| match (peer.as_str(), ours) {
        (WARPMAT, _) | (_, None) => format!("{peer} {us:9.1} µs"),
        (FLOOR, Some(ours)) => format!("{:5.2} of the floor ({us:.1})", ours / us),
        (_, Some(ours)) => format!("{:5.2}x {peer} ({us:.1})", us / ours),
    };
    records.iter().map(column).collect::<Vec<_>>().join(" | ")
}
