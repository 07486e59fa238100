//! Exports a program as a C++ function that computes one item in one thread.
//!
//! Each matrix is lowered to a register for each element. A factorisation is the CPU's, [`recorded`].

mod cpp;
mod name;
pub(super) mod routine;

use self::routine::Routine;
use super::cpu::recorded;
use super::scalar::{Op, Scalar, Type};
use crate::base::element::ElementType;
use crate::base::graph::{Failure, Graph, Id, Operation};
use crate::{Error, Result};

/// A thread has 255 registers. The rest are for the compiler's temporaries, and for the caller.
const MOST_REGISTERS: usize = 208;
/// A compiler takes some seconds for so many.
const MOST_OPERATIONS: u32 = 50_000;

pub(super) fn refusal<T>(what: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported { operation: "export", what: what.into() })
}

/// The header that defines the function `name`.
pub(crate) fn header(graph: &Graph, name: &str) -> Result<String> {
    name::check(name)?;
    if graph.scan.is_some() {
        return refusal("a scan");
    }
    if graph.inputs.iter().any(|port| port.element != graph.real) {
        return refusal(format!("an input that does not hold {}", graph.real));
    }
    let real = if graph.real == ElementType::F64 { Type::F64 } else { Type::F32 };
    let mut lowering = Lowering { graph, real, routine: Routine::default(), elements: Vec::new() };
    lowering.lower()?;

    let mut outputs = Vec::new();
    for &(port, value) in &graph.outputs {
        let ty = if port.element == ElementType::I32 { Type::I32 } else { real };
        let elements = lowering.all(value.re).into_iter();
        outputs
            .push(elements.map(|element| lowering.routine.code().convert(ty, element)).collect::<Vec<_>>());
    }
    let code = if graph.checks.is_empty() { None } else { outputs.pop() };
    let [status, step] = lowering.decode(code.map_or(Type::I32.whole(0), |code| code[0]));
    let (statements, registers) =
        lowering.routine.finish(outputs.iter().flatten().copied().chain([status, step]));
    if registers > MOST_REGISTERS {
        return too_large(format!(
            "it keeps {registers} registers at once, and the limit is {MOST_REGISTERS}"
        ));
    }
    Ok(cpp::Header { graph, name, real, statements, outputs, status, step }.to_string())
}

pub(super) fn too_large<T>(cause: String) -> Result<T> {
    refusal(format!("a program that does not fit one thread ({cause})"))
}

struct Lowering<'a> {
    graph: &'a Graph,
    real: Type,
    routine: Routine,
    /// Of each node, by rows. An input's are read at their first use, and a view has none of its own.
    elements: Vec<Vec<Option<Scalar>>>,
}

impl Lowering<'_> {
    fn lower(&mut self) -> Result<()> {
        let mut results = Vec::new().into_iter();
        for (id, node) in self.graph.nodes.iter().enumerate() {
            let [rows, columns] = node.extents;
            if rows * columns > MOST_REGISTERS {
                return too_large(format!("it has a matrix of {rows} by {columns}"));
            }
            self.elements.push(vec![None; rows * columns]);
            let computed = match &node.operation {
                Operation::Input { .. } | Operation::Fill(_) | Operation::View(..) => continue,
                &Operation::Concat([left, right]) => {
                    self.each(id, |this, [i, j]| match j.checked_sub(this.graph.nodes[left].extents[1]) {
                        None => this.element(left, [i, j]),
                        Some(j) => this.element(right, [i, j]),
                    })
                }
                Operation::Map(function, operands) => self.each(id, |this, place| {
                    let operands: Vec<_> =
                        operands.iter().map(|&operand| this.element(operand, place)).collect();
                    this.routine.code().function(*function, &operands)
                }),
                &Operation::Product([a, b]) => self.each(id, |this, [i, j]| {
                    (0..this.graph.nodes[a].extents[1]).fold(this.real.of(-0.0), |sum, k| {
                        let (x, y) = (this.element(a, [i, k]), this.element(b, [k, j]));
                        this.routine.code().op(Op::MultiplyAdd, [x, y, sum])
                    })
                }),
                Operation::Call(call) => {
                    let inputs: Vec<_> = call.inputs.iter().map(|input| self.all(input.re)).collect();
                    let (outputs, status) = recorded::call(&self.routine, call, &inputs)?;
                    results = outputs.into_iter();
                    vec![status]
                }
                Operation::Result { .. } => results.next().expect("they follow their call, in order"),
            };
            self.elements[id] = computed.into_iter().map(Some).collect();
            if self.routine.code().registers > MOST_OPERATIONS {
                return too_large(format!("it has over {MOST_OPERATIONS} operations on numbers"));
            }
        }
        Ok(())
    }

    /// The `value` at each place of a node, by rows.
    fn each(&mut self, id: Id, value: impl Fn(&mut Self, [usize; 2]) -> Scalar) -> Vec<Scalar> {
        let [rows, columns] = self.graph.nodes[id].extents;
        (0..rows * columns).map(|offset| value(self, [offset / columns, offset % columns])).collect()
    }

    fn all(&mut self, id: Id) -> Vec<Scalar> {
        self.each(id, |this, place| this.element(id, place))
    }

    fn element(&mut self, id: Id, place @ [i, j]: [usize; 2]) -> Scalar {
        let node = &self.graph.nodes[id];
        let offset = i * node.extents[1] + j;
        match (&node.operation, self.elements[id][offset]) {
            (_, Some(element)) => element,
            (&Operation::Fill(number), _) => self.real.of(number),
            (&Operation::View(source, map), _) => {
                self.element(source, map.at(place.map(|index| index as isize)).map(|index| index as usize))
            }
            (&Operation::Input { index, .. }, _) => {
                *self.elements[id][offset].insert(self.routine.read(self.real, index, offset))
            }
            _ => unreachable!("a node is computed before it is read"),
        }
    }

    /// The status and the step of a [`Failure`], or zeros.
    fn decode(&self, failure: Scalar) -> [Scalar; 2] {
        let mut code = self.routine.code();
        let biased = code.with(Op::And, failure, (Failure::STEP - 1).into());
        let status = code.with(Op::Subtract, biased, Failure::BIAS.into());
        let has_succeeded = code.with(Op::Equal, failure, 0.0);
        let step = code.with(Op::ShiftRight, failure, Failure::STEP.ilog2().into());
        [code.op(Op::Select, [has_succeeded, failure, status]), step]
    }
}
