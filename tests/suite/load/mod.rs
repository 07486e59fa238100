//! Holding up under a program's load: threads, huge batches, long runs, full memory and graph captures.

mod capture;
#[cfg(feature = "decompositions")]
mod decompositions;
mod gauge;
mod huge;
mod memory;
mod threads;

use std::env;
use std::process::Command;

/// Runs a GPU test where no kernel has been loaded yet.
fn in_a_new_process(test: &str) {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.args(["--exact", test]).env("WARPMAT_REQUIRE_GPU", "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}
