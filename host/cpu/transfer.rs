//! Moves and converts elements between rows of the caller's memory and columns of a tile.

use std::ops::Range;

use half::{bf16, f16};

use super::lanes::Real;

/// So many rows move together, which shares the loop's work and the tile's cache lines among them.
pub(super) const ABREAST: usize = 4;

/// Where some rows go in a tile: side by side, with column 0 at `first`.
pub(super) struct Places<T> {
    pub first: *mut T,
    /// From one column to the next, in the tile and in the caller's memory.
    pub value_step: usize,
    pub element_step: isize,
}

impl<T: Real> Places<T> {
    /// # Safety
    ///
    /// These `columns` of the `rows`, and their places, must be this thread's to use as `D` does.
    #[inline(always)]
    pub unsafe fn transfer<D: Direction, S: Stored, const N: usize>(
        self,
        rows: [*mut S; N],
        columns: Range<usize>,
    ) {
        for j in columns {
            let values = self.first.wrapping_add(j * self.value_step);
            let elements = rows.map(|row| row.wrapping_offset((j as isize).wrapping_mul(self.element_step)));
            // SAFETY: passed on.
            unsafe { D::column(elements, &mut *values.cast::<[T; N]>()) };
        }
    }
}

pub(super) trait Direction {
    /// # Safety
    ///
    /// The elements must be readable to load, and writable to store.
    unsafe fn column<S: Stored, T: Real, const N: usize>(elements: [*mut S; N], values: &mut [T; N]);
}

pub(super) struct Load;
pub(super) struct Store;

impl Direction for Load {
    #[inline(always)]
    unsafe fn column<S: Stored, T: Real, const N: usize>(elements: [*mut S; N], values: &mut [T; N]) {
        // SAFETY: passed on.
        *values = elements.map(|element| T::rounded(unsafe { element.read() }.widen()));
    }
}

impl Direction for Store {
    #[inline(always)]
    unsafe fn column<S: Stored, T: Real, const N: usize>(elements: [*mut S; N], values: &mut [T; N]) {
        for (element, value) in elements.into_iter().zip(*values) {
            // SAFETY: passed on.
            unsafe { element.write(S::narrow(value.widened())) };
        }
    }
}

/// An element in memory. Values pass through `f64`, which is exact and compiles to nothing.
pub(super) trait Stored: Copy {
    fn widen(self) -> f64;
    /// `value` must be exact in the type that this one is computed in.
    fn narrow(value: f64) -> Self;
}

macro_rules! stored {
    ($($type:ty: $computed:ty, $narrow:expr;)*) => {$(
        impl Stored for $type {
            #[inline(always)]
            fn widen(self) -> f64 {
                <$computed>::from(self).into()
            }

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                $narrow(value as $computed)
            }
        }
    )*};
}

stored! {
    f32: f32, f32::from;
    f64: f64, f64::from;
    f16: f32, f16::from_f32;
    bf16: f32, bf16::from_f32;
}
