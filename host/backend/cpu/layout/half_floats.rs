//! Converts a group of 16-bit matrices as one slice, which is several times faster than an element at a time.

use std::cell::RefCell;
use std::ops::Range;
use std::{ptr, slice};

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use warpmat_kernels::abi::Format;

use crate::base::region::Region;

/// This bounds the copy that each thread keeps, at 256 KiB.
const MOST_ELEMENTS: usize = 1 << 16;

/// Fewer go faster one by one, as a `bf16` converts with little more than a shift.
const LEAST_OF_BF16: usize = 128;

thread_local! {
    static WIDENED: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

/// Matrices of `f16` or `bf16` that fill their memory, with no gaps.
pub struct HalfFloats(Region);

impl HalfFloats {
    /// The matrices `group` of a 16-bit `region` that is not packed.
    #[inline(always)]
    pub fn of(region: &Region, group: &Range<usize>) -> Option<Self> {
        assert!(group.end <= region.shape.count);
        let least = if region.format == Format::Bf16 { LEAST_OF_BF16 } else { 1 };
        if !(least..=MOST_ELEMENTS).contains(&(group.len() * region.shape.rows * region.shape.columns)) {
            return None;
        }
        let region = region.matrices(group.clone());
        (region.is_contiguous() || region.transposed().is_contiguous()).then_some(Self(region))
    }

    /// Gives `reader` the same matrices in `f32`.
    ///
    /// # Safety
    ///
    /// They must be live.
    pub unsafe fn read(self, reader: &mut dyn FnMut(Region)) {
        // SAFETY: the matrices are this run, and any bits are a `u16`.
        let bits = unsafe { slice::from_raw_parts(self.start(), self.0.shape.len()) };
        self.with_buffer(|widened| {
            match self.0.format == Format::F16 {
                true => bytemuck::cast_slice::<_, f16>(bits).convert_to_f32_slice(widened),
                false => bytemuck::cast_slice::<_, bf16>(bits).convert_to_f32_slice(widened),
            }
            reader(self.laid_over(widened));
        });
    }

    /// Rounds and stores the `f32` matrices that `writer` fills.
    ///
    /// # Safety
    ///
    /// The matrices must be live, and ours to write.
    pub unsafe fn write(self, writer: &mut dyn FnMut(Region)) {
        // SAFETY: the matrices are this run, which nothing else uses.
        let bits = unsafe { slice::from_raw_parts_mut(self.start(), self.0.shape.len()) };
        self.with_buffer(|widened| {
            writer(self.laid_over(widened));
            match self.0.format == Format::F16 {
                true => bytemuck::cast_slice_mut::<_, f16>(bits).convert_from_f32_slice(widened),
                false => bytemuck::cast_slice_mut::<_, bf16>(bits).convert_from_f32_slice(widened),
            }
        });
    }

    fn start(&self) -> *mut u16 {
        ptr::with_exposed_provenance_mut(self.0.address)
    }

    fn with_buffer(&self, work: impl FnOnce(&mut [f32])) {
        WIDENED.with_borrow_mut(|buffer| {
            let len = self.0.shape.len();
            buffer.resize(len.max(buffer.len()), 0.0);
            work(&mut buffer[..len]);
        });
    }

    fn laid_over(&self, widened: &mut [f32]) -> Region {
        Region { address: widened.as_mut_ptr().expose_provenance(), format: Format::F32, ..self.0 }
    }
}
