//! Copies between layouts, bit for bit.

use std::ptr;

use bytemuck::Pod;
use warpmat_kernels::abi::Format;

use super::plan::share;
use crate::base::region::Region;
use crate::{Fill, Result, Shape};

/// # Safety
///
/// The regions must be live and disjoint, with one format and one shape. A packed `target` takes the
/// lower triangle, and `fill` completes a packed `source` in a full `target`.
pub(crate) unsafe fn copy(source: Region, target: Region, fill: Fill) -> Result<()> {
    let bytes = source.format.bytes();
    let Shape { count, rows, columns } = source.shape;
    let alike = source.packed == target.packed && source.is_contiguous() && target.is_contiguous();
    share(count, 1, rows * columns * bytes, &|matrices| {
        let (source, target) = (source.matrices(matrices.clone()), target.matrices(matrices));
        // SAFETY: the regions are live and disjoint, and these matrices are this task's alone.
        unsafe {
            match source.format {
                _ if alike => ptr::with_exposed_provenance_mut::<u8>(target.address).copy_from(
                    ptr::with_exposed_provenance(source.address),
                    source.as_stored().shape.len() * bytes,
                ),
                Format::F16 | Format::Bf16 => copy_elements::<u16>(source, target, fill),
                Format::F32 => copy_elements::<u32>(source, target, fill),
                Format::F64 => copy_elements::<u64>(source, target, fill),
            }
        }
        Ok(())
    })
}

/// # Safety
///
/// As for [`copy`], with elements the size of `Bits`.
unsafe fn copy_elements<Bits: Pod>(source: Region, target: Region, fill: Fill) {
    let Shape { count, rows, columns } = source.shape;
    for matrix in 0..count {
        for i in 0..rows {
            for j in 0..if target.packed { i + 1 } else { columns } {
                let from = match (source.packed && j > i, fill) {
                    (false, _) => Some(source.at(matrix, i, j)),
                    (true, Fill::Mirror) => Some(source.at(matrix, j, i)),
                    (true, Fill::Zero) => None,
                };
                // SAFETY: both are elements of their regions.
                unsafe {
                    let bits = from.map_or(Bits::zeroed(), |from| *ptr::with_exposed_provenance(from));
                    ptr::with_exposed_provenance_mut::<Bits>(target.at(matrix, i, j)).write(bits);
                }
            }
        }
    }
}
