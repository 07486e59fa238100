//! An operation with the shape of its operands, so that one test can run them all.

use warpmat::untyped::{self, Holds, Input, Output, Sizes, StatusUse, Task};
use warpmat::{Device, Diagonal, Result, Shape, Status, Triangle};

use super::Rig;

/// A task, and its other dimensions for each n.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Op {
    pub task: Task,
    m: Extent,
    k: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Fixed(usize),
    /// So many halves of n, rounded up.
    Halves(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Into,
    /// The first output starts as the input that it overwrites.
    InPlace,
}

impl From<Task> for Op {
    fn from(task: Task) -> Self {
        Self::of(task)
    }
}

impl Op {
    /// On square operands.
    pub const fn of(task: Task) -> Self {
        Self { task, m: Extent::Halves(2), k: Extent::Halves(2) }
    }

    pub const fn m(self, m: Extent) -> Self {
        Self { m, ..self }
    }

    pub const fn k(self, k: Extent) -> Self {
        Self { k, ..self }
    }

    pub fn sizes(self, count: usize, n: usize) -> Sizes {
        let [m, k] = [self.m, self.k].map(|extent| match extent {
            Extent::Fixed(value) => value,
            Extent::Halves(halves) => (halves * n).div_ceil(2),
        });
        Sizes { count, m, n, k }
    }

    /// The shapes of the views of its inputs, and then of its outputs.
    pub fn shapes(self, count: usize, n: usize) -> Vec<Shape> {
        self.parameters().map(|parameter| parameter.shape(self.sizes(count, n))).collect()
    }

    pub fn parameters(self) -> impl Iterator<Item = &'static untyped::Parameter> {
        let description = self.task.description();
        description.inputs.iter().chain(description.outputs)
    }

    pub fn input_count(self) -> usize {
        self.task.description().inputs.len()
    }

    pub fn status(self) -> StatusUse {
        self.task.description().status
    }

    pub fn writes_status(self) -> bool {
        self.status() == StatusUse::Written
    }

    /// Whether `status` says that the result is NaN. A zero pivot leaves an LU's factors right.
    pub fn has_failed(self, status: i32) -> bool {
        status < 0 || status > 0 && self.task != Task::Lu
    }

    pub fn is_decomposition(self) -> bool {
        self.task.description().limits_the_smaller
    }

    /// Whether it is promised to need no workspace.
    pub fn fits_on_chip(self, rig: &Rig, n: usize) -> bool {
        let (m, largest) = (self.sizes(1, n).m, if rig.is_t4() { 96 } else { 128 });
        if self.is_decomposition() { m == n && n <= 32 } else { m.max(n) <= largest }
    }

    pub fn triangle(self) -> Option<Triangle> {
        self.task.description().triangle.map(|(triangle, _)| triangle)
    }

    pub fn has_unit_diagonal(self) -> bool {
        matches!(self.task.description().triangle, Some((_, Diagonal::Unit)))
    }

    /// Whether element (i, j) of the first input is read.
    pub fn reads(self, (i, j): (usize, usize)) -> bool {
        match self.triangle() {
            _ if i == j => !self.has_unit_diagonal(),
            Some(triangle) => (i > j) == (triangle == Triangle::Lower),
            None => true,
        }
    }

    /// Calls it on all its inputs and outputs, and on the status if it has one. Indices come as `f32`.
    pub fn enqueue(
        self,
        device: &Device,
        form: Form,
        inputs: Vec<Input<'_>>,
        outputs: Vec<Output<'_>>,
        status: &mut Status,
    ) -> Result<()> {
        let mut is_index = self.parameters().map(|parameter| parameter.holds == Holds::Indices);
        let mut inputs: Vec<_> = inputs
            .into_iter()
            .map(|view| if is_index.next().unwrap() { view.into_indices() } else { view })
            .collect();
        let mut outputs: Vec<_> = outputs
            .into_iter()
            .map(|view| if is_index.next().unwrap() { view.into_indices() } else { view })
            .collect();
        let status = (self.status() != StatusUse::Absent).then_some(status);
        match form {
            Form::Into => untyped::run(device, self.task, &inputs, &mut outputs, status),
            Form::InPlace => {
                inputs.remove(self.task.description().overwrites.expect("an in-place form"));
                untyped::run_in_place(device, self.task, &inputs, &mut outputs, status)
            }
        }
    }
}
