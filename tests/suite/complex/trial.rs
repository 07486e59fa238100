//! One call on seeded operands, each laid out at random, and its judgement.

use fastrand::Rng;
use warpmat::untyped::{
    self, Dimension, ElementType, Holds, Input, Output, Parameter, Sizes, StatusUse, Task,
};
use warpmat::{Batch, Device, Shape, Strides};

use super::matrix::{Matrix, Number, ZERO};
use super::{checks, problems};
use crate::harness::Layout;
use crate::reference::Verdict;

/// What surrounds the elements. It is NaN in either precision.
const GUARD: u32 = 0x7ffa_5a5a;

#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub task: Task,
    pub element: ElementType,
    /// Those that the task does not have are ignored.
    pub sizes: Sizes,
    pub seed: u64,
}

/// An operand in a device's memory.
struct Placed {
    words: Batch<f32>,
    parameter: Parameter,
    element: ElementType,
    shape: Shape,
    strides: Strides,
    /// The word at which element (0, 0, 0) starts.
    first: usize,
    conjugated: bool,
}

impl Placed {
    fn new(device: &Device, rng: &mut Rng, parameter: Parameter, trial: Trial, matrices: &[Matrix]) -> Self {
        let (element, shape) = (parameter.element(trial.element), parameter.shape(trial.sizes));
        let (first, strides, len) = Layout::random(rng).place(shape);
        let misalignment = if rng.u8(..4) == 0 { element.alignment() / 4 } else { 0 };
        let (first, conjugated) = (first * element.bytes() / 4 + misalignment, rng.u8(..3) == 0);
        let empty = device.zeros(Shape::new(0, 0, 0)).unwrap();
        let placed = Self { words: empty, parameter, element, shape, strides, first, conjugated };

        let mut words = vec![GUARD; len * element.bytes() / 4 + misalignment];
        for (m, matrix) in matrices.iter().enumerate() {
            for (i, j, at) in placed.places(m) {
                let value = if conjugated { matrix[(i, j)].conj() } else { matrix[(i, j)] };
                let bytes = match element.alignment() {
                    _ if element == ElementType::I32 => (value.re as i32).to_ne_bytes().into(),
                    4 => [value.re as f32, value.im as f32].map(f32::to_ne_bytes).concat(),
                    _ => [value.re, value.im].map(f64::to_ne_bytes).concat(),
                };
                bytemuck::cast_slice_mut(&mut words[at..])[..element.bytes()]
                    .copy_from_slice(&bytes[..element.bytes()]);
            }
        }
        Self {
            words: device.upload(bytemuck::cast_slice(&words), Shape::new(1, 1, words.len())).unwrap(),
            ..placed
        }
    }

    fn full_size(&self) -> (usize, usize) {
        let Shape { rows, columns, .. } = self.shape;
        if self.parameter.packed { ((2 * columns).isqrt(), (2 * columns).isqrt()) } else { (rows, columns) }
    }

    /// The row, the column and the first word of each element of matrix `m` that is stored.
    fn places(&self, m: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        let ((rows, columns), packed) = (self.full_size(), self.parameter.packed);
        let elements =
            (0..rows).flat_map(move |i| (0..if packed { i + 1 } else { columns }).map(move |j| (i, j)));
        elements.map(move |(i, j)| {
            let (row, column) = if packed { (0, i * (i + 1) / 2 + j) } else { (i, j) };
            let Strides { matrix, row: down, column: across } = self.strides;
            let offset = m as isize * matrix + row as isize * down + column as isize * across;
            (i, j, self.first.strict_add_signed(offset * self.element.bytes() as isize / 4))
        })
    }

    fn view<'a>(&'a self, device: &'a Device) -> Input<'a> {
        let pointer = self.words.view().as_ptr().wrapping_add(self.first).cast();
        // SAFETY: the layout lies within the words, which the view borrows.
        let view = unsafe { Input::from_raw_parts(device, pointer, self.element, self.shape, self.strides) };
        view.unwrap().conjugated_if(self.conjugated)
    }

    fn download(&self) -> Result<Vec<Matrix>, String> {
        let mut words: Vec<u32> = bytemuck::cast_vec(self.words.to_vec().map_err(|error| error.to_string())?);
        let ((rows, columns), element) = (self.full_size(), self.element);
        let mut matrices = vec![Matrix::from_fn(rows, columns, |_, _| ZERO); self.shape.count];
        for (m, matrix) in matrices.iter_mut().enumerate() {
            for (i, j, at) in self.places(m) {
                let own = &mut words[at..at + element.bytes() / 4];
                let mut parts = own.chunks(element.alignment() / 4).map(|part| match *part {
                    [index] if element == ElementType::I32 => f64::from(index as i32),
                    [single] => f32::from_bits(single).into(),
                    _ => bytemuck::pod_read_unaligned(bytemuck::cast_slice(part)),
                });
                let value = Number::new(parts.next().unwrap(), parts.next().unwrap_or(0.0));
                matrix[(i, j)] = if self.conjugated && element.is_complex() { value.conj() } else { value };
                own.fill(GUARD);
            }
        }
        match words.iter().all(|&word| word == GUARD) {
            true => Ok(matrices),
            false => Err(format!("something beside `{}` was written", self.parameter.name)),
        }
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

    fn run(self, device: &Device, problems: &[Vec<Matrix>]) -> Result<Answers, String> {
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

        let mut sources: Vec<_> = inputs.iter().map(|input| input.view(device)).collect();
        // SAFETY: each has memory of its own, which nothing else uses.
        let mut targets: Vec<_> =
            outputs.iter().map(|output| unsafe { Output::of(output.view(device)) }.unwrap()).collect();
        let mut status = device.status(problems.len()).unwrap();
        let given = (description.status == StatusUse::Written).then_some(&mut status);
        let run = if replaced.map(|input| sources.remove(input)).is_some() {
            untyped::run_in_place
        } else {
            untyped::run
        };
        run(device, self.task, &sources, &mut targets, given).map_err(|error| error.to_string())?;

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
        let is_spoilt = description.status == StatusUse::Written
            && problems.len() > 2
            && problems::spoil(&mut Rng::with_seed(self.seed), self.task, &mut problems[1][0]);
        for (m, (operands, (outputs, status))) in
            problems.iter().zip(trial.run(device, &problems)?).enumerate()
        {
            let verdict = if is_spoilt && m == 1 {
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
