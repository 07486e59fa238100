//! A batch of mixed sizes, against the same matrices inverted size by size.

use anyhow::{Context, Result};
use fastrand::Rng;
use warpmat::{Element, Shape};

use crate::cell::{Cell, Dtype, Layout, Op};
use crate::check::{self, Convention};
use crate::machine::Machine;
use crate::matrix::{Kind, Matrix};
use crate::measure::median_time;
use crate::memory::{Operand, Span, Storage, upload};
use crate::problem::Arenas;

pub const BY_SIZE: &str = "by-size";
/// Sizes are uniform from 1 to this.
pub const LARGEST: usize = 32;
/// The batch repeats so many distinct matrices.
pub const PERIOD: usize = 7 * LARGEST;

pub fn time(machine: &dyn Machine, arenas: &mut Arenas, cell: Cell, peer: &str) -> Result<f64> {
    let mut rng = Rng::with_seed(1);
    let sizes = (0..PERIOD).map(|index| 1 + index % LARGEST);
    let mut distinct: Vec<_> = sizes.map(|n| Matrix::random(Kind::General, n, n, &mut rng)).collect();
    rng.shuffle(&mut distinct);

    let device = machine.device();
    let period_bytes = cell.dtype.bytes() * distinct.iter().map(|matrix| matrix.values.len()).sum::<usize>();
    let bytes = cell.batch / PERIOD * period_bytes + LARGEST * ALIGNMENT;
    let batch = Mixed {
        machine,
        cell,
        distinct,
        a: arenas.a.reserve(device, bytes)?,
        y: arenas.result.reserve(device, bytes)?,
        status: arenas.status.reserve(device, cell.batch * size_of::<i32>())?,
    };
    machine.poison(batch.y)?;
    machine.poison(batch.status)?;
    let us = match (peer, cell.dtype) {
        (BY_SIZE, Dtype::F64) => batch.time_by_size::<f64>(),
        (BY_SIZE, _) => batch.time_by_size::<f32>(),
        (_, Dtype::F64) => batch.time_at_once::<f64>(),
        _ => batch.time_at_once::<f32>(),
    }?;
    batch.status.check_statuses(device)?;
    Ok(us)
}

/// Each size's batch starts as aligned as an allocation of its own would.
const ALIGNMENT: usize = 256;

struct Mixed<'a> {
    machine: &'a dyn Machine,
    cell: Cell,
    distinct: Vec<Matrix>,
    a: Span,
    y: Span,
    status: Span,
}

impl Mixed<'_> {
    fn time_at_once<T: Element>(&self) -> Result<f64> {
        let device = self.machine.device();
        let values: Vec<_> = self.distinct.iter().flat_map(|matrix| matrix.values.iter().copied()).collect();
        upload(self.machine, self.a, self.cell.dtype, &values)?;
        let orders: Vec<_> =
            self.distinct.iter().map(|matrix| matrix.rows).cycle().take(self.cell.batch).collect();
        let sizes = device.mixed_sizes(&orders)?;

        let bytes = sizes.elements() * size_of::<T>();
        let (a, mut y) = (self.a.part(0, bytes).flat::<T>(device)?, self.y.part(0, bytes).flat::<T>(device)?);
        let mut status = self.status.as_status(device)?;
        let mut run = || Ok(device.inverse_mixed_into(&sizes, &a, &mut y, &mut status)?);
        let us = median_time(self.machine, &mut || Ok(()), &mut run)?;

        let period_bytes = values.len() * size_of::<T>();
        for mut offset in [0, bytes - period_bytes] {
            for matrix in &self.distinct {
                let (a, y) = self.operands(offset, 1, matrix.rows);
                self.check(a, y, 0)?;
                offset += a.span.bytes();
            }
        }
        Ok(us)
    }

    fn time_by_size<T: Element>(&self) -> Result<f64> {
        let (device, count) = (self.machine.device(), self.cell.batch / LARGEST);
        let (mut operands, mut calls, mut offset) = (Vec::new(), Vec::new(), 0);
        for n in 1..=LARGEST {
            let (a, y) = self.operands(offset, count, n);
            let matrices: Vec<_> = self.distinct.iter().filter(|matrix| matrix.rows == n).cloned().collect();
            a.repeat(self.machine, &matrices)?;
            let status_bytes = count * size_of::<i32>();
            let status = self.status.part((n - 1) * status_bytes, status_bytes).as_status(device)?;
            calls.push((a.view::<T>(device)?, y.view::<T>(device)?, status));
            operands.push((a, y));
            offset += a.span.bytes().next_multiple_of(ALIGNMENT);
        }
        let mut run =
            || Ok(calls.iter_mut().try_for_each(|(a, y, status)| device.inverse_into(&*a, y, status))?);
        let us = median_time(self.machine, &mut || Ok(()), &mut run)?;
        for (a, y) in operands {
            [0, count / 2, count - 1].into_iter().try_for_each(|index| self.check(a, y, index))?;
        }
        Ok(us)
    }

    /// The input and the result of `count` matrices of order `n`, so many bytes into the data.
    fn operands(&self, offset: usize, count: usize, n: usize) -> (Operand, Operand) {
        let dtype = self.cell.dtype;
        let operand = |data: Span| Operand {
            span: data.part(offset, count * n * n * dtype.bytes()),
            dtype,
            shape: Shape::new(count, n, n),
            storage: Storage::Full(Layout::RowMajor),
        };
        (operand(self.a), operand(self.y))
    }

    fn check(&self, a: Operand, y: Operand, index: usize) -> Result<()> {
        let (a, y) = (a.matrix(self.machine.device(), index)?, y.matrix(self.machine.device(), index)?);
        check::result(Op::Inverse, self.cell.dtype, Convention::Warpmat, &[a], &y)
            .with_context(|| format!("a matrix of order {}", y.rows))
    }
}
