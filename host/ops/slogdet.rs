use super::validate::{Call, Operand};
use crate::base::checks::check_order;
use crate::{Batch, BatchMut, BatchRef, Device, FullPrecision, Operation, Result, Shape};

const OPERATION: &str = "slogdet";

/// # Log-determinant
impl Device {
    /// (sign, ln |det A|) for each matrix, with shape (count, 1, 2), by LU with partial pivoting.
    ///
    /// The determinant itself is never formed, so it may lie far outside the type's range. There
    /// is no status: a singular matrix gives (0, -∞) as in NumPy, one that holds NaN or infinity
    /// gives (NaN, NaN), and a 0x0 one gives (1, 0).
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[0.0f64, 1e200, 1e200, 0.0], Shape::new(1, 2, 2))?;
    /// let result = device.slogdet(&a)?.to_vec()?;
    /// assert_eq!(result[0], -1.0);
    /// assert!((result[1] - 400.0 * 10f64.ln()).abs() < 1e-12);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn slogdet<'a, T: FullPrecision>(&self, a: impl Into<BatchRef<'a, T>>) -> Result<Batch<T>> {
        let a = a.into();
        check_order(OPERATION, "a", a.shape())?;
        let mut result = Batch::allocate(self, OPERATION, Shape::new(a.shape().count, 1, 2))?;
        self.slogdet_into(a, &mut result)?;
        Ok(result)
    }

    /// [`slogdet`](Self::slogdet), written to `result`.
    pub fn slogdet_into<'a, T: FullPrecision>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        result: impl Into<BatchMut<'a, T>>,
    ) -> Result<()> {
        let mut call = Call::new(self, OPERATION);
        let a = call.reads_square(Operand::input("a", a))?;
        let result = call.writes(Operand::output("result", result), Shape::new(a.shape.count, 1, 2))?;
        match a.shape {
            Shape { count: 0, .. } => Ok(()),
            // SAFETY: validated above.
            Shape { rows: 0, .. } => unsafe {
                self.backend.fill(result.block(0..1, 0..1), 1.0)?;
                self.backend.fill(result.block(0..1, 1..2), 0.0)
            },
            // SAFETY: validated above.
            _ => call.with_scratch(Operation::Slogdet, a, |scratch| unsafe {
                self.backend.slogdet(a, result, scratch)
            }),
        }
    }
}
