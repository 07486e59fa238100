//! Pageable host data through a [`Pipeline`], against the link's two-way rate.

use std::num::NonZero;

use anyhow::Result;
use warpmat::{Device, Pipeline};

use crate::cell::Cell;
use crate::machine::{Cpu, Machine, with_slices};
use crate::measure::median_time;
use crate::problem::{Arenas, Contender, Problem};

/// The pipeline's settings. Given several, it prints the rate of each and records the first.
#[derive(clap::Args)]
pub struct Settings {
    /// The threads of the stream case [default: the pipeline's own]
    #[arg(long, value_delimiter = ',')]
    stream_threads: Vec<NonZero<usize>>,
    /// The device memory of the stream case; less of it makes smaller pieces
    #[arg(long, value_delimiter = ',', default_value = "1024")]
    stream_limit_mib: Vec<u16>,
}

pub fn time(device: &Device, cell: Cell, settings: &Settings) -> Result<f64> {
    let (host, mut arenas) = (Cpu(Device::cpu()), Arenas::default());
    let problem = Problem::new(&host, &mut arenas, cell)?;
    let threads = settings.stream_threads.iter().copied().map(Some);
    let mut times = Vec::new();
    for threads in threads.chain(settings.stream_threads.is_empty().then_some(None)) {
        for &limit_mib in &settings.stream_limit_mib {
            let pipeline = Pipeline::new(std::slice::from_ref(device), usize::from(limit_mib) << 20)?;
            let us = time_pipeline(&host, &problem, threads.into_iter().fold(pipeline, Pipeline::threads))?;
            let threads = threads.map_or("default".to_owned(), |threads| threads.to_string());
            eprintln!("{cell}, {threads} threads, {limit_mib} MiB: {}", rate(cell, us));
            times.push(us);
        }
    }
    Ok(times[0])
}

/// The time of pinned copies of the same bytes, up and down at once.
pub fn floor(machine: &dyn Machine, cell: Cell) -> Result<f64> {
    let us = machine.two_way_time(cell.bytes_moved() / 2)?;
    eprintln!("{cell}, pinned copies: {}", rate(cell, us));
    Ok(us)
}

fn rate(cell: Cell, us: f64) -> String {
    format!("{:.1} GB/s each way", cell.bytes_moved() as f64 / 2.0 / us / 1e3)
}

fn time_pipeline(host: &Cpu, problem: &Problem, mut pipeline: Pipeline) -> Result<f64> {
    let (a, mut y) = (problem.a.view::<f32>(&host.0)?, problem.result.view::<f32>(&host.0)?);
    let mut contender = Contender::new(problem, || {
        Ok(with_slices(problem.a.span, problem.status, |_, status| {
            pipeline.run([a.view()], [y.view_mut()], Some(status), |device, [a], [y], status| {
                device.inverse_into(a, y, status)
            })
        })?)
    });
    problem.poison(host)?;
    let us = median_time(host, &mut contender.prepare, &mut contender.run)?;
    problem.check(&host.0, &contender)?;
    Ok(us)
}
