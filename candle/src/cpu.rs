//! Tensors on the CPU.

use candle_core::{CpuStorage, Error, Layout, Result};
use warpmat::{BatchMut, BatchRef, Device, Shape};

use crate::layout::matrices;
use crate::storage::{Float, Storage};

impl Storage for CpuStorage {
    fn compute<T: Float>(
        inputs: &[(&Self, &Layout)],
        shape: Shape,
        run: impl for<'a> FnOnce(&'a Device, &[BatchRef<'a, T>], BatchMut<'a, T>) -> warpmat::Result<()>,
    ) -> Result<Self> {
        let device = Device::cpu();
        let mut views = Vec::new();
        for (storage, layout) in inputs {
            let elements = storage.as_slice::<T>()?;
            let whole = BatchRef::from_slice(&device, elements, Shape::new(1, 1, elements.len()));
            views.push(matrices(whole.map_err(Error::wrap)?, layout)?);
        }

        let mut output = vec![T::default(); shape.count * shape.rows * shape.columns];
        BatchMut::from_slice(&device, &mut output, shape)
            .and_then(|output| run(&device, &views, output))
            .map_err(Error::wrap)?;
        Ok(T::to_cpu_storage_owned(output))
    }
}
