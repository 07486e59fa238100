use super::validate::{Call, Operand};
use crate::backend::TriangularTask;
use crate::base::checks::check_order;
use crate::{
    Batch, BatchMut, BatchRef, Device, Diagonal, Element, Outcome, Packed, PackedMut, PackedRef, Result,
    Shape, Status, Triangle,
};

const OPERATION: &str = "triangular_inverse";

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
        let a = a.into();
        self.square_outcome(OPERATION, a.shape(), |y, status| {
            self.triangular_inverse_into(a, y, triangle, diagonal, status)
        })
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
        let (a, y) = (Operand::input("a", a), Operand::output("y", y));
        self.run_triangular(TriangularTask::Inverse(diagonal), triangle, a, Some(y), status)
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
        self.run_triangular(
            TriangularTask::Inverse(diagonal),
            triangle,
            Operand::output("a", a),
            None,
            status,
        )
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
        let a = a.into();
        self.packed_outcome(OPERATION, a.shape(), |y, status| {
            self.triangular_inverse_packed_into(a, y, diagonal, status)
        })
    }

    /// [`triangular_inverse_packed`](Self::triangular_inverse_packed), written to `y`.
    pub fn triangular_inverse_packed_into<'a, T: Element>(
        &self,
        a: impl Into<PackedRef<'a, T>>,
        y: impl Into<PackedMut<'a, T>>,
        diagonal: Diagonal,
        status: &mut Status,
    ) -> Result<()> {
        let (a, y) = (Operand::packed_input("a", a), Operand::packed_output("y", y));
        self.run_triangular(TriangularTask::Inverse(diagonal), Triangle::Lower, a, Some(y), status)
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
        let a = Operand::packed_output("a", a);
        self.run_triangular(TriangularTask::Inverse(diagonal), Triangle::Lower, a, None, status)
    }

    /// Allocates a packed result shaped like the operand `a`, and a status, for `run` to fill.
    pub(super) fn packed_outcome<T: Element>(
        &self,
        operation: &'static str,
        shape: Shape,
        run: impl FnOnce(&mut Packed<T>, &mut Status) -> Result<()>,
    ) -> Result<Outcome<Packed<T>>> {
        check_order(operation, "a", shape)?;
        Outcome::fill(self, operation, shape.count, Packed::allocate(self, operation, shape)?, run)
    }

    /// Runs any of the operations that read one triangle; in place where there is no `y`.
    pub(super) fn run_triangular(
        &self,
        task: TriangularTask,
        triangle: Triangle,
        a: Operand<'_>,
        y: Option<Operand<'_>>,
        status: &mut Status,
    ) -> Result<()> {
        let name = match task {
            TriangularTask::Inverse(_) => OPERATION,
            TriangularTask::Cholesky => super::cholesky::OPERATION,
            TriangularTask::SpdInverse => super::spd_inverse::OPERATION,
        };
        let mut call = Call::new(self, name);
        let a = call.reads_square(a)?;
        let y = call.writes_over(y, a)?;
        let status_address = call.writes_status(status, a.shape.count)?;
        if a.shape.is_empty() {
            return status.buffer.zero();
        }
        let (a, y) = match triangle {
            Triangle::Lower => (a, y),
            Triangle::Upper => (a.transposed(), y.transposed()),
        };
        // SAFETY: validated above.
        call.with_scratch(task.operation(), a, |scratch| unsafe {
            self.backend.triangular(task, a, y, status_address, scratch)
        })
    }
}
