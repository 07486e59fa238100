//! What a command asks for: a task, and a file for each of its operands.

use std::path::{Path, PathBuf};

use clap::Args;
use warpmat::untyped::Task;

use crate::devices::Choice;

/// The arguments of every operation: its first input, its first output, and the device.
#[derive(Args)]
pub struct Common {
    /// The matrices
    #[arg(index = 1, value_name = "A.npy")]
    a: PathBuf,
    /// Where to write the result; it may be an input
    #[arg(short, long, value_name = "OUT.npy", required_unless_present = "explain")]
    output: Option<PathBuf>,
    /// auto, cpu, emulator, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: Choice,
    /// Print the route, the kernels and the workspace, and write no file
    #[arg(long)]
    explain: bool,
}

#[derive(Args)]
pub struct StatusFile {
    /// Write one int32 a matrix: 0 for success, k for a bad k-th pivot, -1 for NaN or infinity, -2 for no convergence,
    /// -3 for pivot growth, -4 for an eigenvalue too low for the power or the logarithm
    #[arg(long = "status", value_name = "S.npy")]
    path: Option<PathBuf>,
}

/// The operands are in the order of the task's description, which gives their shapes and types.
pub struct Request<'a> {
    pub task: Task,
    pub device: Choice,
    /// Whether only the plan is wanted.
    pub explain: bool,
    pub inputs: Vec<Source<'a>>,
    pub outputs: Vec<Sink<'a>>,
    pub status: Option<(Option<&'a Path>, BadPivot)>,
    /// Whether each row of the output needs only the same row of the first input.
    pub rows_are_independent: bool,
}

pub struct Source<'a> {
    pub path: &'a Path,
    pub transposed: bool,
    pub conjugated: bool,
    /// Whether a 1-D array is one column. The outputs then lack that axis too.
    pub may_be_vector: bool,
}

pub struct Sink<'a> {
    pub path: Option<&'a Path>,
    pub is_rcond: bool,
}

/// What a positive status says of a matrix.
#[derive(Clone, Copy)]
pub enum BadPivot {
    Singular,
    /// It is singular, and its LU factors are right all the same.
    InFactors,
    NotPositiveDefinite,
    /// An element on the diagonal of its R is negligible.
    Dependent,
}

impl Common {
    pub fn request(&self, task: Task) -> Request<'_> {
        let (inputs, outputs) = (Vec::new(), Vec::new());
        let Self { device, explain, .. } = *self;
        let request =
            Request { task, device, explain, inputs, outputs, status: None, rows_are_independent: false };
        request.input(&self.a).output(self.output.as_deref())
    }
}

impl<'a> Request<'a> {
    /// Adds the next input.
    pub fn input(mut self, path: &'a Path) -> Self {
        self.inputs.push(Source { path, transposed: false, conjugated: false, may_be_vector: false });
        self
    }

    /// Adds the next input, which may be one vector.
    pub fn matrices_or_vector(mut self, path: &'a Path) -> Self {
        self.inputs.push(Source { path, transposed: false, conjugated: false, may_be_vector: true });
        self
    }

    /// Says whether the last input so far is to be transposed.
    pub fn transposed(mut self, transposed: bool) -> Self {
        self.inputs.last_mut().expect("every request has an input").transposed = transposed;
        self
    }

    /// Says which of the first inputs are to be conjugated.
    pub fn conjugated<const N: usize>(mut self, wanted: [bool; N]) -> Self {
        self.inputs.iter_mut().zip(wanted).for_each(|(source, wanted)| source.conjugated = wanted);
        self
    }

    /// Adds the next output. Without a path it is computed, and dropped.
    pub fn output(mut self, path: Option<&'a Path>) -> Self {
        self.outputs.push(Sink { path, is_rcond: false });
        self
    }

    /// Adds the next output, and warns of its tiny values: matrices that no zero pivot gives away.
    pub fn rcond(mut self, path: Option<&'a Path>) -> Self {
        self.outputs.push(Sink { path, is_rcond: true });
        self
    }

    pub fn status(self, file: &'a StatusFile, bad_pivot: BadPivot) -> Self {
        Self { status: Some((file.path.as_deref(), bad_pivot)), ..self }
    }

    /// Lets a first input that is too tall for memory be cut between its rows.
    pub fn rows_are_independent(self) -> Self {
        Self { rows_are_independent: true, ..self }
    }
}
