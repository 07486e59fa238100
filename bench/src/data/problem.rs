//! The operands of one call, and a way to fill its outputs.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::operand::{Arrangement, Operand};
use crate::base::cell::{Dtype, Layout};
use crate::base::check::{Check, Sample};
use crate::base::memory::Span;
use crate::machine::Machine;

/// Queues some work.
pub type Action<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// Operands in the order of their task's description, and the check of its results.
#[derive(Clone)]
pub struct Problem<'a> {
    pub machine: &'a dyn Machine,
    pub dtype: Dtype,
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Operand>,
    /// An `i32` a matrix. There is one whether or not the task writes it, since a peer may.
    pub status: Span,
    pub writes_status: bool,
    pub check: Check,
}

impl<'a> Problem<'a> {
    /// The inputs and the outputs, for a pattern that names them.
    pub fn operands<const I: usize, const O: usize>(&self) -> ([Operand; I], [Operand; O]) {
        let (inputs, outputs) = (self.inputs.as_array().copied(), self.outputs.as_array().copied());
        inputs.zip(outputs).expect("a peer names every operand of its task")
    }

    pub fn without_status(self) -> Self {
        Self { writes_status: false, ..self }
    }

    /// The same bytes, as a column-major library sees them.
    pub fn by_columns(mut self) -> Self {
        for operand in self.inputs.iter_mut().chain(&mut self.outputs) {
            operand.arrangement = Arrangement::Full(Layout::ColumnMajor);
        }
        self
    }

    /// The same for a library whose SVD gives V: by columns, that is Vᵀ by rows.
    pub fn by_columns_with_v(self) -> Self {
        let mut problem = self.by_columns();
        if let [_, _, vh] = &mut problem.outputs[..] {
            vh.arrangement = Arrangement::Full(Layout::RowMajor);
        }
        problem
    }

    /// What `route` makes of the first `most` matrices, with its time scaled up to the whole batch.
    pub fn scaled_from(
        mut self,
        most: usize,
        route: impl FnOnce(Self) -> Result<Contender<'a>>,
    ) -> Result<Contender<'a>> {
        let whole = self.inputs[0].shape.count;
        let count = whole.min(most);
        for operand in self.inputs.iter_mut().chain(&mut self.outputs) {
            (operand.span, operand.shape.count) =
                (operand.span.part(0, count * operand.matrix_bytes()), count);
        }
        self.status = self.status.part(0, count * size_of::<i32>());
        Ok(Contender { scale: Some(whole as f64 / count as f64), ..route(self)? })
    }

    /// Makes every output wrong, so that one that is not written shows.
    pub fn poison(&self) -> Result<()> {
        let mut spans = self.outputs.iter().map(|output| output.span).chain([self.status]);
        spans.try_for_each(|span| self.machine.poison(span))
    }

    /// Checks every status, and the matrices at the start, the middle and the end.
    pub fn verify(&self) -> Result<()> {
        let (device, shape) = (self.machine.device(), self.inputs[0].shape);
        if self.writes_status {
            self.status.check_statuses(device)?;
        }
        let verify = |index| {
            let read = |operands: &[Operand]| -> Result<_> {
                operands.iter().map(|operand| operand.matrix(device, index)).collect()
            };
            (self.check)(&Sample {
                dtype: self.dtype,
                inputs: read(&self.inputs)?,
                outputs: read(&self.outputs)?,
            })
        };
        let (count, run) =
            (shape.count, if shape.rows.min(shape.columns) <= 32 { 4.min(shape.count) } else { 1 });
        let places = [0, (count - run) / 2, count - run].into_iter().flat_map(|first| first..first + run);
        BTreeSet::from_iter(places).into_iter().try_for_each(|index| {
            verify(index).with_context(|| format!("matrix {index} of a batch of shape {shape}"))
        })
    }
}

/// One way to do the work of a cell.
#[derive(Default)]
pub struct Contender<'a> {
    /// Runs off the clock before each `timed`, to restore what that destroys.
    pub restore: Vec<Action<'a>>,
    pub timed: Vec<Action<'a>>,
    /// What must be solved afterwards. Only a batch of mixed sizes is more than one.
    pub problems: Vec<Problem<'a>>,
    /// If it works on a part of the batch, how many times larger the whole is.
    pub scale: Option<f64>,
}

impl<'a> Contender<'a> {
    pub fn new(problem: Problem<'a>, timed: impl Into<Vec<Action<'a>>>) -> Self {
        Self { restore: Vec::new(), timed: timed.into(), problems: vec![problem], scale: None }
    }

    /// Does this off the clock before each run.
    pub fn after(mut self, restore: Action<'a>) -> Self {
        self.restore.push(restore);
        self
    }

    /// The microseconds of one call, in runs of `calls`, or an error if the result is wrong.
    pub fn time(mut self, machine: &dyn Machine, calls: usize) -> Result<f64> {
        let us = machine.median_time(&mut || queue(&mut self.restore), &mut || {
            (0..calls).try_for_each(|_| queue(&mut self.timed))
        })?;
        self.verify()?;
        Ok(us * self.scale.unwrap_or(1.0) / calls as f64)
    }

    pub fn run_once(&mut self) -> Result<()> {
        queue(&mut self.restore)?;
        queue(&mut self.timed)
    }

    pub fn verify(&self) -> Result<()> {
        self.problems.iter().try_for_each(Problem::verify)
    }
}

fn queue(actions: &mut [Action<'_>]) -> Result<()> {
    actions.iter_mut().try_for_each(|action| action())
}
