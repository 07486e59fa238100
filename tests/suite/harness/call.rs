//! One call of an operation: from matrices in `f64`, through the device, and back.
//!
//! It checks what holds for every operation: inputs and guards are untouched, outputs and statuses
//! are written, unread elements do not matter, and NaN comes with failure and only with it.

use warpmat::untyped::{Holds, Parameter, StatusUse, Task};
use warpmat::{Device, Shape};

use super::operand::AnyOperand;
use super::{Answer, Buffer, Form, Layout, Op, Operand, Problem};
use crate::reference::{Matrix, Type, Verdict};

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub op: Op,
    pub ty: Type,
    pub n: usize,
    pub form: Form,
    /// Of the first input, the other inputs, the first output and the other outputs.
    pub layouts: [Layout; 4],
}

/// A call whose operands are on the device.
pub trait Prepared {
    fn enqueue(&mut self, device: &Device) -> warpmat::Result<()>;
    /// Puts the outputs back as they were before the call.
    fn restore(&mut self);
    fn answers(&self) -> Result<Vec<Answer>, String>;
}

impl Call {
    pub fn new(op: impl Into<Op>, ty: Type, n: usize) -> Self {
        Self { op: op.into(), ty, n, form: Form::Into, layouts: [Layout::TIGHT; 4] }
    }

    /// In place, if the operation has that form.
    pub fn in_place(self) -> Self {
        Self {
            form: if self.op.task.description().overwrites.is_some() { Form::InPlace } else { Form::Into },
            ..self
        }
    }

    /// See [`Rig::check_plan`](super::Rig::check_plan).
    #[cfg(feature = "decompositions")]
    pub fn check_plan(self, rig: &super::Rig, words: &str) -> Verdict {
        rig.check_plan(self.op.task, self.ty, self.op.sizes(1, self.n), words)
    }

    pub fn run(self, device: &Device, problems: &[Problem]) -> Result<Vec<Answer>, String> {
        let mut prepared = self.prepare(device, problems);
        let answers =
            prepared.enqueue(device).map_err(|error| error.to_string()).and_then(|()| prepared.answers());
        answers.map_err(|message| format!("{self:?} on {} matrices: {message}", problems.len()))
    }

    /// Runs the call, and has `verify` judge each answer whose status is as expected.
    pub fn check(
        self,
        device: &Device,
        problems: &[Problem],
        mut verify: impl FnMut(usize, &Answer) -> Verdict,
    ) -> Result<Vec<Answer>, String> {
        let answers = self.run(device, problems)?;
        for (m, (problem, answer)) in problems.iter().zip(&answers).enumerate() {
            let verdict = answer.status.map_or(Ok(()), |status| problem.expected.check(status));
            verdict.and_then(|()| verify(m, answer)).map_err(|message| {
                format!("{self:?}, matrix {m} of {} ({:?}): {message}", problems.len(), problem.kind)
            })?;
        }
        Ok(answers)
    }

    pub fn prepare(self, device: &Device, problems: &[Problem]) -> Box<dyn Prepared> {
        self.prepare_buffers(device, self.buffers(problems), problems)
    }

    pub fn prepare_buffers(
        self,
        device: &Device,
        buffers: Vec<Buffer>,
        problems: &[Problem],
    ) -> Box<dyn Prepared> {
        let status = self.status_buffer(problems);
        let operands = buffers.into_iter().map(|buffer| buffer.upload(device)).collect();
        Box::new(Operands { call: self, operands, status: Operand::new(device, status) })
    }

    /// What the inputs, and then the outputs, hold before the call.
    pub fn buffers(self, problems: &[Problem]) -> Vec<Buffer> {
        let inputs = self.op.input_count();
        let overwritten = self.op.task.description().overwrites.filter(|_| self.form == Form::InPlace);
        let buffer = |(index, parameter): (usize, &Parameter)| {
            let (input, layout) = match usize::checked_sub(index, inputs) {
                None => (Some(index), self.layouts[index.min(1)]),
                Some(0) => (overwritten, self.layouts[2]),
                Some(_) => (None, self.layouts[3]),
            };
            let contents = problems.iter().filter_map(|problem| match input? {
                0 => Some(self.stored(&problem.a)),
                other => Some(problem.input(other).clone()),
            });
            let (shape, contents) =
                (parameter.shape(self.op.sizes(problems.len(), self.n)), contents.collect::<Vec<_>>());
            match parameter.holds == Holds::Indices {
                true => Buffer::of_indices(shape, layout, &contents),
                false => Buffer::of(self.ty, shape, layout, &contents),
            }
        };
        self.op.parameters().enumerate().map(buffer).collect()
    }

    pub fn status_buffer(self, problems: &[Problem]) -> Buffer {
        let layout = if self.layouts[2] == Layout::TIGHT {
            Layout::TIGHT
        } else {
            Layout::ROW_MAJOR.offset(self.n % 4)
        };
        let mut buffer = Buffer::blank(Type::F32, Shape::new(problems.len(), 1, 1), layout);
        if self.op.status() == StatusUse::Read {
            for (m, problem) in problems.iter().enumerate() {
                buffer.set(m, (0, 0), (problem.expected.status() as u32).into());
            }
        }
        buffer
    }

    /// `a` as the operation takes it, with junk wherever it must not look.
    fn stored(self, a: &Matrix) -> Matrix {
        let full =
            Matrix::from_fn(
                a.rows,
                a.columns,
                |i, j| if self.op.reads((i, j)) { a[(i, j)] } else { junk(i, j) },
            );
        if self.op.task.description().inputs[0].packed { full.packed() } else { full }
    }

    /// Undoes the storage, and checks what the status says of the values.
    fn full_value(self, stored: Matrix, status: Option<i32>) -> Result<Matrix, String> {
        let description = self.op.task.description();
        let packed = description.outputs[0].packed;
        let failed = status.is_some_and(|status| self.op.has_failed(status));
        if failed && !stored.values.iter().all(|value| value.is_nan()) {
            return Err(format!("the status is {status:?}, but the result is not all NaN"));
        }
        let mut value = if packed { stored.unpacked() } else { stored };
        if !failed
            && self.form == Form::InPlace
            && description.overwrites == Some(0)
            && self.op.task != Task::SpdInverse
        {
            for (i, j) in value.positions().filter(|&(i, j)| !self.op.reads((i, j)) && (i == j || !packed)) {
                let kept = std::mem::replace(&mut value[(i, j)], f64::from(i == j));
                if self.ty.encode(kept) != self.ty.encode(junk(i, j)) {
                    return Err(format!("the unread element ({i}, {j}) became {kept:e}"));
                }
            }
        }
        match value.positions().find(|&at| status.is_some() && !failed && !value[at].is_finite()) {
            Some(at) => Err(format!("the status is {status:?}, but element {at:?} is {}", value[at])),
            None => Ok(value),
        }
    }
}

fn junk(i: usize, j: usize) -> f64 {
    [99.0, f64::NAN, f64::INFINITY, 0.0][(i + 2 * j) % 4]
}

struct Operands {
    call: Call,
    operands: Vec<Box<dyn AnyOperand>>,
    status: Operand<f32>,
}

impl Prepared for Operands {
    fn enqueue(&mut self, device: &Device) -> warpmat::Result<()> {
        let Call { op, form, .. } = self.call;
        let (inputs, outputs) = self.operands.split_at_mut(op.input_count());
        let inputs = inputs.iter().map(|input| input.input()).collect();
        let outputs = outputs.iter_mut().map(|output| output.output()).collect();
        self.status.with_status(|status| op.enqueue(device, form, inputs, outputs, status))
    }

    fn restore(&mut self) {
        self.operands.iter_mut().for_each(|operand| operand.restore());
        self.status.restore();
    }

    fn answers(&self) -> Result<Vec<Answer>, String> {
        let (inputs, outputs) = self.operands.split_at(self.call.op.input_count());
        for (input, parameter) in inputs.iter().zip(self.call.op.parameters()) {
            input.check_unchanged(parameter.name)?;
        }
        if !self.call.op.writes_status() {
            self.status.check_unchanged("the status")?;
        }
        self.call.answers(
            outputs.iter().map(|output| output.download()).collect::<Result<_, _>>()?,
            &self.status.download()?,
        )
    }
}

impl Call {
    /// Each matrix's answer, from what the outputs and the status hold after the call.
    pub fn answers(self, outputs: Vec<Buffer>, statuses: &Buffer) -> Result<Vec<Answer>, String> {
        let names = self.op.task.description().outputs.iter().map(|output| output.name);
        names.clone().zip(&outputs).try_for_each(|(name, output)| output.check_written(name))?;
        if self.op.writes_status() {
            statuses.check_written("the status")?;
        }
        let answer = |m| {
            let status = self.op.writes_status().then(|| statuses.get(m, (0, 0)) as i32);
            let value = self
                .full_value(outputs[0].matrix(m), status)
                .map_err(|message| format!("matrix {m}: {message}"))?;
            let others = names.clone().zip(&outputs).skip(1).map(|(name, output)| (name, output.matrix(m)));
            let answer = Answer { value, others: others.collect(), status };
            if self.op.is_decomposition() {
                answer
                    .check_others_follow_the_status()
                    .map_err(|message| format!("matrix {m}: {message}"))?;
            }
            Ok(answer)
        };
        (0..statuses.shape.count).map(answer).collect()
    }
}
