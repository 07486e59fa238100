use crate::base::task::{Storage, Task};
use crate::data::view::{Input, Output};
use crate::{
    Batch, BatchMut, BatchRef, Device, Diagonal, Element, Outcome, Packed, PackedMut, PackedRef, Result,
    Status, Triangle,
};

/// # Triangular inverse
impl Device {
    /// Y = A⁻¹ for each triangular matrix, by substitution.
    ///
    /// Only `triangle` is read, and the other one is zero in the result. The status of a matrix
    /// with a zero on its diagonal is the number of the first.
    ///
    /// ```
    /// # use warpmat::{Device, Diagonal, Shape, Triangle};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[2.0f32, 99.0, 3.0, 4.0], Shape::new(1, 2, 2))?;
    /// let y = device.triangular_inverse(&a, Triangle::Lower, Diagonal::NonUnit)?.check()?;
    /// assert_eq!(y.to_vec()?, [0.5, 0.0, -0.375, 0.25]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn triangular_inverse<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        triangle: Triangle,
        diagonal: Diagonal,
    ) -> Result<Outcome<Batch<T>>> {
        let task = Task::TriangularInverse(Storage::Full(triangle), diagonal);
        self.outcome(task, &[Input::full(a)])
    }

    /// [`triangular_inverse`](Self::triangular_inverse), written to `y`.
    pub fn triangular_inverse_into<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        y: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        diagonal: Diagonal,
        status: &mut Status,
    ) -> Result<()> {
        let task = Task::TriangularInverse(Storage::Full(triangle), diagonal);
        self.run(task, &[Input::full(a)], &[Output::full(y)], Some(status))
    }

    /// [`triangular_inverse`](Self::triangular_inverse), written over `a`.
    ///
    /// The other triangle and a unit diagonal keep their values, unless the matrix fails.
    pub fn triangular_inverse_in_place<'a, T: Element>(
        &self,
        a: impl Into<BatchMut<'a, T>>,
        triangle: Triangle,
        diagonal: Diagonal,
        status: &mut Status,
    ) -> Result<()> {
        let task = Task::TriangularInverse(Storage::Full(triangle), diagonal);
        self.run_in_place(task, &[], &[Output::full(a)], Some(status))
    }

    /// [`triangular_inverse`](Self::triangular_inverse) of packed matrices.
    ///
    /// It serves for upper triangles too, which are packed as their transposes.
    ///
    /// ```
    /// # use warpmat::{Device, Diagonal};
    /// let device = Device::auto()?;
    /// let a = device.upload_packed(&[2.0f32, 3.0, 4.0], 1, 2)?;
    /// let y = device.triangular_inverse_packed(&a, Diagonal::NonUnit)?.check()?;
    /// assert_eq!(y.to_vec()?, [0.5, -0.375, 0.25]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn triangular_inverse_packed<'a, T: Element>(
        &self,
        a: impl Into<PackedRef<'a, T>>,
        diagonal: Diagonal,
    ) -> Result<Outcome<Packed<T>>> {
        let task = Task::TriangularInverse(Storage::Packed, diagonal);
        self.outcome(task, &[Input::packed(a)])
    }

    /// [`triangular_inverse_packed`](Self::triangular_inverse_packed), written to `y`.
    pub fn triangular_inverse_packed_into<'a, T: Element>(
        &self,
        a: impl Into<PackedRef<'a, T>>,
        y: impl Into<PackedMut<'a, T>>,
        diagonal: Diagonal,
        status: &mut Status,
    ) -> Result<()> {
        let task = Task::TriangularInverse(Storage::Packed, diagonal);
        self.run(task, &[Input::packed(a)], &[Output::packed(y)], Some(status))
    }

    /// [`triangular_inverse_packed`](Self::triangular_inverse_packed), written over `a`.
    ///
    /// A unit diagonal keeps its values, unless the matrix fails.
    pub fn triangular_inverse_packed_in_place<'a, T: Element>(
        &self,
        a: impl Into<PackedMut<'a, T>>,
        diagonal: Diagonal,
        status: &mut Status,
    ) -> Result<()> {
        let task = Task::TriangularInverse(Storage::Packed, diagonal);
        self.run_in_place(task, &[], &[Output::packed(a)], Some(status))
    }
}
