//! Pageable host data through a [`Pipeline`], against the link's two-way rate.

use std::num::NonZero;

use anyhow::Result;
use warpmat::{Device, Pipeline, Strides};

use super::setup::{self, Arenas};
use crate::base::cell::Cell;
use crate::data::operand::Operand;
use crate::data::problem::{Action, Contender, Problem};
use crate::machine::{Cpu, Machine, with_slices};
use crate::ops::operation::Operation;

/// The pipeline's settings. Given several, it prints the rate of each and records the first.
#[derive(clap::Args)]
pub struct StreamSettings {
    /// The threads of the stream case [default: the pipeline's own]
    #[arg(long, value_delimiter = ',')]
    stream_threads: Vec<NonZero<usize>>,
    /// The device memory of the stream case; less of it makes smaller pieces
    #[arg(long, value_delimiter = ',', default_value = "1024")]
    stream_limit_mib: Vec<u16>,
}

pub fn time(device: &Device, operation: &Operation, cell: &Cell, settings: &StreamSettings) -> Result<f64> {
    let (host, mut arenas) = (Cpu(Device::cpu()), Arenas::default());
    let problem = setup::problem(&host, &mut arenas, operation, cell)?;
    let threads = settings.stream_threads.iter().copied().map(Some);
    let mut times = Vec::new();
    for threads in threads.chain(settings.stream_threads.is_empty().then_some(None)) {
        for &limit_mib in &settings.stream_limit_mib {
            let pipeline = Pipeline::new(std::slice::from_ref(device), usize::from(limit_mib) << 20)?;
            let us = time_pipeline(&problem, threads.into_iter().fold(pipeline, Pipeline::threads))?;
            let threads = threads.map_or("default".to_owned(), |threads| threads.to_string());
            eprintln!("{cell}, {threads} threads, {limit_mib} MiB: {}", rate(operation, cell, us));
            times.push(us);
        }
    }
    Ok(times[0])
}

/// The time of pinned copies of the same bytes, up and down at once.
pub fn floor(machine: &dyn Machine, operation: &Operation, cell: &Cell) -> Result<f64> {
    let us = machine.two_way_time(operation.bytes_moved(cell) / 2)?;
    eprintln!("{cell}, pinned copies: {}", rate(operation, cell, us));
    Ok(us)
}

fn rate(operation: &Operation, cell: &Cell, us: f64) -> String {
    format!("{:.1} GB/s each way", operation.gigabytes_a_second_each_way(cell, us))
}

/// The case is the `f32` inverse's alone.
fn time_pipeline(problem: &Problem<'_>, mut pipeline: Pipeline) -> Result<f64> {
    let (host, ([a], [y])) = (problem.machine, problem.operands());
    let view = |operand: Operand| -> Result<_> {
        Ok(operand.span.flat::<f32>(host.device())?.strided(
            0,
            operand.shape,
            Strides::row_major(operand.shape),
        )?)
    };
    let (input, mut output) = (view(a)?, view(y)?);
    let run: Action<'_> = Box::new(|| {
        Ok(with_slices(a.span, problem.status, |_, status| {
            pipeline.run([input.view()], [output.view_mut()], Some(status), |device, [a], [y], status| {
                device.inverse_into(a, y, status)
            })
        })?)
    });
    problem.poison()?;
    Contender::new(problem.clone(), [run]).time(host, 1)
}
