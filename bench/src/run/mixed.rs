//! A batch of mixed sizes, and the same matrices inverted size by size.

use anyhow::Result;
use fastrand::Rng;
use warpmat::{Complex, Device, Element, MixedSizes, Shape, bf16, f16};

use super::setup::{self, Arenas};
use crate::base::cell::{Cell, Dtype, Layout};
use crate::base::matrix::Matrix;
use crate::base::memory::Span;
use crate::data::operand::{Arrangement, Operand, encode};
use crate::data::problem::{Action, Contender, Problem};
use crate::machine::Machine;
use crate::ops::operation::Operation;

/// The largest order that `inverse_mixed` takes.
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
    distinct: Vec<Matrix>,
    a: Span,
    y: Span,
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
        let sizes = (0..period(cell.n)).map(|index| 1 + index % cell.n);
        let mut distinct: Vec<_> = sizes.map(|n| Matrix::random(n, n, &mut rng)).collect();
        rng.shuffle(&mut distinct);

        let period_bytes =
            cell.dtype.bytes() * distinct.iter().map(|matrix| matrix.values.len()).sum::<usize>();
        let bytes = cell.batch / distinct.len() * period_bytes + cell.n * ALIGNMENT;
        let (a, y) = (arenas.input(0).reserve(device, bytes)?, arenas.output(0).reserve(device, bytes)?);
        let status = arenas.status.reserve(device, cell.batch * size_of::<i32>())?;
        machine.poison(y)?;
        machine.poison(status)?;
        Ok(Self { machine, operation, cell, distinct, a, y, status })
    }

    /// One call. Its first and its last period are checked.
    pub fn at_once(&self) -> Result<Contender<'a>> {
        let (device, dtype) = (self.machine.device(), self.cell.dtype);
        let values: Vec<_> = self.distinct.iter().flat_map(|matrix| matrix.values.iter().copied()).collect();
        self.machine.repeat(self.a, &encode(dtype.into(), &values))?;
        let orders: Vec<_> =
            self.distinct.iter().map(|matrix| matrix.rows).cycle().take(self.cell.batch).collect();
        let sizes = device.mixed_sizes(&orders)?;

        let mut problems = Vec::new();
        for mut offset in [0, (sizes.elements() - values.len()) * dtype.bytes()] {
            for matrix in &self.distinct {
                // The first stands for every status.
                let writes_status = problems.is_empty();
                problems.push(Problem { writes_status, ..self.problem(offset, 1, matrix.rows, self.status) });
                offset += matrix.values.len() * dtype.bytes();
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
        let (count, mut contender, mut offset) = (self.cell.batch / self.cell.n, Contender::default(), 0);
        let status_bytes = count * size_of::<i32>();
        for n in 1..=self.cell.n {
            let problem =
                self.problem(offset, count, n, self.status.part((n - 1) * status_bytes, status_bytes));
            let matrices: Vec<_> = self.distinct.iter().filter(|matrix| matrix.rows == n).cloned().collect();
            problem.inputs[0].repeat(self.machine, &matrices)?;
            offset += problem.inputs[0].span.bytes().next_multiple_of(ALIGNMENT);
            contender.timed.push(setup::call(self.operation.task, &problem)?);
            contender.problems.push(problem);
        }
        Ok(contender)
    }

    fn call<T: Element + 'a>(&self, device: &'a Device, sizes: MixedSizes) -> Result<Action<'a>> {
        let bytes = sizes.elements() * size_of::<T>();
        let (a, mut y) = (self.a.part(0, bytes).flat::<T>(device)?, self.y.part(0, bytes).flat::<T>(device)?);
        let mut status = self.status.as_status(device)?;
        Ok(Box::new(move || Ok(device.inverse_mixed_into(&sizes, &a, &mut y, &mut status)?)))
    }

    /// `count` matrices of order `n`, so many bytes into the data.
    fn problem(&self, offset: usize, count: usize, n: usize, status: Span) -> Problem<'a> {
        let (machine, dtype, check) = (self.machine, self.cell.dtype, self.operation.check);
        let operands = |data: Span| {
            vec![Operand {
                span: data.part(offset, count * n * n * dtype.bytes()),
                element: dtype.into(),
                shape: Shape::new(count, n, n),
                arrangement: Arrangement::Full(Layout::RowMajor),
            }]
        };
        Problem {
            machine,
            dtype,
            inputs: operands(self.a),
            outputs: operands(self.y),
            status,
            writes_status: true,
            check,
        }
    }
}
