//! This folder against a mock driver, and what only a real one can show.

mod capture;
mod failures;
mod loading;
mod mock;
mod model;
mod starting;
mod streams;

use super::Cuda;
use crate::skip;

/// The first GPU, unless the test is to be skipped.
pub fn gpu() -> Option<Cuda> {
    skip::without_gpu(Cuda::open(0, None))
}
