//! A program, as a graph of operations on one item's matrices.
//!
//! Every node is real, and of the program's one precision. A truth value is 0 or 1, an index is a whole number,
//! and a complex matrix is two nodes.

mod build;
mod function;

use smallvec::SmallVec;

pub use self::build::{Builder, Failure, Value};
pub use self::function::Function;
use super::description::Sizes;
use super::element::ElementType;
use super::task::Task;

/// A node's place in its graph. Each comes after those that it reads.
pub(crate) type Id = usize;

/// Rows and columns.
pub type Extents = [usize; 2];

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub operation: Operation,
    pub extents: Extents,
}

#[derive(Clone, Debug)]
pub(crate) enum Operation {
    /// The real (0) or imaginary (1) part of an input.
    Input {
        index: usize,
        part: usize,
    },
    Fill(f64),
    /// Its source is neither a view nor a fill.
    View(Id, Affine),
    /// Side by side.
    Concat([Id; 2]),
    /// Of operands with the node's extents.
    Map(Function, SmallVec<[Id; 3]>),
    Product([Id; 2]),
    /// Its own value is the status, if it has one.
    Call(Call),
    /// A part of one output of a call, which it directly follows.
    Result {
        call: Id,
        index: usize,
        part: usize,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub task: Task,
    pub element: ElementType,
    /// Their count is 1.
    pub sizes: Sizes,
    pub inputs: SmallVec<[Value; 3]>,
}

impl Operation {
    /// The same operation on other operands.
    pub fn renumbered(&self, mut new: impl FnMut(Id) -> Id) -> Self {
        match self {
            Self::Input { .. } | Self::Fill(_) => self.clone(),
            &Self::View(source, map) => Self::View(new(source), map),
            Self::Concat(pair) => Self::Concat(pair.map(new)),
            Self::Map(function, operands) => {
                Self::Map(*function, operands.iter().copied().map(new).collect())
            }
            Self::Product(pair) => Self::Product(pair.map(new)),
            Self::Call(call) => {
                let inputs = call.inputs.iter().map(|input| input.map(&mut new)).collect();
                Self::Call(Call { inputs, ..*call })
            }
            &Self::Result { call, index, part } => Self::Result { call: new(call), index, part },
        }
    }

    pub fn operands(&self) -> SmallVec<[Id; 6]> {
        let mut operands = SmallVec::new();
        self.renumbered(|id| {
            operands.push(id);
            id
        });
        operands
    }
}

/// The node that holds the elements of `id`.
pub(crate) fn source_of(nodes: &[Node], id: Id) -> Id {
    if let Operation::View(source, _) = nodes[id].operation { source } else { id }
}

/// For each node, the last that reads it, directly or through a view.
pub(crate) fn last_uses(nodes: &[Node]) -> Vec<Id> {
    let mut last: Vec<_> = (0..nodes.len()).collect();
    for (id, node) in nodes.iter().enumerate() {
        node.operation.operands().into_iter().for_each(|operand| last[source_of(nodes, operand)] = id);
    }
    last
}

/// Element (i, j) of a view is element `origin + i * down + j * across` of its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "see above")]
pub struct Affine {
    pub origin: [isize; 2],
    pub down: [isize; 2],
    pub across: [isize; 2],
}

impl Affine {
    pub(crate) const IDENTITY: Self = Self { origin: [0, 0], down: [1, 0], across: [0, 1] };
    pub(crate) const TRANSPOSE: Self = Self { origin: [0, 0], down: [0, 1], across: [1, 0] };

    pub(crate) fn starting_at(origin: [usize; 2]) -> Self {
        Self { origin: origin.map(|index| index as isize), ..Self::IDENTITY }
    }

    /// How far a move in the view goes in the source.
    pub(crate) fn step(self, [i, j]: [isize; 2]) -> [isize; 2] {
        [0, 1].map(|axis| i * self.down[axis] + j * self.across[axis])
    }

    pub(crate) fn at(self, index: [isize; 2]) -> [isize; 2] {
        [0, 1].map(|axis| self.origin[axis] + self.step(index)[axis])
    }

    /// This view of the view `inner`.
    pub(crate) fn of(self, inner: Self) -> Self {
        Self { origin: inner.at(self.origin), down: inner.step(self.down), across: inner.step(self.across) }
    }

    /// With no step along an axis of one element.
    pub(crate) fn trimmed(self, [rows, columns]: Extents) -> Self {
        let step = |extent, step| if extent == 1 { [0, 0] } else { step };
        Self { down: step(rows, self.down), across: step(columns, self.across), ..self }
    }

    /// The view's offset and its two strides, in a source with these strides.
    pub(crate) fn in_memory(self, [row, column]: [isize; 2]) -> (isize, [isize; 2]) {
        let distance = |[i, j]: [isize; 2]| i * row + j * column;
        (distance(self.origin), [distance(self.down), distance(self.across)])
    }
}

/// The matrices of an input or an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// Of one item.
    pub extents: Extents,
    /// The program's own type, its real part, or `i32`.
    pub element: ElementType,
}

/// What a scan does with its program's operands. The default is a program that runs once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scan {
    /// So many of the first outputs become the first inputs of the next step. The others have a time axis.
    pub states: usize,
    /// So many inputs after those have a time axis.
    pub sequences: usize,
}

#[derive(Debug)]
pub(crate) struct Graph {
    pub real: ElementType,
    pub nodes: Vec<Node>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<(Port, Value)>,
    pub scan: Option<Scan>,
    /// The name of each step that can fail. If there are any, the last output is the status, and in a scan
    /// so is the last input.
    pub checks: Vec<String>,
}

impl Graph {
    pub fn carries_status(&self) -> bool {
        self.scan.is_some() && !self.checks.is_empty()
    }

    /// Each input of a scan that is an output of the step before, with that output.
    pub fn carries(&self) -> impl Iterator<Item = (usize, usize)> {
        let status = self.carries_status().then(|| (self.inputs.len() - 1, self.outputs.len() - 1));
        (0..self.scan.unwrap_or_default().states).map(|state| (state, state)).chain(status)
    }

    /// Whether an input changes from one step of a scan to the next.
    pub fn varies(&self, input: usize) -> bool {
        let Scan { states, sequences } = self.scan.unwrap_or_default();
        input < states + sequences || self.carries().any(|(carried, _)| carried == input)
    }
}
