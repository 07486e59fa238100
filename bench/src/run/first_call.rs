//! The first call of a process. Only a new process has no kernel loaded, so each cell gets one.
//!
//! Creating a context takes far longer than the call. So a group of processes gets ready at once, and
//! then each in turn makes its call while the others are idle.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::measure::Bench;
use crate::base::cell::Cell;
use crate::{machine, ops};

/// Each process holds about a gigabyte of the GPU.
pub const GROUP: usize = 8;

/// The microseconds of each cell's first call.
pub fn time(cells: &[Cell]) -> Vec<Result<f64>> {
    let mut callers: Vec<_> = cells.iter().map(Caller::start).collect();
    callers = callers.into_iter().map(|caller| caller?.until_ready()).collect();
    let times = callers.iter_mut().map(|caller| match caller {
        Ok(caller) => caller.call(),
        Err(error) => bail!("{error:#}"),
    });
    let times = times.collect();
    // Only now may they leave, as the end of a context would hold up another's call.
    callers.iter_mut().flatten().for_each(|caller| drop(caller.child.stdin.take()));
    times
}

/// The other end of [`time`]: gets ready, and makes the call once it has read a line.
pub fn serve(cell: &Cell) -> Result<()> {
    let machine = machine::open(cell.device)?;
    let mut bench = Bench::new(&*machine);
    let mut contender = bench.warpmat(ops::named(&cell.op)?, cell)?;
    machine.device().synchronize()?;
    println!("ready");
    io::stdin().read_line(&mut String::new())?;

    let start = Instant::now();
    contender.run_once()?;
    machine.device().synchronize()?;
    let us = start.elapsed().as_secs_f64() * 1e6;
    contender.verify()?;
    println!("{us}");
    io::stdin().read_to_end(&mut Vec::new())?;
    Ok(())
}

/// A process that runs [`serve`]. Its errors go straight to our standard error.
struct Caller {
    child: Child,
    answers: io::Lines<BufReader<ChildStdout>>,
}

impl Caller {
    fn start(cell: &Cell) -> Result<Self> {
        let mut child = Command::new(std::env::current_exe()?)
            .args(["first-call", &serde_json::to_string(cell)?])
            .env("CUDA_CACHE_DISABLE", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        Ok(Self { child, answers })
    }

    fn until_ready(mut self) -> Result<Self> {
        self.answer()?;
        Ok(self)
    }

    fn call(&mut self) -> Result<f64> {
        writeln!(self.child.stdin.as_mut().expect("it is piped"))?;
        Ok(self.answer()?.parse()?)
    }

    fn answer(&mut self) -> Result<String> {
        Ok(self.answers.next().context("its process ended early")??)
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        // It has answered or failed by now, so its exit status adds nothing.
        let _ = self.child.wait();
    }
}
