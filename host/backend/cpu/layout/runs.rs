//! Moves a whole group whose rows or columns are runs of neighbouring elements.
//!
//! A piece of each matrix's run moves at once, and shuffles deal the pieces' elements to the lanes.

use std::ops::Range;
use std::{ptr, slice};

use bytemuck::{Pod, Zeroable};
use pulp::{Arch, Simd, WithSimd};

use super::matrices::{Part, step};
use super::tile::Tile;
use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::number::Number;
use crate::base::region::Region;

/// A group of matrices, and the tile that it fills.
pub struct Runs<'a, T> {
    region: &'a Region,
    first_matrix: usize,
    part: Part,
    are_rows: bool,
    tile: &'a mut Tile<T>,
}

impl<'a, T: Number> Runs<'a, T> {
    /// None, unless there are runs of `T`, which has 4 or 8 bytes, and the group fills several lanes.
    #[inline(always)]
    pub fn of(region: &'a Region, part: Part, group: &Range<usize>, tile: &'a mut Tile<T>) -> Option<Self> {
        let Region { shape, strides, packed, format, .. } = *region;
        assert!(group.end <= shape.count && (tile.rows, tile.columns) == (shape.rows, shape.columns));
        let are_rows = packed || (strides.column == 1 && shape.columns > 1);
        let has_runs = if are_rows { strides.column == 1 } else { strides.row == 1 || shape.rows == 1 };
        let fits = const { size_of::<T>() <= 8 } && format == T::FORMAT;
        let is_whole = tile.width > 1 && group.len() == tile.width;
        (has_runs && fits && is_whole).then_some(Self {
            region,
            first_matrix: group.start,
            part,
            are_rows,
            tile,
        })
    }

    /// Copies the part to the tile, or with `STORE` from it.
    ///
    /// # Safety
    ///
    /// The region must be live, and with `STORE` the group must be ours to write.
    #[inline(always)]
    pub unsafe fn copy<const STORE: bool>(self) {
        struct Dispatch<'a, T, const STORE: bool>(Runs<'a, T>);
        impl<T: Number, const STORE: bool> WithSimd for Dispatch<'_, T, STORE> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                // SAFETY: only `copy` makes a `Dispatch`, and its caller vouches for the region.
                unsafe { self.0.copy_with::<S, STORE>(simd) }
            }
        }
        Arch::new().dispatch(Dispatch::<T, STORE>(self));
    }

    /// # Safety
    ///
    /// As for [`copy`](Self::copy).
    #[inline(always)]
    unsafe fn copy_with<S: Simd, const STORE: bool>(self, simd: S) {
        let Self { region, first_matrix, part, are_rows, tile } = self;
        let Tile { rows, columns, stride, width, .. } = *tile;
        assert!(width * size_of::<T>() == size_of::<Bits<S>>());
        let (count, len, run_stride, run_step, element_step) = match are_rows {
            true => (rows, columns, region.strides.row, 1, stride),
            false => (columns, rows, region.strides.column, stride, 1),
        };
        let vectors = bytemuck::cast_slice_mut(tile.values_mut());
        let walk = Walk { vectors, len, run_step, element_step, run: 0, element: 0 };
        let mut cursor = Cursor::<T, S, Bits<S>>::new(simd, region, first_matrix, walk);
        let mut start = cursor.element;
        // With no gaps, a piece may go on into the next run.
        let are_joined = part == Part::All && !region.packed && run_stride == len as isize;
        for run in 0..if are_joined { 1 } else { count } {
            let elements = match (part, are_rows) {
                _ if are_joined => 0..count * len,
                (_, true) | (Part::All, _) => 0..part.len(run, len),
                (Part::Lower, false) => run..len,
                (Part::StrictlyLower, false) => run + 1..len,
            };
            cursor.element = start.wrapping_add(elements.start);
            (cursor.vectors.run, cursor.vectors.element) = (run, elements.start);
            // SAFETY: these elements are in each matrix of the group.
            unsafe { cursor.copy::<STORE>(elements.len()) };
            start = start.wrapping_offset(if region.packed { run as isize + 1 } else { run_stride });
        }
    }
}

/// Copies a whole group to `squares`, which is `[column][row]`, or with `STORE` from it.
///
/// It declines, with `false`, unless each matrix is one run and the lanes are enough to repay the shuffles.
///
/// # Safety
///
/// The group must be live and of the lanes' type, and with `STORE` ours to write.
#[inline(always)]
pub unsafe fn copy_squares<L: Lanes, const N: usize, const STORE: bool>(
    lanes: L,
    region: &Region,
    first_matrix: usize,
    squares: &mut [[L::Vector; N]; N],
) -> bool {
    if const { size_of::<L::Number>() > 8 || L::WIDTH < N || N == 1 } {
        return false;
    }
    let vectors = squares.as_flattened_mut();
    let by_rows = Walk { vectors, len: N, run_step: 1, element_step: N, run: 0, element: 0 };
    let mut cursor = Cursor::<L::Number, _, _>::new(lanes.simd(), region, first_matrix, by_rows);
    // Each order has its own copy, as only constant steps keep the squares in registers.
    match (region.strides.row as usize, region.strides.column as usize) {
        // SAFETY: the caller vouches for these elements of each matrix.
        steps if steps == (N, 1) => unsafe { cursor.copy::<STORE>(N * N) },
        steps if steps == (1, N) => {
            (cursor.vectors.run_step, cursor.vectors.element_step) = (N, 1);
            // SAFETY: likewise.
            unsafe { cursor.copy::<STORE>(N * N) }
        }
        _ => return false,
    }
    true
}

/// A vector of any numbers, which are only moved.
type Bits<S> = <S as Simd>::f64s;

/// A group's vectors, in the order of the runs.
struct Walk<'a, V> {
    vectors: &'a mut [V],
    /// The elements in a run.
    len: usize,
    run_step: usize,
    element_step: usize,
    run: usize,
    element: usize,
}

impl<V> Walk<'_, V> {
    #[inline(always)]
    fn take(&mut self) -> &mut V {
        let place = self.run * self.run_step + self.element * self.element_step;
        (self.run, self.element) =
            if self.element + 1 == self.len { (self.run + 1, 0) } else { (self.run, self.element + 1) };
        &mut self.vectors[place]
    }
}

/// How far a copy has come. `V` is as large as a vector of `S`, but may be less aligned.
struct Cursor<'a, T, S, V> {
    simd: S,
    /// In the group's first matrix.
    element: *mut T,
    matrix_stride: isize,
    next_group: *mut u8,
    vectors: Walk<'a, V>,
}

impl<'a, T: Number, S: Simd, V: Pod> Cursor<'a, T, S, V> {
    #[inline(always)]
    fn new(simd: S, region: &Region, first_matrix: usize, vectors: Walk<'a, V>) -> Self {
        let matrix_stride = region.strides.matrix;
        let element =
            step(ptr::with_exposed_provenance_mut::<T>(region.address), first_matrix, matrix_stride);
        let next_group = step(element, size_of::<V>() / size_of::<T>(), matrix_stride).cast();
        Self { simd, element, matrix_stride, next_group, vectors }
    }

    /// Copies the next `len` elements of every matrix.
    ///
    /// # Safety
    ///
    /// They must be live, and with `STORE` ours to write.
    #[inline(always)]
    unsafe fn copy<const STORE: bool>(&mut self, len: usize) {
        // SAFETY: the pieces add up to those elements.
        unsafe {
            for _ in 0..len / 4 {
                self.copy_piece::<4, STORE>();
            }
            if len % 4 >= 2 {
                self.copy_piece::<2, STORE>();
            }
            if len % 2 == 1 {
                self.copy_piece::<1, STORE>();
            }
        }
    }

    /// # Safety
    ///
    /// As for [`copy`](Self::copy), of `K` elements.
    #[inline(always)]
    unsafe fn copy_piece<const K: usize, const STORE: bool>(&mut self) {
        let Self { element, matrix_stride, .. } = *self;
        let mut block = [Bits::<S>::zeroed(); K];
        // The shuffles choose which piece goes with which lane, so ask them. This folds to constants.
        let owners = self.to_pieces([Self::lane_numbers(); K]);
        let owners: &[[T; K]] = bytemuck::cast_slice(&owners).as_chunks().0;
        let piece = |i: usize| step(element, owners[i][0].re() as usize, matrix_stride).cast::<[T; K]>();
        self.next_group = prefetch(self.next_group, size_of_val(&block));
        self.element = element.wrapping_add(K);
        if STORE {
            for vector in &mut block {
                *vector = bytemuck::cast(*self.vectors.take());
            }
            for (i, values) in bytemuck::cast_slice(&self.to_pieces(block)).as_chunks().0.iter().enumerate() {
                // SAFETY: the caller vouches for each matrix's piece.
                unsafe { piece(i).write(*values) };
            }
        } else {
            for (i, values) in bytemuck::cast_slice_mut(&mut block).as_chunks_mut().0.iter_mut().enumerate() {
                // SAFETY: the caller vouches for each matrix's piece.
                *values = unsafe { piece(i).read() };
            }
            for vector in self.to_lanes(block) {
                *self.vectors.take() = bytemuck::cast(vector);
            }
        }
    }

    #[inline(always)]
    fn lane_numbers() -> Bits<S> {
        let mut numbers = Bits::<S>::zeroed();
        for (lane, number) in bytemuck::cast_slice_mut(slice::from_mut(&mut numbers)).iter_mut().enumerate() {
            *number = T::real(lane as f64);
        }
        numbers
    }

    #[inline(always)]
    fn to_lanes<const K: usize>(&self, pieces: [Bits<S>; K]) -> [Bits<S>; K] {
        match size_of::<T>() {
            4 => self.simd.deinterleave_shfl_f32s(pieces),
            _ => self.simd.deinterleave_shfl_f64s(pieces),
        }
    }

    #[inline(always)]
    fn to_pieces<const K: usize>(&self, vectors: [Bits<S>; K]) -> [Bits<S>; K] {
        match size_of::<T>() {
            4 => self.simd.interleave_shfl_f32s(vectors),
            _ => self.simd.interleave_shfl_f64s(vectors),
        }
    }
}

/// Asks for so many `bytes`, and gives their end. The hardware does not foresee a walk through many matrices at once.
#[inline(always)]
fn prefetch(start: *mut u8, bytes: usize) -> *mut u8 {
    #[cfg(target_arch = "x86_64")]
    for line in (0..bytes).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: it is only a hint, at any address, and every x86-64 processor has it.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(line).cast()) };
    }
    start.wrapping_add(bytes)
}
