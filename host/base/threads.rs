//! Starting threads, with an error where rayon would panic.

use std::error::Error as _;
use std::fmt::Display;
use std::process;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon::ThreadPoolBuilder;

use crate::{Error, Result};

/// The threads of the rayon pool that this thread would use. The global one is started if need be.
pub(crate) fn pool_size() -> Result<usize> {
    // rayon tries once. An error without a source says that the pool was there already.
    static GLOBAL: LazyLock<Result<()>> = LazyLock::new(|| match ThreadPoolBuilder::new().build_global() {
        Err(error) if error.source().is_some() => Err(cannot_start(error)),
        _ => Ok(()),
    });
    // Not a lock, which a fork could leave held.
    static OWNER: AtomicU32 = AtomicU32::new(0);
    if rayon::current_thread_index().is_none() {
        // A forked child has the pool without its threads, and would wait for them for ever.
        let earlier = OWNER.compare_exchange(0, process::id(), Ordering::SeqCst, Ordering::SeqCst);
        if earlier.is_err_and(|owner| owner != process::id()) {
            return Err(cannot_start("the pool of threads stayed behind when this process was forked"));
        }
        GLOBAL.clone()?;
    }
    Ok(rayon::current_num_threads())
}

pub(crate) fn cannot_start(reason: impl Display) -> Error {
    Error::Unavailable { device: "a new thread".into(), reason: reason.to_string() }
}
