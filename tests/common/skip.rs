//! The one rule for skipping, which every test program includes by its path.

use std::io::{self, Write};
use std::{env, thread};

use warpmat::{Error, Result};

/// What was opened on a GPU. Where there is none, the test says that it is skipped, or fails if
/// `WARPMAT_REQUIRE_GPU=1`. Any other error fails it too.
pub fn without_gpu<T>(opened: Result<T>) -> Option<T> {
    if let Err(error @ Error::Unavailable { .. }) = &opened {
        let is_required = env::var_os("WARPMAT_REQUIRE_GPU").is_some_and(|value| value == "1");
        assert!(!is_required, "WARPMAT_REQUIRE_GPU=1, but {error}");
        because("no GPU");
        return None;
    }
    Some(opened.unwrap())
}

/// Writes past the test runner's capture, which would hide it.
pub fn because(reason: &str) {
    let _ = writeln!(io::stderr(), "SKIPPED {}: {reason}", thread::current().name().unwrap_or_default());
}
