//! Moves a block's items between global memory and the chip.

use warpmat_kernels::arch::warp::WARP;

use super::memory::{Access, Block, Buffer, Matrix, Tile, alignment};
use crate::backend::Operand;
use crate::backend::gpu::operand::CHUNK;
use crate::backend::scalar::{Address, Instruction, Op, Parameter, Scalar, Type};
use crate::base::graph::{Extents, Port};

/// What a kernel is compiled to know of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub spacing: Spacing,
    /// Whether it moves on with each step of a scan.
    pub is_sequence: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spacing {
    /// Matrices without gaps, back to back. `major` counts their lines, and they start on a multiple of `width`.
    Dense { major: usize, width: usize },
    /// One such matrix for all items.
    Single { major: usize, width: usize },
    /// Any strides, of which one leads from each item to the next.
    Even,
    /// Any strides, along a batch of so many axes.
    Uneven(usize),
}

impl Layout {
    pub fn of(operand: &Operand, Port { extents, element }: Port, batch: &[usize]) -> Self {
        let is_dense = |&major: &usize| {
            let dense = [0, 1].map(|axis| if axis == major { extents[1 - major] as isize } else { 1 });
            (0..2).all(|axis| extents[axis] == 1 || operand.strides[axis] == dense[axis])
        };
        let is_aligned =
            alignment([operand.address as isize, operand.time * element.bytes() as isize]) == CHUNK;
        let width = if is_aligned { CHUNK } else { element.bytes() };
        let is_alone = batch.iter().all(|&extent| extent == 1);
        let spacing = match (operand.item_stride(batch), (0..2).find(is_dense)) {
            (Some(stride), Some(major)) if is_alone || stride == (extents[0] * extents[1]) as isize => {
                Spacing::Dense { major, width }
            }
            (Some(0), Some(major)) => Spacing::Single { major, width },
            (Some(_), _) => Spacing::Even,
            (None, _) => Spacing::Uneven(batch.len()),
        };
        Self { spacing, is_sequence: operand.time != 0 }
    }
}

/// A port, at one step of a scan.
#[derive(Clone, Copy)]
pub struct Global {
    pub port: usize,
    pub ty: Type,
    pub extents: Extents,
    pub layout: Layout,
    pub step: Scalar,
}

/// A block's place in the batch.
#[derive(Clone, Copy)]
pub struct Share {
    first: Scalar,
    /// How many of its items exist.
    len: Scalar,
    /// The lane's own item, or the last if it has none.
    item: Scalar,
    has_item: Scalar,
}

impl Block {
    pub fn share(&mut self) -> Share {
        let (items, code) = (self.items() as f64, &mut self.code);
        let (block, count) = (code.register(Type::I32), code.parameter(Type::I64, Parameter::Count));
        code.push(Instruction::Block(block));
        let first = code.advance(Type::I64.whole(0), block, Type::I64.of(items));
        let left = code.op(Op::Subtract, [count, first]);
        let len = code.with(Op::Minimum, left, items);
        let len = code.convert(Type::I32, len);
        let last = code.with(Op::Subtract, len, 1.0);
        let own = code.op(Op::Minimum, [self.item, last]);
        let item = code.advance(first, own, Type::I64.whole(1));
        Share { first, len, item, has_item: code.op(Op::Less, [self.item, len]) }
    }

    fn advance_by(&mut self, base: Scalar, index: Scalar, stride: Parameter) -> Scalar {
        let stride = self.code.parameter(Type::I64, stride);
        self.code.advance(base, index, stride)
    }

    fn start_of(&mut self, Global { port, layout, step, .. }: Global) -> Scalar {
        let address = self.code.parameter(Type::I64, Parameter::Address(port));
        if layout.is_sequence { self.advance_by(address, step, Parameter::TimeStride(port)) } else { address }
    }

    /// The lane's own item, where it lies.
    pub fn in_place(&mut self, global @ Global { port, ty, extents, .. }: Global, share: Share) -> Matrix {
        let (mut base, bytes) = (self.start_of(global), extents[0] * extents[1] * ty.bytes());
        match global.layout.spacing {
            Spacing::Dense { .. } => {
                base = self.code.advance(base, share.item, Type::I64.whole(bytes as i64))
            }
            Spacing::Single { .. } => {}
            Spacing::Even => base = self.advance_by(base, share.item, Parameter::ItemStride(port)),
            Spacing::Uneven(axes) => {
                let mut outer = share.item;
                for axis in (1..axes).rev() {
                    let extent = self.code.parameter(Type::I64, Parameter::Extent(axis));
                    let (rest, index) = self.code.split(outer, extent);
                    outer = rest;
                    base = self.advance_by(base, index, Parameter::BatchStride(port, axis));
                }
                base = self.advance_by(base, outer, Parameter::BatchStride(port, 0));
            }
        }
        let (strides, width) = match global.layout.spacing {
            Spacing::Dense { major, width } | Spacing::Single { major, width } => {
                let stride = |axis| if axis == major { extents[1 - major] * ty.bytes() } else { ty.bytes() };
                (
                    [0, 1].map(|axis| Type::I64.whole(stride(axis) as i64)),
                    alignment([width as isize, bytes as isize]),
                )
            }
            Spacing::Even | Spacing::Uneven(_) => (
                [0, 1].map(|axis| self.code.parameter(Type::I64, Parameter::MatrixStride(port, axis))),
                ty.bytes(),
            ),
        };
        Matrix { ty, address: Address { base, offset: 0 }, strides, width }
    }

    /// Starts to copy an input to a new buffer. Items that do not exist get parts of the last, or zeros.
    pub fn stage(&mut self, global @ Global { ty, extents, .. }: Global, share: Share) -> Buffer {
        if let Spacing::Dense { major, width } = global.layout.spacing {
            let buffer = self.buffer(ty, extents, major, Access::Chunks);
            let run = self.run(global, share, buffer, width);
            self.stage_run(&run);
            return buffer;
        }
        let (buffer, bytes) = (self.buffer(ty, extents, 0, Access::Chunks), ty.bytes());
        let matrices = [self.own(buffer), self.in_place(global, share)];
        // Neighbouring lanes take neighbouring columns, which are the likelier to be neighbours in memory.
        for element in self.elements(extents, usize::from(extents[1] > 1)) {
            let [target, source] = matrices.map(|matrix| self.locate(matrix, element).0);
            let valid = Type::I32.whole(bytes as i64);
            self.code.push(Instruction::Copy { target, source, bytes, valid, guard: element.is_live });
        }
        buffer
    }

    fn stage_run(&mut self, run @ &Run { buffer, bytes, .. }: &Run) {
        let [zero, len] = [0, run.unit].map(|bytes| Type::I32.whole(bytes as i64));
        let mut copies = Vec::new();
        if buffer.item_bytes().is_multiple_of(run.unit) {
            let last = self.code.op(Op::Subtract, [bytes, len]);
            for (unit, guard) in self.units(run) {
                copies.push((unit, self.code.op(Op::Minimum, [unit, last]), run.unit, len, guard));
            }
        } else {
            // The batch can end within a unit, which then goes an element at a time.
            let (whole, element) = (self.code.with(Op::And, bytes, -(run.unit as f64)), buffer.ty.bytes());
            let mut units = Vec::new();
            for (unit, guard) in self.units(run) {
                let is_other = self.code.op(Op::NotEqual, [unit, whole]);
                units.push((unit, run.unit, self.code.op(Op::And, [guard, is_other])));
            }
            let ragged = self.code.advance(whole, self.lane, Type::I32.whole(element as i64));
            let end = self.code.op(Op::Add, [whole, len]);
            let end = self.code.with(Op::Minimum, end, (self.items() * buffer.item_bytes()) as f64);
            units.push((ragged, element, self.code.op(Op::Less, [ragged, end])));
            for (unit, len, guard) in units {
                let exists = self.code.op(Op::Less, [unit, bytes]);
                let [source, valid] =
                    [unit, Type::I32.whole(len as i64)].map(|x| self.code.op(Op::Select, [exists, x, zero]));
                copies.push((unit, source, len, valid, guard));
            }
        }
        for (target, source, bytes, valid, guard) in copies {
            let (target, source) = (self.in_buffer(buffer, target), self.in_run(run, source));
            self.code.push(Instruction::Copy { target, source, bytes, valid, guard });
        }
    }

    /// Writes an output. A dense one goes through shared memory, so that each store of the warp is contiguous.
    pub fn write(&mut self, tile: &Tile, global: Global, share: Share) {
        let is_long = global.extents[0] * global.extents[1] * global.ty.bytes() > CHUNK;
        let (Spacing::Dense { major, width }, true) = (global.layout.spacing, is_long) else {
            let matrix = self.in_place(global, share);
            return self.store(tile, matrix, share.has_item);
        };
        let buffer = self.spill(tile, global.ty, major, Access::Chunks);
        let run = self.run(global, share, buffer, width);
        let whole = self.code.with(Op::And, run.bytes, -(run.unit as f64));
        let mut units: Vec<_> =
            self.units(&run).into_iter().map(|(unit, _)| (unit, run.unit, whole)).collect();
        if !buffer.item_bytes().is_multiple_of(run.unit) {
            // The batch can end within a unit.
            let ragged = self.code.advance(whole, self.lane, Type::I32.whole(global.ty.bytes() as i64));
            units.push((ragged, global.ty.bytes(), run.bytes));
        }
        let mut stores = Vec::new();
        for (unit, bytes, end) in units {
            let within =
                self.code.with(Op::Minimum, unit, (self.items() * buffer.item_bytes() - bytes) as f64);
            let (source, address) = (self.in_buffer(buffer, within), self.in_run(&run, unit));
            let values: smallvec::SmallVec<_> =
                (0..bytes / global.ty.bytes()).map(|_| self.code.register(global.ty)).collect();
            self.code.push(Instruction::Load { results: values.clone(), address: source });
            stores.push(Instruction::Store { values, address, guard: self.code.op(Op::Less, [unit, end]) });
        }
        self.code.instructions.extend(stores);
        self.shared.release(buffer.start);
    }

    fn run(&mut self, global: Global, share: Share, buffer: Buffer, width: usize) -> Run {
        let (start, item) = (self.start_of(global), buffer.item_bytes());
        let start = self.code.advance(start, share.first, Type::I64.whole(item as i64));
        let bytes = self.code.with(Op::Multiply, share.len, item as f64);
        Run { buffer, start, bytes, unit: alignment([width as isize, (self.items() * item) as isize]) }
    }

    /// How far into the run each of a lane's units starts, and whether the buffer has it.
    fn units(&mut self, run: &Run) -> Vec<(Scalar, Scalar)> {
        let (bytes, turn) = (self.items() * run.buffer.item_bytes(), WARP as usize * run.unit);
        let first = self.code.with(Op::Multiply, self.lane, run.unit as f64);
        let unit = |start: usize| {
            let unit = self.code.with(Op::Add, first, start as f64);
            (
                unit,
                if start + turn <= bytes {
                    Scalar::TRUE
                } else {
                    self.code.with(Op::Less, unit, bytes as f64)
                },
            )
        };
        (0..bytes).step_by(turn).map(unit).collect()
    }

    fn in_run(&mut self, run: &Run, unit: Scalar) -> Address {
        Address { base: self.code.advance(run.start, unit, Type::I64.whole(1)), offset: 0 }
    }

    fn in_buffer(&mut self, buffer: Buffer, unit: Scalar) -> Address {
        let line_gap = buffer.line_pitch - buffer.line_bytes();
        let item_gap = buffer.item_pitch - buffer.extents[buffer.major] * buffer.line_pitch;
        let mut base = unit;
        for (bytes, gap) in [(buffer.line_bytes(), line_gap), (buffer.item_bytes(), item_gap)] {
            let passed = self.code.quotient(unit, bytes);
            base = self.code.advance(base, passed, Type::I32.whole(gap as i64));
        }
        Address { base, offset: buffer.start as isize }
    }
}

/// The block's items of a dense operand, which move a unit a lane.
struct Run {
    buffer: Buffer,
    start: Scalar,
    /// Of the items that exist.
    bytes: Scalar,
    unit: usize,
}
