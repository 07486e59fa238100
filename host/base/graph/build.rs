//! Builds a graph step by step, and refuses a step whose operands do not fit.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::{Affine, Call, Extents, Function, Graph, Id, Node, Operation, Port, Scan};
use crate::base::checks::check_shape;
use crate::base::description::{Holds, StatusUse};
use crate::base::element::ElementType;
use crate::base::task::{Storage, Task};
use crate::{Error, Result, Shape, Triangle};

/// The most nodes of a graph, which bounds the time to compile it.
const MOST_NODES: usize = 4096;
/// The most inputs and outputs together, whose addresses and strides must fit a kernel's parameters.
const MOST_PORTS: usize = 32;

/// A matrix of a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub(crate) re: Id,
    pub(crate) im: Option<Id>,
}

impl Value {
    pub(crate) fn real(re: Id) -> Self {
        Self { re, im: None }
    }

    pub(crate) fn map(self, mut change: impl FnMut(Id) -> Id) -> Self {
        Self { re: change(self.re), im: self.im.map(change) }
    }

    pub(crate) fn parts(self) -> impl Iterator<Item = Id> {
        [self.re].into_iter().chain(self.im)
    }
}

/// The first step of a program that failed for an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// Its number among the steps that can fail, from 0.
    pub step: usize,
    /// Its own [`Status`](crate::Status).
    pub status: i32,
}

impl Failure {
    /// A code is `step * STEP + status + BIAS`, which is positive and exact in `f32`. Success is 0.
    pub(crate) const STEP: i32 = 1 << 14;
    pub(crate) const BIAS: i32 = 8;

    pub(crate) fn decode(code: i32) -> Option<Self> {
        (code > 0)
            .then_some(Self { step: (code / Self::STEP) as usize, status: code % Self::STEP - Self::BIAS })
    }
}

// Each check takes over 4 nodes.
const _: () = assert!(MOST_NODES / 4 * Failure::STEP as usize <= 1 << f32::MANTISSA_DIGITS);

/// A program that is being built.
#[derive(Debug)]
pub struct Builder {
    graph: Graph,
    /// The code of the first failure so far.
    failure: Option<Id>,
    /// The calls, their results and the views, by how they print. A matrix is then factored only once.
    known: HashMap<String, Id>,
}

fn refusal<T>(operation: &'static str, what: String) -> Result<T> {
    Err(Error::Unsupported { operation, what })
}

fn one_matrix([rows, columns]: Extents) -> Shape {
    Shape::new(1, rows, columns)
}

impl Builder {
    /// For elements of this type, and of its real part.
    pub fn new(element: ElementType) -> Result<Self> {
        if !ElementType::FULL_PRECISION.contains(&element) {
            return refusal("program", format!("the type {element}"));
        }
        let (nodes, inputs, outputs, checks) = Default::default();
        Ok(Self {
            graph: Graph { real: element.real(), nodes, inputs, outputs, scan: None, checks },
            failure: None,
            known: HashMap::new(),
        })
    }

    /// The rows and columns of a value.
    pub fn extents(&self, value: Value) -> Extents {
        self.graph.nodes[value.re].extents
    }

    /// The next input.
    pub fn input(&mut self, port: Port) -> Result<Value> {
        self.check_port(port)?;
        let index = self.graph.inputs.len();
        self.graph.inputs.push(port);
        Ok(self.of_parts(port, |part| Operation::Input { index, part }))
    }

    /// Makes `value` the next output.
    pub fn output(&mut self, value: Value, element: ElementType) -> Result<()> {
        let port = Port { extents: self.extents(value), element };
        self.check_port(port)?;
        let value = self.with_parts_of(element, value)?;
        self.graph.outputs.push((port, value));
        Ok(())
    }

    /// A matrix of one number.
    pub fn fill(&mut self, number: f64, extents: Extents) -> Result<Value> {
        check_extents(extents)?;
        Ok(Value::real(self.push(Operation::Fill(number), extents)))
    }

    /// The row 0, 1, ..., n - 1.
    pub fn counting(&mut self, n: usize) -> Result<Value> {
        if n <= 1 {
            return self.fill(0.0, [1, n]);
        }
        let (first, half) = (self.counting(n.div_ceil(2))?, self.fill(n.div_ceil(2) as f64, [1, 1])?);
        let second = self.view(first, Affine::IDENTITY, [1, n / 2])?;
        let second = self.map(Function::Add, &[second, half])?;
        self.concat(first, second)
    }

    /// Some elements of `source`.
    pub fn view(&mut self, source: Value, map: Affine, extents: Extents) -> Result<Value> {
        check_extents(extents)?;
        let (map, whole, [i, j]) =
            (map.trimmed(extents), self.extents(source), extents.map(|n| n as isize - 1));
        let is_inside =
            |corner| map.at(corner).iter().zip(whole).all(|(&at, n)| (0..n as isize).contains(&at));
        if ![[0, 0], [i, 0], [0, j], [i, j]].into_iter().all(is_inside) {
            return refusal("view", format!("reaching outside a matrix of {} by {}", whole[0], whole[1]));
        }
        Ok(source.map(|id| self.view_of(id, map, extents)))
    }

    /// Two matrices, side by side.
    pub fn concat(&mut self, left: Value, right: Value) -> Result<Value> {
        let ([rows, first], found @ [_, second]) = (self.extents(left), self.extents(right));
        check_shape("concat", "other", one_matrix([rows, second]), one_matrix(found))?;
        Ok(self
            .by_parts(left, right, |this, pair| this.push(Operation::Concat(pair), [rows, first + second])))
    }

    /// An elementwise function. An operand's single row or column is repeated to fit the others.
    pub fn map(&mut self, function: Function, operands: &[Value]) -> Result<Value> {
        let name = function.name();
        if operands.len() != function.arity() {
            return refusal(name, format!("a call with {} operands", operands.len()));
        }
        let extents = [0, 1].map(|axis| operands.iter().map(|&x| self.extents(x)[axis]).fold(1, usize::max));
        let mut spread = SmallVec::<[_; 3]>::new();
        for &operand in operands {
            let own = self.extents(operand);
            let fitting = [0, 1].map(|axis| if own[axis] == 1 { 1 } else { extents[axis] });
            check_shape(name, "operand", one_matrix(fitting), one_matrix(own))?;
            spread.push(operand.map(|id| self.view_of(id, Affine::IDENTITY.trimmed(own), extents)));
        }
        let apply = |this: &mut Self, ids: &[Id]| this.push(Operation::Map(function, ids.into()), extents);
        let real: SmallVec<[_; 3]> = spread.iter().map(|operand| operand.re).collect();
        Ok(match (function, &spread[..]) {
            _ if spread.iter().all(|operand| operand.im.is_none()) => Value::real(apply(self, &real)),
            (Function::Negative, &[a]) => a.map(|id| apply(self, &[id])),
            (Function::Divide, &[a, Value { re, im: None }]) => a.map(|id| apply(self, &[id, re])),
            (Function::Add | Function::Subtract, &[a, b]) => {
                self.by_parts(a, b, |this, ids| apply(this, &ids))
            }
            (Function::Multiply, &[a, b]) => self.bilinear(a, b, |this, ids| apply(this, &ids)),
            _ => return refusal(name, "a complex operand".into()),
        })
    }

    /// A B.
    pub fn product(&mut self, a: Value, b: Value) -> Result<Value> {
        let ([rows, depth], found @ [_, columns]) = (self.extents(a), self.extents(b));
        check_shape("matmul", "b", one_matrix([depth, columns]), one_matrix(found))?;
        Ok(self.bilinear(a, b, |this, pair| this.push(Operation::Product(pair), [rows, columns])))
    }

    /// The outputs of a task on elements of this type, and its status.
    pub fn call(
        &mut self,
        task: Task,
        element: ElementType,
        inputs: &[Value],
    ) -> Result<(Vec<Value>, Value)> {
        let description = task.description();
        let sizes = description.sizes(inputs.iter().map(|&input| one_matrix(self.extents(input))))?;
        let is_plain =
            !task.reads_its_outputs() && description.status != StatusUse::Read && !inputs.is_empty();
        if !is_plain || !description.types.contains(&element) || element.real() != self.graph.real {
            return refusal(description.name, format!("this step of a program in {element}"));
        }
        #[cfg(feature = "decompositions")]
        if let Task::Decomposition(decomposition) = task {
            decomposition.check_options()?;
        }
        if task == Task::SpdSolve && sizes.k > 2 && sizes.n > 2 {
            return self.factor_and_solve(element, inputs[0], inputs[1]);
        }
        let typed = description.inputs.iter().zip(inputs);
        let inputs = typed.map(|(parameter, &input)| self.with_parts_of(parameter.element(element), input));
        let inputs = inputs.collect::<Result<_>>()?;
        let call = self.push(Operation::Call(Call { task, element, sizes, inputs }), [1, 1]);
        let outputs = description.outputs.iter().enumerate().map(|(index, parameter)| {
            let Shape { rows, columns, .. } = parameter.shape(sizes);
            let element =
                if parameter.holds == Holds::Indices { element.real() } else { parameter.element(element) };
            self.of_parts(Port { extents: [rows, columns], element }, |part| Operation::Result {
                call,
                index,
                part,
            })
        });
        let outputs = outputs.collect();
        Ok((
            outputs,
            if description.status == StatusUse::Written {
                Value::real(call)
            } else {
                self.fill(0.0, [1, 1])?
            },
        ))
    }

    /// The positive definite solve takes one right-hand side at a time, and the solve from a factor takes many.
    fn factor_and_solve(&mut self, element: ElementType, a: Value, b: Value) -> Result<(Vec<Value>, Value)> {
        let lower = Storage::Full(Triangle::Lower);
        let (factor, first) = self.call(Task::Cholesky(lower), element, &[a])?;
        let (x, second) = self.call(Task::CholeskySolve(lower), element, &[factor[0], b])?;
        Ok((x, self.map(Function::Where, &[first, first, second])?))
    }

    /// Fails an item whose `status` is not 0, at a step of this `name`.
    pub fn check(&mut self, status: Value, name: String) -> Result<()> {
        let step = self.graph.checks.len() as f64 * f64::from(Failure::STEP);
        let step = self.fill(step + f64::from(Failure::BIAS), [1, 1])?;
        let code = self.map(Function::Add, &[status, step])?;
        let mut code = self.map(Function::Where, &[status, code, status])?;
        if let Some(earlier) = self.failure.map(Value::real) {
            code = self.map(Function::Where, &[earlier, earlier, code])?;
        }
        self.failure = Some(code.re);
        self.graph.checks.push(name);
        Ok(())
    }

    pub(crate) fn finish(mut self, scan: Option<Scan>) -> Result<Graph> {
        let (Graph { inputs, outputs, nodes, .. }, Scan { states, sequences }) =
            (&self.graph, scan.unwrap_or_default());
        let is_kept = |state| outputs.get(state).is_some_and(|(port, _)| inputs.get(state) == Some(port));
        if !(0..states).all(is_kept) || states + sequences > inputs.len() {
            return refusal("scan", "a step that changes the shape or the type of its state".into());
        }
        if nodes.len() > MOST_NODES || inputs.len() + outputs.len() > MOST_PORTS {
            let limits = format!("{MOST_NODES} operations, or {MOST_PORTS} inputs and outputs");
            return refusal("program", format!("a size of more than {limits},"));
        }
        if let Some(mut failure) = self.failure.map(Value::real) {
            if scan.is_some() {
                let earlier = self.input(Port { extents: [1, 1], element: ElementType::I32 })?;
                failure = self.map(Function::Where, &[earlier, earlier, failure])?;
            }
            self.output(failure, ElementType::I32)?;
        }
        Ok(Graph { scan, ..self.graph })
    }

    fn check_port(&self, Port { extents, element }: Port) -> Result<()> {
        if element != ElementType::I32 && element.real() != self.graph.real {
            return refusal("program", format!("an operand of type {element}, beside {},", self.graph.real));
        }
        check_extents(extents)
    }

    fn push(&mut self, operation: Operation, extents: Extents) -> Id {
        let is_kept =
            matches!(operation, Operation::Call(_) | Operation::Result { .. } | Operation::View(..));
        let (node, next) = (Node { operation, extents }, self.graph.nodes.len());
        let id = if is_kept { *self.known.entry(format!("{node:?}")).or_insert(next) } else { next };
        self.graph.nodes.extend((id == next).then_some(node));
        id
    }

    fn of_parts(&mut self, port: Port, operation: impl Fn(usize) -> Operation) -> Value {
        let re = self.push(operation(0), port.extents);
        Value { re, im: port.element.is_complex().then(|| self.push(operation(1), port.extents)) }
    }

    fn imaginary_part(&mut self, value: Value) -> Id {
        value.im.unwrap_or_else(|| self.push(Operation::Fill(0.0), self.extents(value)))
    }

    /// `value`, with an imaginary part exactly if `element` has one.
    fn with_parts_of(&mut self, element: ElementType, value: Value) -> Result<Value> {
        if value.im.is_some() && !element.is_complex() {
            return refusal("program", format!("a complex matrix as one of type {element}"));
        }
        Ok(Value { im: element.is_complex().then(|| self.imaginary_part(value)), ..value })
    }

    fn view_of(&mut self, id: Id, map: Affine, extents: Extents) -> Id {
        let operation = &self.graph.nodes[id].operation;
        if let Operation::Fill(_) = operation {
            return self.push(operation.clone(), extents);
        }
        let (source, map) =
            if let &Operation::View(source, inner) = operation { (source, map.of(inner)) } else { (id, map) };
        let map = map.trimmed(extents);
        let is_whole =
            extents == self.graph.nodes[source].extents && map == Affine::IDENTITY.trimmed(extents);
        if is_whole { source } else { self.push(Operation::View(source, map), extents) }
    }

    fn by_parts(&mut self, a: Value, b: Value, combine: impl Fn(&mut Self, [Id; 2]) -> Id) -> Value {
        let imaginary = a.im.or(b.im).map(|_| [a, b].map(|operand| self.imaginary_part(operand)));
        Value { re: combine(self, [a.re, b.re]), im: imaginary.map(|pair| combine(self, pair)) }
    }

    fn bilinear(&mut self, a: Value, b: Value, multiply: impl Fn(&mut Self, [Id; 2]) -> Id) -> Value {
        let first = a.map(|part| multiply(self, [part, b.re]));
        let Some(im) = b.im else { return first };
        let (second, extents) = (a.map(|part| multiply(self, [part, im])), self.extents(first));
        let mut map = |function, pair: [Id; 2]| self.push(Operation::Map(function, pair[..].into()), extents);
        let re = second.im.map_or(first.re, |im| map(Function::Subtract, [first.re, im]));
        Value { re, im: Some(first.im.map_or(second.re, |im| map(Function::Add, [im, second.re]))) }
    }
}

fn check_extents(extents: Extents) -> Result<()> {
    match one_matrix(extents).checked_len("program", size_of::<[f64; 2]>())? {
        0 => refusal("program", "a matrix with no elements".into()),
        _ => Ok(()),
    }
}
