//! Powers, the pseudoinverse and the polar factors, as products of the vectors with a weight between them.

use core::array;
use core::marker::PhantomData;

use super::work_matrix;
use crate::Program;
use crate::abi::large_spectrum::{WeightedArgs, Weights};
use crate::abi::{Geometry, NOT_DEFINITE, NOT_FINITE};
use crate::arch::memory::Word;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::stay_rolled;
use crate::arch::thread::{block_idx_x, sync_threads, thread_idx_x};
use crate::layout::pack::Pack;
use crate::layout::record::{Listed, Record};
use crate::layout::team::{Lanes, Team};
use crate::layout::view::strided;
use crate::layout::work_area::{List, Shared, stream};
use crate::number::scale::Scale;
use crate::number::{Divisor, Number, Real};

/// Neighbouring lanes have neighbouring columns of the result.
type Block = Lanes<16, 8>;

/// A block for each tile of a result. A lane has `R` packs of its rows, and `C` of its columns.
pub struct Weighted<T, const R: usize, const C: usize>(PhantomData<T>);

impl<T: Number, const R: usize, const C: usize> Program for Weighted<T, R, C> {
    type Args = WeightedArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: R as u32 * Block::ACROSS * Pack::<T>::LEN,
        columns: C as u32 * Block::DOWN * Pack::<T>::LEN,
        team: Block::SIZE,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &WeightedArgs) {
        let (Geometry { rows, columns, .. }, y, len) = (Self::GEOMETRY, &args.y, Pack::<T>::LEN);
        let (down, across) = (y.rows.div_ceil(rows).max(1), y.columns.div_ceil(columns).max(1));
        let (m, tile) = (block_idx_x() / (down * across).max(1), block_idx_x() % (down * across).max(1));
        let (top, first) = (tile / across * rows, tile % across * columns);
        // SAFETY: the grid has a block for each tile of each matrix, and the arrays are only read.
        let (record, left, right) = unsafe {
            let record = Record::<T::Real>::new(&args.records, m);
            (record, work_matrix::<T>(&args.left, m, y.rows), work_matrix::<T>(&args.right, m, y.columns))
        };
        // The lower triangle stands for both, which makes the result Hermitian to the bit.
        let is_hermitian = args.left.address == args.right.address;
        if record.is_skipped() || is_hermitian && first >= top + rows {
            return;
        }
        let weights = List::<T::Real>::new(Shared(dynamic_shared_mem()));
        for l in strided(thread_idx_x(), record.n, Block::SIZE) {
            stay_rolled();
            weights.set(l, weight(args, record, l));
        }
        sync_threads();
        if tile == 0 && thread_idx_x() == 0 {
            // SAFETY: the matrix is one of the launch.
            unsafe { judge(args, record, weights, m) };
        }

        let row_pack = |r: usize| top / len + Block::dealt_column(r);
        let column_pack = |c: usize| first / len + Block::dealt_row(c);
        let load = |l| {
            let lefts: [_; R] = array::from_fn(|r| left.column(l).pack(row_pack(r).min(left.packs() - 1)));
            let rights: [_; C] =
                array::from_fn(|c| right.column(l).pack(column_pack(c).min(right.packs() - 1)));
            (lefts, rights, weights.get(l))
        };
        // Each pack of rows, for each place in each pack of columns.
        let mut sums = [[[Pack::<T>::zero(); R]; 4]; C];
        let places = |index: usize| (index / R / T::IN_A_CHUNK, index / R % T::IN_A_CHUNK, index % R);
        stream(0, record.n, 1, load, |_, (lefts, rights, weight)| {
            for (c, place, r) in (0..C * T::IN_A_CHUNK * R).map(places) {
                sums[c][place][r] =
                    sums[c][place][r].plus(lefts[r], rights[c].get(place as u32).conj().times(weight));
            }
        });

        let scale = Scale::new(match args.weights {
            Weights::Raised | Weights::Signs => 0,
            Weights::Reciprocals => record.scale_exponent(),
            Weights::Values => -record.scale_exponent(),
        });
        let (result, mut fits) = (y.matrices.holding(T::FORMAT).only(m.into()), true);
        for (c, place, r) in (0..C * T::IN_A_CHUNK * R).map(places) {
            let j = column_pack(c) * len + place as u32;
            sums[c][place][r].map(row_pack(r), |sum, i| {
                let value = scale.apply(sum).real_if(is_hermitian & (i == j));
                if (i < y.rows) & (j < y.columns) & !(is_hermitian & (j > i)) {
                    fits &= value.is_finite();
                    // SAFETY: the element is one of an output, and so is its mirror image.
                    unsafe {
                        result.set(i, j, value);
                        if is_hermitian & (j < i) {
                            result.set(j, i, value.conj());
                        }
                    }
                }
                value
            });
        }
        if !fits && !is_refused(args, record) {
            // SAFETY: the matrix has a status. Threads that race for it write the same value.
            unsafe { args.status.write(m.into(), NOT_FINITE) };
        }
    }
}

fn weight<T: Real>(args: &WeightedArgs, record: Record<T>, l: u32) -> T {
    let values = record.list::<T>(Listed::Values);
    let (value, mut sign) = (values.get(l), T::ONE);
    // A rotation has the determinant 1, for which the smallest value may have to be negative.
    for k in 0..if args.proper && l + 1 == record.n { record.n } else { 0 } {
        stay_rolled();
        let [left, right] =
            [Listed::LeftMirrors, Listed::RightMirrors].map(|list| record.list::<u32>(list).get(k));
        sign = if left != right { -sign } else { sign };
    }
    match args.weights {
        Weights::Raised => args.raising.apply(value, -record.scale_exponent()),
        Weights::Reciprocals if value > T::of(args.cutoff) * values.get(0) => {
            Divisor::new(value).divide(T::ONE)
        }
        Weights::Reciprocals => T::ZERO,
        Weights::Signs => sign,
        Weights::Values => sign * value,
    }
}

fn is_refused<T: Real>(args: &WeightedArgs, record: Record<T>) -> bool {
    let value = |l| record.list::<T>(Listed::Values).get(l).to_f64();
    args.weights == Weights::Raised && args.raising.refuses(value(0), value(record.n - 1))
}

/// Writes the rank, or fails a matrix that has no such power.
///
/// # Safety
///
/// The launch must have a matrix `m`.
unsafe fn judge<T: Real>(args: &WeightedArgs, record: Record<T>, weights: List<T>, m: u32) {
    // SAFETY: the matrix has a status, and a rank if those are given.
    unsafe {
        if is_refused(args, record) {
            args.status.write(m.into(), NOT_DEFINITE);
        }
        if args.ranks.is_given() {
            let rank: u32 = (0..record.n).map(|l| u32::from(weights.get(l) != T::ZERO)).sum();
            rank.store_global(args.ranks.only(m.into()).address);
        }
    }
}
