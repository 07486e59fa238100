//! Copies between layouts, bit for bit but for the signs of conjugates.

use std::ops::{BitXor, Shl};
use std::ptr;

use bytemuck::Pod;
use warpmat_kernels::abi::Format;

use crate::backend::cpu::plan::share;
use crate::base::region::Region;
use crate::{Fill, Result, Shape};

/// # Safety
///
/// The regions must be live and disjoint, with one format and one shape. A packed `target` takes the
/// lower triangle, and `fill` completes a packed `source` in a full `target`.
pub(crate) unsafe fn copy(source: Region, target: Region, fill: Fill) -> Result<()> {
    let bytes = source.format.bytes();
    let Shape { count, rows, columns } = source.shape;
    let alike = (source.packed, source.conjugated) == (target.packed, target.conjugated)
        && source.is_contiguous()
        && target.is_contiguous();
    share(count, 1, rows * columns * bytes, &|matrices| {
        let (source, target) = (source.matrices(matrices.clone()), target.matrices(matrices));
        // SAFETY: the regions are live and disjoint, and these matrices are this task's alone.
        unsafe {
            match source.format {
                _ if alike => ptr::with_exposed_provenance_mut::<u8>(target.address).copy_from(
                    ptr::with_exposed_provenance(source.address),
                    source.as_stored().shape.len() * bytes,
                ),
                Format::F16 | Format::Bf16 => copy_elements::<u16, 1>(source, target, fill),
                Format::F32 => copy_elements::<u32, 1>(source, target, fill),
                Format::F64 => copy_elements::<u64, 1>(source, target, fill),
                #[cfg(feature = "complex")]
                Format::C64 => copy_elements::<u32, 2>(source, target, fill),
                #[cfg(feature = "complex")]
                Format::C128 => copy_elements::<u64, 2>(source, target, fill),
            }
        }
        Ok(())
    })
}

/// # Safety
///
/// As for [`copy`], with elements of so many `PARTS`, each the size of `Bits`.
unsafe fn copy_elements<
    Bits: Pod + From<u8> + BitXor<Output = Bits> + Shl<usize, Output = Bits>,
    const PARTS: usize,
>(
    source: Region,
    target: Region,
    fill: Fill,
) {
    let Shape { count, rows, columns } = source.shape;
    for matrix in 0..count {
        for i in 0..rows {
            for j in 0..if target.packed { i + 1 } else { columns } {
                let from = match (source.packed && j > i, fill) {
                    (false, _) => Some(source.at(matrix, i, j)),
                    (true, Fill::Mirror) => Some(source.at(matrix, j, i)),
                    (true, Fill::Zero) => None,
                };
                // SAFETY: it is an element of the source.
                let read = |from| unsafe { *ptr::with_exposed_provenance(from) };
                let mut bits = from.map_or([Bits::zeroed(); PARTS], read);
                if let Some(imaginary) = bits.get_mut(1).filter(|_| from.is_some()) {
                    let is_mirror = source.packed && fill == Fill::Mirror;
                    if is_mirror && i == j {
                        *imaginary = Bits::zeroed();
                    } else if source.conjugated ^ target.conjugated ^ (is_mirror && j > i) {
                        *imaginary = *imaginary ^ (Bits::from(1) << (8 * size_of::<Bits>() - 1));
                    }
                }
                // SAFETY: it is an element of the target.
                unsafe {
                    ptr::with_exposed_provenance_mut::<[Bits; PARTS]>(target.at(matrix, i, j)).write(bits)
                };
            }
        }
    }
}
