//! Cuts a call along its leading axes, where it would copy too much or keep Ctrl-C waiting.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};
use warpmat::untyped::{self, Axes, Broadcast, Parameter, Sizes, Task};
use warpmat::{DeviceKind, Shape};

use crate::array::Array;
use crate::library::Object;

/// The bytes of repeated matrices to copy at once. Fewer would not keep a GPU, or a thread, busy.
const COPY_ON_A_GPU: usize = 64 << 20;
const COPY_A_THREAD: usize = 1 << 20;

/// A thread's multiply-adds between two looks for a signal: some hundredths of a second.
const WORK_A_THREAD: usize = 1 << 28;
/// Moving an element costs about so many of them, and a decomposition so many times an elimination.
const WORK_AN_ELEMENT: usize = 16;
const DECOMPOSITION: usize = 16;

/// A range on each of the first leading axes. The others are whole.
pub struct Piece(Axes<Range<usize>>);

impl Piece {
    /// The part of an operand whose `own` leading axes broadcast to `rank` of them.
    pub fn of<'py>(&self, object: &Object<'py>, own: &[usize], rank: usize) -> PyResult<Object<'py>> {
        let py = object.py();
        let slice = |(range, &extent): (&Range<usize>, &usize)| match extent {
            1 => PySlice::full(py),
            _ => PySlice::new(py, range.start as isize, range.end as isize, 1),
        };
        let slices: Vec<_> = self.0.iter().skip(rank - own.len()).zip(own).map(slice).collect();
        if slices.is_empty() { Ok(object.clone()) } else { object.get_item(PyTuple::new(py, slices)?) }
    }
}

/// The matrices in a piece that copies few of the repeated ones, or none.
pub fn size_for_copies<'a>(
    call: &Broadcast,
    kind: DeviceKind,
    inputs: impl Iterator<Item = (&'a Parameter, &'a Array)> + Clone,
) -> usize {
    let is_even = |call: &Broadcast, (input, array): (&Parameter, &Array)| {
        call.layout(input, &array.extents, &array.strides).is_some()
    };
    let expanded = inputs.filter(|&input| !is_even(call, input) && is_repeated(call, input));
    let bytes_of = |(input, array): (&Parameter, &Array)| {
        let Shape { rows, columns, .. } = input.shape(call.sizes);
        rows.saturating_mul(columns).saturating_mul(array.element.bytes())
    };
    let Some(bytes) = expanded.clone().map(bytes_of).reduce(usize::saturating_add) else { return usize::MAX };
    let copied = match kind == DeviceKind::Cpu {
        true => COPY_A_THREAD.div_ceil(bytes.max(1)) * untyped::cpu_threads(),
        false => COPY_ON_A_GPU.div_ceil(bytes.max(1)),
    };
    // With enough of the first axes fixed, nothing needs a copy.
    let (mut inner, mut axis) = (call.clone(), 0);
    while !expanded.clone().all(|input| is_even(&inner, input)) {
        inner.leading[axis] = 1;
        axis += 1;
    }
    copied.max(inner.leading.iter().product())
}

/// The matrices in a piece that the CPU is soon done with.
pub fn size_for_signals(task: Task, inputs: &[Parameter], sizes: Sizes) -> usize {
    let (first, last) = (inputs[0].full_shape(sizes), inputs[inputs.len() - 1].full_shape(sizes));
    let depth = first.rows.min(first.columns) + WORK_AN_ELEMENT;
    let weight = if matches!(task, Task::Decomposition(_)) { DECOMPOSITION } else { 1 };
    let work =
        [first.rows, first.columns.max(last.columns), depth].into_iter().fold(weight, usize::saturating_mul);
    // Each thread gets a few matrices, so that they all finish at about the same time.
    let each = (WORK_A_THREAD / work.max(1)).max(4);
    if sizes.count > each { each * untyped::cpu_threads() } else { usize::MAX }
}

/// Whether the call uses some matrix of an input more than once.
fn is_repeated(call: &Broadcast, (input, array): (&Parameter, &Array)) -> bool {
    let own = array.extents.iter().zip(&array.strides).take(array.extents.len() - input.rank());
    own.filter(|&(_, &stride)| stride != 0).map(|(extent, _)| extent).product::<usize>() < call.sizes.count
}

/// Pieces of fewer than twice `size` matrices, in order, unless one would do.
pub fn pieces(call: &Broadcast, size: usize) -> Option<impl Iterator<Item = Piece>> {
    if call.sizes.count / 2 < size {
        return None;
    }
    let leading = &call.leading;
    let matrices_from = |axis: usize| leading[axis..].iter().product::<usize>();
    let cut = (0..leading.len()).rfind(|&axis| matrices_from(axis) > size)?;
    let parts = leading[cut] / (size / matrices_from(cut + 1));
    // The parts are about equal, so that no last one is left with a single index, and so another layout.
    let bound = move |part: usize| (part as u128 * leading[cut] as u128 / parts as u128) as usize;
    Some((0..leading[..cut].iter().product::<usize>() * parts).map(move |number| {
        let index =
            |axis: usize| number / parts * matrices_from(cut) / matrices_from(axis + 1) % leading[axis];
        let outer = (0..cut).map(|axis| index(axis)..index(axis) + 1);
        Piece(outer.chain(std::iter::once(bound(number % parts)..bound(number % parts + 1))).collect())
    }))
}
