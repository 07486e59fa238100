//! warpmat's tasks, as candle's custom ops.

use std::sync::Arc;

#[cfg(feature = "cuda")]
use candle_core::CudaStorage;
use candle_core::{CpuStorage, CustomOp1, CustomOp2, DType, Error, Layout, Result, Shape, Tensor};
use warpmat::untyped::{self, Input, StatusUse, Task};
use warpmat::{bf16, f16};

use crate::layout::{evenly_spaced, is_evenly_spaced, split_dims};
use crate::storage::{Float, Storage};

/// The gradients of the inputs, from the inputs, the result and its gradient.
pub(crate) type Backward<const N: usize> =
    dyn Fn([&Tensor; N], &Tensor, &Tensor) -> Result<[Tensor; N]> + Send + Sync;

/// The most that a partly broadcast operand is expanded to. Beyond it, the call goes in pieces.
const MOST_EXPANDED_BYTES: usize = 64 << 20;

/// A task of `N` inputs and one output.
#[derive(Clone)]
pub(crate) struct Op<const N: usize> {
    task: Task,
    /// An op without one is a step of another's backward pass, and never waits for its status.
    backward: Option<Arc<Backward<N>>>,
}

impl<const N: usize> Op<N> {
    pub fn forward(
        task: Task,
        backward: impl Fn([&Tensor; N], &Tensor, &Tensor) -> Result<[Tensor; N]> + Send + Sync + 'static,
    ) -> Self {
        Self { task, backward: Some(Arc::new(backward)) }
    }

    pub fn step(task: Task) -> Self {
        Self { task, backward: None }
    }

    fn run<S: Storage>(&self, inputs: [(&S, &Layout); N]) -> Result<(S, Shape)> {
        let dtype = inputs[0].0.dtype();
        let typed = [
            (DType::F32, Self::run_as::<S, f32> as fn(&Self, &[(&S, &Layout)]) -> Result<(S, Shape)>),
            (DType::F64, Self::run_as::<S, f64>),
            (DType::F16, Self::run_as::<S, f16>),
            (DType::BF16, Self::run_as::<S, bf16>),
        ];
        let description = self.task.description();
        let takes = |own: &DType| description.types.iter().any(|element| element.to_string() == own.as_str());
        match typed.into_iter().find(|(own, _)| *own == dtype && takes(own)) {
            Some((_, run)) => run(self, &inputs),
            None => Err(Error::UnsupportedDTypeForOp(dtype, description.name).bt()),
        }
    }

    fn run_as<S: Storage, T: Float>(&self, inputs: &[(&S, &Layout)]) -> Result<(S, Shape)> {
        let description = self.task.description();
        let dims = inputs.iter().map(|(_, layout)| split_dims(layout.dims())).collect::<Result<Vec<_>>>()?;
        let sizes = description.sizes(dims.iter().map(|&(_, batch)| batch)).map_err(Error::wrap)?;
        let shape = description.outputs[0].shape(sizes);
        let output = S::compute::<T>(inputs, shape, |device, inputs, output| {
            let inputs: Vec<_> = inputs.iter().copied().map(Input::from).collect();
            let writes_status = description.status == StatusUse::Written;
            let mut status = writes_status.then(|| device.status(shape.count)).transpose()?;
            untyped::run(device, self.task, &inputs, &mut [output.into()], status.as_mut())?;
            status.filter(|_| self.backward.is_some()).map_or(Ok(()), |status| status.check())
        })?;
        Ok((output, [dims[0].0, &[shape.rows, shape.columns]].concat().into()))
    }

    fn gradients(&self, inputs: [&Tensor; N], result: &Tensor, g: &Tensor) -> Result<[Option<Tensor>; N]> {
        let backward =
            self.backward.as_ref().ok_or(Error::BackwardNotSupported { op: self.task.description().name })?;
        Ok(backward(inputs, result, g)?.map(Some))
    }
}

impl Op<1> {
    pub fn apply(self, a: &Tensor) -> Result<Tensor> {
        evenly_spaced(a)?.apply_op1(self)
    }
}

impl Op<2> {
    /// The leading dimensions broadcast, as in NumPy.
    pub fn apply(self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let (own_a, own_b) = (split_dims(a.dims())?.0, split_dims(b.dims())?.0);
        let Some(leading) = untyped::broadcast_axes(own_a, own_b) else {
            candle_core::bail!(
                "the leading dimensions of {:?} and {:?} do not broadcast",
                a.dims(),
                b.dims()
            );
        };
        let spread = |tensor: &Tensor, own: &[usize]| match own == leading {
            true => Ok(tensor.clone()),
            false => tensor.broadcast_as([&leading, &tensor.dims()[own.len()..]].concat()),
        };
        let (a, b) = (spread(a, own_a)?, spread(b, own_b)?);
        let is_too_large = |tensor: &Tensor| {
            !is_evenly_spaced(tensor)
                && tensor.elem_count() * tensor.dtype().size_in_bytes() > MOST_EXPANDED_BYTES
        };
        let shortest = (0..leading.len()).filter(|&axis| leading[axis] > 1).min_by_key(|&axis| leading[axis]);
        let Some(axis) = shortest.filter(|_| is_too_large(&a) || is_too_large(&b)) else {
            return evenly_spaced(&a)?.apply_op2(&evenly_spaced(&b)?, self);
        };
        let piece = |index| {
            let result = self.clone().apply(&a.narrow(axis, index, 1)?, &b.narrow(axis, index, 1)?);
            result.map_err(|error| error.context(format!("at index {index} of dimension {axis}")))
        };
        Tensor::cat(&(0..leading[axis]).map(piece).collect::<Result<Vec<_>>>()?, axis)
    }
}

impl CustomOp1 for Op<1> {
    fn name(&self) -> &'static str {
        self.task.description().name
    }

    fn cpu_fwd(&self, a: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        self.run([(a, layout)])
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(&self, a: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        self.run([(a, layout)])
    }

    fn bwd(&self, a: &Tensor, result: &Tensor, g: &Tensor) -> Result<Option<Tensor>> {
        self.gradients([a], result, g).map(|[da]| da)
    }
}

impl CustomOp2 for Op<2> {
    fn name(&self) -> &'static str {
        self.task.description().name
    }

    fn cpu_fwd(
        &self,
        a: &CpuStorage,
        of_a: &Layout,
        b: &CpuStorage,
        of_b: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        self.run([(a, of_a), (b, of_b)])
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(
        &self,
        a: &CudaStorage,
        of_a: &Layout,
        b: &CudaStorage,
        of_b: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        self.run([(a, of_a), (b, of_b)])
    }

    fn bwd(
        &self,
        a: &Tensor,
        b: &Tensor,
        result: &Tensor,
        g: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        self.gradients([a, b], result, g).map(|[da, db]| (da, db))
    }
}
