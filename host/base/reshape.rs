//! The same elements, in the same row-major order, under another shape.

use arrayvec::ArrayVec;

use super::checks::check_len;
use super::region::Region;
use crate::{Error, Result, Shape, Strides};

impl Region {
    pub fn reshaped(self, shape: Shape) -> Result<Self> {
        let operation = "reshape";
        check_len(operation, "shape", self.shape.len(), shape.checked_len(operation, self.format.bytes())?)?;
        if self.is_contiguous() {
            return Ok(Self { shape, strides: Strides::row_major(shape), ..self });
        }
        let strides = self.strides_for(shape).ok_or_else(|| {
            let (from, strides) = (self.shape, self.strides);
            let what =
                format!("going from shape {from} with strides {strides} to shape {shape} without a `copy`");
            Error::Unsupported { operation, what }
        })?;
        Ok(Self { shape, strides, ..self })
    }

    /// Each new dimension must lie within one run of evenly spaced elements.
    fn strides_for(&self, shape: Shape) -> Option<Strides> {
        let (mut runs, mut strides) = (self.runs().into_iter(), [0; 3]);
        let (mut left, mut stride) = (1, 0);
        for (axis, extent) in [shape.count, shape.rows, shape.columns].into_iter().enumerate().rev() {
            if left == 1 && extent > 1 {
                (left, stride) = runs.next()?;
            }
            if !left.is_multiple_of(extent) {
                return None;
            }
            strides[axis] = stride;
            // Wrapping, because the stride past the end of a run is never taken.
            (left, stride) = (left / extent, stride.wrapping_mul(extent as isize));
        }
        Some(Strides::new(strides[0], strides[1], strides[2]))
    }

    /// The extents and strides from the columns up, with dimensions that continue each other joined.
    fn runs(&self) -> ArrayVec<(usize, isize), 3> {
        let mut runs = ArrayVec::<(usize, isize), 3>::new();
        for (extent, stride) in self.dimensions().into_iter().rev().filter(|&(extent, _)| extent > 1) {
            match runs.last_mut() {
                Some((len, step)) if step.checked_mul(*len as isize) == Some(stride) => *len *= extent,
                _ => runs.push((extent, stride)),
            }
        }
        runs
    }
}
