//! A batch of mixed sizes, and the same matrices taken size by size.

use anyhow::Result;
use fastrand::Rng;
use warpmat::untyped::{StatusUse, Task};
use warpmat::{Complex, Device, Element, MixedSizes, Shape, bf16, f16};

use super::setup::{self, Arenas};
use crate::base::cell::{Cell, Dtype, Layout};
use crate::base::matrix::Matrix;
use crate::base::memory::Span;
use crate::data::operand::{Arrangement, Operand, encode};
use crate::data::problem::{Action, Contender, Problem};
use crate::machine::Machine;
use crate::ops::operation::Operation;

/// The largest order in a batch of mixed sizes.
pub const LARGEST: usize = 128;

/// Each size's batch starts as aligned as an allocation of its own would.
const ALIGNMENT: usize = 256;

/// A batch with orders up to `n` repeats so many distinct matrices.
pub fn period(n: usize) -> usize {
    7 * n
}

pub struct MixedBatch<'a, 'b> {
    machine: &'a dyn Machine,
    operation: &'b Operation,
    cell: &'b Cell,
    /// The orders of one period, and the inputs for each.
    distinct: Vec<(usize, Vec<Matrix>)>,
    /// The flat inputs, and then the result.
    flat: Vec<Span>,
    status: Span,
}

impl<'a, 'b> MixedBatch<'a, 'b> {
    pub fn new(
        machine: &'a dyn Machine,
        arenas: &mut Arenas,
        operation: &'b Operation,
        cell: &'b Cell,
    ) -> Result<Self> {
        let (device, mut rng) = (machine.device(), Rng::with_seed(1));
        let status = arenas.status.reserve(device, cell.batch * size_of::<i32>())?;
        let mut batch = Self { machine, operation, cell, distinct: Vec::new(), flat: Vec::new(), status };
        let inputs = operation.task.description().inputs.len();
        for n in (0..period(cell.n)).map(|index| 1 + index % cell.n) {
            let random = |shape: &Shape| Matrix::random(shape.rows, shape.columns, &mut rng);
            batch.distinct.push((n, batch.shapes(1, n)[..inputs].iter().map(random).collect()));
        }
        rng.shuffle(&mut batch.distinct);

        for index in 0..=inputs {
            let arena = if index < inputs { arenas.input(index) } else { arenas.output(0) };
            let bytes = batch.periods() * batch.period_bytes(index) + cell.n * ALIGNMENT;
            batch.flat.push(arena.reserve(device, bytes)?);
        }
        machine.poison(batch.flat[inputs])?;
        machine.poison(status)?;
        Ok(batch)
    }

    /// One call. Its first and its last period are checked.
    pub fn at_once(&self) -> Result<Contender<'a>> {
        let (device, dtype) = (self.machine.device(), self.cell.dtype);
        for (index, &input) in self.flat[..self.flat.len() - 1].iter().enumerate() {
            let values = self.distinct.iter().flat_map(|(_, inputs)| inputs[index].values.iter().copied());
            self.machine.repeat(input, &encode(dtype.into(), &values.collect::<Vec<_>>()))?;
        }
        let orders: Vec<_> = self.distinct.iter().map(|&(n, _)| n).cycle().take(self.cell.batch).collect();
        let sizes = device.mixed_sizes(&orders)?;

        let mut problems = Vec::new();
        for period in [0, self.periods() - 1] {
            let mut offsets: Vec<_> =
                (0..self.flat.len()).map(|index| period * self.period_bytes(index)).collect();
            for &(n, _) in &self.distinct {
                let problem = self.next_problem(&mut offsets, 1, n, self.status);
                // The first stands for every status.
                problems
                    .push(Problem { writes_status: problem.writes_status && problems.is_empty(), ..problem });
            }
        }
        let call = match dtype {
            Dtype::F32 => self.call::<f32>(device, sizes),
            Dtype::F64 => self.call::<f64>(device, sizes),
            Dtype::F16 => self.call::<f16>(device, sizes),
            Dtype::C64 => self.call::<Complex<f32>>(device, sizes),
            Dtype::C128 => self.call::<Complex<f64>>(device, sizes),
            Dtype::Bf16 => self.call::<bf16>(device, sizes),
        }?;
        Ok(Contender { restore: Vec::new(), timed: vec![call], problems, scale: None })
    }

    /// One call a size.
    pub fn by_size(&self) -> Result<Contender<'a>> {
        let (count, mut contender) = (self.cell.batch / self.cell.n, Contender::default());
        let (status_bytes, mut offsets) = (count * size_of::<i32>(), vec![0; self.flat.len()]);
        for n in 1..=self.cell.n {
            let problem = self.next_problem(
                &mut offsets,
                count,
                n,
                self.status.part((n - 1) * status_bytes, status_bytes),
            );
            offsets.iter_mut().for_each(|offset| *offset = offset.next_multiple_of(ALIGNMENT));
            for (index, input) in problem.inputs.iter().enumerate() {
                let own = self.distinct.iter().filter(|&&(order, _)| order == n);
                input.repeat(
                    self.machine,
                    &own.map(|(_, inputs)| inputs[index].clone()).collect::<Vec<_>>(),
                )?;
            }
            contender.timed.push(setup::call(self.operation.task, &problem)?);
            contender.problems.push(problem);
        }
        Ok(contender)
    }

    fn call<T: Element + 'a>(&self, device: &'a Device, sizes: MixedSizes) -> Result<Action<'a>> {
        let flat = |index: usize| {
            self.flat[index].part(0, self.periods() * self.period_bytes(index)).flat::<T>(device)
        };
        let (a, mut y) = (flat(0)?, flat(self.flat.len() - 1)?);
        if self.operation.task == Task::Inverse {
            let mut status = self.status.as_status(device)?;
            return Ok(Box::new(move || Ok(device.inverse_mixed_into(&sizes, &a, &mut y, &mut status)?)));
        }
        let x = flat(1)?;
        Ok(Box::new(move || Ok(device.matvec_mixed_into(&sizes, &a, &x, &mut y)?)))
    }

    fn periods(&self) -> usize {
        self.cell.batch / self.distinct.len()
    }

    fn period_bytes(&self, operand: usize) -> usize {
        self.distinct.iter().map(|&(n, _)| self.bytes(self.shapes(1, n)[operand])).sum()
    }

    fn bytes(&self, shape: Shape) -> usize {
        shape.count * shape.rows * shape.columns * self.cell.dtype.bytes()
    }

    /// Those of the operands, for `count` matrices of order `n`.
    fn shapes(&self, count: usize, n: usize) -> Vec<Shape> {
        let description = self.operation.task.description();
        let sizes = self.operation.sizes(&Cell { n, batch: count, ..self.cell.clone() });
        description.inputs.iter().chain(description.outputs).map(|operand| operand.shape(sizes)).collect()
    }

    /// `count` matrices of order `n`, so many bytes into each operand. The `offsets` move past them.
    fn next_problem(&self, offsets: &mut [usize], count: usize, n: usize, status: Span) -> Problem<'a> {
        let (machine, dtype, check) = (self.machine, self.cell.dtype, self.operation.check);
        let mut inputs = Vec::new();
        for ((flat, offset), shape) in self.flat.iter().zip(offsets).zip(self.shapes(count, n)) {
            let span = flat.part(*offset, self.bytes(shape));
            inputs.push(Operand {
                span,
                element: dtype.into(),
                shape,
                arrangement: Arrangement::Full(Layout::RowMajor),
            });
            *offset += span.bytes();
        }
        let outputs = inputs.split_off(inputs.len() - 1);
        let writes_status = self.operation.task.description().status == StatusUse::Written;
        Problem { machine, dtype, inputs, outputs, status, writes_status, check }
    }
}
