//! Takes turns between a sweep over the condensed forms, and the rotations of the vectors.
//!
//! A sweep is one long chain, so a single warp runs those of the whole block, a matrix a lane. Then
//! each group rotates its vectors, a pack of rows a lane.

use super::condensed::{Chase, Condensed};
use crate::abi::decomposition::{EIGH_BASES, SVD_BASES, WorkLayout};
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, sync_threads_or, thread_idx_x};
use crate::arch::warp::WARP;
use crate::layout::pack::Pack;
use crate::layout::work_area::{Address, List, State, WorkArea, WorkMatrix, stream};
use crate::number::Number;
use crate::number::orthogonal::Rotation;

/// Basis 0 is the main one, and basis 1 the side one.
impl<T: Number, A: Address> WorkArea<'_, T, A> {
    /// The condensed form of a decomposition that rotates so many `bases`.
    pub fn condensed(self, bases: u32) -> Condensed<T::Real> {
        Condensed(self.list(WorkLayout::condensed(T::FORMAT, bases)))
    }

    /// Makes that condensed form diagonal, rotates the work matrices if vectors are wanted, and tells whether it converged.
    pub fn diagonalise<const SYMMETRIC: bool>(self) -> bool {
        let bases = if SYMMETRIC { EIGH_BASES } else { SVD_BASES };
        // Blocks choose different warps, so that their chains spread over a SM's schedulers.
        let position = thread_idx_x().wrapping_sub(block_idx_x().wrapping_mul(WARP)) & (block_dim_x() - 1);
        let (chases, chased) = (position < self.in_a_block(), self.at(position));
        let mut chase =
            Chase::<T::Real, SYMMETRIC>::new(chased.condensed(bases), if chases { self.order() } else { 1 });
        loop {
            stay_rolled();
            let (mut start, mut end) = (0, 0);
            if chase.advance() {
                (start, end) = (chase.start, chase.end);
                chase.sweep(|k, left, right| {
                    chased.record(0, k, left);
                    if !SYMMETRIC {
                        chased.record(1, k, right);
                    }
                });
            }
            if chases {
                chased.set_state(State::SweepStart, start as i32);
                chased.set_state(State::SweepEnd, end as i32);
            }
            if !if self.basis() == 0 { end > 0 } else { sync_threads_or(end > 0) } {
                break;
            }
            if self.basis() != 0 {
                self.rotate(bases);
                sync_threads();
            }
        }
        if chases {
            chased.set_state(State::Converged, chase.has_converged().into());
        }
        sync_threads();
        self.state(State::Converged) != 0
    }

    /// Records that a sweep rotates columns `k` and `k` + 1 of a work matrix.
    fn record(self, work: u32, k: u32, rotation: Rotation<T::Real>) {
        let Rotation { cosine, sine } = rotation.normalised();
        self.rotations(work).set_pair(k, [cosine, sine]);
    }

    fn rotations(self, work: u32) -> List<T::Real> {
        self.list(work * WorkLayout::lists_of_pairs(T::FORMAT))
    }

    /// The packs of the side matrix are counted on after those of the main one, so that both turn at once.
    fn rotate(self, bases: u32) {
        let (start, end) = (self.state(State::SweepStart) as u32, self.state(State::SweepEnd) as u32);
        let (main, side) = (self.main(), self.side());
        let packs = if start == end { 0 } else { main.packs() + (bases - 1) * side.packs() };
        for index in self.group().share(0, packs) {
            stay_rolled();
            let is_side = bases > 1 && index >= main.packs();
            let (work, index) =
                (WorkMatrix::either(is_side, side, main), if is_side { index - main.packs() } else { index });
            rotate_pack(work, index, start, end, self.rotations(is_side.into()));
        }
    }
}

fn rotated<T: Number>([cosine, sine]: [T::Real; 2], x: Pack<T>, y: Pack<T>) -> (Pack<T>, Pack<T>) {
    let pair = |place| Rotation { cosine, sine }.apply(x.get(place), y.get(place));
    (Pack::from_fn(|place| pair(place).0), Pack::from_fn(|place| pair(place).1))
}

/// Applies a sweep's rotations to pack `index` of the columns from `start` to `end`.
fn rotate_pack<T: Number, A: Address>(
    work: WorkMatrix<T, A>,
    index: u32,
    start: u32,
    end: u32,
    rotations: List<T::Real>,
) {
    let mut carried = work.column(start).pack(index);
    let load = |k| (work.column(k + 1).pack(index), rotations.pair(k));
    stream(start, end, 1, load, |k, (next, rotation)| {
        let finished;
        (finished, carried) = rotated(rotation, carried, next);
        work.column(k).set_pack(index, finished);
    });
    work.column(end).set_pack(index, carried);
}
