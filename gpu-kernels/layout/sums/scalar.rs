use core::array;
use core::marker::PhantomData;

use super::{Factor, Sums};
use crate::arch::opaque;
use crate::layout::team::Team;
use crate::number::Number;

/// Sums by fused multiply-add in ascending k, `R` by `C` a lane, with rows and columns dealt out in turn.
pub struct ScalarSums<T, L, const R: usize, const C: usize>([[T; C]; R], PhantomData<L>);

impl<T: Number, L: Team, const R: usize, const C: usize> Sums for ScalarSums<T, L, R, C> {
    type Number = T;
    type Team = L;
    const ROWS: u32 = R as u32 * L::DOWN;
    const COLUMNS: u32 = C as u32 * L::ACROSS;

    fn zero() -> Self {
        Self([[T::ZERO; C]; R], PhantomData)
    }

    fn add_product(&mut self, a: Factor, b: Factor, depth: u32) {
        // Hidden from rustc, a row's address and k's offset stay two registers, which the load adds.
        let hide = |factor: Factor, value: u32| if factor.padded { value } else { opaque(value) };
        let a_rows: [u32; R] = array::from_fn(|r| hide(a, a.row_address(L::dealt_row(r))));
        let b_rows: [u32; C] = array::from_fn(|c| hide(b, b.row_address(L::dealt_column(c))));
        let mut add = |k: u32| {
            let (a_offset, b_offset) = (hide(a, k * a.view.column), hide(b, k * b.view.column));
            let a_k: [T; R] = array::from_fn(|r| a.load(a_rows[r] + a_offset));
            let b_k: [T; C] = array::from_fn(|c| b.load(b_rows[c] + b_offset));
            for r in 0..R {
                for c in 0..C {
                    self.0[r][c] = a_k[r].fma(b_k[c], self.0[r][c]);
                }
            }
        };
        // Two steps a turn let the loads of one hide behind the sums of the other.
        let steps = if a.padded && b.padded { 2 } else { 1 };
        for turn in 0..opaque(depth / steps) {
            (0..steps).for_each(|step| add(turn * steps + step));
        }
    }

    fn for_each(&mut self, mut body: impl FnMut(u32, u32, &mut T)) {
        for c in 0..C {
            for r in 0..R {
                body(L::dealt_row(r), L::dealt_column(c), &mut self.0[r][c]);
            }
        }
    }
}
