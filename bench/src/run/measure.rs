//! The method: poison the outputs, warm up, take the median of several runs, check the result.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::mixed::MixedBatch;
use super::setup::{self, Arenas};
use crate::base::cell::{BY_SIZE, Case, Cell, FLOOR, Hardware, Layout, WARPMAT};
use crate::data::problem::{Contender, Problem};
use crate::machine::Machine;
use crate::ops::operation::{Inputs, Operation, Peer, Route};
use crate::peers::libraries::Libraries;

/// The calls in one run of [`Case::Latency`].
const CALLS_BACK_TO_BACK: usize = 1000;

/// Whatever can be timed on a cell.
#[derive(Clone, Copy)]
pub enum Entrant {
    Warpmat,
    BySize,
    Peer(&'static Peer),
    Floor,
}

impl Entrant {
    pub fn all(operation: &Operation, cell: &Cell) -> Vec<Self> {
        let is_here = |peer: &Peer| match peer.route {
            Route::Cuda(_) => cell.device == Hardware::Cuda,
            Route::Cpu(_) => cell.device == Hardware::Cpu,
        };
        let takes = |peer: &&Peer| is_here(peer) && cell.layout == Layout::RowMajor && (peer.takes)(cell);
        let others = match cell.case {
            Case::Latency | Case::FirstCall => return vec![Self::Warpmat],
            Case::Tenfold | Case::Stream | Case::PinnedStream | Case::Graded | Case::Deficient => Vec::new(),
            Case::Grid
            | Case::Skinny
            | Case::ManyRhs
            | Case::Single
            | Case::Ten
            | Case::SmallBatch
            | Case::Gram => match operation.inputs {
                Inputs::Each(_) => operation.peers.iter().filter(takes).map(Self::Peer).collect(),
                Inputs::MixedSizes => vec![Self::BySize],
            },
        };
        [vec![Self::Warpmat], others, vec![Self::Floor]].concat()
    }

    /// The `peer` of its records.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warpmat => WARPMAT,
            Self::BySize => BY_SIZE,
            Self::Peer(peer) => peer.name,
            Self::Floor => FLOOR,
        }
    }
}

pub struct Bench<'a> {
    machine: &'a dyn Machine,
    libraries: Option<Libraries<'a>>,
    arenas: Arenas,
    /// What the arenas hold now.
    held: Option<(Cell, Problem<'a>)>,
    /// The floor, by the bytes moved.
    floors: HashMap<usize, f64>,
}

impl<'a> Bench<'a> {
    pub fn new(machine: &'a dyn Machine) -> Self {
        let (arenas, held, floors) = Default::default();
        Self { machine, libraries: Libraries::new(machine), arenas, held, floors }
    }

    /// The microseconds that `entrant` takes on `cell`, or an error if its result is wrong.
    pub fn time(&mut self, operation: &Operation, cell: &Cell, entrant: Entrant) -> Result<f64> {
        let contender = match entrant {
            Entrant::Floor => return self.floor(operation.bytes_moved(cell)),
            Entrant::Warpmat => self.warpmat(operation, cell)?,
            Entrant::BySize => self.mixed_batch(operation, cell)?.by_size()?,
            Entrant::Peer(peer) => {
                let problem = self.problem(operation, cell)?;
                match peer.route {
                    Route::Cuda(route) => {
                        route(self.libraries.as_ref().context("this peer needs a GPU")?, problem)?
                    }
                    Route::Cpu(route) => route(problem)?,
                }
            }
        };
        contender.time(self.machine, if cell.case == Case::Latency { CALLS_BACK_TO_BACK } else { 1 })
    }

    /// warpmat's call, with its inputs filled and its outputs poisoned.
    pub fn warpmat(&mut self, operation: &Operation, cell: &Cell) -> Result<Contender<'a>> {
        match operation.inputs {
            Inputs::MixedSizes => self.mixed_batch(operation, cell)?.at_once(),
            Inputs::Each(_) => setup::contender(operation, self.problem(operation, cell)?),
        }
    }

    fn mixed_batch<'b>(&mut self, operation: &'b Operation, cell: &'b Cell) -> Result<MixedBatch<'a, 'b>> {
        self.held = None;
        MixedBatch::new(self.machine, &mut self.arenas, operation, cell)
    }

    fn problem(&mut self, operation: &Operation, cell: &Cell) -> Result<Problem<'a>> {
        let problem = match self.held.take().filter(|(held, _)| held == cell) {
            Some((_, problem)) => problem,
            None => setup::problem(self.machine, &mut self.arenas, operation, cell)?,
        };
        problem.poison()?;
        self.held = Some((cell.clone(), problem.clone()));
        Ok(problem)
    }

    /// A copy reads and writes each byte, so it is half as long as the bytes moved.
    fn floor(&mut self, bytes_moved: usize) -> Result<f64> {
        if let Some(&us) = self.floors.get(&bytes_moved) {
            return Ok(us);
        }
        self.held = None;
        // A ragged end would send the copy down a slower path.
        let (machine, bytes) = (self.machine, (bytes_moved / 2).next_multiple_of(512));
        let source = self.arenas.input(0).reserve(machine.device(), bytes)?;
        let target = self.arenas.output(0).reserve(machine.device(), bytes)?;
        let us = machine.median_time(&mut || Ok(()), &mut || machine.copy(source, target))?;
        self.floors.insert(bytes_moved, us);
        Ok(us)
    }
}
