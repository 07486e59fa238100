use super::run::Call;
use crate::backend::Job;
use crate::base::checks::check_len;
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{
    Batch, BatchMut, BatchRef, Device, Element, MixedSizes, Outcome, Result, Shape, Status, Strides,
};

const OPERATION: &str = "inverse_mixed";

/// # Inverse of mixed sizes
impl Device {
    /// Y = A⁻¹ for matrices of different sizes, with the same bits as [`inverse`](Self::inverse).
    ///
    /// `a` is the flat data: any contiguous row-major view of [`MixedSizes::elements`] elements.
    /// The result has its shape, and the status is in the order of the sizes. A size that needs a
    /// [workspace](Self::workspace_size) for `inverse` needs the same here.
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
        check_flat("a", sizes, &a.into())?;
        let mut y = Batch::allocate(self, OPERATION, a.shape())?;
        let mut status = Status::allocate(self, OPERATION, sizes.count())?;
        self.inverse_mixed_into(sizes, a, &mut y, &mut status)?;
        Ok(Outcome::new(y, status))
    }

    /// [`inverse_mixed`](Self::inverse_mixed), written to `y`, which is flat too.
    pub fn inverse_mixed_into<'a, T: Element>(
        &self,
        sizes: &MixedSizes,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_inverse_mixed(sizes, Input::full(a), Some(Output::full(y).0), status)
    }

    /// [`inverse_mixed`](Self::inverse_mixed), written over `a`.
    pub fn inverse_mixed_in_place<'a, T: Element>(
        &self,
        sizes: &MixedSizes,
        a: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run_inverse_mixed(sizes, Output::full(a).0, None, status)
    }

    /// Without `y`, it works in place. With it, both must hold one type.
    pub(crate) fn run_inverse_mixed(
        &self,
        sizes: &MixedSizes,
        a: Input<'_>,
        y: Option<Input<'_>>,
        status: &mut Status,
    ) -> Result<()> {
        check_flat("a", sizes, &a)?;
        y.map_or(Ok(()), |y| check_flat("y", sizes, &y))?;
        self.check_owns(OPERATION, "sizes", sizes.table.device())?;
        let mut call = Call::new(self, OPERATION);
        call.reads("a", &a)?;
        y.map_or(Ok(()), |y| call.writes("y", &y))?;
        call.writes("status", &call.status(status, sizes.count())?)?;
        a.device.before_reading(&a.region)?;
        y.map_or(Ok(()), |y| y.device.before_overwriting(&y.region))?;
        let format = a.region.format;
        for class in &sizes.classes {
            self.scratch_bytes(OPERATION, Task::Inverse, format, Sizes::square(class.count, class.n))?;
        }
        if sizes.classes.iter().map(|class| class.count).sum::<usize>() < sizes.count() {
            status.buffer.zero()?; // for the 0x0 matrices, which are in no class
        }
        for class in &sizes.classes {
            let shape = Shape::new(class.count, class.n, class.n);
            let operands = &[a, y.unwrap_or(a)].map(|flat| Region {
                shape,
                strides: Strides::row_major(shape),
                ..flat.region
            });
            let (sizes, status) = (Sizes::square(class.count, class.n), status.buffer.address());
            // SAFETY: the operands are validated, and the table's places lie within the flat data.
            unsafe {
                self.submit(
                    OPERATION,
                    &Job { task: Task::Inverse, sizes, operands, status, places: class.places },
                )?
            };
        }
        Ok(())
    }
}

fn check_flat(name: &'static str, sizes: &MixedSizes, view: &Input<'_>) -> Result<()> {
    check_len(OPERATION, name, sizes.elements(), view.shape().len())?;
    view.region.check_contiguous(OPERATION)
}
