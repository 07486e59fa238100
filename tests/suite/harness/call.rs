//! One call of an operation: from matrices in `f64`, through the device, and back.
//!
//! It checks what holds for every operation: inputs and guards are untouched, outputs and statuses
//! are written, unread elements do not matter, and NaN comes with failure and only with it.

use warpmat::{Device, Shape, bf16, f16};

use super::{Form, Image, Layout, Op, Operand, Real, Views};
use crate::generators::Kind;
use crate::reference::{Matrix, Type, Verdict};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    Success,
    /// This pivot, counted from 1, fails.
    Pivot(usize),
    NonFinite,
    /// Either kind of failure may be reported.
    Failure,
}

impl Expected {
    pub fn check(self, status: i32) -> Verdict {
        let fits = if self == Self::Failure { status >= -1 && status != 0 } else { status == self.status() };
        if fits { Ok(()) } else { Err(format!("the status is {status}, expected {self:?}")) }
    }

    fn status(self) -> i32 {
        match self {
            Self::Success => 0,
            Self::Pivot(k) => k as i32,
            Self::NonFinite | Self::Failure => -1,
        }
    }
}

/// The operands of one matrix of a batch, as mathematics has them: full, with nothing left out.
#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: Kind,
    pub a: Matrix,
    pub b: Matrix,
    pub expected: Expected,
}

impl Problem {
    pub fn new(kind: Kind, a: Matrix) -> Self {
        Self { kind, a, b: Matrix::filled(1, 0, 0.0), expected: Expected::Success }
    }

    /// A matrix that a test wrote out.
    pub fn of(a: Matrix) -> Self {
        Self::new(Kind::Benign, a)
    }

    pub fn with(self, b: Matrix) -> Self {
        Self { b, ..self }
    }

    pub fn expecting(self, expected: Expected) -> Self {
        Self { expected, ..self }
    }
}

/// One matrix's results. The value is full, whatever the storage and the form.
#[derive(Clone, Debug)]
pub struct Answer {
    pub value: Matrix,
    pub rcond: Option<f64>,
    pub status: Option<i32>,
}

impl Answer {
    pub fn same_bits(&self, other: &Self) -> bool {
        let bits =
            |answer: &Self| answer.value.values.iter().chain(&answer.rcond).map(|x| x.to_bits()).collect();
        let (ours, theirs): (Vec<u64>, Vec<u64>) = (bits(self), bits(other));
        self.status == other.status && ours == theirs
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub op: Op,
    pub ty: Type,
    pub n: usize,
    pub form: Form,
    /// Of `a`, `b`, the result and `rcond`.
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
    pub fn new(op: Op, ty: Type, n: usize) -> Self {
        Self { op, ty, n, form: Form::Into, layouts: [Layout::TIGHT; 4] }
    }

    /// In place, if the operation has that form.
    pub fn in_place(self) -> Self {
        Self { form: if self.op.has_in_place() { Form::InPlace } else { Form::Into }, ..self }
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
        let (images, status) = (self.images(problems), self.status_image(problems));
        match self.ty {
            Type::F32 => Operands::<f32>::boxed(self, device, images, status),
            Type::F64 => Operands::<f64>::boxed(self, device, images, status),
            Type::F16 => Operands::<f16>::boxed(self, device, images, status),
            Type::Bf16 => Operands::<bf16>::boxed(self, device, images, status),
        }
    }

    /// What `a`, `b`, the result and `rcond` hold before the call.
    pub fn images(self, problems: &[Problem]) -> [Image; 4] {
        let a: Vec<_> = problems.iter().map(|problem| self.stored(&problem.a)).collect();
        let b: Vec<_> = problems.iter().map(|problem| problem.b.clone()).collect();
        let overwritten: &[Matrix] = match (self.form, self.op) {
            (Form::Into, _) => &[],
            (Form::InPlace, Op::Solve(_)) => &b,
            (Form::InPlace, _) => &a,
        };
        let (shapes, contents) = (self.op.shapes(problems.len(), self.n), [&a[..], &b, overwritten, &[]]);
        std::array::from_fn(|i| Image::of(self.ty, shapes[i], self.layouts[i], contents[i]))
    }

    fn status_image(self, problems: &[Problem]) -> Image {
        let layout = if self.layouts[2] == Layout::TIGHT {
            Layout::TIGHT
        } else {
            Layout::ROW_MAJOR.offset(self.n % 4)
        };
        let mut image = Image::blank(Type::F32, Shape::new(problems.len(), 1, 1), layout);
        if self.op == Op::MaskedGradient {
            for (m, problem) in problems.iter().enumerate() {
                image.set(m, (0, 0), (problem.expected.status() as u32).into());
            }
        }
        image
    }

    /// `a` as the operation takes it, with junk wherever it must not look.
    fn stored(self, a: &Matrix) -> Matrix {
        let full =
            Matrix::from_fn(
                self.n,
                self.n,
                |i, j| if self.op.reads((i, j)) { a[(i, j)] } else { junk(i, j) },
            );
        if !self.op.reads_packed() {
            return full;
        }
        let values: Vec<_> = full.positions().filter(|(i, j)| i >= j).map(|at| full[at]).collect();
        Matrix { rows: 1, columns: values.len(), values }
    }

    /// Undoes the storage, and checks what the status says of the values.
    fn full_value(self, stored: Matrix, status: Option<i32>) -> Result<Matrix, String> {
        let failed = status.is_some_and(|status| status != 0);
        if failed && !stored.values.iter().all(|value| value.is_nan()) {
            return Err(format!("the status is {status:?}, but the result is not all NaN"));
        }
        let mut value =
            match self.op.writes_packed() {
                true => Matrix::from_fn(self.n, self.n, |i, j| {
                    if i >= j { stored[(0, i * (i + 1) / 2 + j)] } else { 0.0 }
                }),
                false => stored,
            };
        if !failed && self.form == Form::InPlace && self.op != Op::SpdInverse {
            for (i, j) in value
                .positions()
                .filter(|&(i, j)| !self.op.reads((i, j)) && (i == j || !self.op.writes_packed()))
            {
                let kept = std::mem::replace(&mut value[(i, j)], f64::from(i == j));
                if self.ty.encode(kept) != self.ty.encode(junk(i, j)) {
                    return Err(format!("the unread element ({i}, {j}) became {kept:e}"));
                }
            }
        }
        match value.positions().find(|&at| status == Some(0) && !value[at].is_finite()) {
            Some(at) => Err(format!("the status is 0, but element {at:?} is {}", value[at])),
            None => Ok(value),
        }
    }
}

fn junk(i: usize, j: usize) -> f64 {
    [99.0, f64::NAN, f64::INFINITY, 0.0][(i + 2 * j) % 4]
}

struct Operands<T: Real> {
    call: Call,
    operands: [Operand<T>; 4],
    status: Operand<f32>,
}

impl<T: Real> Operands<T> {
    fn boxed(call: Call, device: &Device, images: [Image; 4], status: Image) -> Box<dyn Prepared> {
        let operands = images.map(|image| Operand::new(device, image));
        Box::new(Self { call, operands, status: Operand::new(device, status) })
    }
}

impl<T: Real> Prepared for Operands<T> {
    fn enqueue(&mut self, device: &Device) -> warpmat::Result<()> {
        let (Call { op, n, form, .. }, [a, b, result, rcond]) = (self.call, &mut self.operands);
        self.status.with_status(|status| {
            let (a, b, result, rcond) = (a.view(), b.view(), result.view_mut(), rcond.view_mut());
            T::enqueue(op, device, form, Views { n, a, b, result, rcond, status })
        })
    }

    fn restore(&mut self) {
        self.operands.iter_mut().for_each(Operand::restore);
        self.status.restore();
    }

    fn answers(&self) -> Result<Vec<Answer>, String> {
        let [a, b, result, rcond] = &self.operands;
        a.check_unchanged("the first input")?;
        b.check_unchanged("the second input")?;
        if !self.call.op.writes_status() {
            self.status.check_unchanged("the status")?;
        }
        self.call.answers(result.written("the result")?, &rcond.written("rcond")?, &self.status.download()?)
    }
}

impl Call {
    fn answers(
        self,
        results: Vec<Matrix>,
        rconds: &[Matrix],
        statuses: &Image,
    ) -> Result<Vec<Answer>, String> {
        if self.op.writes_status() {
            statuses.check_written("the status")?;
        }
        let answer = |(m, stored)| {
            let status = self.op.writes_status().then(|| statuses.get(m, (0, 0)) as i32);
            let value =
                self.full_value(stored, status).map_err(|message| format!("matrix {m}: {message}"))?;
            Ok(Answer { value, rcond: rconds[m].values.first().copied(), status })
        };
        results.into_iter().enumerate().map(answer).collect()
    }
}
