//! One matrix of a batch: its operands, what is expected of it, and what came out.

use super::Op;
use crate::generators::Kind;
use crate::reference::{Matrix, Verdict};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    Success,
    /// This pivot, counted from 1, fails.
    Pivot(usize),
    NonFinite,
    /// An eigenvalue is too low for a power.
    #[cfg_attr(not(feature = "decompositions"), expect(dead_code))]
    NotDefinite,
    /// Either kind of failure may be reported.
    Failure,
}

impl Expected {
    pub fn check(self, status: i32) -> Verdict {
        let fits = if self == Self::Failure { status >= -1 && status != 0 } else { status == self.status() };
        if fits { Ok(()) } else { Err(format!("the status is {status}, expected {self:?}")) }
    }

    pub(super) fn status(self) -> i32 {
        match self {
            Self::Success => 0,
            Self::Pivot(k) => k as i32,
            Self::NonFinite | Self::Failure => -1,
            Self::NotDefinite => -4,
        }
    }
}

/// The operands of one matrix of a batch, as mathematics has them: full, with nothing left out.
#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: Kind,
    pub a: Matrix,
    /// The singular values or eigenvalues that `a` was made from, if any, in no order.
    pub spectrum: Option<Vec<f64>>,
    /// The second input, and any after it.
    pub b: Matrix,
    pub more: Vec<Matrix>,
    pub expected: Expected,
}

impl Problem {
    pub fn new(kind: Kind, a: Matrix) -> Self {
        Self {
            kind,
            a,
            spectrum: None,
            b: Matrix::filled(0, 0, 0.0),
            more: Vec::new(),
            expected: Expected::Success,
        }
    }

    /// A matrix that a test wrote out.
    pub fn of(a: Matrix) -> Self {
        Self::new(Kind::Benign, a)
    }

    /// Whatever inputs `op` takes, each from its index, its rows and its columns.
    pub fn filled_with(op: Op, n: usize, mut matrix: impl FnMut(usize, usize, usize) -> Matrix) -> Self {
        let shapes = op.task.description().inputs.iter().map(|input| input.full_shape(op.sizes(1, n)));
        let mut inputs = shapes.enumerate().map(|(index, shape)| matrix(index, shape.rows, shape.columns));
        let first = Self::of(inputs.next().expect("an input"));
        Self { b: inputs.next().unwrap_or(first.b), more: inputs.collect(), ..first }
    }

    pub fn with(self, b: Matrix) -> Self {
        Self { b, ..self }
    }

    pub fn input(&self, index: usize) -> &Matrix {
        [&self.a, &self.b].into_iter().chain(&self.more).nth(index).expect("that many inputs")
    }

    pub fn expecting(self, expected: Expected) -> Self {
        Self { expected, ..self }
    }
}

/// One matrix's results. The value is full, whatever the storage and the form.
#[derive(Clone, Debug)]
pub struct Answer {
    pub value: Matrix,
    /// The outputs after the first, by name.
    pub others: Vec<(&'static str, Matrix)>,
    pub status: Option<i32>,
}

impl Answer {
    pub fn other(&self, name: &str) -> Option<&Matrix> {
        self.others.iter().find(|other| other.0 == name).map(|other| &other.1)
    }

    pub fn rcond(&self) -> Option<f64> {
        self.other("rcond").map(|rcond| rcond[(0, 0)])
    }

    /// After a failure they are all NaN and the rank is 0. Otherwise they are finite.
    pub(super) fn check_others_follow_the_status(&self) -> Verdict {
        let follows = |name, value: f64| match self.status {
            Some(0) => value.is_finite(),
            _ if name == "ranks" => value == 0.0,
            _ => value.is_nan(),
        };
        self.others.iter().try_for_each(|(name, other)| {
            let stray = other.values.iter().find(|&&value| !follows(*name, value));
            stray.map_or(Ok(()), |value| {
                Err(format!("the status is {:?}, but {name} holds {value}", self.status))
            })
        })
    }

    pub fn same_bits(&self, other: &Self) -> bool {
        let bits = |answer: &Self| {
            let others = answer.others.iter().flat_map(|(_, matrix)| &matrix.values);
            answer.value.values.iter().chain(others).map(|x| x.to_bits()).collect()
        };
        let (ours, theirs): (Vec<u64>, Vec<u64>) = (bits(self), bits(other));
        self.status == other.status && ours == theirs
    }
}
