use core::array;

use super::{Factor, Sums, Warps, for_each_in_block, group_and_member};
use crate::arch::mma::mma_f64;

/// Sums of `f64` products on the tensor cores, at full precision: `DOWN` by `ACROSS` warps, each
/// with `R` by `C` blocks of 16x8.
pub struct DoubleSums<
    const DOWN: u32,
    const ACROSS: u32,
    const R: usize,
    const C: usize,
    const HOPPER: bool = false,
>([[[f64; 4]; C]; R]);

impl<const DOWN: u32, const ACROSS: u32, const R: usize, const C: usize, const HOPPER: bool> Sums
    for DoubleSums<DOWN, ACROSS, R, C, HOPPER>
{
    type Real = f64;
    type Team = Warps<DOWN, ACROSS>;
    const ROWS: u32 = 16 * R as u32 * DOWN;
    const COLUMNS: u32 = 8 * C as u32 * ACROSS;
    const CAPABILITY: u32 = if HOPPER { 90 } else { 80 };

    fn zero() -> Self {
        Self([[[0.0; 4]; C]; R])
    }

    fn add_product(&mut self, a: Factor, b: Factor, depth: u32) {
        let (i, j) = Self::Team::origin(16 * R as u32, 8 * C as u32);
        let (g, t) = group_and_member();
        for step in 0..depth.div_ceil(4) {
            let k = 4 * step + t;
            let element = |factor: Factor, row: u32| match factor.padded || k < depth {
                true => factor.image.load(factor.row_address(row + g) + k * factor.image.column),
                false => 0.0,
            };
            let a_k: [_; R] =
                array::from_fn(|r| [element(a, i + 16 * r as u32), element(a, i + 16 * r as u32 + 8)]);
            let b_k: [_; C] = array::from_fn(|c| element(b, j + 8 * c as u32));
            for r in 0..R {
                for c in 0..C {
                    mma_f64::<HOPPER>(a_k[r], b_k[c], &mut self.0[r][c]);
                }
            }
        }
    }

    fn for_each(&mut self, mut body: impl FnMut(u32, u32, &mut f64)) {
        let (i, j) = Self::Team::origin(16 * R as u32, 8 * C as u32);
        for c in 0..C {
            for r in 0..R {
                for_each_in_block(&mut self.0[r][c], i + 16 * r as u32, j + 8 * c as u32, &mut body);
            }
        }
    }
}
