//! Whether warpmat has slowed down between two runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::base::cell::{Cell, Record, WARPMAT};

const ALLOWED_PERCENT: f64 = 5.0;

#[derive(clap::Args)]
pub struct Runs {
    /// The JSON lines to compare with
    old: PathBuf,
    /// The JSON lines to judge. Of several records of a cell, in either file, the fastest counts
    new: PathBuf,
}

pub fn run(runs: &Runs) -> Result<ExitCode> {
    let (old, new) = (fastest_times(&runs.old)?, fastest_times(&runs.new)?);
    let both: Vec<_> = old.iter().filter_map(|(cell, &old)| Some((cell, old, *new.get(cell)?))).collect();
    ensure!(!both.is_empty(), "the runs have no cell of warpmat in common, with the same batch");

    let slower: Vec<_> =
        both.iter().filter(|(_, old, new)| new * 100.0 > old * (100.0 + ALLOWED_PERCENT)).collect();
    for (cell, old, new) in &slower {
        println!("{:<46}{old:10.1} to {new:10.1} µs  {:+6.1}%", cell.to_string(), (new / old - 1.0) * 100.0);
    }
    println!(
        "{} of {} cells are more than {ALLOWED_PERCENT}% slower. {} are only in the old run, and {} only in the new.",
        slower.len(),
        both.len(),
        old.len() - both.len(),
        new.len() - both.len(),
    );
    Ok(if slower.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Noise only adds time, so a cell in doubt can be run again and appended.
fn fastest_times(path: &Path) -> Result<BTreeMap<Cell, f64>> {
    let mut times = BTreeMap::new();
    for Record { cell, us, .. } in Record::read_all(path)?.into_iter().filter(|record| record.peer == WARPMAT)
    {
        times.entry(cell).and_modify(|fastest| *fastest = us.min(*fastest)).or_insert(us);
    }
    Ok(times)
}
