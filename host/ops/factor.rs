//! What can be had from any factorisation that is kept.

use super::run::Operands;
use crate::base::checks::check_shape;
use crate::base::task::{Determinant, Task};
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Outcome, RealOrComplex, Result, Status};

pub(super) mod sealed {
    use super::{Determinant, Input, Operands, Task};

    /// A factorisation, as the operations that use it need it.
    pub struct Parts<'a> {
        /// The factors, and any pivots.
        pub inputs: Operands<Input<'a>>,
        pub solve: Task,
        pub value: Task,
        pub logarithm: Task,
    }

    impl<'a> Parts<'a> {
        pub fn new(inputs: &[Input<'a>], solve: Task, determinant: impl Fn(Determinant) -> Task) -> Self {
            let [value, logarithm] = [Determinant::Value, Determinant::Logarithm].map(determinant);
            Self { inputs: inputs.into(), solve, value, logarithm }
        }
    }

    pub trait Sealed {
        fn parts(&self) -> Parts<'_>;
    }
}

use sealed::Parts;

impl<'a> Parts<'a> {
    fn device(&self) -> &'a crate::Device {
        self.inputs[0].device
    }

    fn with(mut self, b: Input<'a>) -> Self {
        self.inputs.push(b);
        self
    }
}

/// A factorisation of square matrices A: [`Lu`](crate::Lu), [`Cholesky`](crate::Cholesky), or a view of either.
///
/// The work goes on the queue that the factors belong to. It needs no workspace, but for packed
/// factors that do not fit on chip, which take one from the pool.
///
/// ```
/// use warpmat::{Device, Factor, Shape};
///
/// let device = Device::auto()?;
/// let a = device.upload(&[0.0f32, 2.0, 4.0, 1.0], Shape::new(1, 2, 2))?;
/// let lu = device.lu(&a)?.check()?;
///
/// let b = device.upload(&[6.0, 7.0], Shape::new(1, 2, 1))?;
/// assert_eq!(lu.solve(&b)?.check()?.to_vec()?, [1.0, 3.0]);
/// assert_eq!(lu.det()?.to_vec()?, [-8.0]);
/// assert_eq!(lu.inverse()?.check()?.to_vec()?, [-0.125, 0.25, 0.5, 0.0]);
/// # Ok::<(), warpmat::Error>(())
/// ```
pub trait Factor<T: RealOrComplex>: sealed::Sealed {
    /// Solves A X = B by substitution. B has any number of columns; with none, every status is 0.
    ///
    /// A zero on the factors' diagonal fails with its number. Factors that hold NaN, as those of a
    /// matrix that failed do, and pivots that are out of range fail with -1.
    fn solve<'a>(&self, b: impl Into<BatchRef<'a, T>>) -> Result<Outcome<Batch<T>>> {
        let parts = self.parts().with(Input::full(b));
        parts.device().outcome(parts.solve, &parts.inputs)
    }

    /// [`solve`](Self::solve), written to `x`.
    fn solve_into<'a>(
        &self,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        let parts = self.parts().with(Input::full(b));
        parts.device().run(parts.solve, &parts.inputs, &[Output::full(x)], Some(status))
    }

    /// [`solve`](Self::solve), written over `b`.
    fn solve_in_place<'a>(&self, b: impl Into<BatchMut<'a, T>>, status: &mut Status) -> Result<()> {
        let parts = self.parts();
        parts.device().run_in_place(parts.solve, &parts.inputs, &[Output::full(b)], Some(status))
    }

    /// Y = A⁻¹, by solving A Y = I.
    fn inverse(&self) -> Result<Outcome<Batch<T>>> {
        let parts = self.parts();
        let (device, name) = (parts.device(), "inverse");
        let shape = parts.solve.description().inputs[0].unpacked(name, parts.inputs[0].shape())?;
        let (mut y, mut status) =
            (Batch::allocate(device, name, shape)?, Status::allocate(device, name, shape.count)?);
        self.inverse_into(&mut y, &mut status)?;
        Ok(Outcome::new(y, status))
    }

    /// [`inverse`](Self::inverse), written to `y`.
    fn inverse_into<'a>(&self, y: impl Into<BatchMut<'a, T>>, status: &mut Status) -> Result<()> {
        let (parts, y) = (self.parts(), [Output::full(y)]);
        let (device, factors) = (parts.device(), &parts.solve.description().inputs[0]);
        // Both calls are checked before the first writes.
        let square = factors.unpacked("inverse", parts.inputs[0].shape())?;
        check_shape("inverse", "y", square, y[0].view().shape())?;
        let solve = device.validate_in_place(parts.solve, &parts.inputs, &y, Some(status))?;
        device.run(Task::Identity, &[], &y, None)?;
        solve.run()
    }

    /// det A, as [`Device::det`](crate::Device::det) gives it. Pivots that are out of range give NaN.
    fn det(&self) -> Result<Batch<T>> {
        let parts = self.parts();
        parts.device().results(parts.value, &parts.inputs, None)
    }

    /// [`det`](Self::det), written to `result`.
    fn det_into<'a>(&self, result: impl Into<BatchMut<'a, T>>) -> Result<()> {
        let parts = self.parts();
        parts.device().run(parts.value, &parts.inputs, &[Output::full(result)], None)
    }

    /// (sign, ln |det A|), as [`Device::slogdet`](crate::Device::slogdet) gives it.
    fn slogdet(&self) -> Result<Batch<T>> {
        let parts = self.parts();
        parts.device().results(parts.logarithm, &parts.inputs, None)
    }

    /// [`slogdet`](Self::slogdet), written to `result`.
    fn slogdet_into<'a>(&self, result: impl Into<BatchMut<'a, T>>) -> Result<()> {
        let parts = self.parts();
        parts.device().run(parts.logarithm, &parts.inputs, &[Output::full(result)], None)
    }
}
