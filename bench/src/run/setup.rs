//! A cell's data, and warpmat's call on it, both from the task's description.

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use warpmat::untyped::{self, Parameter, StatusUse, Task};

use crate::base::cell::{Case, Cell, Layout};
use crate::base::matrix::Matrix;
use crate::base::memory::Arena;
use crate::base::spectra;
use crate::data::operand::{Arrangement, Operand};
use crate::data::problem::{Action, Contender, Problem};
use crate::machine::Machine;
use crate::ops::operation::{Inputs, Operation, element};

/// About so many elements of each input are distinct. The rest are copies, made on the device.
const DISTINCT_ELEMENTS: usize = 1 << 16;

/// The memory that every problem lives in.
#[derive(Default)]
pub struct Arenas {
    inputs: Vec<Arena>,
    outputs: Vec<Arena>,
    pub status: Arena,
}

impl Arenas {
    pub fn input(&mut self, index: usize) -> &mut Arena {
        self.inputs.resize_with(self.inputs.len().max(index + 1), Arena::default);
        &mut self.inputs[index]
    }

    pub fn output(&mut self, index: usize) -> &mut Arena {
        self.outputs.resize_with(self.outputs.len().max(index + 1), Arena::default);
        &mut self.outputs[index]
    }
}

/// Fills the inputs with random matrices that depend on the cell alone.
pub fn problem<'a>(
    machine: &'a dyn Machine,
    arenas: &mut Arenas,
    operation: &Operation,
    cell: &Cell,
) -> Result<Problem<'a>> {
    let (device, description) = (machine.device(), operation.task.description());
    let generators = match operation.inputs {
        Inputs::Each(generators) => generators,
        Inputs::MixedSizes => bail!("a batch of mixed sizes is more than one problem"),
    };
    ensure!(
        generators.len() == description.inputs.len(),
        "{} needs a generator for each input",
        operation.name
    );
    let place = |arena: &mut Arena, operand: &Parameter| {
        let arrangement = if operand.packed { Arrangement::Packed } else { Arrangement::Full(cell.layout) };
        let shape = operand.full_shape(operation.sizes(cell));
        Operand::new(arena, device, element(cell, operand), shape, arrangement)
    };

    let (mut rng, mut inputs) = (Rng::with_seed(cell.n as u64), Vec::new());
    for (index, (input, generator)) in description.inputs.iter().zip(generators).enumerate() {
        let input @ Operand { shape, .. } = place(arenas.input(index), input)?;
        // An odd period, so that a result in the wrong place is also the wrong result.
        let period = (DISTINCT_ELEMENTS / (shape.rows * shape.columns).max(16)).max(3) | 1;
        let random = |_| match spectrum(cell, &mut rng).filter(|_| index == 0) {
            Some(values) => Matrix::with_spectrum(&values, description.triangle.is_some(), &mut rng),
            None if input.element.is_complex() => {
                generator(shape.rows, shape.columns, &mut rng).twisted(&mut rng)
            }
            None => generator(shape.rows, shape.columns, &mut rng),
        };
        input.repeat(machine, &(0..period.min(shape.count)).map(random).collect::<Vec<_>>())?;
        inputs.push(input);
    }
    if let (Case::Gram, [a, b]) = (cell.case, &mut inputs[..]) {
        *a = Operand { span: b.span, arrangement: Arrangement::Full(Layout::ColumnMajor), ..*a };
    }
    let outputs =
        description.outputs.iter().enumerate().map(|(index, output)| place(arenas.output(index), output));
    Ok(Problem {
        machine,
        dtype: cell.dtype,
        inputs,
        outputs: outputs.collect::<Result<_>>()?,
        status: arenas.status.reserve(device, cell.batch * size_of::<i32>())?,
        writes_status: description.status == StatusUse::Written,
        check: operation.check,
    })
}

/// The singular values of a first input, if the case decides them.
fn spectrum(cell: &Cell, rng: &mut Rng) -> Option<Vec<f64>> {
    let graded =
        (cell.case == Case::Graded).then(|| spectra::graded(cell.n, 2.0 * cell.dtype.unit_roundoff()));
    graded.or_else(|| (cell.case == Case::Deficient).then(|| spectra::deficient(cell.n, rng)))
}

/// warpmat's way through `problem`.
pub fn contender<'a>(operation: &Operation, problem: Problem<'a>) -> Result<Contender<'a>> {
    let (machine, input, output) = (problem.machine, problem.inputs[0].span, problem.outputs[0].span);
    let call = call(operation.task, &problem)?;
    let contender = Contender::new(problem, [call]);
    Ok(match operation.updates_output() {
        true => contender.after(Box::new(move || machine.copy(input, output))),
        false => contender,
    })
}

/// The call to warpmat that is timed.
pub fn call<'a>(task: Task, problem: &Problem<'a>) -> Result<Action<'a>> {
    let device = problem.machine.device();
    let inputs = problem.inputs.iter().map(|input| input.input(device)).collect::<Result<Vec<_>>>()?;
    let mut outputs =
        problem.outputs.iter().map(|output| output.output(device)).collect::<Result<Vec<_>>>()?;
    let mut status = problem.writes_status.then(|| problem.status.as_status(device)).transpose()?;
    Ok(Box::new(move || Ok(untyped::run(device, task, &inputs, &mut outputs, status.as_mut())?)))
}

#[cfg(test)]
mod tests {
    use warpmat::Device;

    use super::*;
    use crate::base::cell::Dtype;
    use crate::machine::Cpu;
    use crate::ops;

    #[test]
    fn no_output_or_status_goes_unchecked() -> Result<()> {
        let (cpu, mut arenas) = (Cpu(Device::cpu()), Arenas::default());
        let operations = ops::ALL.iter().filter(|operation| matches!(operation.inputs, Inputs::Each(_)));
        for (operation, dtype) in operations.flat_map(|it| [(it, Dtype::F32), (it, Dtype::C64)]) {
            let cell = Cell { batch: 20, ..Cell::new(operation.name, dtype, 5) };
            let problem = problem(&cpu, &mut arenas, operation, &cell)?;
            let outputs = problem.outputs.iter().map(|output| output.span);
            for span in outputs.chain(problem.writes_status.then_some(problem.status)) {
                contender(operation, problem.clone())?.run_once()?;
                problem.verify()?;
                let last_matrix = span.bytes() / cell.batch;
                cpu.poison(span.part(span.bytes() - last_matrix, last_matrix))?;
                assert!(problem.verify().is_err(), "{cell}");
            }
        }
        Ok(())
    }
}
