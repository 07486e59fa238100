use core::array;
use core::marker::PhantomData;

use super::{Factor, Sums};
use crate::arch::opaque;
use crate::real::Real;
use crate::team::Team;

/// Sums by fused multiply-add in ascending k, `R` by `C` a lane, with rows and columns dealt out in turn.
pub struct ScalarSums<T, L, const R: usize, const C: usize>([[T; C]; R], PhantomData<L>);

impl<T: Real, L: Team, const R: usize, const C: usize> Sums for ScalarSums<T, L, R, C> {
    type Real = T;
    type Team = L;
    const ROWS: u32 = R as u32 * L::DOWN;
    const COLUMNS: u32 = C as u32 * L::ACROSS;

    fn zero() -> Self {
        Self([[T::ZERO; C]; R], PhantomData)
    }

    fn add_product(&mut self, a: Factor, b: Factor, depth: u32) {
        let a_rows: [u32; R] = array::from_fn(|r| a.row_address(L::dealt_row(r)));
        let b_rows: [u32; C] = array::from_fn(|c| b.row_address(L::dealt_column(c)));
        for k in 0..opaque(depth) {
            let a_k: [T; R] = array::from_fn(|r| a.image.load(a_rows[r] + k * a.image.column));
            let b_k: [T; C] = array::from_fn(|c| b.image.load(b_rows[c] + k * b.image.column));
            for r in 0..R {
                for c in 0..C {
                    self.0[r][c] = a_k[r].fma(b_k[c], self.0[r][c]);
                }
            }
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
