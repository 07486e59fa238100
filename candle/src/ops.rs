//! The operations, as candle's custom ops.

#[cfg(feature = "cuda")]
use candle_core::CudaStorage;
use candle_core::{CpuStorage, CustomOp1, CustomOp2, DType, Error, Layout, Result, Shape, Tensor};
use warpmat::{Diagonal, Triangle, bf16, f16};

use crate::layout::evenly_spaced;
use crate::storage::Storage;

/// [`Storage::compute`] for whichever of the listed types the inputs have, with the result's shape.
macro_rules! compute {
    ($op:expr, $inputs:expr, $run:expr) => {
        compute!($op, $inputs, $run, [F32 f32, F64 f64, F16 f16, BF16 bf16])
    };
    ($op:expr, $inputs:expr, $run:expr, [$($dtype:ident $type:ty),*]) => {{
        let (first, layout) = $inputs[0];
        let output = match first.dtype() {
            $(DType::$dtype => Storage::compute::<$type>(&$inputs, $run),)*
            other => Err(Error::UnsupportedDTypeForOp(other, $op.name()).bt()),
        };
        Ok((output?, layout.shape().clone()))
    }};
}

#[derive(Clone, Copy)]
pub(crate) enum Forward {
    Inverse,
    TriangularInverse(Triangle, Diagonal),
    Cholesky(Triangle),
}

impl Forward {
    fn run<S: Storage>(self, inputs: [(&S, &Layout); 1]) -> Result<(S, Shape)> {
        match self {
            Self::Inverse => compute!(self, inputs, |device, a, y| {
                checked(device, a[0].shape(), |status| device.inverse_into(a[0], y, status))
            }),
            Self::TriangularInverse(triangle, diagonal) => compute!(self, inputs, |device, a, y| {
                checked(device, a[0].shape(), |status| {
                    device.triangular_inverse_into(a[0], y, triangle, diagonal, status)
                })
            }),
            Self::Cholesky(triangle) => compute!(
                self,
                inputs,
                |device, a, y| {
                    checked(device, a[0].shape(), |status| device.cholesky_into(a[0], y, triangle, status))
                },
                [F32 f32, F64 f64]
            ),
        }
    }
}

/// Runs an operation on a batch of `shape`, waits, and makes a failed matrix an error.
fn checked(
    device: &warpmat::Device,
    shape: warpmat::Shape,
    operation: impl FnOnce(&mut warpmat::Status) -> warpmat::Result<()>,
) -> warpmat::Result<()> {
    let mut status = device.status(shape.count)?;
    operation(&mut status)?;
    status.check()
}

impl CustomOp1 for Forward {
    fn name(&self) -> &'static str {
        match self {
            Self::Inverse => "inverse",
            Self::TriangularInverse(..) => "triangular_inverse",
            Self::Cholesky(_) => "cholesky",
        }
    }

    fn cpu_fwd(&self, a: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        self.run([(a, layout)])
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(&self, a: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        self.run([(a, layout)])
    }

    fn bwd(&self, _a: &Tensor, y: &Tensor, g: &Tensor) -> Result<Option<Tensor>> {
        match self {
            Self::Inverse => y.apply_op2(&evenly_spaced(g)?, InverseGradient).map(Some),
            _ => Err(Error::BackwardNotSupported { op: self.name() }),
        }
    }
}

/// −Yᵀ G Yᵀ, from Y and G.
struct InverseGradient;

impl InverseGradient {
    fn run<S: Storage>(&self, inputs: [(&S, &Layout); 2]) -> Result<(S, Shape)> {
        compute!(self, inputs, |device, views, da| device.inverse_gradient_into(views[0], views[1], da, None))
    }
}

impl CustomOp2 for InverseGradient {
    fn name(&self) -> &'static str {
        "inverse_gradient"
    }

    fn cpu_fwd(
        &self,
        y: &CpuStorage,
        of_y: &Layout,
        g: &CpuStorage,
        of_g: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        self.run([(y, of_y), (g, of_g)])
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(
        &self,
        y: &CudaStorage,
        of_y: &Layout,
        g: &CudaStorage,
        of_g: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        self.run([(y, of_y), (g, of_g)])
    }
}
