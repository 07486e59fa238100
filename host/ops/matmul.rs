use super::validate::{Call, Operand};
use crate::base::checks::check_shape;
use crate::{
    Algorithm, Batch, BatchMut, BatchRef, Compute, Device, Element, Error, MatmulOptions, ProductOf, Result,
    Shape,
};

const OPERATION: &str = "matmul";

/// # Products
impl Device {
    /// C = A B for each pair. Transpose or broadcast an operand through its view.
    ///
    /// ```
    /// # use warpmat::{Device, Shape};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[1.0f32, 2.0, 3.0, 4.0], Shape::new(1, 2, 2))?;
    /// let b = device.upload(&[1.0, 0.0, 1.0, 1.0], Shape::new(2, 2, 1))?;
    /// assert_eq!(device.matmul(a.view().broadcast(2)?, &b)?.to_vec()?, [1.0, 3.0, 3.0, 7.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn matmul<'a, T: Element>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
    ) -> Result<Batch<T>> {
        let (a, b) = (a.into(), b.into());
        let mut c = Batch::allocate(self, OPERATION, product_shape(a.shape(), b.shape())?)?;
        self.matmul_into(a, b, &mut c, MatmulOptions::new())?;
        Ok(c)
    }

    /// C = alpha A B + beta C for each triple. With k = 0, C = beta C.
    ///
    /// ```
    /// # use warpmat::{Device, MatmulOptions, Shape, f16};
    /// let device = Device::auto()?;
    /// let a = device.upload(&[2048.0, 1.0].map(f16::from_f32), Shape::new(1, 1, 2))?;
    /// let mut c = device.upload(&[10.0f32], Shape::new(1, 1, 1))?;
    /// device.matmul_into(&a, a.view().transposed(), &mut c, MatmulOptions::new().beta(0.5))?;
    /// assert_eq!(c.to_vec()?, [4194310.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn matmul_into<'a, T: Element, U: ProductOf<T>>(
        &self,
        a: impl Into<BatchRef<'a, T>>,
        b: impl Into<BatchRef<'a, T>>,
        c: impl Into<BatchMut<'a, U>>,
        options: MatmulOptions,
    ) -> Result<()> {
        self.run_matmul(Operand::input("a", a), Operand::input("b", b), Operand::output("c", c), options)
    }

    /// Hands the back end `Native` only for 16-bit elements, and then with `Naive`.
    fn run_matmul(
        &self,
        a: Operand<'_>,
        b: Operand<'_>,
        c: Operand<'_>,
        mut options: MatmulOptions,
    ) -> Result<()> {
        let mut call = Call::new(self, OPERATION);
        let (a, b) = (call.reads(a)?, call.reads(b)?);
        let c = call.writes(c, product_shape(a.shape, b.shape)?)?;
        if a.format == a.format.widened() {
            options.compute = Compute::Widened;
        } else if options.compute == Compute::Native {
            if c.format != a.format {
                let what = format!("Native compute from {} to {} output", a.format.name(), c.format.name());
                return Err(Error::Unsupported { operation: OPERATION, what });
            }
            options.algorithm = Algorithm::Naive;
        }
        if a.shape.columns == 0 {
            options.alpha = 0.0; // so that an infinite alpha does not make NaN of the empty sum
        }
        if c.shape.is_empty() {
            return Ok(());
        }
        // SAFETY: validated above.
        unsafe { self.backend.matmul(a, b, c, options) }
    }
}

fn product_shape(a: Shape, b: Shape) -> Result<Shape> {
    check_shape(OPERATION, "b", Shape::new(a.count, a.columns, b.columns), b)?;
    Ok(Shape::new(a.count, a.rows, b.columns))
}
