//! The small steps between calls, in the one form in which every back end computes them.

use std::cmp::Reverse;

use warpmat_kernels::abi::{Format, Formula, Scaling};

use super::Job;
use crate::base::region::Region;
use crate::{Shape, Strides};

/// A formula and its operands, which are all of one shape. Row-major order is the best for the target.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub formula: Formula,
    pub scaling: Scaling,
    pub x: Option<Region>,
    pub y: Option<Region>,
    pub target: Region,
}

const UNSCALED: Scaling = Scaling { alpha: 1.0, beta: 1.0 };

impl Step {
    pub fn identity(job: &Job<'_>) -> Self {
        let [target] = job.operands();
        let is_column_major = target.strides.row.unsigned_abs() < target.strides.column.unsigned_abs();
        let target = if is_column_major { target.transposed() } else { target };
        Self { formula: Formula::Identity, scaling: UNSCALED, x: None, y: None, target }
    }

    pub fn convert(job: &Job<'_>) -> Self {
        let [source, target] = in_order_of_last(job.operands());
        Self { formula: Formula::Convert, scaling: UNSCALED, x: Some(source), y: None, target }
    }

    pub fn axpby(job: &Job<'_>, alpha: f64, beta: f64) -> Self {
        let [x, y] = in_order_of_last(job.operands());
        let reads_y = if y.format.real() == Format::F64 { beta != 0.0 } else { beta as f32 != 0.0 };
        let formula = if reads_y { Formula::Sum } else { Formula::Scale };
        Self { formula, scaling: Scaling { alpha, beta }, x: Some(x), y: reads_y.then_some(y), target: y }
    }

    pub fn elementwise_product(job: &Job<'_>) -> Self {
        let [a, b, target] = in_order_of_last(job.operands());
        Self { formula: Formula::Product, scaling: UNSCALED, x: Some(a), y: Some(b), target }
    }

    /// The format to compute in, which holds every operand's elements exactly.
    pub fn format(&self) -> Format {
        let is_wide = self.operands().any(|operand| operand.format.real() == Format::F64);
        #[cfg(feature = "complex")]
        if self.target.format.is_complex() {
            return if is_wide { Format::C128 } else { Format::C64 };
        }
        if is_wide { Format::F64 } else { Format::F32 }
    }

    pub fn operands(&self) -> impl Iterator<Item = Region> {
        [self.x, self.y, Some(self.target)].into_iter().flatten()
    }
}

/// Reorders the dimensions of all the regions alike, so that the strides of the last one descend.
fn in_order_of_last<const N: usize>(regions: [Region; N]) -> [Region; N] {
    let (last, mut order) = (regions[N - 1].dimensions(), [0, 1, 2]);
    order.sort_by_key(|&axis| (last[axis].0 > 1, Reverse(last[axis].1.unsigned_abs())));
    regions.map(|region| {
        let [(count, matrix), (rows, row), (columns, column)] = order.map(|axis| region.dimensions()[axis]);
        Region {
            shape: Shape::new(count, rows, columns),
            strides: Strides::new(matrix, row, column),
            ..region
        }
    })
}
