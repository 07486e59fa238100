use super::run::Call;
use crate::base::checks::check_len;
use crate::base::description::Sizes;
use crate::base::task::Task;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Element, MixedSizes, Outcome, Result, Status};

const INVERSE: &str = "inverse_mixed";
const PRODUCT: &str = "matvec_mixed";

/// # Mixed sizes
impl Device {
    /// Y = A⁻¹ for matrices of different sizes, with the same bits as [`inverse`](Self::inverse).
    ///
    /// `a` is the flat data: any contiguous row-major view of [`MixedSizes::elements`] elements.
    /// The result has its shape, and the status is in the order of the sizes. A size that needs a
    /// [workspace](crate::Workspace) for `inverse` needs the same here.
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
        check_flat(INVERSE, "a", sizes.elements(), &a.into())?;
        let mut y = Batch::allocate(self, INVERSE, a.shape())?;
        let mut status = Status::allocate(self, INVERSE, sizes.count())?;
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
        check_flat(INVERSE, "a", sizes.elements(), &a)?;
        y.map_or(Ok(()), |y| check_flat(INVERSE, "y", sizes.elements(), &y))?;
        self.check_owns(INVERSE, "sizes", sizes.table.device())?;
        let mut call = Call::new(self, INVERSE);
        call.reads("a", &a)?;
        y.map_or(Ok(()), |y| call.writes("y", &y))?;
        call.writes("status", &call.status(status, sizes.count())?)?;
        a.device.before_reading(&a.region)?;
        y.map_or(Ok(()), |y| y.device.before_overwriting(&y.region))?;
        let mut direct = sizes.classes.len();
        for class in sizes.classes.iter().rev() {
            let sizes = Sizes::square(class.count, class.n);
            if self.scratch_bytes(INVERSE, Task::Inverse, a.region.format, sizes)? == 0 {
                break;
            }
            direct -= 1;
        }
        if sizes.classes.iter().map(|class| class.count).sum::<usize>() < sizes.count() {
            status.buffer.zero()?; // for the 0x0 matrices, which are in no class
        }
        let ((direct, blocked), status) = (sizes.classes.split_at(direct), status.buffer.address());
        let operands = [a.region, y.unwrap_or(a).region];
        // SAFETY: the operands are validated, and the table's places lie within them. The sizes that need
        // a workspace are the largest.
        unsafe {
            self.submit_mixed(INVERSE, direct, a.element, |backend| {
                backend.inverse_mixed(direct, operands, status)
            })?;
            blocked
                .iter()
                .try_for_each(|class| class.with_inverse(operands, status, |job| self.submit(INVERSE, job)))
        }
    }

    /// y = A x, where A is block diagonal: each matrix of the flat `a` takes its own part of `x`.
    ///
    /// `x` is any contiguous row-major view of [`MixedSizes::rows`] elements, and the result has its shape.
    /// `f16` and `bf16` are summed in `f32`. After [`inverse_mixed`](Self::inverse_mixed), this applies
    /// a block-Jacobi preconditioner.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let sizes = device.mixed_sizes(&[2, 1])?;
    /// let a = device.upload(&[0.0f32, 2.0, 4.0, 1.0, 8.0], Shape::new(1, 1, sizes.elements()))?;
    /// let x = device.upload(&[1.0f32, 2.0, 3.0], Shape::new(1, sizes.rows(), 1))?;
    /// assert_eq!(device.matvec_mixed(&sizes, &a, &x)?.to_vec()?, [4.0, 6.0, 24.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn matvec_mixed<'a, T: Element>(
        &self,
        sizes: &MixedSizes,
        a: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchRef<'a, T>>,
    ) -> Result<Batch<T>> {
        let (a, x) = (a.into(), x.into());
        check_flat(PRODUCT, "x", sizes.rows(), &x.into())?;
        let mut y = Batch::allocate(self, PRODUCT, x.shape())?;
        self.matvec_mixed_into(sizes, a, x, &mut y)?;
        Ok(y)
    }

    /// [`matvec_mixed`](Self::matvec_mixed), written to `y`, which is flat too.
    pub fn matvec_mixed_into<'a, T: Element>(
        &self,
        sizes: &MixedSizes,
        a: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        self.run_matvec_mixed(sizes, [Input::full(a), Input::full(x), Output::full(y).0])
    }

    /// All must hold one type.
    pub(crate) fn run_matvec_mixed(&self, sizes: &MixedSizes, [a, x, y]: [Input<'_>; 3]) -> Result<()> {
        check_flat(PRODUCT, "a", sizes.elements(), &a)?;
        check_flat(PRODUCT, "x", sizes.rows(), &x)?;
        check_flat(PRODUCT, "y", sizes.rows(), &y)?;
        self.check_owns(PRODUCT, "sizes", sizes.table.device())?;
        let mut call = Call::new(self, PRODUCT);
        call.reads("a", &a)?;
        call.reads("x", &x)?;
        call.writes("y", &y)?;
        [a, x].iter().try_for_each(|input| input.device.before_reading(&input.region))?;
        y.device.before_overwriting(&y.region)?;
        let (classes, operands) = (&sizes.classes, [a.region, x.region, y.region]);
        // SAFETY: the operands are validated, and the table's places lie within them.
        self.submit_mixed(PRODUCT, classes, a.element, |backend| unsafe {
            backend.matvec_mixed(classes, operands)
        })
    }
}

fn check_flat(operation: &'static str, name: &'static str, len: usize, view: &Input<'_>) -> Result<()> {
    check_len(operation, name, len, view.shape().len())?;
    view.region.check_contiguous(operation)
}
