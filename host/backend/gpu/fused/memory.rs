//! Matrices in registers and in memory, and the moves between them.
//!
//! A team of lanes shares each item. It deals out the rows of a matrix, or the columns of a wide one, in rounds.

use std::collections::HashMap;

use smallvec::SmallVec;
use warpmat_kernels::abi::RUN_ALIGNMENT;
use warpmat_kernels::arch::warp::WARP;

use crate::backend::gpu::operand::CHUNK;
use crate::backend::gpu::staging::spread;
use crate::backend::scalar::{Address, Code, Instruction, Op, Scalar, Type};
use crate::base::arena::Arena;
use crate::base::graph::{Affine, Extents};

/// The widest access to which all these numbers of bytes are aligned.
pub fn alignment<const N: usize>(bytes: [isize; N]) -> usize {
    1 << bytes.into_iter().fold(CHUNK as isize, |all, bytes| all | bytes).trailing_zeros()
}

/// An element that a lane works on: `fixed + step * line`, where `line` is the lane's own in this round.
#[derive(Clone, Copy)]
pub struct Element {
    pub fixed: [isize; 2],
    pub step: [isize; 2],
    pub round: usize,
    /// A lane that has no line in this round repeats the last.
    pub line: Scalar,
    /// Whether it has one, and so may write.
    pub is_live: Scalar,
}

impl Element {
    /// The element of the source that this one of a view is.
    pub fn through(self, map: Affine) -> Self {
        Self { fixed: map.at(self.fixed), step: map.step(self.step), ..self }
    }

    /// The same, with a given index along one axis.
    pub fn with(mut self, axis: usize, index: usize) -> Self {
        (self.fixed[axis], self.step[axis]) = (index as isize, 0);
        self
    }
}

/// A matrix in registers.
#[derive(Clone)]
pub struct Tile {
    pub extents: Extents,
    /// The axis that is dealt out.
    pub dealt: usize,
    /// In the order of [`Block::elements`].
    pub values: Vec<Scalar>,
}

/// A matrix in memory. Distances count bytes.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub ty: Type,
    /// The first element of the lane's own item.
    pub address: Address,
    pub strides: [Scalar; 2],
    /// The address's base is a multiple of this, and so many bytes around each element can be read at once.
    pub width: usize,
}

/// How lanes go through a buffer.
#[derive(Clone, Copy)]
pub enum Access {
    /// Up to 16 bytes at a time.
    Chunks,
    /// An element at a time, with so many lanes an item.
    Elements { team: usize },
}

/// A matrix for each of the block's items, in shared memory. Distances count bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Buffer {
    pub ty: Type,
    pub extents: Extents,
    /// The axis that counts its lines: 0 if it is row-major.
    pub major: usize,
    pub start: usize,
    pub line_pitch: usize,
    pub item_pitch: usize,
}

impl Buffer {
    pub fn line_bytes(self) -> usize {
        self.extents[1 - self.major] * self.ty.bytes()
    }

    pub fn item_bytes(self) -> usize {
        self.extents[self.major] * self.line_bytes()
    }

    pub fn strides(self) -> [isize; 2] {
        [0, 1].map(|axis| if axis == self.major { self.line_pitch } else { self.ty.bytes() } as isize)
    }
}

/// The code of a block, which is one warp, and its shared memory.
pub struct Block {
    pub code: Code,
    pub shared: Arena,
    pub team: usize,
    pub lane: Scalar,
    /// The lane's item within the block, and its place in that item's team.
    pub item: Scalar,
    member: Scalar,
    /// What has been loaded for the present node.
    pub loaded: HashMap<Address, SmallVec<[Scalar; 4]>>,
}

impl Block {
    pub fn new(team: usize) -> Self {
        let mut code = Code::default();
        let lane = code.register(Type::I32);
        code.push(Instruction::Lane(lane));
        let (item, member) = (code.quotient(lane, team), code.with(Op::And, lane, team as f64 - 1.0));
        Self { code, shared: Arena::default(), team, lane, item, member, loaded: HashMap::new() }
    }

    pub fn items(&self) -> usize {
        WARP as usize / self.team
    }

    /// A lane's elements of a matrix whose axis `dealt` is dealt out, line after line.
    pub fn elements(&mut self, extents: Extents, dealt: usize) -> Vec<Element> {
        let (lines, mut elements) = (extents[dealt], Vec::new());
        for round in 0..lines.div_ceil(self.team) {
            let line = self.code.with(Op::Add, self.member, (round * self.team) as f64);
            let mut first = Element { fixed: [0, 0], step: [0, 0], round, line, is_live: Scalar::TRUE };
            if (round + 1) * self.team > lines {
                first.is_live = self.code.with(Op::Less, line, lines as f64);
                first.line = self.code.with(Op::Minimum, line, lines as f64 - 1.0);
            }
            if self.team == 1 || lines == 1 {
                first.fixed[dealt] = round as isize
            } else {
                first.step[dealt] = 1
            }
            elements.extend((0..extents[1 - dealt]).map(|index| first.with(1 - dealt, index)));
        }
        elements
    }

    /// The element, if every lane has its own in a register.
    pub fn held(&self, tile: &Tile, Element { fixed, step, round, .. }: Element) -> Option<Scalar> {
        let (dealt, first) = (tile.dealt, fixed[tile.dealt] as usize);
        let round = match (step[dealt], step[1 - dealt]) {
            (0, 0) if self.team == 1 || tile.extents[dealt] == 1 => first,
            (1, 0) if first.is_multiple_of(self.team) => round + first / self.team,
            _ => return None,
        };
        Some(tile.values[round * tile.extents[1 - dealt] + fixed[1 - dealt] as usize])
    }

    /// Shared memory that earlier code may still be reading, until the next barrier.
    pub fn take(&mut self, bytes: usize) -> usize {
        self.shared.take(bytes.next_multiple_of(RUN_ALIGNMENT as usize))
    }

    /// Its pitches keep the lines of a team, and the items of the warp, in different banks.
    pub fn buffer(&mut self, ty: Type, extents: Extents, major: usize, access: Access) -> Buffer {
        let major = if extents.contains(&1) { 0 } else { major };
        let (lines, len, element) = (extents[major], extents[1 - major], ty.bytes());
        let (line_pitch, item_pitch) = match access {
            Access::Chunks => {
                let is_crowded = self.team > 1 && lines > 1 && (len * element).is_multiple_of(2 * CHUNK);
                let pitch = len * element + if is_crowded { CHUNK } else { 0 };
                let bytes = lines * pitch;
                (pitch, if bytes.is_multiple_of(CHUNK) { spread(bytes, self.items()) } else { bytes })
            }
            Access::Elements { team } => {
                let pitch = if team > 1 && lines > 1 { len | 1 } else { len };
                (pitch * element, ((lines * pitch).div_ceil(team) | 1) * team * element)
            }
        };
        Buffer { ty, extents, major, start: self.take(self.items() * item_pitch), line_pitch, item_pitch }
    }

    /// The lane's own item of a buffer.
    pub fn own(&mut self, buffer: Buffer) -> Matrix {
        let base = self.code.with(Op::Multiply, self.item, buffer.item_pitch as f64);
        let line = if buffer.line_pitch == buffer.line_bytes() {
            0
        } else {
            buffer.line_pitch | buffer.line_bytes()
        };
        let width = alignment([buffer.item_bytes(), buffer.item_pitch, line].map(|bytes| bytes as isize));
        let address = Address { base, offset: buffer.start as isize };
        Matrix { ty: buffer.ty, address, strides: buffer.strides().map(|n| Type::I32.whole(n as i64)), width }
    }

    /// Where an element is, and the widest access that can reach it.
    pub fn locate(&mut self, matrix: Matrix, element: Element) -> (Address, usize) {
        let (Address { mut base, mut offset }, mut width) = (matrix.address, matrix.width);
        for (axis, stride) in matrix.strides.into_iter().enumerate() {
            let [fixed, step] = [element.fixed, element.step].map(|index| index[axis]);
            let pitch = self.code.with(Op::Multiply, stride, step as f64);
            base = self.code.advance(base, element.line, pitch);
            match stride.bits() {
                Some(bytes) => {
                    offset += fixed * bytes as isize;
                    width = width.min(alignment([step * bytes as isize]));
                }
                None => base = self.code.advance(base, Type::I64.whole(fixed as i64), stride),
            }
        }
        (Address { base, offset }, width)
    }

    /// It loads the element's neighbours too, as they are nearly always wanted next.
    pub fn load(&mut self, matrix: Matrix, element: Element) -> Scalar {
        let ((address, width), bytes) = (self.locate(matrix, element), matrix.ty.bytes());
        let within = address.offset.rem_euclid(width as isize);
        let address = Address { offset: address.offset - within, ..address };
        let index = within as usize / bytes;
        if let Some(&value) = self.loaded.get(&address).and_then(|values| values.get(index)) {
            return value;
        }
        let results: SmallVec<_> = (0..width / bytes).map(|_| self.code.register(matrix.ty)).collect();
        self.loaded.insert(address, results.clone());
        self.code.push(Instruction::Load { results, address });
        self.loaded[&address][index]
    }

    /// Writes a tile, for the items that pass a `guard`.
    pub fn store(&mut self, tile: &Tile, matrix: Matrix, guard: Scalar) {
        let (elements, bytes, mut index) = (self.elements(tile.extents, tile.dealt), matrix.ty.bytes(), 0);
        let places: Vec<_> = elements.iter().map(|&element| self.locate(matrix, element)).collect();
        while let Some(&(address, width)) = places.get(index) {
            let is_live = elements[index].is_live;
            let follows = |n: usize| {
                let expected = Address { offset: address.offset + (n * bytes) as isize, ..address };
                places.get(index + n).is_some_and(|place| place.0 == expected)
                    && elements[index + n].is_live == is_live
            };
            let widest = width.min(alignment([address.offset])) / bytes;
            let len = 1 << (1..widest).find(|&n| !follows(n)).unwrap_or(widest).max(1).ilog2();
            let values =
                tile.values[index..][..len].iter().map(|&x| self.code.convert(matrix.ty, x)).collect();
            let guard = self.code.op(Op::And, [guard, is_live]);
            self.code.push(Instruction::Store { values, address, guard });
            index += len;
        }
    }

    /// Writes a tile to a new buffer, for all lanes to read.
    pub fn spill(&mut self, tile: &Tile, ty: Type, major: usize, access: Access) -> Buffer {
        let buffer = self.buffer(ty, tile.extents, major, access);
        let matrix = self.own(buffer);
        self.code.push(Instruction::Barrier);
        self.store(tile, matrix, Scalar::TRUE);
        self.code.push(Instruction::Barrier);
        buffer
    }
}
