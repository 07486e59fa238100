//! Starting threads, with an error where rayon would panic.

use std::error::Error as _;
use std::fmt::Display;
use std::sync::LazyLock;

use rayon::ThreadPoolBuilder;

use crate::{Error, Result};

/// The threads of the rayon pool that this thread would use. The global one is started if need be.
pub(crate) fn pool_size() -> Result<usize> {
    // rayon tries once. An error without a source says that the pool was there already.
    static GLOBAL: LazyLock<Result<()>> = LazyLock::new(|| match ThreadPoolBuilder::new().build_global() {
        Err(error) if error.source().is_some() => Err(cannot_start(error)),
        _ => Ok(()),
    });
    if rayon::current_thread_index().is_none() {
        GLOBAL.clone()?;
    }
    Ok(rayon::current_num_threads())
}

pub(crate) fn cannot_start(reason: impl Display) -> Error {
    Error::Unavailable { device: "a new thread".into(), reason: reason.to_string() }
}
