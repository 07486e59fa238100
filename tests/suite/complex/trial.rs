//! One call on seeded operands, each laid out at random, and its judgement.

use fastrand::Rng;
use warpmat::untyped::{Dimension, ElementType, Holds, Input, Output, Parameter, Sizes, StatusUse, Task};
use warpmat::{Device, Strides};

use super::matrix::{Matrix, Number};
use super::{checks, problems};
use crate::harness::{AnyOperand, Buffer, Form, Layout, Op};
use crate::reference::{self, Type, Verdict};

#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub task: Task,
    pub element: ElementType,
    /// Those that the task does not have are ignored.
    pub sizes: Sizes,
    pub seed: u64,
}

/// An operand on a device, which is often conjugated, or aligned only to its real part.
struct Placed {
    operand: Box<dyn AnyOperand>,
    parameter: Parameter,
    element: ElementType,
    conjugated: bool,
}

impl Placed {
    fn new(device: &Device, rng: &mut Rng, parameter: Parameter, trial: Trial, matrices: &[Matrix]) -> Self {
        let (element, shape) = (parameter.element(trial.element), parameter.shape(trial.sizes));
        let (ty, parts) = (
            if element.alignment() == 4 { Type::F32 } else { Type::F64 },
            element.bytes() / element.alignment(),
        );
        let (conjugated, real) =
            (parts == 2 && rng.u8(..3) == 0, Buffer::blank(ty, shape, Layout::random(rng)));
        let [matrix, row, column] = [real.strides.matrix, real.strides.row, real.strides.column]
            .map(|stride| stride * parts as isize);
        let (misalignment, strides) = (usize::from(rng.u8(..4) == 0), Strides::new(matrix, row, column));
        let bits = vec![real.bits[0]; real.bits.len() * parts + misalignment];
        let mut buffer = Buffer {
            indices: element == ElementType::I32,
            first: real.first * parts + misalignment + parts,
            strides,
            bits,
            parts,
            ..real
        };
        for part in (0..parts).rev() {
            let of_part = |full: &Matrix| {
                let stored = if parameter.packed { full.packed() } else { full.clone() };
                let of = |value: Number| [value.re, if conjugated { -value.im } else { value.im }][part];
                reference::Matrix::from_fn(stored.rows, stored.columns, |i, j| of(stored[(i, j)]))
            };
            buffer = Buffer { first: buffer.first - 1, ..buffer }
                .holding(&Vec::from_iter(matrices.iter().map(of_part)));
        }
        Self { operand: buffer.upload(device), parameter, element, conjugated }
    }

    fn view<'a>(&'a self, device: &'a Device) -> Input<'a> {
        if !self.element.is_complex() {
            return self.operand.input();
        }
        let (pointer, buffer) = self.operand.raw();
        let strides =
            Strides::new(buffer.strides.matrix / 2, buffer.strides.row / 2, buffer.strides.column / 2);
        // SAFETY: the buffer has an imaginary part after each real one, and the view borrows it.
        unsafe { Input::from_raw_parts(device, pointer, self.element, buffer.shape, strides) }
            .unwrap()
            .conjugated_if(self.conjugated)
    }

    fn download(&self) -> Result<Vec<Matrix>, String> {
        let real = self.operand.download()?;
        real.check_written(self.parameter.name)?;
        let imaginary = Buffer { first: real.first + real.parts - 1, ..real.clone() };
        let matrix = |m| {
            let (re, im) = (real.matrix(m), imaginary.matrix(m));
            let im = |at| {
                if real.parts == 1 {
                    0.0
                } else if self.conjugated {
                    -im[at]
                } else {
                    im[at]
                }
            };
            let stored = Matrix::from_fn(re.rows, re.columns, |i, j| Number::new(re[(i, j)], im((i, j))));
            if self.parameter.packed { stored.unpacked() } else { stored }
        };
        Ok((0..real.shape.count).map(matrix).collect())
    }
}

/// Each matrix's outputs and status.
type Answers = Vec<(Vec<Matrix>, i32)>;

impl Trial {
    /// With the sizes that follow from the others.
    fn settled(self) -> Self {
        let description = self.task.description();
        let has_m = description.inputs.iter().any(|input| input.rows == Dimension::M);
        Self { sizes: Sizes { m: if has_m { self.sizes.m } else { self.sizes.n }, ..self.sizes }, ..self }
    }

    fn problems(self) -> Vec<Vec<Matrix>> {
        let rng = &mut Rng::with_seed(self.seed);
        (0..self.sizes.count).map(|_| problems::operands(rng, self.task, self.element, self.sizes)).collect()
    }

    pub fn run(self, device: &Device, problems: &[Vec<Matrix>]) -> Result<Answers, String> {
        let (rng, description) = (&mut Rng::with_seed(!self.seed), self.task.description());
        let trial = Self { sizes: Sizes { count: problems.len(), ..self.sizes }, ..self };
        // In place, a triangle keeps what it did not read, which the checks take to be zeros.
        let replaced = description.overwrites.filter(|&input| input > 0 || description.triangle.is_none());
        let replaced = replaced.filter(|_| rng.u8(..3) == 0);
        let parameters = description.inputs.iter().chain(description.outputs).enumerate();
        let placed = parameters.map(|(index, &parameter)| {
            let index = replaced.filter(|_| index == description.inputs.len()).unwrap_or(index);
            let stored = |own: &Vec<_>| {
                if index == 0 { problems::poisoned(self.task, &own[0]) } else { own[index].clone() }
            };
            Placed::new(device, rng, parameter, trial, &problems.iter().map(stored).collect::<Vec<_>>())
        });
        let placed: Vec<_> = placed.collect();
        let (inputs, outputs) = placed.split_at(description.inputs.len());

        let sources: Vec<_> = inputs.iter().map(|input| input.view(device)).collect();
        // SAFETY: each has memory of its own, which nothing else uses.
        let targets: Vec<_> =
            outputs.iter().map(|output| unsafe { Output::of(output.view(device)) }.unwrap()).collect();
        let mut status = device.status(problems.len()).unwrap();
        let form = if replaced.is_some() { Form::InPlace } else { Form::Into };
        Op::of(self.task)
            .enqueue(device, form, sources, targets, &mut status)
            .map_err(|error| error.to_string())?;

        let outputs = outputs.iter().map(Placed::download).collect::<Result<Vec<_>, _>>()?;
        let statuses = status.to_vec().unwrap().into_iter().enumerate();
        Ok(statuses
            .map(|(m, status)| (outputs.iter().map(|output| output[m].clone()).collect(), status))
            .collect())
    }

    /// Where the task can fail, the second matrix holds NaN, and must fail alone.
    pub fn check(self, device: &Device) -> Verdict {
        let (trial, description) = (self.settled(), self.task.description());
        let mut problems = trial.problems();
        let is_corrupted = description.status == StatusUse::Written
            && problems.len() > 2
            && problems::corrupt(&mut Rng::with_seed(self.seed), self.task, &mut problems[1][0]);
        for (m, (operands, (outputs, status))) in
            problems.iter().zip(trial.run(device, &problems)?).enumerate()
        {
            let verdict = if is_corrupted && m == 1 {
                let is_complex = description.outputs[0].holds != Holds::Real;
                let is_nan = |value: Number| value.re.is_nan() && value.im.is_nan() == is_complex;
                let last = outputs[0][(outputs[0].rows - 1, 0)];
                if status != 0 && is_nan(last) {
                    Ok(())
                } else {
                    Err(format!("NaN gave status {status}, and {last}"))
                }
            } else if status != 0 {
                Err(format!("status {status}"))
            } else {
                checks::verify(self.task, self.element, operands, &outputs)
            };
            verdict.map_err(|message| format!("matrix {m}: {message}"))?;
        }
        Ok(())
    }

    /// The last matrix must give the same numbers without the others.
    pub fn check_alone(self, device: &Device) -> Verdict {
        let trial = self.settled();
        let problems = trial.problems();
        let (all, alone) =
            (trial.run(device, &problems)?, trial.run(device, &problems[problems.len() - 1..])?);
        if all.last() == alone.last() {
            Ok(())
        } else {
            Err("alone, the last matrix gives other numbers".into())
        }
    }
}
