//! Measures the selected cells, and prints their times.

pub mod first_call;
pub mod fused;
mod measure;
mod mixed;
mod selection;
mod setup;
mod stream;
pub mod sweep;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use self::measure::{Bench, Entrant};
use self::selection::Selection;
use self::stream::StreamSettings;
use crate::base::cell::{Case, Cell, FLOOR, Record, WARPMAT};
use crate::{machine, ops};

#[derive(clap::Args)]
pub struct RunOptions {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    stream: StreamSettings,
    /// Print one JSON line a measurement, instead of a table
    #[arg(long)]
    json: bool,
}

pub fn run(RunOptions { selection, stream, json }: &RunOptions) -> Result<ExitCode> {
    let cells = selection.cells();
    ensure!(!cells.is_empty(), "no cell matches the filters");
    let machine = machine::open(selection.device)?;
    eprintln!("{} cells on {}", cells.len(), machine.describe()?);

    let (mut bench, mut printer) = (Bench::new(&*machine), Printer { json: *json, failures: 0 });
    for cells in cells.chunk_by(|a, b| a.case == b.case) {
        if cells[0].case == Case::FirstCall {
            for group in cells.chunks(first_call::GROUP).filter(|_| selection.wants_peer(WARPMAT)) {
                let mut times = group.iter().zip(first_call::time(group));
                times.try_for_each(|(cell, time)| printer.print(cell, [(WARPMAT, time)]))?;
            }
            continue;
        }
        for cell in cells {
            let operation = ops::named(&cell.op)?;
            let streams = cell.case.streams();
            let mut time = |entrant| match entrant {
                Entrant::Warpmat if streams => stream::time(machine.device(), operation, cell, stream),
                Entrant::Floor if streams => stream::floor(&*machine, operation, cell),
                Entrant::Warpmat | Entrant::BySize | Entrant::Peer(_) | Entrant::Floor => {
                    bench.time(operation, cell, entrant)
                }
            };
            let entrants = Entrant::all(operation, cell)
                .into_iter()
                .filter(|entrant| selection.wants_peer(entrant.name()));
            printer.print(cell, entrants.map(|entrant| (entrant.name(), time(entrant))))?;
        }
    }
    if printer.failures > 0 {
        eprintln!("{} measurements failed", printer.failures);
    }
    Ok(if printer.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Printer {
    json: bool,
    failures: usize,
}

impl Printer {
    fn print(
        &mut self,
        cell: &Cell,
        times: impl IntoIterator<Item = (&'static str, Result<f64>)>,
    ) -> Result<()> {
        let mut records = Vec::new();
        for (peer, time) in times {
            match time {
                Ok(us) => records.push(Record {
                    cell: cell.clone(),
                    peer: peer.to_owned(),
                    us: (us * 100.0).round() / 100.0,
                }),
                Err(error) => {
                    self.failures += 1;
                    eprintln!("FAILED {cell}, {peer}: {error:#}");
                }
            }
        }
        if self.json {
            for record in &records {
                println!("{}", serde_json::to_string(record)?);
            }
        } else if !records.is_empty() {
            println!("{:<46}{}", cell.to_string(), table_row(&records));
        }
        Ok(())
    }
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
