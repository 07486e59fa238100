//! The product of a mixed batch with a vector. Each element is used once, so nothing goes to a tile.

use std::ops::Range;
use std::{ptr, slice};

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::mixed::Place;

use super::number::Number;
use super::plan::share;
use crate::Result;
use crate::backend::SizeClass;
use crate::backend::cpu::layout::stored::{Stored, meets, with_stored};
use crate::base::region::Region;

/// A row has so many sums, which fill a vector.
const SUMS: usize = 4;

/// # Safety
///
/// As for [`Operations::matvec_mixed`](crate::backend::Operations::matvec_mixed).
pub(super) unsafe fn matvec<T: Number>(classes: &[SizeClass], operands: [Region; 3]) -> Result<()> {
    classes.iter().try_for_each(|&SizeClass { n, count, places }| {
        // SAFETY: the class has these places.
        let places: &[Place] = unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(places), count) };
        share(count, 1, n * n * size_of::<T>(), &|matrices: Range<usize>| {
            with_stored!(operands[0].format, S => if const { meets::<S, T>() } {
                // SAFETY: the operands hold `S`, and each place is one task's.
                places[matrices].iter().for_each(|place| unsafe { multiply::<T, S>(n, place, operands) });
            });
            Ok(())
        })
    })
}

/// # Safety
///
/// The operands must hold `S`, and have a matrix of order `n` at `place`. Its part of `y` must be this thread's.
unsafe fn multiply<T: Number, S: Stored>(n: usize, place: &Place, [a, x, y]: [Region; 3]) {
    let start = |flat: Region, first: u64| {
        ptr::with_exposed_provenance_mut::<S>(flat.address).wrapping_add(first as usize)
    };
    // SAFETY: the caller vouches for the three parts.
    let (matrix, vector, result) = unsafe {
        (
            slice::from_raw_parts(start(a, place.offset), n * n),
            slice::from_raw_parts(start(x, place.first_row), n),
            slice::from_raw_parts_mut(start(y, place.first_row), n),
        )
    };
    let term = |left: S, right: S| {
        left.widen::<T>().conj_if(a.conjugated) * right.widen::<T>().conj_if(x.conjugated)
    };
    let (xs, last_xs) = vector.as_chunks::<SUMS>();
    for (row, result) in matrix.chunks_exact(n).zip(result) {
        let ((elements, last), mut sums) = (row.as_chunks::<SUMS>(), [T::zeroed(); SUMS]);
        for (elements, xs) in elements.iter().zip(xs) {
            (0..SUMS).for_each(|i| sums[i] += term(elements[i], xs[i]));
        }
        let rest = last.iter().zip(last_xs).map(|(&element, &x)| term(element, x));
        *result = S::narrow(sums.into_iter().chain(rest).fold(T::zeroed(), T::add).conj_if(y.conjugated));
    }
}
