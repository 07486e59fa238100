use super::validate::{Call, Operand, check_shape};
use crate::{Batch, BatchMut, BatchRef, Device, Element, Error, ProductOf, Result, Shape};

const OPERATION: &str = "matmul";

/// The type that a product's sums are kept in. For `f32` and `f64` the two are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compute {
    /// `f16` and `bf16` accumulate in `f32`.
    #[default]
    Widened,
    /// The sum is rounded to the element type after each term: s ← round(f32(s) + f32(a) f32(b)).
    ///
    /// For `f16` and `bf16` the order then decides the result, so this always runs as
    /// [`Algorithm::Naive`]. It is MegEngine's default mode. The output cannot be wider.
    Native,
}

/// How a product is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// The fastest kernel for the shape. `f32` is never computed as TF32.
    #[default]
    Tuned,
    /// One thread an element, in ascending k, with each product and each sum rounded: the same
    /// bits on every device.
    Naive,
}

/// The options of [`Device::matmul_into`]. The default is C = A B.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct MatmulOptions {
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
    pub(crate) compute: Compute,
    pub(crate) algorithm: Algorithm,
}

impl MatmulOptions {
    /// alpha = 1 and beta = 0, widened and tuned.
    pub const fn new() -> Self {
        Self { alpha: 1.0, beta: 0.0, compute: Compute::Widened, algorithm: Algorithm::Tuned }
    }

    /// Scales the product. It is rounded to `f32` unless the elements are `f64`.
    pub const fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Scales what C held, and is rounded like alpha. With 0, C is not read.
    pub const fn beta(self, beta: f64) -> Self {
        Self { beta, ..self }
    }

    /// Sets the type of the sums.
    pub const fn compute(self, compute: Compute) -> Self {
        Self { compute, ..self }
    }

    /// Sets the algorithm.
    pub const fn algorithm(self, algorithm: Algorithm) -> Self {
        Self { algorithm, ..self }
    }
}

impl Default for MatmulOptions {
    fn default() -> Self {
        Self::new()
    }
}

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
