use super::validate::{Call, Operand};
use crate::base::checks::check_square;
use crate::{Batch, BatchMut, BatchRef, Device, Element, Fill, Packed, PackedMut, PackedRef, Result};

/// # Copies
impl Device {
    /// Copies a view into a new row-major batch.
    pub fn copy<'a, T: Element>(&self, source: impl Into<BatchRef<'a, T>>) -> Result<Batch<T>> {
        let source = source.into();
        let mut target = Batch::allocate(self, "copy", source.shape())?;
        self.copy_into(source, &mut target)?;
        Ok(target)
    }

    /// Copies `source` to `target`, whatever their strides.
    pub fn copy_into<'a, T: Element>(
        &self,
        source: impl Into<BatchRef<'a, T>>,
        target: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        self.run_copy("copy", Operand::input("source", source), Operand::output("target", target), Fill::Zero)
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
        let source = source.into();
        check_square("pack", "source", source.shape())?;
        let mut target = Packed::allocate(self, "pack", source.shape())?;
        self.pack_into(source, &mut target)?;
        Ok(target)
    }

    /// [`pack`](Self::pack), written to `target`.
    pub fn pack_into<'a, T: Element>(
        &self,
        source: impl Into<BatchRef<'a, T>>,
        target: impl Into<PackedMut<'a, T>>,
    ) -> Result<()> {
        let source = Operand::input("source", source);
        check_square("pack", "source", source.region.shape)?;
        self.run_copy("pack", source, Operand::packed_output("target", target), Fill::Zero)
    }

    /// Expands packed matrices to full ones, with `fill` above the diagonal.
    pub fn unpack<'a, T: Element>(
        &self,
        source: impl Into<PackedRef<'a, T>>,
        fill: Fill,
    ) -> Result<Batch<T>> {
        let source = source.into();
        let mut target = Batch::allocate(self, "unpack", source.shape())?;
        self.unpack_into(source, &mut target, fill)?;
        Ok(target)
    }

    /// [`unpack`](Self::unpack), written to `target`. A transposed `target` gets an upper triangle.
    pub fn unpack_into<'a, T: Element>(
        &self,
        source: impl Into<PackedRef<'a, T>>,
        target: impl Into<BatchMut<'a, T>>,
        fill: Fill,
    ) -> Result<()> {
        self.run_copy(
            "unpack",
            Operand::packed_input("source", source),
            Operand::output("target", target),
            fill,
        )
    }

    fn run_copy(
        &self,
        operation: &'static str,
        source: Operand<'_>,
        target: Operand<'_>,
        fill: Fill,
    ) -> Result<()> {
        let mut call = Call::new(self, operation);
        let source = call.reads(source)?;
        let target = call.writes(target, source.shape)?;
        if source.shape.is_empty() {
            return Ok(());
        }
        // SAFETY: validated above.
        unsafe { self.backend.copy(source, target, fill) }
    }
}
