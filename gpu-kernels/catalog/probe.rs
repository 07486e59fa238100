//! The test of `arch`.

use crate::abi::ProbeArgs;
use crate::entry::catalog;
use crate::programs::probe::Probe;

catalog! {
    /// The primitives, for their test.
    PROBE: ProbeArgs {
        probe_hopper = Probe<true>,   64;
        probe        = Probe<false>,  64;
    }
}
