//! What a machine provides, and what is built on that alone.

use std::sync::Arc;

use anyhow::{Result, bail};
use cudarc::driver::CudaStream;
use warpmat::Device;

use crate::base::memory::Span;

/// A measurement repeats until it has run for about so long, within these counts.
const BUDGET_US: f64 = 5_000.0;
const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 15;

/// Queues some work.
pub type Step<'a> = &'a mut dyn FnMut() -> Result<()>;

pub trait Machine {
    /// The queue that all work goes through, the peers' too.
    fn device(&self) -> &Device;

    /// The same queue, if it is a GPU's.
    fn stream(&self) -> Option<&Arc<CudaStream>> {
        None
    }

    /// The hardware and the versions.
    fn describe(&self) -> Result<String>;

    /// Copies between disjoint spans of one length, as fast as the machine can.
    fn copy(&self, source: Span, target: Span) -> Result<()>;

    /// Sets every bit, which makes NaN of each element type and -1 of a status or a pivot.
    fn poison(&self, span: Span) -> Result<()>;

    /// The microseconds of each of `runs` calls of `run`, with `prepare` off the clock before each.
    fn time(&self, runs: usize, prepare: Step<'_>, run: Step<'_>) -> Result<Vec<f64>>;

    /// The microseconds to upload `bytes` and download as many at once, from and to pinned memory.
    fn two_way_time(&self, _bytes: usize) -> Result<f64> {
        bail!("there is no link between the host and this device")
    }

    /// The median microseconds of `run`, after a warm-up.
    fn median_time(&self, prepare: Step<'_>, run: Step<'_>) -> Result<f64> {
        prepare()?;
        run()?;
        let mut times = self.time(1, prepare, run)?;
        let runs = ((BUDGET_US / times[0]) as usize).clamp(FEWEST_RUNS, MOST_RUNS) | 1;
        times.extend(self.time(runs - 1, prepare, run)?);
        times.sort_by(f64::total_cmp);
        Ok(times[runs / 2])
    }

    /// Fills `span` with copies of `pattern`, which crosses the bus once. No element is under 16 bits.
    fn repeat(&self, span: Span, pattern: &[u16]) -> Result<()> {
        let mut done = size_of_val(pattern).min(span.bytes());
        span.part(0, done).write(self.device(), pattern)?;
        while done < span.bytes() {
            let more = done.min(span.bytes() - done);
            self.copy(span.part(0, more), span.part(done, more))?;
            done += more;
        }
        Ok(())
    }
}
