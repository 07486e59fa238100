//! What candle's CPU and CUDA storage have in common.

use candle_core::backend::BackendStorage;
#[cfg(feature = "cuda")]
use candle_core::cuda::{CudaDType, cudarc::driver::DeviceRepr};
use candle_core::{Layout, Result, WithDType};
use warpmat::{BatchMut, BatchRef, Device, Element, Shape};

/// An element of both libraries.
#[cfg(feature = "cuda")]
pub(crate) trait Float: Element + WithDType + CudaDType + DeviceRepr {}
/// An element of both libraries.
#[cfg(not(feature = "cuda"))]
pub(crate) trait Float: Element + WithDType {}

impl Float for f32 {}
impl Float for f64 {}
impl Float for warpmat::f16 {}
impl Float for warpmat::bf16 {}

pub(crate) trait Storage: BackendStorage {
    /// Lends `run` the inputs where they lie, and a new output of `shape`, which it fills.
    fn compute<T: Float>(
        inputs: &[(&Self, &Layout)],
        shape: Shape,
        run: impl for<'a> FnOnce(&'a Device, &[BatchRef<'a, T>], BatchMut<'a, T>) -> warpmat::Result<()>,
    ) -> Result<Self>;
}
