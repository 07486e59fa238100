//! For tests that run on every device there is, and so can do without a GPU.

use std::io::{self, Write};
use std::{env, thread};

use warpmat::{Error, Result};

/// What was opened on a GPU. Where there is none, the test says so, or fails if
/// `WARPMAT_REQUIRE_GPU=1`. Any other error fails it too.
pub fn without_gpu<T>(opened: Result<T>) -> Option<T> {
    if let Err(error @ Error::Unavailable { .. }) = &opened {
        let is_required = env::var_os("WARPMAT_REQUIRE_GPU").is_some_and(|value| value == "1");
        assert!(!is_required, "WARPMAT_REQUIRE_GPU=1, but {error}");
        // This writes past the test runner's capture, which would hide it.
        let _ = writeln!(io::stderr(), "SKIPPED {}: no GPU", thread::current().name().unwrap_or_default());
        return None;
    }
    Some(opened.unwrap())
}
