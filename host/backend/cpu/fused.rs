//! Runs a part of a program over chunks of the batch that stay in cache.
//!
//! A chunk is a structure of arrays. Each element of each matrix has a *plane*, with a lane for every item.

use std::ops::Range;
use std::{ptr, slice};

use arrayvec::ArrayVec;
use pulp::Arch;

use super::lanes::{Kernel, Lanes, dispatch};
use super::layout::matrices::Matrices;
use super::layout::memory::Block;
use super::layout::tile::Tile;
use super::number::Number;
use super::plan::{MAX_WIDTH, Plan, share};
use crate::backend::{Job, Operand, PartJob};
use crate::base::arena::Arena;
use crate::base::description::{Holds, Sizes, StatusUse};
use crate::base::element::ElementType;
use crate::base::graph::{Call, Extents, Function, Id, Node, Operation, last_uses};
use crate::base::region::Region;
use crate::{Result, Shape, Strides};

/// A chunk takes about so much of the L2 cache.
const CHUNK_BYTES: usize = 192 << 10;
/// More items would gain nothing, and a call on them would be shared among the threads again.
const MOST_ITEMS: usize = 256;
/// A product keeps so many sums in registers.
const SUMS: usize = 4;

/// Where a matrix lies in a chunk, in planes.
#[derive(Clone, Copy, Default)]
struct Planes {
    first: usize,
    strides: [isize; 2],
    extents: Extents,
}

impl Planes {
    fn take(arena: &mut Arena, extents @ [rows, columns]: Extents) -> Self {
        Self { first: arena.take(rows * columns), strides: [columns as isize, 1], extents }
    }

    #[inline(always)]
    fn at(self, [i, j]: [usize; 2]) -> usize {
        self.first.wrapping_add_signed(i as isize * self.strides[0] + j as isize * self.strides[1])
    }

    fn elements(self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.extents[0]).flat_map(move |i| (0..self.extents[1]).map(move |j| [i, j]))
    }
}

/// Whether a node is the same for every item and every step. Its planes are then written only once.
fn is_constant(job: &PartJob<'_>, id: Id) -> bool {
    let Operation::Input { index, .. } = job.part.nodes[id].operation else {
        return matches!(job.part.nodes[id].operation, Operation::Fill(_));
    };
    let (operand, is_carried) =
        (&job.operands[index], job.part.carries().iter().any(|&(input, _)| input == index));
    operand.item_stride(job.batch) == Some(0) && operand.time == 0 && !is_carried
}

/// The planes of every node, and for each input that is carried, those of its values at even and at odd steps.
fn lay_out(job @ PartJob { part, .. }: &PartJob<'_>) -> (Vec<Planes>, Vec<[Planes; 2]>, usize) {
    let (mut arena, last) = (Arena::default(), last_uses(&part.nodes));
    let next = part
        .carries()
        .iter()
        .map(|&(input, _)| [part.ports[input].extents; 2].map(|extents| Planes::take(&mut arena, extents)))
        .collect();
    let constant = |(id, node): (Id, &Node)| {
        is_constant(job, id).then(|| match matches!(node.operation, Operation::Fill(_)) {
            true => Planes { first: arena.take(1), strides: [0, 0], extents: node.extents },
            false => Planes::take(&mut arena, node.extents),
        })
    };
    let constants: Vec<_> = part.nodes.iter().enumerate().map(constant).collect();
    let (mut planes, mut live): (Vec<Planes>, Vec<Id>) = Default::default();
    for (id, node) in part.nodes.iter().enumerate() {
        // A call writes all its results at once, while its inputs are live.
        if !matches!(node.operation, Operation::Result { .. }) {
            live.extract_if(.., |other| last[*other] < id)
                .for_each(|other| arena.release(planes[other].first));
        }
        planes.push(if let Operation::View(source, map) = node.operation {
            let (offset, strides) = map.in_memory(planes[source].strides);
            Planes { first: planes[source].first.wrapping_add_signed(offset), strides, extents: node.extents }
        } else if let Some(constant) = constants[id] {
            constant
        } else {
            live.push(id);
            Planes::take(&mut arena, node.extents)
        });
    }
    (planes, next, arena.len)
}

/// # Safety
///
/// `job` must be valid, and `T` its part's type.
pub(super) unsafe fn run<T: Number>(job: &PartJob<'_>) -> Result<()> {
    let (planes, next, len) = lay_out(job);
    let width = (CHUNK_BYTES / (len * size_of::<T>())).min(MOST_ITEMS).min(job.count());
    // An odd number of vectors, so that one item's elements fall into different sets of the cache.
    let width = ((width / MAX_WIDTH) | 1) * MAX_WIDTH;
    let work = job.part.nodes.iter().map(|node| node.extents[0] * node.extents[1]).sum::<usize>();
    share(job.count(), width, (4 * work).saturating_mul(job.steps), &|items| {
        let mut memory = Block::<T>::zeros(len * width)?;
        let base = memory.as_mut_ptr();
        items.clone().step_by(width).try_for_each(|first| {
            let chunk =
                Chunk { job, planes: &planes, base, width, items: first..items.end.min(first + width) };
            // SAFETY: the memory has every plane, and no other task has these items.
            (0..job.steps)
                .try_for_each(|step| unsafe { chunk.step(step, &next, first == items.start && step == 0) })
        })
    })
}

/// Every `unsafe fn` of it needs a valid job, and planes that lie within the memory at `base`.
struct Chunk<'a, T> {
    job: &'a PartJob<'a>,
    planes: &'a [Planes],
    base: *mut T,
    /// The lanes of a plane.
    width: usize,
    items: Range<usize>,
}

impl<T: Number> Chunk<'_, T> {
    #[inline(always)]
    fn plane(&self, planes: Planes, element: [usize; 2]) -> *mut T {
        self.base.wrapping_add(planes.at(element) * self.width)
    }

    unsafe fn step(&self, step: usize, next: &[[Planes; 2]], is_first: bool) -> Result<()> {
        let (part, is_last) = (self.job.part, step + 1 == self.job.steps);
        let carried =
            |port| part.carries().iter().position(|&(input, output)| port == input || port == output);
        // SAFETY: each node reads planes that are live and written, and writes its own.
        unsafe {
            for (id, (node, &own)) in part.nodes.iter().zip(self.planes).enumerate() {
                match &node.operation {
                    _ if !is_first && is_constant(self.job, id) => {}
                    &Operation::Input { index, .. } => match carried(index) {
                        Some(state) if step > 0 => self.copy(next[state][step % 2], own, 0),
                        _ => self.transfer::<true>(index, own, step)?,
                    },
                    &Operation::Fill(number) => self.lanes(own, [0, 0]).fill(T::real(number)),
                    Operation::View(..) | Operation::Result { .. } => {}
                    &Operation::Concat([left, right]) => {
                        self.copy(self.planes[left], own, 0);
                        self.copy(self.planes[right], own, self.planes[left].extents[1]);
                    }
                    Operation::Map(..) | Operation::Product(_) => dispatch(Arch::new(), Arithmetic(self, id)),
                    Operation::Call(call) => self.call(call, id)?,
                }
                for port in part.ports_of(id) {
                    match carried(port) {
                        Some(state) if !is_last => self.copy(own, next[state][1 - step % 2], 0),
                        _ => self.transfer::<false>(port, own, step)?,
                    }
                }
            }
        }
        Ok(())
    }

    /// To the columns of `target` from `first` on.
    unsafe fn copy(&self, source: Planes, target: Planes, first: usize) {
        for [i, j] in source.elements() {
            // SAFETY: both are planes.
            unsafe { self.plane(source, [i, j]).copy_to(self.plane(target, [i, first + j]), self.width) }
        }
    }

    /// Moves a port's matrices `IN` to the planes, or out of them.
    unsafe fn transfer<const IN: bool>(&self, port: usize, planes: Planes, step: usize) -> Result<()> {
        let (own, batch) = (self.job.part.ports[port], self.job.batch);
        let operand = &self.job.operands[port];
        let operand = operand.advanced(step as isize * operand.time, own.element);
        // SAFETY: the operand has that type, the chunk's items are ours to write, and so are the planes.
        unsafe {
            match operand.region(batch, own) {
                _ if own.element == ElementType::I32 => {
                    self.by_elements::<i32, IN>(&operand, planes, |x| T::real(x.into()), |x| x.re() as i32)
                }
                Some(region) if IN && region.strides.matrix == 0 => {
                    let (matrix, len) = (Matrices::new(region), self.items.len());
                    planes
                        .elements()
                        .for_each(|[i, j]| self.lanes(planes, [i, j])[..len].fill(matrix.get(0, i, j)))
                }
                Some(region) => return self.by_groups::<IN>(Matrices::new(region), planes),
                None => self.by_elements::<T, IN>(&operand, planes, |x| x, |x| x),
            }
        }
        Ok(())
    }

    /// No other reference to that plane may be live.
    #[inline(always)]
    #[allow(clippy::mut_from_ref, reason = "the planes are behind a pointer")]
    unsafe fn lanes(&self, planes: Planes, element: [usize; 2]) -> &mut [T] {
        // SAFETY: it is a plane.
        unsafe { slice::from_raw_parts_mut(self.plane(planes, element), self.width) }
    }

    /// A vector's worth of matrices at a time, through a tile.
    unsafe fn by_groups<const IN: bool>(&self, matrices: Matrices<'_>, planes: Planes) -> Result<()> {
        struct Exchange<'a, T, const IN: bool>(&'a Chunk<'a, T>, Planes, usize, &'a mut Tile<T>);
        impl<T: Number, const IN: bool> Kernel<T> for Exchange<'_, T, IN> {
            #[inline(always)]
            fn run<L: Lanes<Number = T>>(self, _: L) {
                let Self(chunk, planes, lane, tile) = self;
                let chunk = Chunk { items: chunk.items.clone(), ..*chunk };
                for i in 0..planes.extents[0] {
                    for j in 0..planes.extents[1] {
                        // SAFETY: only `by_groups` makes one, and its caller vouches for the planes.
                        let own = unsafe { &mut chunk.lanes(planes, [i, j])[lane..][..L::WIDTH] };
                        let other = &mut tile.across_mut(i, j)[..L::WIDTH];
                        if IN { own.copy_from_slice(other) } else { other.copy_from_slice(own) }
                    }
                }
            }
        }
        let plan = Plan::<T>::square(1);
        let mut tile = Tile::new(&plan, planes.extents[0], planes.extents[1])?;
        for first in self.items.clone().step_by(tile.width) {
            let group = first..self.items.end.min(first + tile.width);
            if IN {
                matrices.load(&group, &mut tile);
            }
            plan.run(Exchange::<T, IN>(self, planes, first - self.items.start, &mut tile));
            if !IN {
                matrices.store(&group, &mut tile);
            }
        }
        Ok(())
    }

    unsafe fn by_elements<U: Copy, const IN: bool>(
        &self,
        operand: &Operand,
        planes: Planes,
        read: impl Fn(U) -> T,
        write: impl Fn(T) -> U,
    ) {
        for (lane, item) in self.items.clone().enumerate() {
            let (mut outer, mut first) = (item, ptr::with_exposed_provenance_mut::<U>(operand.address));
            for (axis, (extent, stride)) in self.job.batch.iter().zip(&operand.batch).enumerate().rev() {
                let index;
                (outer, index) = if axis == 0 { (0, outer) } else { (outer / extent, outer % extent) };
                first = first.wrapping_offset(index as isize * stride);
            }
            for [i, j] in planes.elements() {
                // SAFETY: it is that element of one of the chunk's items, and only an output is written.
                unsafe {
                    let element =
                        first.offset(i as isize * operand.strides[0] + j as isize * operand.strides[1]);
                    let lane = &mut self.lanes(planes, [i, j])[lane];
                    if IN { *lane = read(*element) } else { *element = write(*lane) }
                }
            }
        }
    }

    unsafe fn call(&self, call: &Call, id: Id) -> Result<()> {
        let (description, count) = (call.task.description(), self.items.len());
        let parameters = description.inputs.iter().chain(description.outputs);
        let nodes = call.inputs.iter().map(|input| input.re).chain(id + 1..);
        let (mut operands, mut indices) = (ArrayVec::<_, 6>::new(), Vec::new());
        // Indices and the status are `i32` for the call, in memory of their own.
        let mut as_indices = |planes: Planes, is_input: bool| {
            let lanes = (0..count).flat_map(|lane| planes.elements().map(move |element| (lane, element)));
            // SAFETY: they are lanes of an input's planes.
            let index =
                |(lane, element): (usize, _)| unsafe { self.lanes(planes, element) }[lane].re() as i32;
            let mut values: Vec<i32> = if is_input {
                lanes.map(index).collect()
            } else {
                vec![0; count * planes.elements().count()]
            };
            let address = values.as_mut_ptr().expose_provenance();
            indices.push((planes, is_input, values));
            address
        };
        for (index, (parameter, node)) in parameters.zip(nodes).enumerate() {
            let planes @ Planes { extents: [rows, columns], strides, .. } = self.planes[node];
            let (shape, [row, column]) =
                (Shape::new(count, rows, columns), strides.map(|n| n * self.width as isize));
            let region = if parameter.holds == Holds::Indices {
                Region::row_major(
                    as_indices(planes, index < call.inputs.len()),
                    ElementType::I32.format(),
                    shape,
                )
            } else {
                let address = self.plane(planes, [0, 0]).expose_provenance();
                Region {
                    strides: Strides::new(1, row, column),
                    ..Region::row_major(address, T::FORMAT, shape)
                }
            };
            operands.push(if parameter.packed { region.as_packed(call.sizes.n) } else { region });
        }
        let status = as_indices(self.planes[id], false);
        let status = if description.status == StatusUse::Written { status } else { 0 };
        let sizes = Sizes { count, ..call.sizes };
        // SAFETY: the builder checked the shapes, and each output has planes of its own.
        unsafe { super::run::<T>(&Job { task: call.task, sizes, operands: &operands, status, places: 0 })? };
        for (planes, _, values) in indices.iter().filter(|(_, is_input, _)| !is_input) {
            for (place, element) in planes.elements().enumerate() {
                let own = values[place..].iter().step_by(values.len() / count).enumerate();
                // SAFETY: they are lanes of a result.
                own.for_each(|(lane, &index)| unsafe {
                    *self.plane(*planes, element).add(lane) = T::real(index.into())
                });
            }
        }
        Ok(())
    }
}

/// An elementwise function or a product, whose operands have been written.
struct Arithmetic<'a, T>(&'a Chunk<'a, T>, Id);

impl<T: Number> Kernel<T> for Arithmetic<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        // A copy, which no store to a plane can be suspected of changing.
        let (chunk, id) = (&Chunk { items: self.0.items.clone(), ..*self.0 }, self.1);
        let (own, operation) = (chunk.planes[id], &chunk.job.part.nodes[id].operation);
        let ids = operation.operands();
        let operand = |index: usize| chunk.planes[ids[index % ids.len()]];
        let operands @ [a, b, _] = [0, 1, 2].map(operand);
        let ([rows, columns], len) = (own.extents, chunk.items.len().next_multiple_of(MAX_WIDTH));
        // SAFETY: they are planes of the chunk, which hold whole vectors. Only the node's own are written.
        unsafe {
            if let Operation::Map(function, _) = operation {
                for element in own.elements() {
                    map(
                        *function,
                        operands.map(|planes| chunk.plane(planes, element).cast_const()),
                        chunk.plane(own, element),
                        len,
                    );
                }
                return;
            }
            // One vector's worth of items at a time, whose factors then stay in the L1 cache.
            for lane in (0..len).step_by(L::WIDTH) {
                for i in 0..rows {
                    for j in (0..columns / SUMS * SUMS).step_by(SUMS) {
                        sums::<L, SUMS>(lanes, chunk, [a, b, own], [i, j], lane);
                    }
                    for j in columns / SUMS * SUMS..columns {
                        sums::<L, 1>(lanes, chunk, [a, b, own], [i, j], lane);
                    }
                }
            }
        }
    }
}

/// Computes `N` elements of a row of C = A B, for a vector of items from `lane` on.
#[inline(always)]
unsafe fn sums<L: Lanes, const N: usize>(
    lanes: L,
    chunk: &Chunk<'_, L::Number>,
    [a, b, c]: [Planes; 3],
    [i, j]: [usize; 2],
    lane: usize,
) {
    let vector = |planes, element| chunk.plane(planes, element).wrapping_add(lane).cast::<L::Vector>();
    let mut sums = [lanes.splat(-0.0); N];
    // SAFETY: the caller vouches for the planes.
    unsafe {
        for k in 0..a.extents[1] {
            let left = vector(a, [i, k]).read_unaligned();
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum = lanes.mul_add(left, vector(b, [k, j + column]).read_unaligned(), *sum);
            }
        }
        (0..N).for_each(|column| vector(c, [i, j + column]).write_unaligned(sums[column]));
    }
}

/// What is not plain arithmetic goes through `f64`, and is rounded once more.
#[inline(always)]
unsafe fn map<T: Number>(function: Function, [a, b, c]: [*const T; 3], result: *mut T, len: usize) {
    macro_rules! lanes {
        ($($function:ident($($operand:ident),*) => $formula:expr,)*) => {
            match function {$(
                Function::$function => for lane in 0..len {
                    // SAFETY: the caller vouches for the planes.
                    unsafe {
                        $(let $operand = (*$operand.add(lane)).re();)*
                        *result.add(lane) = T::real($formula);
                    }
                },
            )*}
        };
    }
    lanes! {
        Add(a, b) => a + b,
        Subtract(a, b) => a - b,
        Multiply(a, b) => a * b,
        Divide(a, b) => a / b,
        Negative(a) => -a,
        Abs(a) => a.abs(),
        Sqrt(a) => a.sqrt(),
        Floor(a) => a.floor(),
        Round(a) => a.round_ties_even(),
        Exp(a) => a.exp(),
        Expm1(a) => a.exp_m1(),
        Log(a) => a.ln(),
        Log1p(a) => a.ln_1p(),
        Sin(a) => a.sin(),
        Cos(a) => a.cos(),
        Tanh(a) => a.tanh(),
        Atan2(a, b) => a.atan2(b),
        Pow(a, b) => a.powf(b),
        Minimum(a, b) => if b < a || b.is_nan() { b } else { a },
        Maximum(a, b) => if a < b || b.is_nan() { b } else { a },
        Less(a, b) => f64::from(a < b),
        LessEqual(a, b) => f64::from(a <= b),
        Equal(a, b) => f64::from(a == b),
        Where(a, b, c) => if a != 0.0 { b } else { c },
    }
}
