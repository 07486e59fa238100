//! The values and the vectors of the condensed forms.

use core::array;
use core::marker::PhantomData;

use super::work_matrix;
use crate::Program;
use crate::abi::decomposition::Records;
use crate::abi::large_spectrum::{BasisArgs, BisectionArgs, MERGE_PAIRS, MergeArgs};
use crate::abi::{Geometry, NOT_CONVERGED, NOT_FINITE};
use crate::algorithms::decompositions::large::basis::Rows;
use crate::algorithms::decompositions::large::bisection::Sturm;
use crate::algorithms::decompositions::large::merge::Column;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, thread_idx_x};
use crate::layout::pack::Pack;
use crate::layout::record::{Listed, Record};
use crate::layout::view::strided;
use crate::layout::work_area::{List, Shared};
use crate::number::Real;
use crate::number::scale::Scale;

/// List `index` in shared memory, where each has a pair for `n` columns.
fn pairs<T: Real>(index: u32, n: u32) -> List<T> {
    List::new(Shared(dynamic_shared_mem() + index * n * 2 * T::BYTES))
}

pub struct Bisection<T, const SYMMETRIC: bool>(PhantomData<T>);

impl<T: Real, const SYMMETRIC: bool> Program for Bisection<T, SYMMETRIC> {
    type Args = BisectionArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &BisectionArgs) {
        let (m, block) = (block_idx_x() / args.blocks.max(1), block_idx_x() % args.blocks.max(1));
        // SAFETY: the grid has so many blocks for each matrix, and one thread writes each value.
        let record = unsafe { Record::<T>::new(&args.records, m) };
        if record.is_skipped() {
            return;
        }
        let (n, thread) = (record.n, block * block_dim_x() + thread_idx_x());
        let sturm = Sturm::<T, SYMMETRIC> { pairs: pairs(0, n), n };
        for k in strided(thread_idx_x(), n, block_dim_x()) {
            stay_rolled();
            let [diagonal, above] = [Listed::Diagonal, Listed::Above].map(|list| record.list(list).get(k));
            sturm.pairs.set_pair(k, Sturm::<T, SYMMETRIC>::pair(diagonal, above));
        }
        sync_threads();
        let index = thread >> args.lanes.trailing_zeros();
        let value = sturm.value(index.min(n - 1), args.lanes);
        if index < n && thread & (args.lanes - 1) == 0 {
            let (place, unscaled) = (
                if SYMMETRIC { index } else { n - 1 - index },
                Scale::new(-record.scale_exponent()).apply(value),
            );
            record.list(Listed::Values).set(place, value);
            // SAFETY: the values are an output. Threads that race for a status write the same value.
            unsafe {
                if args.values.is_given() {
                    args.values.holding(T::FORMAT).only(m.into()).set(0u32, place, unscaled);
                    if !unscaled.is_finite() {
                        args.status.write(m.into(), NOT_FINITE);
                    }
                }
            }
        }
    }
}

/// A block a matrix, and a thread a column.
pub struct Merges<T, const SYMMETRIC: bool>(PhantomData<T>);

impl<T: Real, const SYMMETRIC: bool> Program for Merges<T, SYMMETRIC> {
    type Args = MergeArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &MergeArgs) {
        let (m, j, n) = (block_idx_x(), thread_idx_x(), args.records.n);
        // SAFETY: the grid has a block for each matrix, and a thread writes only its column's entries.
        let record = unsafe { Record::<T>::new(&args.records, m) };
        if record.is_skipped() {
            return;
        }
        let lists: [_; MERGE_PAIRS as usize] = array::from_fn(|index| pairs(index as u32, n));
        let (mut column, mut is_finite) = (Column::<T, SYMMETRIC>::new(record, lists, j), true);
        for depth in (0..Records::levels(n)).rev() {
            stay_rolled();
            is_finite &= column.merge(depth);
        }
        let place = column.place();
        if j < n {
            record.list(Listed::Places).set(j, place.min(n - 1));
            if column.mirrors {
                let mirrors = record.list::<u32>(Listed::RightMirrors);
                mirrors.set(j, mirrors.get(j) ^ 1);
            }
            if !is_finite {
                // SAFETY: the matrix has a status. Threads that race for it write the same value.
                unsafe { args.status.write(m.into(), NOT_CONVERGED) };
            }
        }
    }
}

/// A block for each `P` packs of rows, and a thread a column. The geometry has the shared memory of one column.
pub struct Basis<T, const P: usize>(PhantomData<T>);

impl<T: Real, const P: usize> Program for Basis<T, P> {
    type Args = BasisArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: Rows::<T, P>::COUNT,
        scratch: Rows::<T, P>::COLUMN_BYTES,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &BasisArgs) {
        let (j, n, len) = (thread_idx_x(), args.records.n, Pack::<T>::LEN);
        let blocks = n.div_ceil(Self::GEOMETRY.rows).max(1);
        let (m, top) = (block_idx_x() / blocks, block_idx_x() % blocks * Self::GEOMETRY.rows);
        let parts = if args.is_complex { 2 } else { 1 };
        // SAFETY: the grid has these blocks for each matrix. Each writes its own rows.
        let (record, basis) =
            unsafe { (Record::<T>::new(&args.records, m), work_matrix::<T>(&args.basis, m, parts * n)) };
        if record.is_skipped() {
            return;
        }
        let Rows(rows) = Rows::<T, P>::of_vectors(record, args.is_left, top, j);
        if j >= n {
            return;
        }
        let column = basis.column(record.list(Listed::Places).get(j));
        let store = |index, pack| {
            if index < basis.packs() {
                column.set_pack(index, pack);
            }
        };
        for p in 0..P {
            let index = top / len + p as u32;
            if parts == 1 {
                store(index, rows[p]);
            } else {
                let part = |half, place| {
                    if place % 2 == 0 { rows[p].get((half * len + place) / 2) } else { T::ZERO }
                };
                (0..2).for_each(|half| store(2 * index + half, Pack::from_fn(|place| part(half, place))));
            }
        }
    }
}
