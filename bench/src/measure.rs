//! The method: poison the outputs, warm up, take the median of several runs, check the result.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;

use crate::cell::{Case, Cell, FLOOR, Layout, Op, WARPMAT};
use crate::machine::{Machine, Step};
use crate::problem::{Arenas, Problem};
use crate::{mixed, subject};

/// A measurement repeats until it has run for about so long, within these counts.
const BUDGET_US: f64 = 5_000.0;
const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 15;

/// The calls in one run of [`Case::Latency`].
const CALLS_BACK_TO_BACK: usize = 1000;

pub struct Bench<'a> {
    machine: &'a dyn Machine,
    arenas: Arenas,
    /// What the arenas hold now.
    problem: Option<Problem>,
    /// The floor, by the bytes moved.
    floors: HashMap<usize, f64>,
}

impl<'a> Bench<'a> {
    pub fn new(machine: &'a dyn Machine) -> Self {
        Self { machine, arenas: Arenas::default(), problem: None, floors: HashMap::new() }
    }

    /// Everything that can be timed on `cell`.
    pub fn peers(&self, cell: Cell) -> Vec<&'static str> {
        match cell.case {
            Case::Latency | Case::FirstCall => vec![WARPMAT],
            Case::Tenfold | Case::Stream => vec![WARPMAT, FLOOR],
            _ if cell.op == Op::InverseMixed => vec![WARPMAT, mixed::BY_SIZE, FLOOR],
            _ if cell.layout != Layout::RowMajor => vec![WARPMAT, FLOOR],
            _ => [&[WARPMAT], self.machine.peers(cell), &[FLOOR]].concat(),
        }
    }

    /// The microseconds that `peer` takes on `cell`, or an error if its result is wrong.
    pub fn time(&mut self, cell: Cell, peer: &str) -> Result<f64> {
        let machine = self.machine;
        if peer == FLOOR {
            return self.floor(cell.bytes_moved());
        }
        if cell.op == Op::InverseMixed {
            self.problem = None;
            return mixed::time(machine, &mut self.arenas, cell, peer);
        }
        let problem = self.problem(cell)?;
        let mut contender = match peer {
            WARPMAT => subject::contender(machine.device(), &problem)?,
            _ => machine.contender(peer, &problem)?,
        };
        let calls = if cell.case == Case::Latency { CALLS_BACK_TO_BACK } else { 1 };
        let us = median_time(machine, &mut contender.prepare, &mut || {
            (0..calls).try_for_each(|_| (contender.run)())
        })?;
        problem.check(machine.device(), &contender)?;
        Ok(us / calls as f64)
    }

    /// The microseconds until the result of one call is there, with no warm-up.
    pub fn first_call(&mut self, cell: Cell) -> Result<f64> {
        let (device, problem) = (self.machine.device(), self.problem(cell)?);
        let mut contender = subject::contender(device, &problem)?;
        device.synchronize()?;
        let start = Instant::now();
        (contender.run)()?;
        device.synchronize()?;
        let us = start.elapsed().as_secs_f64() * 1e6;
        problem.check(device, &contender)?;
        Ok(us)
    }

    /// The cell's data, with its outputs poisoned.
    fn problem(&mut self, cell: Cell) -> Result<Problem> {
        let problem = match self.problem.take().filter(|problem| problem.cell == cell) {
            Some(problem) => problem,
            None => Problem::new(self.machine, &mut self.arenas, cell)?,
        };
        problem.poison(self.machine)?;
        Ok(*self.problem.insert(problem))
    }

    /// A copy reads and writes each byte, so it is half as long as the bytes moved.
    fn floor(&mut self, bytes_moved: usize) -> Result<f64> {
        if let Some(&us) = self.floors.get(&bytes_moved) {
            return Ok(us);
        }
        self.problem = None;
        // A ragged end would send the copy down a slower path.
        let (machine, bytes) = (self.machine, (bytes_moved / 2).next_multiple_of(512));
        let source = self.arenas.a.reserve(machine.device(), bytes)?;
        let target = self.arenas.result.reserve(machine.device(), bytes)?;
        let us = median_time(machine, &mut || Ok(()), &mut || machine.copy(source, target))?;
        self.floors.insert(bytes_moved, us);
        Ok(us)
    }
}

/// The median microseconds of `run`, after a warm-up.
pub fn median_time(machine: &dyn Machine, prepare: Step<'_>, run: Step<'_>) -> Result<f64> {
    prepare()?;
    run()?;
    let mut times = machine.time(1, prepare, run)?;
    let runs = ((BUDGET_US / times[0]) as usize).clamp(FEWEST_RUNS, MOST_RUNS) | 1;
    times.extend(machine.time(runs - 1, prepare, run)?);
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}
