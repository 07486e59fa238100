//! The types that a batch can hold.

use std::fmt;

use half::{bf16, f16};
#[cfg(feature = "complex")]
use num_complex::Complex;
use warpmat_kernels::abi::Format;

mod sealed {
    pub trait Sealed: bytemuck::Pod {
        const FORMAT: super::Format;
    }
}

/// A type that a batch can hold: `f32`, `f64`, [`f16`](struct@f16) or [`bf16`], and with the feature
/// `complex`, `Complex<f32>` or `Complex<f64>`.
///
/// The 16-bit types are computed in `f32` and rounded once.
pub trait Element: sealed::Sealed + Default + PartialEq + fmt::Debug + Send + Sync {
    /// The type of its real part, and of real results such as eigenvalues.
    type Real: Element<Real = Self::Real>;
}

/// An element that every operation takes: `f32`, `f64`, or a complex number of either.
///
/// ```compile_fail,E0277
/// # use warpmat::{Device, Shape, Triangle, f16};
/// let device = Device::cpu();
/// let a = device.zeros::<f16>(Shape::new(1, 2, 2)).unwrap();
/// device.cholesky(&a, Triangle::Lower);
/// ```
///
/// With complex elements, every operation follows LAPACK:
///
/// - Where a real matrix is symmetric, a complex one is Hermitian, and Aᴴ stands for Aᵀ in the formulas
///   of Cholesky and the decompositions. The imaginary parts of a Hermitian diagonal are ignored.
/// - Pivots are ranked by |re| + |im|. NaN or infinity in either part fails a matrix.
/// - Memory need only be aligned to the real type.
pub trait RealOrComplex: Element<Real = Self::SameReal> {
    /// Tells the compiler that `Real` has this trait too. Said directly, that is a cycle.
    #[doc(hidden)]
    type SameReal: RealOrComplex<SameReal = Self::SameReal>;
    /// The complex type of the same precision, which a general matrix's eigenvalues have.
    #[cfg(feature = "complex")]
    type Complex: RealOrComplex;
}

/// An element that can hold a product of `T`s: `T` itself, or `f32` for the 16-bit types.
///
/// ```compile_fail,E0277
/// # use warpmat::{Device, MatmulOptions, Shape};
/// let device = Device::cpu();
/// let a = device.zeros::<f64>(Shape::new(1, 2, 2)).unwrap();
/// let mut c = device.zeros::<f32>(Shape::new(1, 2, 2)).unwrap();
/// device.matmul_into(&a, &a, &mut c, MatmulOptions::new());
/// ```
pub trait ProductOf<T: Element>: Element {}

macro_rules! elements {
    ($($type:ty => $format:ident of $real:ty),*) => {$(
        impl sealed::Sealed for $type {
            const FORMAT: Format = Format::$format;
        }
        impl Element for $type {
            type Real = $real;
        }
    )*};
}
elements!(f32 => F32 of f32, f64 => F64 of f64, f16 => F16 of f16, bf16 => Bf16 of bf16);
#[cfg(feature = "complex")]
elements!(Complex<f32> => C64 of f32, Complex<f64> => C128 of f64);

macro_rules! real_or_complex {
    ($($type:ty => $real:ty),*) => {$(
        impl RealOrComplex for $type {
            type SameReal = $real;
            #[cfg(feature = "complex")]
            type Complex = Complex<$real>;
        }
    )*};
}
real_or_complex!(f32 => f32, f64 => f64);
#[cfg(feature = "complex")]
real_or_complex!(Complex<f32> => f32, Complex<f64> => f64);

impl<T: Element> ProductOf<T> for T {}
impl ProductOf<f16> for f32 {}
impl ProductOf<bf16> for f32 {}

/// The type of an operand's elements, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they bear the names of the types")]
pub enum ElementType {
    F32,
    F64,
    F16,
    Bf16,
    /// Of statuses and indices.
    I32,
    #[cfg(feature = "complex")]
    C64,
    #[cfg(feature = "complex")]
    C128,
}

impl ElementType {
    /// The types that implement [`Element`].
    pub const ALL: &[Self] = &[
        Self::F32,
        Self::F64,
        Self::F16,
        Self::Bf16,
        #[cfg(feature = "complex")]
        Self::C64,
        #[cfg(feature = "complex")]
        Self::C128,
    ];

    /// Those that implement [`RealOrComplex`].
    pub const FULL_PRECISION: &[Self] = &[
        Self::F32,
        Self::F64,
        #[cfg(feature = "complex")]
        Self::C64,
        #[cfg(feature = "complex")]
        Self::C128,
    ];

    /// The value for `T`.
    pub fn of<T: Element>() -> Self {
        Self::stored_as(T::FORMAT)
    }

    pub(crate) fn stored_as(format: Format) -> Self {
        match format {
            Format::F32 => Self::F32,
            Format::F64 => Self::F64,
            Format::F16 => Self::F16,
            Format::Bf16 => Self::Bf16,
            #[cfg(feature = "complex")]
            Format::C64 => Self::C64,
            #[cfg(feature = "complex")]
            Format::C128 => Self::C128,
        }
    }

    /// The size of an element.
    pub fn bytes(self) -> usize {
        self.format().bytes()
    }

    /// What an element's address must be a multiple of.
    pub fn alignment(self) -> usize {
        self.real().bytes()
    }

    /// The type that arithmetic on these elements is done in.
    pub fn widened(self) -> Self {
        if self.bytes() == 2 { Self::F32 } else { self }
    }

    /// Whether an element has an imaginary part.
    pub fn is_complex(self) -> bool {
        self.format().is_complex()
    }

    /// The type of an element's real part.
    pub fn real(self) -> Self {
        if self.is_complex() { Self::stored_as(self.format().real()) } else { self }
    }

    /// The complex type that holds such an element.
    #[cfg(feature = "complex")]
    pub fn complex(self) -> Self {
        if self.real() == Self::F64 { Self::C128 } else { Self::C64 }
    }

    /// How a back end moves them. An `i32` moves as an `f32` does, bit for bit.
    pub(crate) fn format(self) -> Format {
        match self {
            Self::F32 | Self::I32 => Format::F32,
            Self::F64 => Format::F64,
            Self::F16 => Format::F16,
            Self::Bf16 => Format::Bf16,
            #[cfg(feature = "complex")]
            Self::C64 => Format::C64,
            #[cfg(feature = "complex")]
            Self::C128 => Format::C128,
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::I32 { "i32" } else { self.format().name() })
    }
}
