//! This folder against a mock driver, and what only a real one can show.

mod capture;
mod failures;
mod loading;
mod mock;
mod model;
mod starting;
mod streams;

use super::Cuda;

pub fn gpu() -> Cuda {
    Cuda::open(0, None).expect("this test needs a GPU")
}
