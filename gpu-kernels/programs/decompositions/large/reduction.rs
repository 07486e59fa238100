//! The reduction to tridiagonal or bidiagonal form: a launch for each step in memory, and one for all that a tile holds.

use core::marker::PhantomData;

use super::work_matrix;
use crate::Program;
use crate::abi::decomposition::WorkLayout;
use crate::abi::large_spectrum::{ReductionArgs, STEP_COLUMNS};
use crate::abi::{Geometry, NOT_FINITE, SUCCESS};
use crate::algorithms::decompositions::large::reduced::{Reduced, Reflectors};
use crate::algorithms::decompositions::large::step::Step;
use crate::algorithms::decompositions::large::tile::Trailing;
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, block_idx_x, thread_idx_x};
use crate::arch::warp::WARP;
use crate::layout::pack::Pack;
use crate::layout::record::Record;
use crate::layout::strided::status_of;
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::layout::work_area::{magnitude_of, reduce, stream};
use crate::number::Number;
use crate::number::scale::{Scale, scale_exponent_for};

/// # Safety
///
/// The launch must have a matrix `m`.
unsafe fn reduced<T: Number>(args: &ReductionArgs, m: u32) -> Reduced<T> {
    // SAFETY: the records and the arrays that are given have that matrix.
    unsafe {
        let side =
            |array, rows| Reflectors { vectors: work_matrix(array, m, rows), are_kept: array.is_given() };
        let (left, right) = (side(&args.left, args.rows), side(&args.right, args.records.n));
        Reduced { record: Record::new(&args.records, m), left, right }
    }
}

/// Whether an earlier attempt stands for the block's matrix.
///
/// # Safety
///
/// The launch must have a block for each matrix.
unsafe fn is_settled(args: &ReductionArgs) -> bool {
    // SAFETY: the caller vouches for the matrix.
    args.earlier != 0 && unsafe { status_of(args.earlier, block_idx_x().into()) } != NOT_FINITE
}

/// Starts the record and the status of the block's matrix, and gives its scale unless it is to be skipped.
///
/// `largest` gives the magnitude of the thread's largest element. It is not called if an earlier attempt stands.
///
/// # Safety
///
/// The launch must have a block for each matrix.
unsafe fn begin<T: Number>(args: &ReductionArgs, largest: impl FnOnce() -> u32) -> Option<Scale<T::Real>> {
    let m = block_idx_x();
    // SAFETY: the caller vouches for the matrix. The barriers in `reduce` come between the uses of its status.
    unsafe {
        let reduced = reduced::<T>(args, m);
        let is_settled = is_settled(args);
        let scale_exponent = match is_settled {
            true => None,
            false => scale_exponent_for::<T::Real>(reduce(largest(), block_dim_x(), u32::max)),
        };
        if thread_idx_x() == 0 {
            let status = if scale_exponent.is_some() { SUCCESS } else { NOT_FINITE };
            reduced.record.set_header(status, scale_exponent.unwrap_or(0));
            reduced.keep_ends();
            if !is_settled {
                args.status.write(m.into(), status);
            }
        }
        scale_exponent.map(Scale::new)
    }
}

/// A block a matrix. A lane holds `P` packs of `C` columns.
pub struct TileReduction<T, L, const P: usize, const C: usize, const HERMITIAN: bool>(PhantomData<(T, L)>);
pub type Tridiagonal<T, L, const P: usize, const C: usize> = TileReduction<T, L, P, C, true>;
pub type Bidiagonal<T, L, const P: usize, const C: usize> = TileReduction<T, L, P, C, false>;

impl<T: Number, L: Team, const P: usize, const C: usize, const HERMITIAN: bool> Program
    for TileReduction<T, L, P, C, HERMITIAN>
{
    type Args = ReductionArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: Trailing::<T, L, P, C>::ORDER,
        columns: Trailing::<T, L, P, C>::ORDER,
        team: L::SIZE,
        scratch: Trailing::<T, L, P, C>::shared_bytes(HERMITIAN),
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &ReductionArgs) {
        let (m, len) = (block_idx_x(), Pack::<T>::LEN);
        let (rows, columns) = (args.rows - args.done, args.records.n - args.done);
        let first = (Self::GEOMETRY.rows - rows) / len * len;
        let a = args.a.holding(T::FORMAT).from(m.into(), args.done.into(), args.done.into());
        let load = || {
            Trailing::<T, L, P, C>::from_fn(args.done as i32 - first as i32, |i, j| {
                let (i, j) = (i.wrapping_sub(first), j.wrapping_sub(first));
                let (is_inside, is_mirrored) = ((i < rows) & (j < columns), HERMITIAN & (j > i));
                let (row, column) = if is_mirrored { (j, i) } else { (i, j) };
                // SAFETY: the element is one of the matrix.
                let value: T = if is_inside { unsafe { a.get(row, column) } } else { T::ZERO };
                value.conj_if(is_mirrored).real_if(HERMITIAN & (i == j))
            })
        };
        // SAFETY: the grid has a block for each matrix.
        unsafe {
            let reduced = reduced::<T>(args, m);
            let is_left_alone = match args.done {
                0 => is_settled(args),
                _ => reduced.record.is_skipped(),
            };
            let mut tile = if is_left_alone { Trailing::from_fn(0, |_, _| T::ZERO) } else { load() };
            if args.done == 0 {
                let largest = || {
                    (0..C * P).fold(0, |largest, index| {
                        magnitude_of(tile.columns[index / P][index % P]).max(largest)
                    })
                };
                let Some(scale) = begin::<T>(args, largest) else { return };
                for index in 0..C * P {
                    let pack = &mut tile.columns[index / P][index % P];
                    *pack = pack.map(0, |value, _| scale.apply(value));
                }
            } else if is_left_alone {
                return;
            }
            match HERMITIAN {
                true => tile.tridiagonalise(reduced, first, first + columns),
                false => tile.bidiagonalise(reduced, first, first + columns),
            }
        }
    }
}

/// Scales a matrix in the workspace, and clears what pads its columns. A block a matrix.
pub struct Scaling<T>(PhantomData<T>);

impl<T: Number> Program for Scaling<T> {
    type Args = ReductionArgs;
    const GEOMETRY: Geometry = Geometry { scratch: WorkLayout::SCRATCH, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &ReductionArgs) {
        // SAFETY: the grid has a block for each matrix.
        let a = unsafe { work_matrix::<T>(&args.a, block_idx_x(), args.rows) };
        let for_each_pack = |visit: &mut dyn FnMut(u32, u32, Pack<T>)| {
            for index in strided(thread_idx_x() % WARP, a.packs(), WARP) {
                stay_rolled();
                let inside = |value, i| if i < args.rows { value } else { T::ZERO };
                let take = |j, pack: Pack<T>| visit(j, index, pack.map(index, inside));
                stream(
                    thread_idx_x() / WARP,
                    args.records.n,
                    block_dim_x() / WARP,
                    |j| a.column(j).pack(index),
                    take,
                );
            }
        };
        let largest = || {
            let mut largest = 0;
            for_each_pack(&mut |_, _, pack| largest = magnitude_of(pack).max(largest));
            largest
        };
        // SAFETY: likewise.
        if let Some(scale) = unsafe { begin::<T>(args, largest) } {
            for_each_pack(&mut |j, index, pack| {
                a.column(j).set_pack(index, pack.map(0, |value, _| scale.apply(value)))
            });
        }
    }
}

/// A block for each part of the columns that are left, with `G` of them in flight. Only one, to hand over.
pub struct StepReduction<T, const G: usize, const HERMITIAN: bool>(PhantomData<T>);
pub type TridiagonalStep<T, const G: usize> = StepReduction<T, G, true>;
pub type BidiagonalStep<T, const G: usize> = StepReduction<T, G, false>;

impl<T: Number, const G: usize, const HERMITIAN: bool> Program for StepReduction<T, G, HERMITIAN> {
    type Args = ReductionArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &ReductionArgs) {
        let (k, all_parts) = (args.done, args.records.n.div_ceil(STEP_COLUMNS));
        let parts = if args.hands_over { 1 } else { all_parts - ((k + 1) / STEP_COLUMNS).min(all_parts - 1) };
        let (turn, own) = (block_idx_x() / parts.max(1), block_idx_x() % parts.max(1));
        // Each launch starts with the matrices that the last one left in the cache.
        let m = if k % 2 == 0 { turn } else { args.count - 1 - turn };
        // SAFETY: the grid has these blocks for each matrix. Each writes its own columns and share, and one the rest.
        let step = unsafe {
            let carried = work_matrix::<T>(&args.carried, m, args.rows);
            let [earlier, later] = [k + 1, k].map(|step| carried.after(step % 2 * (1 + all_parts)));
            let (a, reduced) = (work_matrix(&args.a, m, args.rows), reduced::<T>(args, m));
            Step::<T, G> {
                a,
                reduced,
                earlier,
                later,
                k,
                part: all_parts - parts + own,
                keeps: own + 1 == parts,
            }
        };
        match HERMITIAN {
            _ if step.reduced.record.is_skipped() => {}
            true => step.tridiagonalise(args.hands_over),
            false => step.bidiagonalise(args.hands_over),
        }
    }
}
