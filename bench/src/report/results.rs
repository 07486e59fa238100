//! Measurements, and the ratios between them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::cell::{Case, Cell, Dtype, FLOOR, Layout, Op, Record, WARPMAT};
use crate::mixed::BY_SIZE;

/// What warpmat's time can be compared with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Baseline {
    Microsecond,
    Second,
    Floor,
    /// The fastest other library. A packed cell is compared with its routine for full storage.
    BestPeer,
    Peer(&'static str),
    /// warpmat on the same size with one thing different, matrix for matrix.
    Inverse,
    F32,
    RowMajor,
    Grid,
}

/// The latest record of each peer, by its cell with the batch left out.
#[derive(Default)]
pub struct Results(BTreeMap<Cell, BTreeMap<String, Record>>);

impl Results {
    pub fn add(&mut self, json_lines: &str) -> Result<()> {
        for (index, line) in json_lines.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let record: Record = serde_json::from_str(line).with_context(|| format!("line {}", index + 1))?;
            self.0.entry(Cell { batch: 0, ..record.cell }).or_default().insert(record.peer.clone(), record);
        }
        Ok(())
    }

    /// The cells that warpmat was timed on.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        self.0.values().filter_map(|peers| Some(peers.get(WARPMAT)?.cell))
    }

    pub fn records(&self, cell: Cell) -> impl Iterator<Item = &Record> {
        self.0.get(&Cell { batch: 0, ..cell }).into_iter().flat_map(BTreeMap::values)
    }

    /// The name of the fastest other library, and its time for one matrix.
    pub fn best_peer(&self, cell: Cell) -> Option<(&str, f64)> {
        self.records(Cell { op: cell.op.unpacked(), ..cell })
            .filter(|record| ![WARPMAT, FLOOR, BY_SIZE].contains(&record.peer.as_str()))
            .map(|record| (record.peer.as_str(), record.us / record.cell.batch as f64))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// warpmat's time over the baseline, if both were measured.
    pub fn over(&self, cell: Cell, baseline: Baseline) -> Option<f64> {
        let baseline = match baseline {
            Baseline::Microsecond => (cell.batch as f64).recip(),
            Baseline::Second => 1e6 / cell.batch as f64,
            Baseline::Floor => self.time_a_matrix(cell, FLOOR)?,
            Baseline::BestPeer => self.best_peer(cell)?.1,
            Baseline::Peer(peer) => self.time_a_matrix(cell, peer)?,
            Baseline::Inverse => self.time_a_matrix(Cell { op: Op::Inverse, ..cell }, WARPMAT)?,
            Baseline::F32 => self.time_a_matrix(Cell { dtype: Dtype::F32, ..cell }, WARPMAT)?,
            Baseline::RowMajor => self.time_a_matrix(Cell { layout: Layout::RowMajor, ..cell }, WARPMAT)?,
            Baseline::Grid => self.time_a_matrix(Cell { case: Case::Grid, ..cell }, WARPMAT)?,
        };
        Some(self.time_a_matrix(cell, WARPMAT)? / baseline)
    }

    fn time_a_matrix(&self, cell: Cell, peer: &str) -> Option<f64> {
        let record = self.records(cell).find(|record| record.peer == peer)?;
        Some(record.us / record.cell.batch as f64)
    }
}
