//! Measurements, looked up by cell.

use std::collections::BTreeMap;

use crate::base::cell::{BY_SIZE, Cell, FLOOR, Record, WARPMAT};

/// The latest record of each peer, by its cell with the batch left out.
#[derive(Default)]
pub struct Results(BTreeMap<Cell, BTreeMap<String, Record>>);

impl Results {
    pub fn add(&mut self, record: Record) {
        let cell = Cell { batch: 0, ..record.cell.clone() };
        self.0.entry(cell).or_default().insert(record.peer.clone(), record);
    }

    /// warpmat's records, in the order of their cells.
    pub fn ours(&self) -> impl Iterator<Item = &Record> {
        self.0.values().filter_map(|peers| peers.get(WARPMAT))
    }

    pub fn of(&self, cell: &Cell, peer: &str) -> Option<&Record> {
        self.records(cell).find(|record| record.peer == peer)
    }

    /// The record of the fastest other library.
    pub fn best_peer(&self, cell: &Cell) -> Option<&Record> {
        let others =
            self.records(cell).filter(|record| ![WARPMAT, FLOOR, BY_SIZE].contains(&record.peer.as_str()));
        others.min_by(|a, b| a.us_a_matrix().total_cmp(&b.us_a_matrix()))
    }

    fn records(&self, cell: &Cell) -> impl Iterator<Item = &Record> + use<'_> {
        self.0.get(&Cell { batch: 0, ..cell.clone() }).into_iter().flat_map(BTreeMap::values)
    }
}

impl Record {
    /// Its time over that of `other`, matrix for matrix.
    pub fn over(&self, other: &Self) -> f64 {
        self.us_a_matrix() / other.us_a_matrix()
    }

    /// The library that its peer belongs to.
    pub fn library(&self) -> &str {
        match self.peer.split_once('-') {
            Some(("cublas", _)) => "cuBLAS",
            Some(("cusolver", _)) => "cuSOLVER",
            Some(_) | None => &self.peer,
        }
    }

    fn us_a_matrix(&self) -> f64 {
        self.us / self.cell.batch as f64
    }
}
