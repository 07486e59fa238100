//! Powers of two that bring each matrix to a size at which no square overflows, and few underflow.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use pulp::Arch;
use warpmat_kernels::abi::decomposition::LEVEL;
use warpmat_kernels::abi::scaling::{ZERO_EXPONENT, exponent, power_of_two};

use super::Field;
use super::small::Arithmetic;
use crate::Result;
use crate::backend::cpu::lanes::{Kernel, Lanes, dispatch};
use crate::backend::cpu::layout::memory::Block;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::MAX_WIDTH;

/// For each lane, the exponent of a power of two.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub(super) struct Scale(pub [i32; MAX_WIDTH]);

// SAFETY: it is an array of integers.
unsafe impl Zeroable for Scale {}
// SAFETY: as above.
unsafe impl Pod for Scale {}

impl Scale {
    /// Divides each lane of `values` by the scale that brings its largest magnitude just below 2 to the [`LEVEL`].
    fn take_from<T: Field>(values: &mut [T], width: usize) -> Self {
        let mut scale = Self::default();
        dispatch(Arch::new(), Normalise { values, width, scale: &mut scale });
        scale
    }

    /// Takes one scale out of all the columns.
    pub fn take<T: Field>(tile: &mut Tile<T>) -> Self {
        let width = tile.width;
        Self::take_from(tile.values_mut(), width)
    }

    /// Takes a scale out of each column.
    pub fn take_each<T: Field>(tile: &mut Tile<T>, scales: &mut [Self]) {
        let width = tile.width;
        for (j, scale) in scales.iter_mut().enumerate() {
            *scale = Self::take_from(columns_of(tile, j..j + 1), width);
        }
    }

    /// Room for a scale for each of so many columns.
    pub fn list(columns: usize) -> Result<Block<Self>> {
        Block::zeros(columns)
    }

    pub fn over(self, divisor: Self) -> Self {
        Self(from_fn(|lane| self.0[lane] - divisor.0[lane]))
    }

    /// Multiplies some columns by it.
    pub fn apply_to<T: Field>(&self, tile: &mut Tile<T>, columns: Range<usize>) {
        let width = tile.width;
        dispatch(Arch::new(), Multiply { values: columns_of(tile, columns), width, scale: self });
    }

    /// Divides each row by its own scale.
    pub fn divide_rows<T: Field>(tile: &mut Tile<T>, scales: &[Self]) {
        for (i, scale) in scales.iter().enumerate() {
            let factors =
                scale.0.map(|exponent| T::Part::real(power_of_two(-exponent.max(1 - f64::MAX_EXP))));
            for j in 0..tile.columns {
                let lanes = tile.across_mut(i, j).iter_mut().zip(factors);
                lanes.for_each(|(value, factor)| *value = value.times(factor));
            }
        }
    }

    /// Multiplies all the columns by it.
    pub fn apply<T: Field>(&self, tile: &mut Tile<T>) {
        self.apply_to(tile, 0..tile.columns);
    }
}

fn columns_of<T: Number>(tile: &mut Tile<T>, columns: Range<usize>) -> &mut [T] {
    let len = tile.stride * tile.width;
    &mut tile.values_mut()[columns.start * len..columns.end * len]
}

/// `width` is that of a vector, or 1.
struct Normalise<'a, T> {
    values: &'a mut [T],
    width: usize,
    scale: &'a mut Scale,
}

impl<T: Field> Kernel<T::Part> for Normalise<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T::Part>>(self, lanes: L) {
        let Self { values, width, scale } = self;
        let mut largest = lanes.splat(0.0);
        for chunk in bytemuck::cast_slice(values).chunks(L::WIDTH) {
            largest = lanes.max(lanes.abs(lanes.load(chunk)), largest);
        }
        let largest = bytemuck::cast_slice::<_, T::Part>(std::slice::from_ref(&largest));
        scale.0.fill(ZERO_EXPONENT);
        for (index, part) in largest.iter().enumerate() {
            scale.0[index / T::PARTS] = scale.0[index / T::PARTS].max(part.exponent());
        }
        if width == 1 {
            scale.0[0] = scale.0[..L::WIDTH].iter().copied().fold(ZERO_EXPONENT, i32::max);
        }
        scale.0 = scale.0.map(|exponent| if exponent == ZERO_EXPONENT { 0 } else { exponent - LEVEL });
        Multiply { values, width, scale: &Scale::default().over(*scale) }.run(lanes);
    }
}

/// It also makes every zero positive. A lane that waits for its neighbours can change the sign of a zero.
struct Multiply<'a, T> {
    values: &'a mut [T],
    width: usize,
    scale: &'a Scale,
}

impl<T: Field> Kernel<T::Part> for Multiply<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T::Part>>(self, lanes: L) {
        // One factor cannot span the type's range.
        let (mut factors, most) = ([[T::Part::real(0.0); MAX_WIDTH]; 2], 1 - exponent(T::TINY));
        let exponents = if self.width == 1 { [self.scale.0[0]; MAX_WIDTH] } else { self.scale.0 };
        for lane in 0..L::WIDTH {
            let whole = exponents[lane / T::PARTS].clamp(-2 * most, 2 * most);
            factors[0][lane] = T::Part::real(power_of_two(whole / 2));
            factors[1][lane] = T::Part::real(power_of_two(whole - whole / 2));
        }
        let (first, second) = (lanes.load(&factors[0]), lanes.load(&factors[1]));
        for chunk in bytemuck::cast_slice_mut(self.values).chunks_mut(L::WIDTH) {
            let scaled = lanes.mul_add(lanes.mul(lanes.load(chunk), first), second, lanes.splat(0.0));
            lanes.store(chunk, scaled);
        }
    }
}
