//! The flags and options that operations take.

use num_complex::Complex;

#[cfg(doc)]
use crate::Device;

/// The triangle of a matrix that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// Whether a triangular matrix's diagonal is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Diagonal {
    /// The diagonal is read.
    NonUnit,
    /// The diagonal is taken to be all ones, whatever is stored there.
    Unit,
}

/// Where the matrix stands beside the unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// A X = B.
    Left,
    /// X A = B.
    Right,
}

/// What unpacking writes above the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fill {
    /// Zeros, for a triangular matrix.
    Zero,
    /// The lower triangle's mirror image, for a symmetric matrix. A complex one becomes Hermitian: the image
    /// is conjugated, and the diagonal loses its imaginary parts.
    Mirror,
}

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
    /// [`Algorithm::Naive`]. It matches MegEngine's naive kernel. The output cannot be wider.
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
    pub(crate) alpha: Complex<f64>,
    pub(crate) beta: Complex<f64>,
    pub(crate) compute: Compute,
    pub(crate) algorithm: Algorithm,
}

impl MatmulOptions {
    /// alpha = 1 and beta = 0, widened and tuned.
    pub const fn new() -> Self {
        Self {
            alpha: Complex::new(1.0, 0.0),
            beta: Complex::new(0.0, 0.0),
            compute: Compute::Widened,
            algorithm: Algorithm::Tuned,
        }
    }

    /// Scales the product. It is rounded to `f32` unless the elements are made of `f64`.
    pub const fn alpha(self, alpha: f64) -> Self {
        Self { alpha: Complex::new(alpha, 0.0), ..self }
    }

    /// Scales what C held, and is rounded like alpha. With 0, C is not read.
    pub const fn beta(self, beta: f64) -> Self {
        Self { beta: Complex::new(beta, 0.0), ..self }
    }

    /// [`alpha`](Self::alpha) with an imaginary part, which only complex elements take.
    #[cfg(feature = "complex")]
    pub const fn complex_alpha(self, alpha: Complex<f64>) -> Self {
        Self { alpha, ..self }
    }

    /// Likewise [`beta`](Self::beta).
    #[cfg(feature = "complex")]
    pub const fn complex_beta(self, beta: Complex<f64>) -> Self {
        Self { beta, ..self }
    }

    pub(crate) fn reads_c(self) -> bool {
        self.beta != Complex::new(0.0, 0.0)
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
