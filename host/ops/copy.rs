use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Element, Fill, Packed, PackedMut, PackedRef, Result};

/// # Copies
impl Device {
    /// Copies a view into a new row-major batch.
    pub fn copy<'a, T: Element>(&self, source: impl Into<BatchRef<'a, T>>) -> Result<Batch<T>> {
        self.results(Task::Copy, &[Input::full(source)], None)
    }

    /// Copies `source` to `target`, whatever their strides.
    pub fn copy_into<'a, T: Element>(
        &self,
        source: impl Into<BatchRef<'a, T>>,
        target: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        self.run(Task::Copy, &[Input::full(source)], &[Output::full(target)], None)
    }

    /// Packs each matrix's lower triangle. Pack the transposed view for the upper one.
    ///
    /// ```
    /// # use warpmat::{Device, Fill, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0], Shape::new(1, 3, 3))?;
    /// assert_eq!(device.pack(a.view().transposed())?.to_vec()?, [1.0, 2.0, 5.0, 3.0, 6.0, 9.0]);
    ///
    /// let lower = device.pack(&a)?;
    /// assert_eq!(lower.to_vec()?, [1.0, 4.0, 5.0, 7.0, 8.0, 9.0]);
    /// let symmetric = device.unpack(&lower, Fill::Mirror)?;
    /// assert_eq!(symmetric.to_vec()?, [1.0, 4.0, 7.0, 4.0, 5.0, 8.0, 7.0, 8.0, 9.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn pack<'a, T: Element>(&self, source: impl Into<BatchRef<'a, T>>) -> Result<Packed<T>> {
        self.results(Task::Pack, &[Input::full(source)], None)
    }

    /// [`pack`](Self::pack), written to `target`.
    pub fn pack_into<'a, T: Element>(
        &self,
        source: impl Into<BatchRef<'a, T>>,
        target: impl Into<PackedMut<'a, T>>,
    ) -> Result<()> {
        self.run(Task::Pack, &[Input::full(source)], &[Output::packed(target)], None)
    }

    /// Expands packed matrices to full ones, with `fill` above the diagonal.
    pub fn unpack<'a, T: Element>(
        &self,
        source: impl Into<PackedRef<'a, T>>,
        fill: Fill,
    ) -> Result<Batch<T>> {
        self.results(Task::Unpack(fill), &[Input::packed(source)], None)
    }

    /// [`unpack`](Self::unpack), written to `target`. A transposed `target` gets an upper triangle.
    pub fn unpack_into<'a, T: Element>(
        &self,
        source: impl Into<PackedRef<'a, T>>,
        target: impl Into<BatchMut<'a, T>>,
        fill: Fill,
    ) -> Result<()> {
        self.run(Task::Unpack(fill), &[Input::packed(source)], &[Output::full(target)], None)
    }
}
