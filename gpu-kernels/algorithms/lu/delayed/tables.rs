//! What an elimination records of each row and each step.

use crate::algorithms::lu::pivot::RowOrder;
use crate::arch::shared::dynamic_shared_mem;
use crate::layout::delayed::{Delayed, Patch};
use crate::layout::team::Team;
use crate::number::Number;

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Delayed<T, L, P, W, ON_CHIP> {
    fn table(index: u32) -> u32 {
        dynamic_shared_mem() + Self::TABLES + index * 4 * L::SIZE
    }

    pub fn order() -> RowOrder {
        RowOrder(Self::table(0))
    }

    /// The address of the row that step `k` exchanged with row `k`.
    pub fn exchange_at(k: u32) -> u32 {
        Self::table(1) + 4 * k
    }

    pub(super) fn scales_table() -> u32 {
        Self::table(2)
    }

    pub fn pivot_at(k: u32) -> u32 {
        Self::table(3) + k * T::BYTES
    }

    pub fn pivot(k: u32) -> T {
        T::load_shared(Self::pivot_at(k))
    }

    pub fn steps(&self) -> u32 {
        self.work.rows.min(self.work.columns)
    }
}
