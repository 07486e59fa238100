//! Host data through a [`Pipeline`], against the link's two-way rate.

use std::num::NonZero;

use anyhow::Result;
use warpmat::{BatchMut, BatchRef, Device, Pipeline};

use super::setup::{self, Arenas};
use crate::base::cell::{Case, Cell};
use crate::data::problem::Problem;
use crate::machine::{Cpu, Machine};
use crate::ops::operation::Operation;

/// The pipeline's settings. Given several, it prints the rate of each and records the first.
#[derive(clap::Args)]
pub struct StreamSettings {
    /// The threads of the stream case [default: the pipeline's own]
    #[arg(long, value_delimiter = ',')]
    stream_threads: Vec<NonZero<usize>>,
    /// The device memory of the stream case; less of it makes smaller chunks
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
            let pipeline = threads.into_iter().fold(pipeline, Pipeline::threads);
            let us = time_pipeline(
                &problem,
                pipeline,
                if cell.case == Case::PinnedStream { device } else { &host.0 },
            )?;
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

/// The case is the `f32` inverse's alone. The data is in memory that `owner` pins, which the CPU does not.
fn time_pipeline(problem: &Problem<'_>, mut pipeline: Pipeline, owner: &Device) -> Result<f64> {
    let (host, ([a], [y])) = (problem.machine, problem.operands());
    let (cpu, shape, values) = (host.device(), a.shape, a.span.read::<f32>(host.device())?);
    let (mut input, mut output) = (owner.pinned(values.len())?, owner.pinned(values.len())?);
    let mut status = vec![-1; shape.count];
    input.copy_from_slice(&values);
    output.fill(f32::NAN);
    let us = host.median_time(&mut || Ok(()), &mut || {
        let (a, y) =
            (BatchRef::from_slice(cpu, &input, shape)?, BatchMut::from_slice(cpu, &mut output, shape)?);
        Ok(pipeline
            .run([a], [y], Some(&mut status), |device, [a], [y], status| device.inverse_into(a, y, status))?)
    })?;
    y.span.write(cpu, &output)?;
    problem.status.write(cpu, &status)?;
    problem.verify().map(|()| us)
}
