//! Device memory by address, because warpmat and its peers work on the same bytes.

use anyhow::{Result, ensure};
use bytemuck::{Pod, cast_slice, cast_slice_mut, pod_read_unaligned};
use warpmat::{Batch, BatchMut, Device, Element, Shape, Status, Strides, bf16, f16};

use crate::cell::{Dtype, Layout};
use crate::machine::Machine;
use crate::matrix::Matrix;

/// One allocation, kept from cell to cell.
#[derive(Default)]
pub struct Arena(Option<Batch<f64>>);

impl Arena {
    /// At least `bytes` of memory. It replaces any span that the arena gave before.
    pub fn reserve(&mut self, device: &Device, bytes: usize) -> Result<Span> {
        let words = bytes.div_ceil(size_of::<f64>());
        let batch = match self.0.take().filter(|batch| batch.shape().count >= words) {
            Some(batch) => batch,
            None => device.zeros(Shape::new(words.next_power_of_two(), 1, 1))?,
        };
        Ok(Span { address: self.0.insert(batch).view_mut().as_mut_ptr().expose_provenance(), bytes })
    }
}

/// Bytes of an [`Arena`]. A span is used only until its arena is next asked for one.
#[derive(Clone, Copy)]
pub struct Span {
    address: usize,
    bytes: usize,
}

impl Span {
    pub fn bytes(self) -> usize {
        self.bytes
    }

    pub fn pointer<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    pub fn part(self, offset: usize, bytes: usize) -> Self {
        assert!(offset + bytes <= self.bytes, "a part must lie within its span");
        Self { address: self.address + offset, bytes }
    }

    /// The whole span as one row.
    pub fn flat<T: Element>(self, device: &Device) -> Result<BatchMut<'_, T>> {
        let shape = Shape::new(1, 1, self.bytes / size_of::<T>());
        // SAFETY: the span is live memory of the device, which only its one queue works on.
        Ok(unsafe { BatchMut::from_raw_parts(device, self.pointer(), shape, Strides::row_major(shape))? })
    }

    pub fn as_status(self, device: &Device) -> Result<Status> {
        // SAFETY: as in `flat`.
        Ok(unsafe { Status::from_raw_parts(device, self.pointer(), self.bytes / size_of::<i32>())? })
    }

    pub fn read<T: Pod>(self, device: &Device) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(self.bytes / size_of::<T>());
        self.flat::<f16>(device)?.view().copy_to_slice(cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Fills the span with copies of `pattern`, which crosses the bus once.
    pub fn repeat<T: Pod>(self, machine: &dyn Machine, pattern: &[T]) -> Result<()> {
        let mut done = size_of_val(pattern).min(self.bytes);
        let words = &cast_slice::<T, f16>(pattern)[..done / size_of::<f16>()];
        self.part(0, done).flat(machine.device())?.copy_from_slice(words)?;
        while done < self.bytes {
            let more = done.min(self.bytes - done);
            machine.copy(self.part(0, more), self.part(done, more))?;
            done += more;
        }
        Ok(())
    }

    /// Reads the span as one status a matrix, and refuses any but 0.
    pub fn check_statuses(self, device: &Device) -> Result<()> {
        const PIECE: usize = 4 << 20;
        for start in (0..self.bytes).step_by(PIECE) {
            let statuses = self.part(start, PIECE.min(self.bytes - start)).read::<i32>(device)?;
            let place = statuses.iter().position(|&status| status != 0).unwrap_or(0);
            ensure!(statuses[place] == 0, "matrix {} has status {}", start / 4 + place, statuses[place]);
        }
        Ok(())
    }
}

/// Matrices in a [`Span`].
#[derive(Clone, Copy)]
pub struct Operand {
    pub span: Span,
    pub dtype: Dtype,
    pub shape: Shape,
    pub storage: Storage,
}

/// Where the elements of a matrix are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Full(Layout),
    Packed,
}

impl Storage {
    /// The distances between matrices, rows and columns.
    pub fn strides(self, Shape { rows, columns, .. }: Shape) -> [usize; 3] {
        match self {
            Self::Full(Layout::RowMajor | Layout::Misaligned) => [rows * columns, columns, 1],
            Self::Full(Layout::ColumnMajor) => [rows * columns, 1, rows],
            Self::Full(Layout::Padded) => [rows * (columns + 1), columns + 1, 1],
            Self::Packed => [rows * (rows + 1) / 2, 0, 1],
        }
    }
}

impl Operand {
    pub fn new(
        arena: &mut Arena,
        device: &Device,
        dtype: Dtype,
        shape: Shape,
        storage: Storage,
    ) -> Result<Self> {
        let skipped = if storage == Storage::Full(Layout::Misaligned) { dtype.bytes() } else { 0 };
        let bytes = shape.count * storage.strides(shape)[0] * dtype.bytes();
        Ok(Self { span: arena.reserve(device, skipped + bytes)?.part(skipped, bytes), dtype, shape, storage })
    }

    pub fn matrix_bytes(self) -> usize {
        self.storage.strides(self.shape)[0] * self.dtype.bytes()
    }

    /// The view that warpmat takes; of the stored elements, if they are packed.
    pub fn view<T: Element>(self, device: &Device) -> Result<BatchMut<'_, T>> {
        let [matrix, row, column] = self.storage.strides(self.shape);
        let shape = if self.storage == Storage::Packed {
            Shape::new(self.shape.count, 1, matrix)
        } else {
            self.shape
        };
        let row = if self.storage == Storage::Packed { matrix } else { row };
        let strides = Strides::new(matrix as isize, row as isize, column as isize);
        Ok(self.span.flat(device)?.strided(0, shape, strides)?)
    }

    /// Fills the batch with `matrices`, over and over.
    pub fn repeat(self, machine: &dyn Machine, matrices: &[Matrix]) -> Result<()> {
        let stride = self.storage.strides(self.shape)[0];
        let mut values = vec![f64::NAN; matrices.len() * stride];
        for (stored, matrix) in values.chunks_mut(stride).zip(matrices) {
            for i in 0..matrix.rows {
                for j in 0..matrix.columns {
                    if let Some(offset) = self.offset(i, j) {
                        stored[offset] = matrix.at(i, j);
                    }
                }
            }
        }
        upload(machine, self.span, self.dtype, &values)
    }

    /// Waits, and copies one matrix to the host.
    pub fn matrix(self, device: &Device, index: usize) -> Result<Matrix> {
        let stored = self.span.part(index * self.matrix_bytes(), self.matrix_bytes()).read::<u16>(device)?;
        let decode: fn(&[u8]) -> f64 = match self.dtype {
            Dtype::F32 => |bytes| pod_read_unaligned::<f32>(bytes).into(),
            Dtype::F64 => pod_read_unaligned,
            Dtype::F16 => |bytes| pod_read_unaligned::<f16>(bytes).into(),
            Dtype::Bf16 => |bytes| pod_read_unaligned::<bf16>(bytes).into(),
        };
        let (bytes, size) = (cast_slice::<u16, u8>(&stored), self.dtype.bytes());
        Ok(Matrix::from_fn(self.shape.rows, self.shape.columns, |i, j| {
            self.offset(i, j).map_or(0.0, |offset| decode(&bytes[offset * size..][..size]))
        }))
    }

    fn offset(self, i: usize, j: usize) -> Option<usize> {
        let [_, row, column] = self.storage.strides(self.shape);
        match self.storage {
            Storage::Packed => (j <= i).then_some(i * (i + 1) / 2 + j),
            Storage::Full(_) => Some(i * row + j * column),
        }
    }
}

/// Fills `span` with `values`, rounded to `dtype`, over and over.
pub fn upload(machine: &dyn Machine, span: Span, dtype: Dtype, values: &[f64]) -> Result<()> {
    let singles = values.iter().map(|&value| value as f32);
    match dtype {
        Dtype::F64 => span.repeat(machine, values),
        Dtype::F32 => span.repeat(machine, &singles.collect::<Vec<_>>()),
        Dtype::F16 => span.repeat(machine, &singles.map(f16::from_f32).collect::<Vec<_>>()),
        Dtype::Bf16 => span.repeat(machine, &singles.map(bf16::from_f32).collect::<Vec<_>>()),
    }
}
