//! The factors and the pivots in LAPACK's format.

use core::array;

use super::factors::Factors;
use crate::abi::{NOT_FINITE, Strided};
use crate::arch::memory::Word;
use crate::arch::{opaque, stay_rolled};
use crate::layout::team::Team;
use crate::layout::view::{SharedView, strided};
use crate::number::{Number, chunk_of};

impl<T: Number, L: Team, const R: usize> Factors<T, L, R> {
    /// Writes each step's exchange, counted from 1.
    ///
    /// # Safety
    ///
    /// For a live team, `pivots` must be an output with a row of one `i32` a step.
    pub unsafe fn store_pivots(&self, pivots: Strided) {
        let steps = if self.live { self.rows.min(self.columns) } else { 0 };
        // SAFETY: only a live team has steps.
        unsafe { self.order().store_exchanges(pivots, strided(L::lane(), steps, L::SIZE)) };
    }

    /// Puts the rows in their order in `target`, which may lie over them. So all pass through the
    /// registers, `C` consecutive columns a lane.
    pub fn store<const C: usize>(self, target: SharedView) {
        L::sync();
        if self.live && self.status == NOT_FINITE {
            for k in strided(L::lane(), self.columns, L::SIZE) {
                for i in 0..self.rows {
                    stay_rolled();
                    T::NAN.store_shared(self.at(i, k));
                }
            }
        }
        L::sync();
        let (sources, first) = (self.source_rows::<L, R>(), L::column() * C as u32);
        let column = |c: usize| (first + c as u32).min(self.columns - 1);
        let values: [[T; R]; C] = array::from_fn(|c| array::from_fn(|r| self.get(sources[r], column(c))));
        L::sync();

        let starts: [u32; R] = array::from_fn(|r| opaque(target.at(L::dealt_row(r), first)));
        let exists = |r: usize, c: usize| {
            self.live & (L::dealt_row(r) < self.rows) & (first + (c as u32) < self.columns)
        };
        if C.is_multiple_of(T::IN_A_CHUNK) && target.has_chunks(self.columns, T::BYTES) {
            for index in 0..C / T::IN_A_CHUNK {
                let c = index * T::IN_A_CHUNK;
                for r in 0..R {
                    let chunk = chunk_of(|element| values[c + element][r]);
                    store_if(exists(r, c), chunk, starts[r] + c as u32 * T::BYTES);
                }
            }
        } else {
            for c in 0..C {
                let offset = c as u32 * target.column;
                (0..R).for_each(|r| store_if(exists(r, c), values[c][r], starts[r] + offset));
            }
        }
    }
}

fn store_if(wanted: bool, word: impl Word, address: u32) {
    if wanted {
        word.store_shared(address);
    }
}
