//! What the benchmark must be told of an operation. The rest follows from its task's description.

use anyhow::Result;
use fastrand::Rng;
use warpmat::Rank;
use warpmat::untyped::{Decomposition, Dimension, ElementType, Holds, Parameter, Sizes, StatusUse, Task};

use super::series::Series;
use crate::base::cell::{Case, Cell, Dtype};
use crate::base::check::Check;
use crate::base::matrix::Matrix;
use crate::data::problem::{Contender, Problem};
use crate::peers::libraries::Libraries;

pub struct Operation {
    /// On the command line and in JSON.
    pub name: &'static str,
    /// For readers.
    pub title: &'static str,
    /// The table and the plot that show it. A variant of another operation has none.
    pub family: Option<Family>,
    pub task: Task,
    pub inputs: Inputs,
    pub check: Check,
    pub peers: &'static [Peer],
    pub series: &'static [Series],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Inverses,
    Triangles,
    Factors,
    Solves,
    Substitutions,
    Products,
    Decompositions,
    FromDecompositions,
}

/// Makes a matrix of so many rows and columns. For an `i32` operand its elements are whole numbers.
pub type Generator = fn(usize, usize, &mut Rng) -> Matrix;

#[derive(Clone, Copy)]
pub enum Inputs {
    /// One for each input of the task.
    Each(&'static [Generator]),
    /// General matrices of every order from 1 to n, equally many of each.
    MixedSizes,
}

/// Another library's way through a row-major cell.
pub struct Peer {
    pub name: &'static str,
    pub takes: fn(&Cell) -> bool,
    pub route: Route,
}

#[derive(Clone, Copy)]
pub enum Route {
    Cuda(for<'a> fn(&Libraries<'a>, Problem<'a>) -> Result<Contender<'a>>),
    #[cfg_attr(not(feature = "cpu-peers"), expect(dead_code))]
    Cpu(fn(Problem<'_>) -> Result<Contender<'_>>),
}

impl Peer {
    /// One that takes every size in full precision, real or complex.
    pub const fn new(name: &'static str, route: Route) -> Self {
        Self { name, takes: |cell| !cell.dtype.is_half(), route }
    }

    /// One that takes every size in `f32` and `f64`.
    #[cfg(feature = "cpu-peers")]
    pub const fn real(name: &'static str, route: Route) -> Self {
        Self { name, takes: |cell| matches!(cell.dtype, Dtype::F32 | Dtype::F64), route }
    }
}

/// The type that a conversion is timed to.
pub fn converted(dtype: Dtype) -> Dtype {
    match dtype {
        Dtype::F32 => Dtype::F16,
        Dtype::F64 | Dtype::F16 | Dtype::Bf16 => Dtype::F32,
        Dtype::C64 => Dtype::C128,
        Dtype::C128 => Dtype::C64,
    }
}

/// The type of an operand's elements.
pub fn element(cell: &Cell, operand: &Parameter) -> ElementType {
    operand
        .element(if operand.holds == Holds::AnyElements { converted(cell.dtype) } else { cell.dtype }.into())
}

impl Operation {
    /// Whether it also reads its output, which then starts as a copy of its first input.
    pub fn updates_output(&self) -> bool {
        matches!(self.task, Task::Axpby { .. })
    }

    pub fn sizes(&self, cell: &Cell) -> Sizes {
        let [m, k, n] = cell.extents();
        // K counts right-hand sides, unless it is the length of a product's sums.
        let is_product = self.task.description().inputs[0].columns == Dimension::K;
        // Mixed sizes are multiplied with a vector.
        let n = if is_product && matches!(self.inputs, Inputs::MixedSizes) { 1 } else { n };
        Sizes { count: cell.batch, m, n, k: if is_product { k } else { cell.right_hand_sides() } }
    }

    /// The elements that one matrix of `operand` stores; on average, for mixed sizes.
    pub fn elements(&self, cell: &Cell, operand: &Parameter) -> f64 {
        let shape = operand.shape(self.sizes(cell));
        let (rows, columns) = (shape.rows as f64, shape.columns as f64);
        match self.inputs {
            Inputs::Each(_) => rows * columns,
            Inputs::MixedSizes if shape.columns == 1 => (rows + 1.0) / 2.0,
            Inputs::MixedSizes => (rows + 1.0) * (2.0 * rows + 1.0) / 6.0,
        }
    }

    /// The real multiply-adds for one matrix by the usual algorithm, unless it iterates.
    pub fn multiply_adds(&self, cell: &Cell) -> Option<f64> {
        let Sizes { m, n, k, .. } = self.sizes(cell);
        let [m, n, k] = [m, n, k].map(|extent| extent as f64);
        let (cube, sweeps) = (n * n * n, n * n * k);
        let reflections = m * n * n - cube / 3.0;
        let each = if cell.dtype.is_complex() { 4.0 } else { 1.0 };
        Some(
            each * match self.task {
                Task::Inverse | Task::InverseWithRcond => cube,
                Task::TriangularInverse(..) | Task::Cholesky(_) => cube / 6.0,
                Task::SpdInverse => cube / 2.0,
                Task::Lu | Task::Slogdet | Task::Det => cube / 3.0,
                Task::Solve | Task::SolveWithFactors => cube / 3.0 + sweeps,
                Task::SolveWithRcond => cube + sweeps,
                Task::SpdSolve => cube / 6.0 + sweeps,
                Task::LuSolve { .. } | Task::CholeskySolve(_) => sweeps,
                Task::TriangularSolve { .. } => sweeps / 2.0,
                Task::Matmul(_) => m * k * n,
                Task::InverseGradient | Task::MaskedInverseGradient => 2.0 * cube,
                Task::Axpby { .. } | Task::ElementwiseProduct => m * n,
                Task::Copy | Task::Pack | Task::Unpack(_) | Task::Identity | Task::Convert => 0.0,
                Task::LuDeterminant(_) | Task::CholeskyDeterminant(..) => n,
                Task::Decomposition(Decomposition::Qr(_)) => 2.0 * reflections,
                Task::Decomposition(Decomposition::Lstsq(Rank::Full)) => reflections + 2.0 * m * n * k,
                Task::TridiagonalSolve => 2.0 * n + 4.0 * n * k,
                Task::Decomposition(_) | Task::GeneralisedEigh { .. } | Task::Eig { .. } => return None,
            },
        )
    }

    /// The bytes of each input, each output and the status.
    pub fn bytes_moved(&self, cell: &Cell) -> usize {
        let description = self.task.description();
        let bytes = |operand| self.elements(cell, operand) * element(cell, operand).bytes() as f64;
        let read_back = description.outputs.iter().filter(|_| self.updates_output());
        let inputs = description.inputs.iter().skip(usize::from(cell.case == Case::Gram));
        let operands: f64 = inputs.chain(description.outputs).chain(read_back).map(bytes).sum();
        let status = if description.status == StatusUse::Absent { 0 } else { size_of::<i32>() };
        (operands * cell.batch as f64) as usize + cell.batch * status
    }

    /// The rate over the link, if the stream case takes `us`.
    pub fn gigabytes_a_second_each_way(&self, cell: &Cell, us: f64) -> f64 {
        self.bytes_moved(cell) as f64 / 2.0 / us / 1e3
    }
}
