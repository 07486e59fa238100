//! The host's cores, timed by the wall clock.

use std::slice;
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;
use warpmat::Device;

use super::interface::{Machine, Step};
use crate::base::memory::Span;

pub struct Cpu(pub Device);

/// Lends `run` two disjoint spans of host memory.
pub fn with_slices<T: bytemuck::Pod, R>(
    source: Span,
    target: Span,
    run: impl FnOnce(&[T], &mut [T]) -> R,
) -> R {
    let len = |span: Span| span.bytes() / size_of::<T>();
    // SAFETY: a CPU's spans are initialised host memory, which nothing else uses during the call.
    unsafe {
        run(
            slice::from_raw_parts(source.pointer(), len(source)),
            slice::from_raw_parts_mut(target.pointer(), len(target)),
        )
    }
}

impl Machine for Cpu {
    fn device(&self) -> &Device {
        &self.0
    }

    fn describe(&self) -> Result<String> {
        Ok(format!("{}, {} threads", self.0.name(), rayon::current_num_threads()))
    }

    fn copy(&self, source: Span, target: Span) -> Result<()> {
        let share = source.bytes().div_ceil(rayon::current_num_threads());
        with_slices::<u8, _>(source, target, |source, target| {
            target
                .par_chunks_mut(share)
                .zip(source.par_chunks(share))
                .for_each(|(to, from)| to.copy_from_slice(from));
        });
        Ok(())
    }

    fn poison(&self, span: Span) -> Result<()> {
        self.repeat(span, bytemuck::cast_slice(&[u64::MAX; 4096]))
    }

    fn time(&self, runs: usize, prepare: Step<'_>, run: Step<'_>) -> Result<Vec<f64>> {
        let time = |_| {
            prepare()?;
            let start = Instant::now();
            run()?;
            Ok(start.elapsed().as_secs_f64() * 1e6)
        };
        (0..runs).map(time).collect()
    }
}
