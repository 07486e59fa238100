use crate::base::decomposition::Decomposition;
use crate::data::view::{Input, Output};
use crate::{Batch, BatchMut, BatchRef, Device, Outcome, RealOrComplex, Result, Status, Triangle};

/// # The exponential and the logarithm
impl Device {
    /// Y = exp A for each square matrix. One whose result overflows fails with status -1.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[0.0f32, 3.0, 0.0, 0.0], Shape::new(1, 2, 2))?;
    /// assert_eq!(device.matrix_exp(&a)?.check()?.to_vec()?, [1.0, 3.0, 0.0, 1.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn matrix_exp<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(Decomposition::Exp.into(), &[Input::full(a)])
    }

    /// [`matrix_exp`](Self::matrix_exp), written to `y`.
    pub fn matrix_exp_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Decomposition::Exp.into(), &[Input::full(a)], &[Output::full(y)], Some(status))
    }

    /// The derivative of exp(A + t E) at t = 0. For Aᴴ and the gradient of exp A, it is the gradient of A.
    pub fn matrix_exp_frechet<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        e: impl Into<BatchRef<'a, T>>,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(Decomposition::ExpFrechet.into(), &[Input::full(a), Input::full(e)])
    }

    /// [`matrix_exp_frechet`](Self::matrix_exp_frechet), written to `y`.
    pub fn matrix_exp_frechet_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        e: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        status: &mut Status,
    ) -> Result<()> {
        let inputs = [Input::full(a), Input::full(e)];
        self.run(Decomposition::ExpFrechet.into(), &inputs, &[Output::full(y)], Some(status))
    }

    /// Y = V diag(ln w) Vᵀ for each positive definite matrix, of which only `triangle` is read.
    ///
    /// Y is whole and symmetric. An eigenvalue that is not positive fails the matrix with status -4.
    ///
    /// ```
    /// # use warpmat::{Device, Shape, Triangle};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[1.0f64, 0.0, 0.0, 2.0], Shape::new(1, 2, 2))?;
    /// let y = device.spd_log(&a, Triangle::Lower)?.check()?.to_vec()?;
    /// assert_eq!(y, [0.0, 0.0, 0.0, std::f64::consts::LN_2]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn spd_log<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(Decomposition::Log(triangle).into(), &[Input::full(a)])
    }

    /// [`spd_log`](Self::spd_log), written to `y`.
    pub fn spd_log_into<'a, T: RealOrComplex>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        status: &mut Status,
    ) -> Result<()> {
        self.run(Decomposition::Log(triangle).into(), &[Input::full(a)], &[Output::full(y)], Some(status))
    }
}
