//! Multiplies out the merges of divide and conquer, for a few rows of the vectors, with a thread for each column.
//!
//! The rows start as those of the identity, and spread over the nodes that hold them. No merge's matrix is ever
//! stored: a thread works its column's elements out as it needs them.

use core::array;

use super::merge::{Merged, Node};
use crate::abi::decomposition::Records;
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::pack::Pack;
use crate::layout::record::Record;
use crate::layout::work_area::{List, Shared};
use crate::number::Real;
use crate::number::real::root_and_reciprocal;

/// `P` packs of one column.
pub struct Rows<T, const P: usize>(pub [Pack<T>; P]);

impl<T: Real, const P: usize> Rows<T, P> {
    pub const COUNT: u32 = P as u32 * Pack::<T>::LEN;
    /// In shared memory, a column's packs are followed by its pole and its weight.
    pub const COLUMN_BYTES: u32 = (P as u32 + 1) * Chunk::BYTES;

    /// From row `top` on, in the last merge's column `j`, which idles if it is past the matrix.
    pub fn of_vectors(record: Record<T>, is_left: bool, top: u32, j: u32) -> Self {
        let (n, unit) = (record.n, |_, i| if top + i == j { T::ONE } else { T::ZERO });
        let mut rows = Self(array::from_fn(|p| Pack::zero().map(p as u32, unit)));
        // The columns in which the rows are not zero.
        let mut filled = top..n.min(top + Self::COUNT);
        for depth in (0..Records::levels(n)).rev() {
            stay_rolled();
            let spread = Node::holding(filled.start, depth, n).start
                ..n.min(Node::holding(filled.end - 1, depth, n).end);
            let node = Node::holding(j.min(n - 1), depth, n);
            let mut merged = Merged::load(record, depth, j.max(spread.start).min(spread.end - 1));
            if is_left {
                merged = Self::on_the_left(merged, j + 1 == node.end);
            }
            if filled.contains(&j) {
                (0..P).for_each(|p| Self::column(j).set_pack(p as u32, rows.0[p]));
                Self::column(j).set_pair(Self::COUNT / 2, [merged.pole, merged.weight]);
            }
            sync_threads();
            if spread.contains(&j) {
                rows = Self::merged(merged, node, filled, j);
            }
            sync_threads();
            filled = spread;
        }
        rows
    }

    fn merged(merged: Merged<T>, node: Node, filled: core::ops::Range<u32>, j: u32) -> Self {
        let mut rows = Self([Pack::zero(); P]);
        for i in node.start.max(filled.start)..node.end.min(filled.end) {
            stay_rolled();
            let [pole, weight] = Self::column(i).pair(Self::COUNT / 2);
            rows.add(i, weight * merged.term(pole, i < j));
        }
        rows.0 = rows.0.map(|pack| Pack::from_fn(|place| pack.get(place) * merged.factor));
        let own = if merged.has_root() { node.middle() } else { j };
        if filled.contains(&own) {
            rows.add(own, merged.own);
        }
        rows
    }

    /// A left vector is the arrow times the right one, over its singular value. A null vector has none.
    fn on_the_left(merged: Merged<T>, is_null: bool) -> Merged<T> {
        let root =
            |square: T| if square > T::ZERO { root_and_reciprocal(square) } else { (T::ZERO, T::ZERO) };
        let factor = if merged.factor == T::ZERO { T::ZERO } else { merged.factor * root(merged.value()).1 };
        let own = if merged.has_root() { merged.root.offset * factor } else { merged.own };
        Merged {
            weight: merged.weight * root(merged.pole).0,
            factor,
            own: if is_null { T::ONE } else { own },
            ..merged
        }
    }

    fn add(&mut self, i: u32, factor: T) {
        (0..P).for_each(|p| self.0[p] = self.0[p].plus(Self::column(i).pack(p as u32), factor));
    }

    fn column(j: u32) -> List<T> {
        List::new(Shared(dynamic_shared_mem() + j * Self::COLUMN_BYTES))
    }
}
