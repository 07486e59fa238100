//! Code that is generic over each trait, and the traits that each type has.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use warpmat::*;

/// A user's own trait. `T::Real` and the rest are ambiguous if ours, or their supertraits, have them too.
trait Number: Sized {
    type Real: Default;
    type Complex: Default;
    type Scalar: Default;
    type Wide: Default;
    const ZERO: u8 = 0;
    const ONE: u8 = 0;
    const EPSILON: u8 = 0;
    const NAME: u8 = 0;
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> u8 {
        0
    }
    fn abs(self) -> u8 {
        0
    }
    fn conj(self) -> u8 {
        0
    }
}

macro_rules! numbers {
    ($($type:ty: $convert:expr),*) => {$(
        impl Number for $type {
            type Real = ();
            type Complex = ();
            type Scalar = ();
            type Wide = ();
            fn from_f64(value: f64) -> Self {
                $convert(value)
            }
        }
    )*};
}
numbers!(f32: |value| value as f32, f64: f64::from, half::f16: f16::from_f64, half::bf16: bf16::from_f64);

macro_rules! use_every_name {
    ($T:ident) => {
        let _: ($T::Real, $T::Complex, $T::Scalar, $T::Wide) = Default::default();
        let x = $T::default();
        let _: [u8; 7] = [$T::ZERO, $T::ONE, $T::EPSILON, $T::NAME, x.to_f64(), x.abs(), x.conj()];
    };
}

fn scalar<T: Element + Number>(device: &Device, value: f64) -> Result<Batch<T>> {
    device.upload(&[T::from_f64(value)], Shape::new(1, 1, 1))
}

fn with_any_element<T: Element + Number>(device: &Device) -> Result<()> {
    use_every_name!(T);
    fn implied<T: bytemuck::Pod + Copy + Default + PartialEq + Debug + Send + Sync + 'static>() {}
    implied::<T>();
    let a = scalar::<T>(device, 4.0)?;
    let (y, rcond): (Batch<T>, Batch<T>) = device.inverse_with_rcond(&a)?.check()?;
    assert_eq!((y.to_vec()?, rcond.to_vec()?), (vec![T::from_f64(0.25)], vec![T::from_f64(1.0)]));
    assert_eq!(device.matmul(&a, &a)?.to_vec()?, [T::from_f64(16.0)]);
    assert_eq!(device.inverse_gradient(&y, &a, None)?.to_vec()?, [T::from_f64(-0.25)]);
    let triangular = device.triangular_inverse(&a, Triangle::Lower, Diagonal::NonUnit)?.check()?;
    assert_eq!(triangular.to_vec()?, y.to_vec()?);
    with_a_product::<T, T>(device)
}

fn with_full_precision<T: FullPrecision + Number>(device: &Device) -> Result<()> {
    use_every_name!(T);
    let (a, one) = (scalar::<T>(device, 4.0)?, scalar::<T>(device, 1.0)?);
    assert_eq!(device.cholesky(&a, Triangle::Upper)?.check()?.to_vec()?, [T::from_f64(2.0)]);
    assert_eq!(device.spd_inverse(&a)?.check()?.to_vec()?, [T::from_f64(0.25)]);
    assert_eq!(device.solve(&a, &one)?.check()?.to_vec()?, [T::from_f64(0.25)]);
    assert_eq!(device.slogdet(&one)?.to_vec()?, [1.0, 0.0].map(T::from_f64));
    with_any_element::<T>(device)
}

fn with_a_product<T: Element + Number, U: ProductOf<T> + Number>(device: &Device) -> Result<()> {
    use_every_name!(U);
    let (a, mut c) = (scalar::<T>(device, 3.0)?, scalar::<U>(device, 1.0)?);
    device.matmul_into::<T, U>(&a, &a, &mut c, MatmulOptions::new().alpha(2.0).beta(4.0))?;
    assert_eq!(c.to_vec()?, [U::from_f64(22.0)]);
    Ok(())
}

#[test]
fn generic_programs() -> Result<()> {
    let device = &Device::cpu();
    with_full_precision::<f32>(device)?;
    with_full_precision::<f64>(device)?;
    with_any_element::<f16>(device)?;
    with_any_element::<bf16>(device)?;
    with_a_product::<f16, f32>(device)?;
    with_a_product::<bf16, f32>(device)
}

macro_rules! have {
    ([$($bound:tt)*] $($type:ty),*) => {{
        fn has<T: $($bound)*>() {}
        $(has::<$type>();)*
    }};
}

#[allow(dead_code, reason = "it only has to compile")]
fn bounds<'a, T: Element>() {
    have!([Send + Sync + Debug + 'static]
        Device, Batch<T>, Packed<T>, Status, Workspace, MixedSizes, Pipeline, Outcome<Batch<T>>);
    have!([Send + Sync + Debug] BatchMut<'a, T>, PackedMut<'a, T>, ArrayBatch<'a, T, ndarray::Ix3>);
    have!([Send + Sync + Debug + Copy] BatchRef<'a, T>, PackedRef<'a, T>, MatmulOptions);
    have!([Send + Sync + Debug + Copy + Eq + Hash]
        Shape, Strides, DeviceKind, Triangle, Diagonal, Fill, Compute, Algorithm, Operation);
    have!([Send + Sync + Clone + Eq + std::error::Error + 'static] Error);
    have!([Clone] Device);
    have!([Display] Shape, Strides, DeviceKind);
    have!([Default + PartialEq] MatmulOptions, Compute, Algorithm);
}

#[allow(dead_code, reason = "it only has to compile")]
fn views_are_covariant<'short, 'long: 'short, T: Element>(
    views: (BatchRef<'long, T>, BatchMut<'long, T>, PackedRef<'long, T>, PackedMut<'long, T>),
) -> (BatchRef<'short, T>, BatchMut<'short, T>, PackedRef<'short, T>, PackedMut<'short, T>) {
    views
}
