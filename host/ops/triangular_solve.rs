use std::marker::PhantomData;

use crate::base::task::{Storage, Task};
use crate::data::view::{Input, Output};
use crate::{
    Batch, BatchMut, BatchRef, Device, Diagonal, Outcome, PackedRef, RealOrComplex, Result, Side, Status,
    Triangle,
};

/// Borrowed triangular matrices, full or packed, for [`Device::triangular_solve`].
#[derive(Clone, Copy, Debug)]
pub struct TriangularRef<'a, T: RealOrComplex> {
    a: Input<'a>,
    storage: Storage,
    diagonal: Diagonal,
    transposed: bool,
    element: PhantomData<T>,
}

impl<'a, T: RealOrComplex> TriangularRef<'a, T> {
    /// The `triangle` of each matrix. Nothing else is read.
    pub fn new(a: impl Into<BatchRef<'a, T>>, triangle: Triangle, diagonal: Diagonal) -> Self {
        Self {
            a: Input::full(a),
            storage: Storage::Full(triangle),
            diagonal,
            transposed: false,
            element: PhantomData,
        }
    }

    /// Packed lower triangles. For upper ones, take the [`transposed`](Self::transposed) view.
    pub fn packed(a: impl Into<PackedRef<'a, T>>, diagonal: Diagonal) -> Self {
        Self {
            a: Input::packed(a),
            storage: Storage::Packed,
            diagonal,
            transposed: false,
            element: PhantomData,
        }
    }

    /// Each triangle, transposed.
    pub fn transposed(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    /// Each triangle, transposed and conjugated.
    pub fn adjoint(self) -> Self {
        Self { a: self.a.conjugated_if(true), ..self.transposed() }
    }

    /// A single triangle, serving `count` systems.
    pub fn broadcast(self, count: usize) -> Result<Self> {
        Ok(Self { a: self.a.broadcast(count)?, ..self })
    }

    fn task(self, side: Side) -> Task {
        let Self { storage, diagonal, transposed, .. } = self;
        Task::TriangularSolve { storage, diagonal, transposed, side }
    }
}

/// # Triangular solve
impl Device {
    /// Solves A X = B or, from the right `side`, X A = B, by substitution.
    ///
    /// There may be any number of right-hand sides; with none, every status is 0. The status of a
    /// matrix with a zero on its diagonal is the number of the first.
    ///
    /// ```
    /// use warpmat::{Device, Diagonal, Shape, Side, Triangle, TriangularRef};
    ///
    /// let device = Device::auto()?;
    /// let a = device.upload(&[2.0f32, 99.0, 3.0, 4.0], Shape::new(1, 2, 2))?;
    /// let l = TriangularRef::new(&a, Triangle::Lower, Diagonal::NonUnit);
    /// let b = device.upload(&[2.0, 11.0], Shape::new(1, 2, 1))?;
    /// assert_eq!(device.triangular_solve(l, &b, Side::Left)?.check()?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn triangular_solve<'a, T: RealOrComplex>(
        &self,
        a: TriangularRef<'a, T>,
        b: impl Into<BatchRef<'a, T>>,
        side: Side,
    ) -> Result<Outcome<Batch<T>>> {
        self.outcome(a.task(side), &[a.a, Input::full(b)])
    }

    /// [`triangular_solve`](Self::triangular_solve), written to `x`.
    pub fn triangular_solve_into<'a, T: RealOrComplex>(
        &self,
        a: TriangularRef<'a, T>,
        b: impl Into<BatchRef<'a, T>>,
        x: impl Into<BatchMut<'a, T>>,
        side: Side,
        status: &mut Status,
    ) -> Result<()> {
        self.run(a.task(side), &[a.a, Input::full(b)], &[Output::full(x)], Some(status))
    }

    /// [`triangular_solve`](Self::triangular_solve), written over `b`.
    pub fn triangular_solve_in_place<'a, T: RealOrComplex>(
        &self,
        a: TriangularRef<'a, T>,
        b: impl Into<BatchMut<'a, T>>,
        side: Side,
        status: &mut Status,
    ) -> Result<()> {
        self.run_in_place(a.task(side), &[a.a], &[Output::full(b)], Some(status))
    }
}
