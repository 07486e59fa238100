//! A cell's data on the device, and the check of what a contender made of it.

use anyhow::{Context, Result};
use fastrand::Rng;
use warpmat::{Device, Shape};

use crate::cell::{Cell, Layout, Op};
use crate::check::{self, Convention};
use crate::machine::Machine;
use crate::matrix::{Kind, Matrix};
use crate::memory::{Arena, Operand, Span, Storage};

/// About so many elements of each input are distinct. The rest are copies, made on the device.
const DISTINCT_ELEMENTS: usize = 1 << 16;

/// Queues some work.
pub type Action<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// One way to solve a problem.
pub struct Contender<'a> {
    /// Runs off the clock before each `run`, to restore what that destroys.
    pub prepare: Action<'a>,
    pub run: Action<'a>,
    pub result: Operand,
    pub writes_status: bool,
    pub convention: Convention,
}

impl<'a> Contender<'a> {
    /// A contender that needs no preparation, and writes what warpmat writes.
    pub fn new(problem: &Problem, run: impl FnMut() -> Result<()> + 'a) -> Self {
        Self {
            prepare: Box::new(|| Ok(())),
            run: Box::new(run),
            result: problem.result,
            writes_status: problem.cell.op.has_status(),
            convention: Convention::Warpmat,
        }
    }
}

/// The memory that every problem lives in.
#[derive(Default)]
pub struct Arenas {
    pub a: Arena,
    pub b: Arena,
    pub result: Arena,
    pub rcond: Arena,
    pub status: Arena,
}

#[derive(Clone, Copy)]
pub struct Problem {
    pub cell: Cell,
    pub a: Operand,
    /// The second input, or `a` again.
    pub b: Operand,
    pub result: Operand,
    pub rcond: Operand,
    pub status: Span,
}

impl Problem {
    /// Fills the inputs with random matrices that depend on the cell alone.
    pub fn new(machine: &dyn Machine, arenas: &mut Arenas, cell: Cell) -> Result<Self> {
        let (device, mut rng) = (machine.device(), Rng::with_seed(cell.n as u64));
        let storage = if cell.op.is_packed() { Storage::Packed } else { Storage::Full(cell.layout) };
        let kind = match cell.op.unpacked() {
            Op::TriInverse => Kind::Lower,
            Op::Cholesky | Op::SpdInverse => Kind::PositiveDefinite,
            _ => Kind::General,
        };
        let mut input = |arena: &mut Arena, shape: Shape| -> Result<Operand> {
            // An odd period, so that a result in the wrong place is also the wrong result.
            let period = (DISTINCT_ELEMENTS / (shape.rows * shape.columns).max(16)).max(3) | 1;
            let random = |_| Matrix::random(kind, shape.rows, shape.columns, &mut rng);
            let operand = Operand::new(arena, device, cell.dtype, shape, storage)?;
            operand.repeat(machine, &(0..period.min(shape.count)).map(random).collect::<Vec<_>>())?;
            Ok(operand)
        };
        let (a, b, result) = cell.shapes();
        let a = input(&mut arenas.a, a)?;
        let rconds = Shape::new(if cell.op == Op::InverseRcond { cell.batch } else { 1 }, 1, 1);
        Ok(Self {
            cell,
            a,
            b: b.map_or(Ok(a), |b| input(&mut arenas.b, b))?,
            result: Operand::new(&mut arenas.result, device, cell.dtype, result, storage)?,
            rcond: Operand::new(
                &mut arenas.rcond,
                device,
                cell.dtype,
                rconds,
                Storage::Full(Layout::RowMajor),
            )?,
            status: arenas.status.reserve(device, cell.batch * size_of::<i32>())?,
        })
    }

    /// Makes every output wrong, so that one that is not written shows.
    pub fn poison(&self, machine: &dyn Machine) -> Result<()> {
        [self.result.span, self.rcond.span, self.status].into_iter().try_for_each(|span| machine.poison(span))
    }

    /// Checks every status, and the matrices at the start, the middle and the end.
    pub fn check(&self, device: &Device, contender: &Contender<'_>) -> Result<()> {
        let Cell { op, dtype, n, batch, .. } = self.cell;
        if contender.writes_status {
            self.status.check_statuses(device)?;
        }
        let check = |index| {
            let mut inputs = vec![self.a.matrix(device, index)?];
            if self.cell.shapes().1.is_some() {
                inputs.push(self.b.matrix(device, index)?);
            }
            let result = contender.result.matrix(device, index)?;
            check::result(op, dtype, contender.convention, &inputs, &result)?;
            match op {
                Op::InverseRcond => {
                    check::rcond(dtype, &inputs[0], &result, self.rcond.matrix(device, index)?.at(0, 0))
                }
                _ => Ok(()),
            }
        };
        let run = if n <= 32 { 4.min(batch) } else { 1 };
        let mut sample = [0, (batch - run) / 2, batch - run].into_iter().flat_map(|first| first..first + run);
        sample.try_for_each(|index| check(index).with_context(|| format!("matrix {index} of {batch}")))
    }
}
