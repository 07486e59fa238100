//! Moves between the caller's memory and tiles.

use std::array::from_fn;
use std::ops::Range;
use std::ptr;

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::mixed::Place;

use super::half_floats::HalfFloats;
use super::runs::Runs;
use super::stored::{Stored, meets, with_stored};
use super::tile::Tile;
use crate::Shape;
use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::layout::runs;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::MAX_WIDTH;
use crate::base::region::Region;

/// So many rows move together, which shares the loop's work and the tile's cache lines among them.
const ABREAST: usize = 4;

/// Up to so many elements, a whole group moves an element at a time. Larger matrices go faster by rows.
const MOST_ELEMENTS_ACROSS: usize = 64;

/// The elements of each matrix that are loaded or stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    All,
    Lower,
    StrictlyLower,
}

impl Part {
    /// How many of a row's `columns` it has. No row has fewer than the one before.
    #[inline(always)]
    pub fn len(self, row: usize, columns: usize) -> usize {
        match self {
            Self::All => columns,
            Self::Lower => columns.min(row + 1),
            Self::StrictlyLower => columns.min(row),
        }
    }
}

/// An operand. It is reached element by element, as other people's data may lie in its gaps.
#[derive(Clone, Copy)]
pub struct Matrices<'a> {
    region: Region,
    part: Part,
    places: Option<&'a [Place]>,
}

impl<'a> Matrices<'a> {
    /// # Safety
    ///
    /// `region` must be live host memory while this is used, and writable if it is stored to. While
    /// one thread writes a matrix, no other may touch it: each keeps to the groups that it is given.
    pub unsafe fn new(region: Region) -> Self {
        Self { region, part: Part::All, places: None }
    }

    /// The same matrices, each starting at its place instead of a stride after the one before.
    ///
    /// # Safety
    ///
    /// The conditions of `new` must hold for the matrices at these places.
    pub unsafe fn placed(self, places: &'a [Place]) -> Self {
        Self { places: Some(places), ..self }
    }

    pub fn only(self, part: Part) -> Self {
        Self { part, ..self }
    }

    pub fn columns(self, columns: Range<usize>) -> Self {
        assert!(columns.end <= self.shape().columns);
        Self { region: self.region.block(0..self.shape().rows, columns), ..self }
    }

    #[cfg(feature = "decompositions")]
    pub fn adjoint(self) -> Self {
        assert!(self.part == Part::All);
        Self { region: self.region.adjoint(), ..self }
    }

    pub fn shape(&self) -> Shape {
        self.region.shape
    }

    pub fn format(&self) -> Format {
        self.region.format
    }

    /// Copies the matrices of `group` to the lanes of `tile`, with zeros outside the part.
    pub fn load<T: Number>(&self, group: &Range<usize>, tile: &mut Tile<T>) {
        if let Some(half_floats) = self.half_floats(group) {
            // SAFETY: our region is live, and so is its widened copy while we read it.
            return unsafe { half_floats.read(&mut |wide| Self::new(wide).load(&(0..group.len()), tile)) };
        }
        if self.part != Part::All {
            bytemuck::fill_zeroes(tile.values_mut());
        }
        match self.runs(group, tile) {
            // SAFETY: our region is live.
            Some(runs) => unsafe { runs.copy::<false>() },
            None => with_stored!(self.format(), S => if const { meets::<S, T>() } {
                // SAFETY: it is one of our elements.
                self.visit(group, tile, |element: *mut S, value| *value = unsafe { element.read() }.widen());
            }),
        }
        tile.conjugate_if(self.region.conjugated);
    }

    /// Copies the lanes of `tile` to the matrices of `group`. Real matrices take the real parts.
    pub fn store<T: Number>(&self, group: &Range<usize>, tile: &mut Tile<T>) {
        if let Some(half_floats) = self.half_floats(group) {
            // SAFETY: our region is live, and the group and its widened copy are this thread's.
            return unsafe { half_floats.write(&mut |wide| Self::new(wide).store(&(0..group.len()), tile)) };
        }
        tile.conjugate_if(self.region.conjugated);
        match self.runs(group, tile) {
            // SAFETY: our region is live, and the group is this thread's.
            Some(runs) => unsafe { runs.copy::<true>() },
            None => with_stored!(self.format(), S => if const { meets::<S, T>() } {
                // SAFETY: it is one of our elements.
                self.visit(group, tile, |element: *mut S, value| unsafe { element.write(S::narrow(*value)) });
            }),
        }
        tile.conjugate_if(self.region.conjugated);
    }

    /// Whether [`load_squares`](Self::load_squares) and [`store_squares`](Self::store_squares) take it.
    pub fn is_plain<T: Number>(&self) -> bool {
        self.is_evenly_spaced()
            && self.part == Part::All
            && self.format() == T::FORMAT
            && !self.region.conjugated
    }

    /// [`load`](Self::load) for a whole group of order `N`, from matrix `first` on, as `[column][row]`.
    #[inline(always)]
    pub fn load_squares<L: Lanes, const N: usize>(&self, lanes: L, first: usize) -> [[L::Vector; N]; N] {
        let mut squares = [[lanes.splat(0.0); N]; N];
        // SAFETY: our region is live.
        unsafe { self.copy_squares::<L, N, false>(lanes, first, &mut squares) };
        squares
    }

    #[inline(always)]
    pub fn store_squares<L: Lanes, const N: usize>(
        &self,
        lanes: L,
        first: usize,
        mut squares: [[L::Vector; N]; N],
    ) {
        // SAFETY: our region is live, and the group is this thread's.
        unsafe { self.copy_squares::<L, N, true>(lanes, first, &mut squares) };
    }

    /// Sets the whole of one matrix, whatever the part, to a real `value` or to NaN in each part.
    pub fn fill(&self, matrix: usize, value: f32) {
        let stored = Region { address: self.start(matrix), ..self.region.as_stored() };
        for row in 0..stored.shape.rows {
            for column in 0..stored.shape.columns {
                let address = stored.at(0, row, column);
                // SAFETY: it is one of our elements.
                with_stored!(self.format(), S => unsafe {
                    ptr::with_exposed_provenance_mut::<S>(address).write(S::of_parts(value.into(), if value.is_nan() { f64::NAN } else { 0.0 }));
                });
            }
        }
    }

    #[inline(always)]
    pub fn get<T: Number>(&self, matrix: usize, i: usize, j: usize) -> T {
        // SAFETY: it is one of our elements.
        with_stored!(self.format(), S => unsafe { self.element::<S>(matrix, i, j).read() }.widen::<T>())
            .conj_if(self.region.conjugated)
    }

    /// Copies rows of pivots, which count from 1, to a column of rows' numbers.
    pub fn load_pivots<T: Number>(&self, group: &Range<usize>, swaps: &mut Tile<T>) {
        // SAFETY: it is one of our elements, and any bits are an `i32`.
        let load = |pivot: *mut i32, row: &mut T| *row = T::real(f64::from(unsafe { pivot.read() }) - 1.0);
        self.column_of_indices().visit(group, swaps, load);
    }

    pub fn store_pivots<T: Number>(&self, group: &Range<usize>, swaps: &mut Tile<T>) {
        // SAFETY: it is one of our elements.
        let store = |pivot: *mut i32, row: &mut T| unsafe { pivot.write(row.re() as i32 + 1) };
        self.column_of_indices().visit(group, swaps, store);
    }

    fn column_of_indices(&self) -> Self {
        assert!(self.format().bytes() == size_of::<i32>());
        Self { region: self.region.transposed(), ..*self }
    }

    /// Sets entry `k` of a row of `i32`.
    #[cfg(feature = "decompositions")]
    pub fn set_index(&self, matrix: usize, k: usize, value: i32) {
        // SAFETY: it is one of our elements.
        unsafe { self.element::<i32>(matrix, 0, k).write(value) }
    }

    #[inline(always)]
    fn element<S>(&self, matrix: usize, i: usize, j: usize) -> *mut S {
        let Shape { rows, columns, .. } = self.shape();
        assert!(
            i < rows
                && j < columns
                && (j <= i || !self.region.packed)
                && size_of::<S>() == self.format().bytes()
        );
        ptr::with_exposed_provenance_mut(Region { address: self.start(matrix), ..self.region }.at(0, i, j))
    }

    #[inline(always)]
    fn start(&self, matrix: usize) -> usize {
        assert!(matrix < self.shape().count);
        match self.places {
            Some(places) => self.region.address + places[matrix].offset as usize * self.format().bytes(),
            None => self.region.at(matrix, 0, 0),
        }
    }

    #[inline(always)]
    fn runs<'b, T: Number>(&'b self, group: &Range<usize>, tile: &'b mut Tile<T>) -> Option<Runs<'b, T>> {
        Runs::of(&self.region, self.part, group, tile).filter(|_| self.places.is_none())
    }

    #[inline(always)]
    fn half_floats(&self, group: &Range<usize>) -> Option<HalfFloats> {
        let are_whole = self.format().bytes() == 2 && self.part == Part::All && self.is_evenly_spaced();
        if are_whole { HalfFloats::of(&self.region, group) } else { None }
    }

    fn is_evenly_spaced(&self) -> bool {
        self.places.is_none() && !self.region.packed
    }

    /// # Safety
    ///
    /// With `STORE`, the group must be ours to write.
    #[inline(always)]
    unsafe fn copy_squares<L: Lanes, const N: usize, const STORE: bool>(
        &self,
        lanes: L,
        first: usize,
        squares: &mut [[L::Vector; N]; N],
    ) {
        let Shape { count, rows, columns } = self.shape();
        assert!(self.is_plain::<L::Number>() && first + L::WIDTH <= count && (rows, columns) == (N, N));
        // SAFETY: by the assertion, the group is within our region, which is live.
        if unsafe { runs::copy_squares::<L, N, STORE>(lanes, &self.region, first, squares) } {
            return;
        }
        let values = bytemuck::cast_slice_mut(squares.as_flattened_mut());
        // SAFETY: it is one of our elements.
        let pair = |element: *mut L::Number, value: &mut L::Number| unsafe {
            if STORE { element.write(*value) } else { *value = element.read() }
        };
        Self { part: Part::All, ..*self }.visit_across(first, [N, N, N, L::WIDTH], values, &pair);
    }

    /// [`visit`](Self::visit) for a whole group that is evenly spaced. It is fast if `width` is a constant.
    #[inline(always)]
    fn visit_across<S, T>(
        &self,
        first: usize,
        [rows, columns, stride, width]: [usize; 4],
        values: &mut [T],
        pair: &impl Fn(*mut S, &mut T),
    ) {
        let Region { address, shape, strides, .. } = self.region;
        assert!(first + width <= shape.count && (rows, columns) == (shape.rows, shape.columns));
        let start = step(ptr::with_exposed_provenance_mut(address), first, strides.matrix);
        for i in 0..rows {
            for j in 0..self.part.len(i, columns) {
                let element = step(step(start, i, strides.row), j, strides.column);
                let lanes = values[(j * stride + i) * width..][..width].iter_mut().enumerate();
                // With its stride a constant, a structure of arrays moves a vector at a time.
                match strides.matrix {
                    1 => lanes.for_each(|(lane, value)| pair(step(element, lane, 1), value)),
                    matrix => lanes.for_each(|(lane, value)| pair(step(element, lane, matrix), value)),
                }
            }
        }
    }

    /// Pairs each element of the part with its value in the tile.
    #[inline(always)]
    fn visit<S, T: Number>(&self, group: &Range<usize>, tile: &mut Tile<T>, pair: impl Fn(*mut S, &mut T)) {
        let Shape { rows, columns, .. } = self.shape();
        let Tile { stride, width, .. } = *tile;
        assert!((tile.rows, tile.columns) == (rows, columns));
        let is_across = rows * columns <= MOST_ELEMENTS_ACROSS || self.region.strides.matrix == 1;
        if group.len() == width && is_across && self.is_evenly_spaced() {
            let (first, values) = (group.start, tile.values_mut());
            match width {
                4 => return self.visit_across(first, [rows, columns, stride, 4], values, &pair),
                8 => return self.visit_across(first, [rows, columns, stride, 8], values, &pair),
                16 => return self.visit_across(first, [rows, columns, stride, 16], values, &pair),
                _ => {}
            }
        }
        self.visit_by_rows(group, tile, pair);
    }

    /// It takes one row of every matrix before the next, so that the tile's row stays in cache.
    #[inline(never)]
    fn visit_by_rows<S, T: Number>(
        &self,
        group: &Range<usize>,
        tile: &mut Tile<T>,
        pair: impl Fn(*mut S, &mut T),
    ) {
        let Shape { rows, columns, .. } = self.shape();
        let Tile { stride, width, .. } = *tile;
        assert!(group.len() <= width && (tile.rows, tile.columns) == (rows, columns));
        let values = tile.values_mut().as_mut_ptr();
        let mut starts = [0; MAX_WIDTH];
        starts.iter_mut().zip(group.clone()).for_each(|(start, matrix)| *start = self.start(matrix));

        let elements = |row: usize, lane: usize| {
            let offset = self.region.at(0, row, 0).wrapping_sub(self.region.address);
            ptr::with_exposed_provenance_mut::<S>(starts[lane].wrapping_add(offset))
        };
        let places = |row: usize, lane: usize| Places {
            first: values.wrapping_add(row * width + lane),
            value_step: stride * width,
            element_step: self.region.strides.column,
        };
        // Rows go abreast where they are neighbours in the tile: across its lanes, or down its only one.
        let (lanes_abreast, rows_abreast) =
            (group.len() / ABREAST * ABREAST, if width == 1 { rows / ABREAST * ABREAST } else { 0 });
        for row in 0..rows {
            let len = self.part.len(row, columns);
            let shared = if row < rows_abreast { self.part.len(row - row % ABREAST, columns) } else { 0 };
            // SAFETY: by the assertion, the lanes, the rows and the columns are within the tile.
            unsafe {
                if row < rows_abreast && row % ABREAST == 0 {
                    places(row, 0).visit::<S, ABREAST>(from_fn(|i| elements(row + i, 0)), 0..shared, &pair);
                }
                for lane in (0..lanes_abreast).step_by(ABREAST) {
                    places(row, lane).visit::<S, ABREAST>(
                        from_fn(|i| elements(row, lane + i)),
                        0..len,
                        &pair,
                    );
                }
                for lane in lanes_abreast..group.len() {
                    places(row, lane).visit([elements(row, lane)], shared..len, &pair);
                }
            }
        }
    }
}

/// Wraps, because the stride of a dimension with one element is arbitrary.
#[inline(always)]
pub fn step<S>(from: *mut S, steps: usize, stride: isize) -> *mut S {
    from.wrapping_offset((steps as isize).wrapping_mul(stride))
}

/// Where some rows go in a tile: side by side, with column 0 at `first`.
struct Places<T> {
    first: *mut T,
    /// From one column to the next, in the tile and in the caller's memory.
    value_step: usize,
    element_step: isize,
}

impl<T> Places<T> {
    /// # Safety
    ///
    /// The places of these `columns` of `N` rows must lie in a tile that nothing else uses.
    #[inline(always)]
    unsafe fn visit<S, const N: usize>(
        self,
        rows: [*mut S; N],
        columns: Range<usize>,
        pair: &impl Fn(*mut S, &mut T),
    ) {
        for j in columns {
            // SAFETY: the caller vouches that column `j` of these rows lies in the tile.
            let values = unsafe { &mut *self.first.add(j * self.value_step).cast::<[T; N]>() };
            for (row, value) in rows.into_iter().zip(values) {
                pair(step(row, j, self.element_step), value);
            }
        }
    }
}
