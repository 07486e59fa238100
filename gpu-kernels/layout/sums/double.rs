use core::array;

use super::{Factor, Sums, Warps, for_each_in_block, group_and_member};
use crate::abi::TURING;
use crate::arch::mma::mma_f64;
use crate::number::Number;

/// Sums of `f64` products on the tensor cores, at full precision: `DOWN` by `ACROSS` warps, each
/// with `R` by `C` blocks of 16x8.
pub struct DoubleSums<
    const DOWN: u32,
    const ACROSS: u32,
    const R: usize,
    const C: usize,
    const HOPPER: bool = false,
    T = f64,
>([[[T; 4]; C]; R]);

impl<
    const DOWN: u32,
    const ACROSS: u32,
    const R: usize,
    const C: usize,
    const HOPPER: bool,
    T: Number<Real = f64>,
> Sums for DoubleSums<DOWN, ACROSS, R, C, HOPPER, T>
{
    type Number = T;
    type Team = Warps<DOWN, ACROSS>;
    const ROWS: u32 = 16 * R as u32 * DOWN;
    const COLUMNS: u32 = 8 * C as u32 * ACROSS;
    const CAPABILITY: u32 = if HOPPER { 90 } else { TURING };

    fn zero() -> Self {
        Self([[[T::ZERO; 4]; C]; R])
    }

    fn add_product(&mut self, a: Factor, b: Factor, depth: u32) {
        let (i, j) = Self::Team::origin(16 * R as u32, 8 * C as u32);
        let (g, t) = group_and_member();
        for step in 0..depth.div_ceil(4) {
            let k = 4 * step + t;
            let element = |factor: Factor, row: u32| match factor.padded || k < depth {
                true => factor.load(factor.row_address(row + g) + k * factor.view.column),
                false => T::ZERO,
            };
            let a_k: [_; R] =
                array::from_fn(|r| [element(a, i + 16 * r as u32), element(a, i + 16 * r as u32 + 8)]);
            let b_k: [_; C] = array::from_fn(|c| element(b, j + 8 * c as u32));
            for r in 0..R {
                for c in 0..C {
                    add_block::<T, HOPPER>(a_k[r], b_k[c], &mut self.0[r][c]);
                }
            }
        }
    }

    fn for_each(&mut self, mut body: impl FnMut(u32, u32, &mut T)) {
        let (i, j) = Self::Team::origin(16 * R as u32, 8 * C as u32);
        for c in 0..C {
            for r in 0..R {
                for_each_in_block(&mut self.0[r][c], i + 16 * r as u32, j + 8 * c as u32, &mut body);
            }
        }
    }
}

/// One step of a 16x8 block. A complex one takes four real ones.
fn add_block<T: Number<Real = f64>, const HOPPER: bool>(a: [T; 2], b: T, sums: &mut [T; 4]) {
    let (mut re, mut im) = (sums.map(T::re), sums.map(T::im));
    mma_f64::<HOPPER>(a.map(T::re), b.re(), &mut re);
    if T::COMPLEX {
        mma_f64::<HOPPER>(a.map(T::re), b.im(), &mut im);
        mma_f64::<HOPPER>(a.map(T::im), -b.im(), &mut re);
        mma_f64::<HOPPER>(a.map(T::im), b.re(), &mut im);
    }
    *sums = array::from_fn(|index| T::new(re[index], im[index]));
}
