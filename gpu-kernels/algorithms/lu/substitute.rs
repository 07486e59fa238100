//! Forward and back substitution, on right-hand sides in registers.

use core::array;

use super::factors::Factors;
use crate::arch::stay_rolled;
use crate::layout::team::Team;
use crate::number::{Divisor, Number};

impl<T: Number, L: Team, const R: usize> Factors<T, L, R> {
    /// U⁻¹ L⁻¹ X, where each column of lanes of `K` has `W` columns of X, dealt out `H` rows a lane.
    ///
    /// `sources` are those rows' [`source_rows`](Self::source_rows). The bits do not depend on `K`.
    pub fn substitute<K: Team, const H: usize, const W: usize>(
        &self,
        sources: [u32; H],
        mut x: [[T; W]; H],
    ) -> [[T; W]; H] {
        let steps =
            |register: usize| register as u32 * K::DOWN..self.rows.min((register as u32 + 1) * K::DOWN);
        let subtract = |x: &mut [[T; W]; H], r: usize, k: u32, x_k: [T; W], wanted: bool| {
            let factor = self.get(sources[r], k);
            x[r] = array::from_fn(|w| if wanted { factor.fma(-x_k[w], x[r][w]) } else { x[r][w] });
        };
        for register in 0..H {
            for k in steps(register) {
                stay_rolled();
                let x_k = x[register].map(|value| K::from_row(value, k));
                for r in 0..H {
                    if r >= register {
                        subtract(&mut x, r, k, x_k, r > register || K::dealt_row(r) > k);
                    }
                }
            }
        }
        for register in (0..H).rev() {
            let diagonal =
                Divisor::new(self.get(sources[register], K::dealt_row(register).min(self.rows - 1)));
            for k in steps(register).rev() {
                stay_rolled();
                let x_k = x[register].map(|value| K::from_row(diagonal.divide(value), k));
                for r in 0..H {
                    if r <= register {
                        subtract(&mut x, r, k, x_k, r < register || K::dealt_row(r) < k);
                    }
                }
                x[register] = if K::dealt_row(register) == k { x_k } else { x[register] };
            }
        }
        x
    }
}
