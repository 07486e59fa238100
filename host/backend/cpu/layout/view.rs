//! Borrowed blocks of one matrix, which can be transposed and split.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};
use std::slice;

use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::number::Number;

/// Element (i, j) is at `start + i * down + j * across`, and no two share a place.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    start: *const T,
    rows: usize,
    columns: usize,
    down: usize,
    across: usize,
    /// What is read is the conjugate of what is there. It is never set in a view to write.
    conjugated: bool,
    values: PhantomData<&'a T>,
}

pub struct ViewMut<'a, T>(View<'a, T>, PhantomData<&'a mut T>);

// SAFETY: a view stands for a reference to its elements, and `ViewMut` is not `Copy`.
unsafe impl<T: Send + Sync> Send for View<'_, T> {}

// SAFETY: as above.
unsafe impl<T: Sync> Sync for View<'_, T> {}

impl<'a, T: Number> View<'a, T> {
    pub fn column_major(values: &'a [T], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(rows <= stride && columns * stride <= values.len());
        Self {
            start: values.as_ptr(),
            rows,
            columns,
            down: 1,
            across: stride,
            conjugated: false,
            values: PhantomData,
        }
    }

    #[inline(always)]
    pub fn size(self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    #[inline(always)]
    pub fn is_column_major(self) -> bool {
        self.down == 1
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, down: self.across, across: self.down, ..self }
    }

    pub fn conjugated_if(self, wanted: bool) -> Self {
        Self { conjugated: self.conjugated ^ wanted, ..self }
    }

    pub fn adjoint(self) -> Self {
        self.transposed().conjugated_if(true)
    }

    #[inline(always)]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        Self { start: self.at(rows.start, columns.start), rows: rows.len(), columns: columns.len(), ..self }
    }

    /// # Safety
    ///
    /// The element must lie in the view.
    #[inline(always)]
    pub unsafe fn get_unchecked(self, i: usize, j: usize) -> T {
        // SAFETY: the caller vouches that the element lies in the view.
        unsafe { *self.at(i, j) }.conj_if(self.conjugated)
    }

    #[inline(always)]
    pub fn get(self, i: usize, j: usize) -> T {
        assert!(i < self.rows && j < self.columns);
        // SAFETY: the element is ours.
        unsafe { self.get_unchecked(i, j) }
    }

    /// The view must be column-major.
    #[inline(always)]
    fn column(self, j: usize) -> &'a [T] {
        assert!(self.is_column_major() && j < self.columns);
        // SAFETY: these elements are ours, and adjacent.
        unsafe { slice::from_raw_parts(self.at(0, j), self.rows) }
    }

    /// Copies column `j`, in any layout, to the start of `vectors`.
    #[inline(always)]
    pub fn gather<L: Lanes<Number = T>, const N: usize>(
        self,
        lanes: L,
        j: usize,
        vectors: &mut [L::Vector; N],
    ) {
        if !self.is_column_major() || T::COMPLEX && self.conjugated {
            assert!(j < self.columns);
            for (i, value) in bytemuck::cast_slice_mut(vectors)[..self.rows].iter_mut().enumerate() {
                // SAFETY: the slice ends at the last row, and the column was checked.
                *value = unsafe { self.get_unchecked(i, j) };
            }
        } else if self.rows == N * L::WIDTH {
            bytemuck::cast_slice_mut(vectors).copy_from_slice(self.column(j));
        } else {
            for (vector, values) in vectors.iter_mut().zip(self.column(j).chunks(L::WIDTH)) {
                *vector = lanes.load(values);
            }
        }
    }

    #[inline(always)]
    fn at(self, i: usize, j: usize) -> *const T {
        self.start.wrapping_add(i * self.down + j * self.across)
    }
}

impl<'a, T: Number> ViewMut<'a, T> {
    pub fn column_major(values: &'a mut [T], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(rows <= stride && columns * stride <= values.len());
        let start = values.as_mut_ptr();
        Self(
            View { start, rows, columns, down: 1, across: stride, conjugated: false, values: PhantomData },
            PhantomData,
        )
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_, T> {
        self.0
    }

    #[inline(always)]
    pub fn size(&self) -> (usize, usize) {
        self.0.size()
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0, PhantomData)
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self(self.0.transposed(), PhantomData)
    }

    #[inline(always)]
    pub fn block(&mut self, rows: Range<usize>, columns: Range<usize>) -> ViewMut<'_, T> {
        ViewMut(self.0.block(rows, columns), PhantomData)
    }

    /// The rows before `i`, and the rest.
    #[inline(always)]
    pub fn split_rows(self, i: usize) -> [Self; 2] {
        [0..i, i..self.0.rows].map(|rows| Self(self.0.block(rows, 0..self.0.columns), PhantomData))
    }

    #[inline(always)]
    pub fn split_columns(self, j: usize) -> [Self; 2] {
        self.transposed().split_rows(j).map(Self::transposed)
    }

    /// The view must be column-major.
    #[inline(always)]
    pub fn column(&mut self, j: usize) -> &mut [T] {
        assert!(self.0.is_column_major() && j < self.0.columns);
        // SAFETY: these elements are ours alone, and adjacent.
        unsafe { slice::from_raw_parts_mut(self.0.at(0, j).cast_mut(), self.0.rows) }
    }

    /// Undoes [`View::gather`].
    #[inline(always)]
    pub fn scatter<L: Lanes<Number = T>>(&mut self, lanes: L, j: usize, vectors: &[L::Vector]) {
        if self.0.is_column_major() {
            for (&vector, values) in vectors.iter().zip(self.column(j).chunks_mut(L::WIDTH)) {
                lanes.store(values, vector);
            }
        } else {
            assert!(j < self.0.columns);
            for (i, &value) in bytemuck::cast_slice(vectors)[..self.0.rows].iter().enumerate() {
                // SAFETY: the slice ends at the last row, and the column was checked.
                unsafe { self.0.at(i, j).cast_mut().write(value) };
            }
        }
    }
}

impl<T: Number> Index<(usize, usize)> for ViewMut<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, (i, j): (usize, usize)) -> &T {
        assert!(i < self.0.rows && j < self.0.columns);
        // SAFETY: the element is ours.
        unsafe { &*self.0.at(i, j) }
    }
}

impl<T: Number> IndexMut<(usize, usize)> for ViewMut<'_, T> {
    #[inline(always)]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut T {
        assert!(i < self.0.rows && j < self.0.columns);
        // SAFETY: the element is ours alone.
        unsafe { &mut *self.0.at(i, j).cast_mut() }
    }
}

/// pulp's vectors are aligned only as their elements, and so would straddle cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned<V>(pub V);

/// Where a recursion splits `n`: near the middle, on a multiple of `leaf`.
pub fn middle(n: usize, leaf: usize) -> usize {
    n.div_ceil(2 * leaf) * leaf
}

/// Cuts `0..len` into ranges of `most`, and a last one that may be shorter.
#[inline(always)]
pub fn pieces(len: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(most).map(move |start| start..len.min(start + most))
}
