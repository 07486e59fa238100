//! Device memory by address, because warpmat and its peers work on the same bytes.

use anyhow::{Result, ensure};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use warpmat::{Batch, BatchMut, Device, Element, Shape, Status, Strides, f16};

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
        // SAFETY: the span is live memory of the device, which only its one queue works on.
        Ok(unsafe { Status::from_raw_parts(device, self.pointer(), self.bytes / size_of::<i32>())? })
    }

    pub fn read<T: Pod>(self, device: &Device) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(self.bytes / size_of::<T>());
        self.flat::<f16>(device)?.view().copy_to_slice(cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// Fills the span from the start of `values`.
    pub fn write<T: Pod>(self, device: &Device, values: &[T]) -> Result<()> {
        Ok(self
            .flat(device)?
            .copy_from_slice(&cast_slice::<T, f16>(values)[..self.bytes / size_of::<f16>()])?)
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
