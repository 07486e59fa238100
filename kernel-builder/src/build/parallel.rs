//! Spreads slow jobs over threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use anyhow::Result;

/// The results in the order of `jobs`. After a failure no other job is begun.
///
/// It takes as many threads as Cargo's `--jobs` allows a build script, and otherwise one a core.
pub fn in_parallel<J: Sync, R: Send>(jobs: &[J], work: impl Fn(&J) -> Result<R> + Sync) -> Result<Vec<R>> {
    let threads = match env::var("NUM_JOBS") {
        Ok(jobs) => jobs.parse()?,
        Err(_) => thread::available_parallelism()?.get(),
    };
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < jobs.len());
    let stop = |_: &_| next.store(jobs.len(), Ordering::Relaxed);
    let worker = || -> Vec<_> {
        std::iter::from_fn(take).map(|index| (index, work(&jobs[index]).inspect_err(stop))).collect()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, worker)).collect();
        let own = worker();
        others.into_iter().flat_map(|other| other.join().expect("a job does not panic")).chain(own).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
