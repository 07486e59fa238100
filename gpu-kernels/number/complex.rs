//! Complex numbers, as the real part and then the imaginary one.

use core::ops::{Add, Mul, Neg, Sub};

use super::{Number, Real, chunk_of};
use crate::abi::Format;
use crate::arch::math::join;
use crate::arch::memory::{Chunk, Word};
use crate::arch::warp::Parts;

#[derive(Clone, Copy, PartialEq)]
pub struct Complex<T> {
    re: T,
    im: T,
}

pub type C64 = Complex<f32>;
pub type C128 = Complex<f64>;

impl<T: Real> Number for Complex<T> {
    type Real = T;
    type Wide = C128;
    const FORMAT: Format = if T::WIDE { Format::C128 } else { Format::C64 };
    const ZERO: Self = Self { re: T::ZERO, im: T::ZERO };
    const ONE: Self = Self { re: T::ONE, im: T::ZERO };
    const NAN: Self = Self { re: T::NAN, im: T::NAN };

    fn new(re: T, im: T) -> Self {
        Self { re, im }
    }

    fn re(self) -> T {
        self.re
    }

    fn im(self) -> T {
        self.im
    }

    fn fma(self, b: Self, c: Self) -> Self {
        Self::new((-self.im).fma(b.im, self.re.fma(b.re, c.re)), self.im.fma(b.re, self.re.fma(b.im, c.im)))
    }

    fn of_chunk(chunk: Chunk, index: usize) -> Self {
        Self::new(T::of_chunk(chunk, 2 * index), T::of_chunk(chunk, 2 * index + 1))
    }

    fn word(self, index: usize) -> u32 {
        let words = T::BYTES as usize / 4;
        if index < words { self.re.word(index) } else { self.im.word(index - words) }
    }
}

impl<T: Real> Add for Complex<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl<T: Real> Sub for Complex<T> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

/// Each product and each sum is rounded, as on the CPU.
impl<T: Real> Mul for Complex<T> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)
    }
}

impl<T: Real> Neg for Complex<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}

impl<T: Real> Parts for Complex<T> {
    type Part = T;

    fn zip(self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        Self::new(combine(self.re, other.re), combine(self.im, other.im))
    }
}

impl<T: Real> Word for Complex<T> {
    const ALIGNMENT: u32 = T::BYTES;

    fn load_shared(address: u32) -> Self {
        if T::WIDE {
            return Self::of_chunk(Chunk::load_shared(address), 0);
        }
        let bits = u64::load_shared(address);
        Self::new(T::from_lanes(bits), T::from_lanes(bits >> 32))
    }

    fn store_shared(self, address: u32) {
        if T::WIDE {
            chunk_of(|_| self).store_shared(address)
        } else {
            join(self.word(0), self.word(1)).store_shared(address)
        }
    }

    /// In two loads, of which the second finds its sector in L1.
    unsafe fn load_global(address: u64) -> Self {
        // SAFETY: the caller vouches for the element, and these are its parts.
        unsafe { Self::new(T::load_global(address), T::load_global(address + u64::from(T::BYTES))) }
    }

    unsafe fn store_global(self, address: u64) {
        // SAFETY: the caller vouches for the element, and each store is aligned to its size.
        unsafe {
            if !address.is_multiple_of(Self::BYTES.into()) {
                self.re.store_global(address);
                self.im.store_global(address + u64::from(T::BYTES));
            } else if T::WIDE {
                chunk_of(|_| self).store_global(address);
            } else {
                join(self.word(0), self.word(1)).store_global(address);
            }
        }
    }
}
