//! The plain forms, which allocate the results that a task's description asks for.

use super::run::Operands;
use crate::base::description::{Parameter, Sizes};
use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, Device, Element, Outcome, Packed, Pivots, Result, Status};

/// What owns a task's outputs: one batch, or a pair of such.
pub(super) trait Results: Sized {
    /// The number of outputs.
    const LEN: usize = 1;
    /// Memory of unspecified content, for the first [`LEN`](Self::LEN) of `outputs`.
    fn allocate(
        device: &Device,
        operation: &'static str,
        outputs: &[Parameter],
        sizes: Sizes,
    ) -> Result<Self>;
    fn add_views<'a>(&'a mut self, views: &mut Operands<Output<'a>>);
}

impl<T: Element> Results for Batch<T> {
    fn allocate(
        device: &Device,
        operation: &'static str,
        outputs: &[Parameter],
        sizes: Sizes,
    ) -> Result<Self> {
        Self::allocate(device, operation, outputs[0].shape(sizes))
    }

    fn add_views<'a>(&'a mut self, views: &mut Operands<Output<'a>>) {
        views.push(Output::full(self));
    }
}

impl<T: Element> Results for Packed<T> {
    fn allocate(
        device: &Device,
        operation: &'static str,
        outputs: &[Parameter],
        sizes: Sizes,
    ) -> Result<Self> {
        Self::allocate(device, operation, outputs[0].full_shape(sizes))
    }

    fn add_views<'a>(&'a mut self, views: &mut Operands<Output<'a>>) {
        views.push(Output::packed(self));
    }
}

impl Results for Pivots {
    fn allocate(
        device: &Device,
        operation: &'static str,
        outputs: &[Parameter],
        sizes: Sizes,
    ) -> Result<Self> {
        Self::allocate(device, operation, outputs[0].shape(sizes))
    }

    fn add_views<'a>(&'a mut self, views: &mut Operands<Output<'a>>) {
        views.push(self.output());
    }
}

impl<A: Results, B: Results> Results for (A, B) {
    const LEN: usize = A::LEN + B::LEN;

    fn allocate(
        device: &Device,
        operation: &'static str,
        outputs: &[Parameter],
        sizes: Sizes,
    ) -> Result<Self> {
        let first = A::allocate(device, operation, outputs, sizes)?;
        Ok((first, B::allocate(device, operation, &outputs[A::LEN..], sizes)?))
    }

    fn add_views<'a>(&'a mut self, views: &mut Operands<Output<'a>>) {
        self.0.add_views(views);
        self.1.add_views(views);
    }
}

impl Device {
    /// Runs a task into new batches.
    pub(super) fn results<R: Results>(
        &self,
        task: Task,
        inputs: &[Input<'_>],
        status: Option<&Status>,
    ) -> Result<R> {
        let description = task.description();
        let sizes = description.sizes(inputs.iter().map(Input::shape))?;
        let (mut results, mut views) =
            (R::allocate(self, description.name, description.outputs, sizes)?, Operands::new());
        results.add_views(&mut views);
        self.run(task, inputs, &views, status)?;
        drop(views);
        Ok(results)
    }

    /// Runs a task into new batches and a new status.
    pub(super) fn outcome<R: Results>(&self, task: Task, inputs: &[Input<'_>]) -> Result<Outcome<R>> {
        let description = task.description();
        let count = description.sizes(inputs.iter().map(Input::shape))?.count;
        let status = Status::allocate(self, description.name, count)?;
        Ok(Outcome::new(self.results(task, inputs, Some(&status))?, status))
    }
}
