//! Spreads slow jobs over threads.

use std::env;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

/// The results in the order of `jobs`. After a failure no other job is begun.
///
/// It takes as many threads as Cargo's `--jobs` allows a build script, and otherwise one a core.
pub fn in_parallel<J: Sync, R: Send>(jobs: &[J], work: impl Fn(&J) -> Result<R> + Sync) -> Result<Vec<R>> {
    let threads = env::var("NUM_JOBS").map_or(Ok(0), |jobs| jobs.parse())?;
    let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
    pool.install(|| jobs.par_iter().with_max_len(1).map(&work).collect())
}
