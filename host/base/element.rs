//! The types that a batch can hold.

use half::{bf16, f16};
use warpmat_kernels::abi::Format;

mod sealed {
    pub trait Sealed: bytemuck::Pod {
        const FORMAT: super::Format;
    }
}

/// A type that a batch can hold: `f32`, `f64`, [`f16`](struct@f16) or [`bf16`].
///
/// The 16-bit types are computed in `f32` and rounded once.
pub trait Element: sealed::Sealed + Default + PartialEq + std::fmt::Debug + Send + Sync {}

/// An element that every operation takes: `f32` or `f64`.
///
/// ```compile_fail,E0277
/// # use warpmat::{Device, Shape, Triangle, f16};
/// let device = Device::cpu();
/// let a = device.zeros::<f16>(Shape::new(1, 2, 2)).unwrap();
/// device.cholesky(&a, Triangle::Lower);
/// ```
pub trait FullPrecision: Element {}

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
    ($($type:ty => $format:ident),*) => {$(
        impl sealed::Sealed for $type {
            const FORMAT: Format = Format::$format;
        }
        impl Element for $type {}
    )*};
}
elements!(f32 => F32, f64 => F64, f16 => F16, bf16 => Bf16);

impl FullPrecision for f32 {}
impl FullPrecision for f64 {}

impl<T: Element> ProductOf<T> for T {}
impl ProductOf<f16> for f32 {}
impl ProductOf<bf16> for f32 {}
