//! A batch in device memory, and the way between it and the host's matrices.

use anyhow::Result;
use bytemuck::{Pod, cast_slice, pod_collect_to_vec, pod_read_unaligned};
use warpmat::untyped::{self, ElementType, Input, Output, Task};
use warpmat::{Device, Shape, Strides, bf16, f16};

use crate::base::cell::Layout;
use crate::base::matrix::{Matrix, Number, ZERO};
use crate::base::memory::{Arena, Span};
use crate::machine::Machine;

/// Matrices in a [`Span`].
#[derive(Clone, Copy)]
pub struct Operand {
    pub span: Span,
    pub element: ElementType,
    pub shape: Shape,
    pub arrangement: Arrangement,
}

/// Where the elements of a matrix are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrangement {
    Full(Layout),
    Packed,
}

impl Arrangement {
    /// The distances between matrices, rows and columns.
    fn strides(self, Shape { count, rows, columns }: Shape) -> [usize; 3] {
        match self {
            Self::Full(Layout::RowMajor | Layout::Misaligned) => [rows * columns, columns, 1],
            Self::Full(Layout::ColumnMajor) => [rows * columns, 1, rows],
            Self::Full(Layout::Padded) => [rows * (columns + 1), columns + 1, 1],
            Self::Full(Layout::Interleaved) => [1, columns * count, count],
            Self::Packed => [rows * (rows + 1) / 2, rows * (rows + 1) / 2, 1],
        }
    }

    /// The room for one matrix, gaps included.
    fn elements(self, shape: Shape) -> usize {
        if self == INTERLEAVED { shape.rows * shape.columns } else { self.strides(shape)[0] }
    }
}

/// Its matrices are no runs of bytes, so they come and go through a row-major copy.
const INTERLEAVED: Arrangement = Arrangement::Full(Layout::Interleaved);

impl Operand {
    pub fn new(
        arena: &mut Arena,
        device: &Device,
        element: ElementType,
        shape: Shape,
        arrangement: Arrangement,
    ) -> Result<Self> {
        let skipped = if arrangement == Arrangement::Full(Layout::Misaligned) { element.bytes() } else { 0 };
        let bytes = shape.count * arrangement.elements(shape) * element.bytes();
        let span = arena.reserve(device, skipped + bytes)?.part(skipped, bytes);
        Ok(Self { span, element, shape, arrangement })
    }

    pub fn matrix_bytes(self) -> usize {
        self.arrangement.elements(self.shape) * self.element.bytes()
    }

    pub fn input(self, device: &Device) -> Result<Input<'_>> {
        let (shape, strides) = self.stored();
        // SAFETY: the span is live memory of the device with room for these strides, and one queue works on it.
        Ok(unsafe { Input::from_raw_parts(device, self.span.pointer(), self.element, shape, strides)? })
    }

    pub fn output(self, device: &Device) -> Result<Output<'_>> {
        let (shape, strides) = self.stored();
        // SAFETY: the span is live memory of the device with room for these strides, and one queue works on it.
        Ok(unsafe { Output::from_raw_parts(device, self.span.pointer(), self.element, shape, strides)? })
    }

    /// Fills the batch with `matrices`, over and over.
    pub fn repeat(self, machine: &dyn Machine, matrices: &[Matrix]) -> Result<()> {
        if self.arrangement == INTERLEAVED {
            let (device, mut arena) = (machine.device(), Arena::default());
            let dense = self.row_major(&mut arena, device, self.shape.count)?;
            dense.repeat(machine, matrices)?;
            return dense.copy_to(device, 0, self);
        }
        let stride = self.arrangement.elements(self.shape);
        let mut values = vec![Number::from(f64::NAN); matrices.len() * stride];
        for (stored, matrix) in values.chunks_mut(stride.max(1)).zip(matrices) {
            for i in 0..matrix.rows {
                for j in 0..matrix.columns {
                    if let Some(offset) = self.offset(i, j) {
                        stored[offset] = matrix.at(i, j);
                    }
                }
            }
        }
        machine.repeat(self.span, &encode(self.element, &values))
    }

    /// Waits, and copies one matrix to the host.
    pub fn matrix(self, device: &Device, index: usize) -> Result<Matrix> {
        if self.arrangement == INTERLEAVED {
            let mut arena = Arena::default();
            let dense = self.row_major(&mut arena, device, 1)?;
            self.copy_to(device, index, dense)?;
            return dense.matrix(device, 0);
        }
        let stored = self.span.part(index * self.matrix_bytes(), self.matrix_bytes()).read::<u16>(device)?;
        let part: fn(&[u8]) -> f64 = match self.element {
            ElementType::F32 | ElementType::C64 => |bytes| pod_read_unaligned::<f32>(bytes).into(),
            ElementType::F64 | ElementType::C128 => pod_read_unaligned,
            ElementType::F16 => |bytes| pod_read_unaligned::<f16>(bytes).into(),
            ElementType::Bf16 => |bytes| pod_read_unaligned::<bf16>(bytes).into(),
            ElementType::I32 => |bytes| pod_read_unaligned::<i32>(bytes).into(),
        };
        let decode = |bytes: &[u8]| match bytes.split_at(self.element.real().bytes()) {
            (re, []) => part(re).into(),
            (re, im) => Number::new(part(re), part(im)),
        };
        let (bytes, size) = (cast_slice::<u16, u8>(&stored), self.element.bytes());
        Ok(Matrix::from_fn(self.shape.rows, self.shape.columns, |i, j| {
            self.offset(i, j).map_or(ZERO, |offset| decode(&bytes[offset * size..][..size]))
        }))
    }

    fn row_major(self, arena: &mut Arena, device: &Device, count: usize) -> Result<Self> {
        Self::new(
            arena,
            device,
            self.element,
            Shape { count, ..self.shape },
            Arrangement::Full(Layout::RowMajor),
        )
    }

    /// Fills `target` with the bits of the matrices from `first` on.
    fn copy_to(self, device: &Device, first: usize, target: Self) -> Result<()> {
        let element = if self.element == ElementType::I32 { ElementType::F32 } else { self.element };
        let (_, strides) = self.stored();
        let start = self.span.pointer::<u8>().wrapping_add(first * strides.matrix as usize * element.bytes());
        assert!(first + target.shape.count <= self.shape.count);
        // SAFETY: these matrices lie within the span, which is live memory that one queue works on.
        let source = unsafe { Input::from_raw_parts(device, start.cast(), element, target.shape, strides)? };
        Ok(untyped::run(
            device,
            Task::Copy,
            &[source],
            &mut [Self { element, ..target }.output(device)?],
            None,
        )?)
    }

    /// What warpmat is given, which takes a packed matrix as one row.
    fn stored(self) -> (Shape, Strides) {
        let [matrix, row, column] = self.arrangement.strides(self.shape);
        let shape = match self.arrangement {
            Arrangement::Full(_) => self.shape,
            Arrangement::Packed => Shape::new(self.shape.count, 1, matrix),
        };
        (shape, Strides::new(matrix as isize, row as isize, column as isize))
    }

    fn offset(self, i: usize, j: usize) -> Option<usize> {
        let [_, row, column] = self.arrangement.strides(self.shape);
        match self.arrangement {
            Arrangement::Packed => (j <= i).then_some(i * (i + 1) / 2 + j),
            Arrangement::Full(_) => Some(i * row + j * column),
        }
    }
}

/// The bits of `values`, rounded to `element`.
pub fn encode(element: ElementType, values: &[Number]) -> Vec<u16> {
    fn bits<T: Pod>(values: &[Number], round: impl Fn(Number) -> T) -> Vec<u16> {
        pod_collect_to_vec(&values.iter().copied().map(round).collect::<Vec<_>>())
    }
    match element {
        ElementType::C128 => pod_collect_to_vec(values),
        ElementType::C64 => bits(values, |value| [value.re as f32, value.im as f32]),
        ElementType::F64 => bits(values, |value| value.re),
        ElementType::F32 => bits(values, |value| value.re as f32),
        ElementType::F16 => bits(values, |value| f16::from_f32(value.re as f32)),
        ElementType::Bf16 => bits(values, |value| bf16::from_f32(value.re as f32)),
        ElementType::I32 => bits(values, |value| value.re as i32),
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::machine::Cpu;

    #[test]
    fn rectangles_of_every_type_come_back_from_every_layout() -> Result<()> {
        let (cpu, mut arena) = (Cpu(Device::cpu()), Arena::default());
        let matrices = [0, 6].map(|first| Matrix::from_fn(2, 3, |i, j| (first + 3 * i + j) as f64));
        for element in ElementType::ALL.iter().copied().chain([ElementType::I32]) {
            for &layout in Layout::value_variants() {
                let operand = Operand::new(
                    &mut arena,
                    &cpu.0,
                    element,
                    Shape::new(5, 2, 3),
                    Arrangement::Full(layout),
                )?;
                operand.repeat(&cpu, &matrices)?;
                for index in 0..5 {
                    assert_eq!(
                        operand.matrix(&cpu.0, index)?.values,
                        matrices[index % 2].values,
                        "{element} {layout}"
                    );
                }
            }
        }
        Ok(())
    }
}
