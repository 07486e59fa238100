//! Cuts the work into chunks that bound the memory, and reads each chunk's inputs.

use std::ops::Range;

use anyhow::Result;
use warpmat::untyped::{Description, Input, Parameter, Sizes, broadcast_index};
use warpmat::{Device, Shape};

use crate::number::Bytes;
use crate::operands::{Array, Extents};
use crate::request::Request;

/// The inputs and outputs in memory at once, unless one matrix of each is more.
const CHUNK_BYTES: usize = 128 << 20;
/// How much is read ahead of an input whose matrices are used several times each.
const WINDOW_BYTES: usize = 8 << 20;

/// The chunks of one command. They are runs of matrices, or else of the rows of a tall first input.
pub struct Chunks {
    sizes: Sizes,
    pub by_rows: bool,
    /// The matrices or rows in all, and the most in a chunk.
    pub total: usize,
    longest: usize,
}

impl Chunks {
    pub fn new(request: &Request<'_>, arrays: &[Array], extents: &Extents) -> Self {
        let (description, sizes) = (request.task.description(), extents.sizes);
        let bytes = |sizes| bytes_of_a_call(&description, extents, sizes);
        let each_matrix = bytes(Sizes { count: 1, ..sizes });
        let [no_row, one_row] = [0, 1].map(|m| bytes(Sizes { count: 1, m, ..sizes }));
        let most_rows = (CHUNK_BYTES / (one_row - no_row).max(1)).max(1);

        let others_are_single = arrays[1..].iter().all(|array| array.count() == 1);
        if request.rows_are_independent && !arrays[0].transposed && others_are_single && sizes.m > most_rows {
            return Self::of_rows(sizes, most_rows);
        }
        Self { sizes, by_rows: false, total: sizes.count, longest: (CHUNK_BYTES / each_matrix).max(1) }
    }

    /// Even parts, so that the last is not a sliver, which another kernel would take.
    fn of_rows(sizes: Sizes, most_rows: usize) -> Self {
        let total = sizes.count * sizes.m;
        let parts = total.div_ceil(most_rows).max(1);
        Self { sizes, by_rows: true, total, longest: total.div_ceil(parts).max(1) }
    }

    /// Each chunk's matrices or rows, and the sizes of its call.
    pub fn iter(&self) -> impl Iterator<Item = (Range<usize>, Sizes)> {
        (0..self.total).step_by(self.longest).map(|first| {
            let len = self.longest.min(self.total - first);
            let sizes = match self.by_rows {
                true => Sizes { count: 1, m: len, ..self.sizes },
                false => Sizes { count: len, ..self.sizes },
            };
            (first..first + len, sizes)
        })
    }
}

/// The operands and the status.
fn bytes_of_a_call(description: &Description, extents: &Extents, sizes: Sizes) -> usize {
    let bytes = |parameter: &Parameter| {
        len(parameter.shape(sizes)).saturating_mul(parameter.element(extents.element).bytes())
    };
    let operands = description.inputs.iter().chain(description.outputs);
    operands.map(bytes).fold(sizes.count * size_of::<i32>(), usize::saturating_add)
}

pub fn len(Shape { count, rows, columns }: Shape) -> usize {
    count.saturating_mul(rows).saturating_mul(columns)
}

/// Gives one input's part of each chunk in turn.
pub struct Reader {
    array: Array,
    buffer: Bytes,
    reuse: Reuse,
}

/// How often the input's matrices are used.
enum Reuse {
    /// Once each, and this element is next.
    Never { next: usize },
    /// Its one matrix serves every chunk.
    Always { is_read: bool },
    /// It is broadcast to `leading`, and `window` holds the matrices `held`.
    AlongSomeAxes { leading: Vec<usize>, window: Bytes, held: Range<usize> },
}

impl Reader {
    pub fn new(array: Array, extents: &Extents, is_cut_by_rows: bool) -> Self {
        let reuse = match array.count() {
            1 if !is_cut_by_rows => Reuse::Always { is_read: false },
            count if count == extents.sizes.count => Reuse::Never { next: 0 },
            _ => Reuse::AlongSomeAxes {
                leading: extents.leading.clone(),
                window: Bytes::default(),
                held: 0..0,
            },
        };
        Self { array, buffer: Bytes::default(), reuse }
    }

    /// The input for the chunk `matrices`, as it is stored. `shape` is what the task must see.
    pub fn read<'a>(
        &'a mut self,
        host: &'a Device,
        matrices: Range<usize>,
        shape: Shape,
    ) -> Result<Input<'a>> {
        let Self { array, buffer, reuse } = self;
        let (element, own_count) = (array.file.element, array.count());
        let shape = if array.transposed { Shape::new(shape.count, shape.columns, shape.rows) } else { shape };
        let one = Shape { count: 1, ..shape };
        let matrix_bytes = len(one) * element.bytes();
        let bytes = match reuse {
            Reuse::Always { is_read } => {
                let bytes = buffer.room(matrix_bytes)?;
                if !std::mem::replace(is_read, true) {
                    array.file.read(0, bytes)?;
                }
                return Ok(Input::from_bytes(host, bytes, element, one)?.broadcast(shape.count)?);
            }
            Reuse::Never { next } => {
                let bytes = buffer.room(shape.count * matrix_bytes)?;
                array.file.read(*next, bytes)?;
                *next += len(shape);
                bytes
            }
            Reuse::AlongSomeAxes { leading, window, held } => {
                let bytes = buffer.room(shape.count * matrix_bytes)?;
                for (target, place) in bytes.chunks_exact_mut(matrix_bytes.max(1)).zip(matrices) {
                    let own = broadcast_index(&array.leading, leading, place);
                    if !held.contains(&own) {
                        *held = own..own_count.min(own + (WINDOW_BYTES / matrix_bytes).max(1));
                        array.file.read(own * len(one), window.room(held.len() * matrix_bytes)?)?;
                    }
                    target
                        .copy_from_slice(&window.all()[(own - held.start) * matrix_bytes..][..matrix_bytes]);
                }
                bytes
            }
        };
        Ok(Input::from_bytes(host, bytes, element, shape)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prime_number_of_rows_is_cut_into_few_even_parts() {
        let chunks = Chunks::of_rows(Sizes { count: 1, m: 32771, n: 512, k: 512 }, 32768);
        assert_eq!(
            chunks.iter().map(|(_, sizes)| (sizes.count, sizes.m)).collect::<Vec<_>>(),
            [(1, 16386), (1, 16385)]
        );
    }
}
