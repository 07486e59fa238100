//! Saved measurements, as Markdown and as a plot.

#[cfg(feature = "plot")]
mod plot;
mod results;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use self::results::{Baseline, Results};
use crate::cell::{Case, Cell, Hardware, Layout};

#[derive(clap::Args)]
pub struct Options {
    /// Files written by `--json`. A later measurement replaces an earlier one
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Print only the missed targets, and the cells where a peer wins
    #[arg(long)]
    brief: bool,
    /// Draw time against n, as SVG
    #[cfg(feature = "plot")]
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut results = Results::default();
    for path in &options.files {
        let add = |results: &mut Results| results.add(&fs::read_to_string(path)?);
        add(&mut results).with_context(|| path.display().to_string())?;
    }
    if !options.brief {
        print_tables(&results);
    }
    print_misses(&results);
    print_losses(&results);
    #[cfg(feature = "plot")]
    if let Some(path) = &options.plot {
        plot::draw(&results, path)?;
    }
    Ok(())
}

/// One table an operation, with a row for each size and a column for each type.
fn print_tables(results: &Results) {
    println!(
        "Each entry is warpmat's time in µs / that time over the floor / its speed over the best peer's."
    );
    let mut tables = BTreeMap::<_, Vec<Cell>>::new();
    for cell in results.cells() {
        tables
            .entry((cell.device, cell.case, cell.layout != Layout::RowMajor, cell.op))
            .or_default()
            .push(cell);
    }
    for ((device, case, other_layouts, op), cells) in tables {
        let details = [
            (case != Case::Grid).then(|| format!(", {case}")),
            other_layouts.then(|| ", other layouts".to_owned()),
            (device == Hardware::Cpu).then(|| ", on the CPU".to_owned()),
        ];
        println!("\n### {op}{}\n", details.into_iter().flatten().collect::<String>());
        let columns: BTreeSet<_> = cells.iter().map(|cell| (cell.dtype, cell.layout)).collect();
        let heading = |&(dtype, layout): &_| match layout {
            Layout::RowMajor => format!(" {dtype} |"),
            _ => format!(" {dtype} {layout} |"),
        };
        println!("| n |{}", columns.iter().map(heading).collect::<String>());
        println!("|--:|{}", "--:|".repeat(columns.len()));
        for (n, mk) in cells.iter().map(|cell| (cell.n, cell.mk)).collect::<BTreeSet<_>>() {
            let find = |column| cells.iter().find(|c| (c.n, c.mk, (c.dtype, c.layout)) == (n, mk, column));
            let text = |&column: &_| {
                format!(" {} |", find(column).map_or(String::new(), |&cell| entry(results, cell)))
            };
            println!(
                "| {} |{}",
                Cell { n, mk, ..cells[0] }.size(),
                columns.iter().map(text).collect::<String>()
            );
        }
    }
}

fn entry(results: &Results, cell: Cell) -> String {
    let parts = [
        results
            .over(cell, Baseline::Microsecond)
            .map(|us| if us < 100.0 { format!("{us:.1}") } else { format!("{us:.0}") }),
        results.over(cell, Baseline::Floor).map(|ratio| format!("{ratio:.2}")),
        results.over(cell, Baseline::BestPeer).map(|ratio| format!("{:.1}x", ratio.recip())),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" / ")
}

fn print_misses(results: &Results) {
    let (mut met, mut unmeasured) = (0, 0);
    let mut misses = List::default();
    for cell in results.cells() {
        for target in targets::of(cell) {
            match results.over(cell, target.baseline) {
                None => unmeasured += 1,
                Some(ratio) if ratio <= target.limit => met += 1,
                Some(ratio) => misses.add(cell, target.to_string(), target.quote(ratio)),
            }
        }
    }
    println!("\n### Missed targets\n");
    println!(
        "{met} are met, {} are missed, and {unmeasured} lack the measurement to compare with.",
        misses.len()
    );
    misses.print("Target");
}

fn print_losses(results: &Results) {
    let mut losses = List::default();
    for cell in results.cells() {
        if let Some(ratio) = results.over(cell, Baseline::BestPeer).filter(|&ratio| ratio > 1.0) {
            let peer = results.best_peer(cell).map_or("", |(peer, _)| peer);
            losses.add(cell, peer.to_owned(), format!("{ratio:.2}"));
        }
    }
    println!("\n### Where a peer wins\n");
    println!("{} cells, each with warpmat's time over the peer's.", losses.len());
    losses.print("Peer");
}

/// Cells with a figure each, on one row for each series and subject.
#[derive(Default)]
struct List(Vec<(String, String, Vec<String>)>);

impl List {
    fn add(&mut self, cell: Cell, subject: String, figure: String) {
        let (series, entry) = (cell.series(), format!("{} ({figure})", cell.size()));
        match self.0.iter_mut().find(|row| row.0 == series && row.1 == subject) {
            Some(row) => row.2.push(entry),
            None => self.0.push((series, subject, vec![entry])),
        }
    }

    fn len(&self) -> usize {
        self.0.iter().map(|row| row.2.len()).sum()
    }

    fn print(&self, subject: &str) {
        if !self.0.is_empty() {
            println!("\n| Cells | {subject} | n (measured) |\n|---|---|---|");
        }
        for (series, subject, entries) in &self.0 {
            println!("| {series} | {subject} | {} |", entries.join(", "));
        }
    }
}
