use warpmat_kernels::abi::Format;

use super::validate::{Call, Operand};
use crate::base::checks::check_len;
use crate::{
    Batch, BatchMut, BatchRef, Device, Element, Error, MixedSizes, Operation, Outcome, Result, Status,
};

const OPERATION: &str = "inverse_mixed";

/// # Inverse of mixed sizes
impl Device {
    /// Y = A⁻¹ for matrices of different sizes, with the same bits as [`inverse`](Self::inverse).
    ///
    /// `a` is the flat data: any contiguous row-major view of [`MixedSizes::elements`] elements.
    /// The result has its shape, and the status is in the order of the sizes. There is no
    /// workspace, so a card with under 140 KB of shared memory refuses the largest `f64` sizes.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let sizes = device.mixed_sizes(&[2, 1])?;
    /// let a = device.upload(&[0.0f32, 2.0, 4.0, 1.0, 8.0], Shape::new(1, 1, sizes.elements()))?;
    /// let y = device.inverse_mixed(&sizes, &a)?.check()?;
    /// assert_eq!(y.to_vec()?, [-0.125, 0.25, 0.5, 0.0, 0.125]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn inverse_mixed<'a, T: Element>(
        &self,
        sizes: &MixedSizes,
        a: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T>>> {
        let a = a.into();
        check_flat("a", sizes, a)?;
        let y = Batch::allocate(self, OPERATION, a.shape())?;
        Outcome::fill(self, OPERATION, sizes.count(), y, |y, status| {
            self.inverse_mixed_into(sizes, a, y, status)
        })
    }

    /// [`inverse_mixed`](Self::inverse_mixed), written to `y`, which is flat too.
    pub fn inverse_mixed_into<'a, T: Element>(
        &self,
        sizes: &MixedSizes,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        let (a, y) = (check_flat("a", sizes, a.into())?, check_flat("y", sizes, y.into().0)?);
        self.run_inverse_mixed(sizes, a, Some(y), status)
    }

    /// [`inverse_mixed`](Self::inverse_mixed), written over `a`.
    pub fn inverse_mixed_in_place<'a, T: Element>(
        &self,
        sizes: &MixedSizes,
        a: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_inverse_mixed(sizes, check_flat("a", sizes, a.into().0)?, None, status)
    }

    fn run_inverse_mixed(
        &self,
        sizes: &MixedSizes,
        a: Operand<'_>,
        y: Option<Operand<'_>>,
        status: &mut Status,
    ) -> Result<()> {
        self.check_owns(OPERATION, "sizes", sizes.table.device())?;
        let mut call = Call::new(self, OPERATION);
        let a = call.reads(a)?;
        let y = y.map_or(Ok(a), |y| call.writes(y, y.region.shape))?;
        let status_address = call.writes_status(status, sizes.count())?;
        if let Some(largest) = sizes.classes.first() {
            self.check_fits_on_chip(a.format, largest.n)?;
        }
        if sizes.classes.iter().map(|class| class.count).sum::<usize>() < sizes.count() {
            status.buffer.zero()?; // for the 0x0 matrices, which are in no class
        }
        // SAFETY: validated above, and the table's places lie within `sizes.elements()`.
        sizes
            .classes
            .iter()
            .try_for_each(|&class| unsafe { self.backend.inverse_mixed(class, a, y, status_address) })
    }

    fn check_fits_on_chip(&self, format: Format, n: usize) -> Result<()> {
        let fits = |n: &usize| self.backend.workspace_per_matrix(Operation::Inverse, format, *n) == 0;
        match (1..=n).rev().find(fits).unwrap_or(0) {
            limit if limit < n => {
                Err(Error::TooLarge { operation: OPERATION, operand: "sizes", limit, found: n })
            }
            _ => Ok(()),
        }
    }
}

fn check_flat<'a, T: Element>(
    name: &'static str,
    sizes: &MixedSizes,
    view: BatchRef<'a, T>,
) -> Result<Operand<'a>> {
    check_len(OPERATION, name, sizes.elements(), view.shape().len())?;
    view.check_contiguous(OPERATION)?;
    Ok(Operand::input(name, view))
}
