//! Lowers a part to the scalar form.
//!
//! Each node is computed into a tile. A lane that needs an element which another holds reads it from a copy in
//! shared memory, which is made at the first such need. Views only change which element is meant.

use super::memory::{Access, Block, Buffer, Element, Matrix, Tile};
use super::ports::{Global, Layout, Share, Spacing};
use super::spliced::Spliced;
use crate::backend::gpu::tuning::MOST_NUMBERS_PASSED;
use crate::backend::scalar::{Instruction, Op, Parameter, Scalar, Type};
use crate::backend::{Job, Part};
use crate::base::element::ElementType;
use crate::base::graph::{Affine, Extents, Id, Operation, last_uses, source_of};

/// Where a node's elements are.
#[derive(Clone, Default)]
pub struct Home {
    tile: Option<Tile>,
    pub buffer: Option<Buffer>,
    /// An input that all items share is read where it lies, through the cache.
    global: Option<Matrix>,
}

pub struct Lowering<'a> {
    pub part: &'a Part,
    layouts: &'a [Layout],
    /// Gives the one launch of a job that the back end fuses.
    pub record: &'a dyn Fn(&Job<'_>) -> Spliced,
    pub real: Type,
    pub block: Block,
    share: Share,
    pub homes: Vec<Home>,
    pub last_uses: Vec<Id>,
    /// The step of a scan.
    step: Scalar,
}

/// The axis to deal out: that which gives more lanes work.
pub fn dealt_axis([rows, columns]: Extents) -> usize {
    usize::from(columns > rows)
}

/// For teams of so many lanes, and operands with these layouts.
pub fn lower(part: &Part, layouts: &[Layout], team: usize, record: &dyn Fn(&Job<'_>) -> Spliced) -> Block {
    let (mut block, homes) = (Block::new(team), vec![Home::default(); part.nodes.len()]);
    let real = if part.real == ElementType::F64 { Type::F64 } else { Type::F32 };
    let (share, step) = (block.share(), Type::I64.whole(0));
    let mut lowering = Lowering {
        part,
        layouts,
        record,
        real,
        block,
        share,
        homes,
        last_uses: last_uses(&part.nodes),
        step,
    };
    lowering.reserve_scratch();
    lowering.stage_inputs(false);
    if part.carries.is_some() {
        lowering.scan()
    } else {
        lowering.body()
    }
    lowering.block
}

impl Lowering<'_> {
    /// The states stay in their buffers from one step to the next, and are written out after the last.
    fn scan(&mut self) {
        // It keeps what it reads at every step, and what it carries to the next.
        for port in 0..self.part.ports.len() {
            if self.is_carried(port) || port < self.part.input_count() && !self.layouts[port].is_sequence {
                let kept = source_of(&self.part.nodes, self.node_of(port));
                self.last_uses[kept] = usize::MAX;
            }
        }
        let steps = self.block.code.parameter(Type::I64, Parameter::Steps);
        let started = self.block.code.begin_loop(Type::I64);
        self.step = started.0;
        self.stage_inputs(true);
        self.body();

        let carries = self.part.carries().iter();
        let states: Vec<_> = carries.map(|&(input, output)| (self.node_of(input), output)).collect();
        let next: Vec<_> = states.iter().map(|&(_, output)| self.gather(self.node_of(output))).collect();
        self.block.code.push(Instruction::Barrier);
        for (&(state, _), tile) in states.iter().zip(&next) {
            let matrix = self.block.own(self.homes[state].buffer.expect("a state is staged"));
            self.block.store(tile, matrix, Scalar::TRUE);
        }
        self.block.code.push(Instruction::Barrier);
        self.block.code.end_loop(started, steps);
        for (&(_, output), tile) in states.iter().zip(&next) {
            self.block.write(tile, self.global(output), self.share);
        }
    }

    fn node_of(&self, port: usize) -> Id {
        let is_it = |operation: &_| matches!(operation, &Operation::Input { index, .. } if index == port);
        match port.checked_sub(self.part.input_count()) {
            Some(output) => self.part.outputs[output],
            None => {
                self.part.nodes.iter().position(|node| is_it(&node.operation)).expect("each input is read")
            }
        }
    }

    fn is_carried(&self, port: usize) -> bool {
        self.part.carries().iter().any(|&(input, output)| port == input || port == output)
    }

    fn global(&self, port: usize) -> Global {
        let own = self.part.ports[port];
        let ty = if own.element == ElementType::I32 { Type::I32 } else { self.real };
        Global { port, ty, extents: own.extents, layout: self.layouts[port], step: self.step }
    }

    /// Brings in the inputs that are `sequences`, or the others.
    fn stage_inputs(&mut self, sequences: bool) {
        for port in (0..self.part.input_count()).filter(|&port| self.layouts[port].is_sequence == sequences) {
            let (global, id) = (self.global(port), self.node_of(port));
            match global.layout.spacing {
                Spacing::Single { .. } if !self.is_carried(port) => {
                    self.homes[id].global = Some(self.block.in_place(global, self.share))
                }
                Spacing::Single { .. } | Spacing::Dense { .. } | Spacing::Even | Spacing::Uneven(_) => {
                    self.homes[id].buffer = Some(self.block.stage(global, self.share))
                }
            }
        }
        self.block.code.push(Instruction::WaitForCopies);
        self.block.code.push(Instruction::Barrier);
    }

    fn body(&mut self) {
        let part = self.part;
        for (id, node) in part.nodes.iter().enumerate() {
            self.block.loaded.clear();
            match &node.operation {
                Operation::Input { .. }
                | Operation::Fill(_)
                | Operation::View(..)
                | Operation::Result { .. } => {}
                &Operation::Concat([left, right]) => self.compute(id, 0, |this, mut element| {
                    let first = part.nodes[left].extents[1] as isize;
                    let is_left = element.fixed[1] < first;
                    element.fixed[1] -= if is_left { 0 } else { first };
                    this.element(if is_left { left } else { right }, element)
                }),
                Operation::Map(function, operands) => {
                    self.compute(id, dealt_axis(node.extents), |this, element| {
                        let operands: Vec<_> =
                            operands.iter().map(|&operand| this.element(operand, element)).collect();
                        this.block.code.function(*function, &operands)
                    })
                }
                &Operation::Product([a, b]) => self.product(id, a, b),
                Operation::Call(call) => self.call(id, call),
            }
            let ports = part.ports_of(id).filter(|&port| !self.is_carried(port)).collect::<Vec<_>>();
            let tile = (!ports.is_empty()).then(|| self.gather(id));
            for other in (0..=id).filter(|&other| self.last_uses[other] == id) {
                self.homes[other]
                    .buffer
                    .into_iter()
                    .for_each(|buffer| self.block.shared.release(buffer.start));
            }
            for (port, tile) in ports.into_iter().zip(tile.iter().cycle()) {
                self.block.write(tile, self.global(port), self.share);
            }
        }
        self.block.loaded.clear();
    }

    fn compute(&mut self, id: Id, dealt: usize, mut value: impl FnMut(&mut Self, Element) -> Scalar) {
        let extents = self.part.nodes[id].extents;
        let values =
            self.block.elements(extents, dealt).into_iter().map(|element| value(self, element)).collect();
        self.homes[id].tile = Some(Tile { extents, dealt, values });
    }

    /// Any node, in registers.
    pub fn gather(&mut self, id: Id) -> Tile {
        if self.homes[id].tile.is_none() {
            self.compute(id, dealt_axis(self.part.nodes[id].extents), |this, element| {
                this.element(id, element)
            });
            return self.homes[id].tile.take().expect("it was just computed");
        }
        self.homes[id].tile.clone().expect("it has one")
    }

    fn element(&mut self, id: Id, element: Element) -> Scalar {
        let operation = &self.part.nodes[id].operation;
        if let &Operation::View(source, map) = operation {
            return self.element(source, element.through(map));
        }
        if let &Operation::Fill(number) = operation {
            return self.number(number);
        }
        let Home { tile, global, .. } = &self.homes[id];
        if let Some(value) = tile.as_ref().and_then(|tile| self.block.held(tile, element)) {
            return value;
        }
        let matrix = global.unwrap_or_else(|| {
            let buffer = self.buffer(id);
            self.block.own(buffer)
        });
        let value = self.block.load(matrix, element);
        self.block.code.convert(self.real, value)
    }

    /// Small whole numbers go into the code, where they can be folded.
    fn number(&mut self, number: f64) -> Scalar {
        let (constant, code) = (self.real.of(number), &mut self.block.code);
        let passed =
            code.parameters.iter().filter(|parameter| matches!(parameter, Parameter::Number(_))).count();
        let is_literal = number.fract() == 0.0 && number.abs() <= 64.0 || passed >= MOST_NUMBERS_PASSED;
        let passed = constant.bits().filter(|_| !is_literal);
        passed.map_or(constant, |bits| code.parameter(self.real, Parameter::Number(bits)))
    }

    /// The buffer of a node that has one, or that has a tile.
    fn buffer(&mut self, id: Id) -> Buffer {
        let Home { tile, buffer, .. } = &mut self.homes[id];
        *buffer.get_or_insert_with(|| {
            let tile = tile.as_ref().expect("a node is computed before it is read");
            self.block.spill(tile, self.real, tile.dealt, Access::Chunks)
        })
    }

    /// A lane computes whole lines of the result. Each sum is taken in order, so its bits do not depend on the team.
    fn product(&mut self, id: Id, a: Id, b: Id) {
        let (extents, depth) = (self.part.nodes[id].extents, self.part.nodes[a].extents[1]);
        let dealt = dealt_axis(extents);
        let (elements, len) = (self.block.elements(extents, dealt), extents[1 - dealt]);
        let mut values = vec![self.real.of(-0.0); elements.len()];
        // Every lane reads the whole of one factor. Going along its lines uses each wide load at once.
        let mut terms: Vec<_> = (0..depth).flat_map(|k| (0..len).map(move |place| (k, place))).collect();
        if self.major_axis([b, a][dealt]) != dealt {
            terms.sort_by_key(|&(k, place)| (place / 4, k / 4, place, k));
        }
        for (k, place) in terms {
            for index in (place..elements.len()).step_by(len) {
                let [x, y] = [(a, 1), (b, 0)]
                    .map(|(factor, axis)| self.element(factor, elements[index].with(axis, k)));
                values[index] = self.block.code.op(Op::MultiplyAdd, [x, y, values[index]]);
            }
        }
        self.homes[id].tile = Some(Tile { extents, dealt, values });
    }

    /// The axis that counts a node's lines in memory.
    fn major_axis(&self, id: Id) -> usize {
        let source = source_of(&self.part.nodes, id);
        let Home { tile, buffer, global } = &self.homes[source];
        let of_global = global.map(|matrix| usize::from(matrix.strides[0].bits() < matrix.strides[1].bits()));
        let major = buffer.map(|buffer| buffer.major).or(of_global).or(tile.as_ref().map(|tile| tile.dealt));
        major.unwrap_or(0) ^ usize::from(self.map_of(id).across[0] != 0)
    }

    pub fn map_of(&self, id: Id) -> Affine {
        if let Operation::View(_, map) = self.part.nodes[id].operation { map } else { Affine::IDENTITY }
    }
}
