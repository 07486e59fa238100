//! Where a reduction leaves the condensed form and its reflections.

use crate::layout::pack::Pack;
use crate::layout::record::{Listed, Record};
use crate::layout::work_area::{Global, WorkMatrix};
use crate::number::Number;
use crate::number::orthogonal::Reflection;

/// The reflections from one side, if they are wanted. Column i has the vector that starts in row i, and then its factor.
#[derive(Clone, Copy)]
pub struct Reflectors<T> {
    pub vectors: WorkMatrix<T, Global>,
    pub are_kept: bool,
}

impl<T: Number> Reflectors<T> {
    /// It leaves out a pack before the vector's start, or past its end.
    pub fn keep(self, start: u32, index: u32, pack: Pack<T>) {
        if self.are_kept & (index >= start / Pack::<T>::LEN) & (index < self.vectors.packs()) {
            self.vectors.column(start).set_pack(index, pack);
        }
    }

    fn keep_factor(self, start: u32, factor: T) {
        if self.are_kept {
            self.vectors.column(start).set(self.vectors.packs() * Pack::<T>::LEN, factor);
        }
    }
}

/// The reflections of a Hermitian matrix count as right ones, as they start below the diagonal.
#[derive(Clone, Copy)]
pub struct Reduced<T: Number> {
    pub record: Record<T::Real>,
    pub left: Reflectors<T>,
    pub right: Reflectors<T>,
}

impl<T: Number> Reduced<T> {
    pub fn keep_diagonal(self, k: u32, value: T::Real) {
        self.record.list(Listed::Diagonal).set(k, value);
    }

    /// All but the vector of the reflection that leaves diagonal element `k`.
    pub fn keep_left(self, k: u32, Reflection { factor, beta, .. }: Reflection<T>) {
        self.keep_diagonal(k, beta);
        self.record.list(Listed::LeftMirrors).set(k, u32::from(factor != T::ZERO));
        self.left.keep_factor(k, factor);
    }

    /// Likewise for the element above it.
    pub fn keep_right(self, k: u32, Reflection { factor, beta, .. }: Reflection<T>) {
        self.record.list(Listed::Above).set(k, beta);
        self.record.list(Listed::RightMirrors).set(k, u32::from(factor != T::ZERO));
        self.right.keep_factor(k, factor);
    }

    /// Writes what no step does.
    pub fn keep_ends(self) {
        self.record.list(Listed::Above).set(0, T::Real::ZERO);
        self.record.list(Listed::Above).set(self.record.n, T::Real::ZERO);
        self.record.list(Listed::RightMirrors).set(0, 0u32);
    }
}
