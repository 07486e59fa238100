//! The element types that `.npy` files and warpmat have in common.

use std::fmt;

use anyhow::{Result, anyhow};
use bytemuck::Pod;
use npyz::AutoSerialize;
use warpmat::{Element, f16};

/// The type that a file's numbers are computed in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Half,
    Single,
    Double,
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Half => "float16",
            Self::Single => "float32",
            Self::Double => "float64",
        })
    }
}

pub trait Real: Element + AutoSerialize + Into<f64> {
    /// That of the type which the arithmetic is done in.
    const EPSILON: f64;

    fn from_f64(value: f64) -> Self;
}

impl Real for f16 {
    const EPSILON: f64 = f32::EPSILON as f64;

    fn from_f64(value: f64) -> Self {
        f16::from_f64(value)
    }
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;

    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;

    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Zeros, or an error where `vec!` would abort.
pub fn zeros<T: Pod>(len: usize) -> Result<Vec<T>> {
    let bytes = len as u128 * size_of::<T>() as u128;
    bytemuck::try_zeroed_vec(len).map_err(|()| anyhow!("out of memory: could not allocate {bytes} bytes"))
}
