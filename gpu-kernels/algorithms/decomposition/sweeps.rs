//! Takes turns between the sweeps over the bands, and the rotations of the vectors.
//!
//! A sweep is one long chain, so a single warp runs those of the whole block, a matrix a lane. Then
//! each group rotates its vectors, a pack of rows a lane.

use super::band::{Band, Chase};
use crate::arch::stay_rolled;
use crate::arch::thread::{block_dim_x, block_idx_x, sync_threads, sync_threads_or, thread_idx_x};
use crate::arch::warp::WARP;
use crate::layout::desk::Pack;
use crate::layout::desk::{Address, Desk, List, Note, Sheet, stream};
use crate::number::orthogonal::Rotation;
use crate::number::{Number, Real};

/// Makes the band in list `band` diagonal, and tells whether that converged.
///
/// `sweep` gets the desk whose band it is. If vectors are wanted, `rotate` then gets this group's
/// first and last columns.
pub fn diagonalise<'a, T: Number, A: Address>(
    desk: Desk<'a, T, A>,
    band: u32,
    sweep: impl Fn(&mut Chase<T::Real>, Desk<'a, T, A>),
    rotate: impl Fn(u32, u32),
) -> bool {
    // Blocks choose different warps, so that their chains spread over a processor's schedulers.
    let position = thread_idx_x().wrapping_sub(block_idx_x().wrapping_mul(WARP)) & (block_dim_x() - 1);
    let (chases, chased) = (position < desk.in_a_block(), desk.at(position));
    let mut chase = Chase::<T::Real>::new(Band(chased.list(band)), if chases { desk.order() } else { 1 });
    loop {
        stay_rolled();
        let goes_on = chase.advance();
        if chases {
            chased.set_note(Note::SweepStart, if goes_on { chase.start } else { chase.end } as i32);
            chased.set_note(Note::SweepEnd, chase.end as i32);
        }
        if goes_on {
            sweep(&mut chase, chased);
        }
        if !if desk.basis() == 0 { goes_on } else { sync_threads_or(goes_on) } {
            break;
        }
        if desk.basis() != 0 {
            rotate(desk.note(Note::SweepStart) as u32, desk.note(Note::SweepEnd) as u32);
            sync_threads();
        }
    }
    if chases {
        chased.set_note(Note::Converged, chase.has_converged().into());
    }
    sync_threads();
    desk.note(Note::Converged) != 0
}

pub fn record<T: Real>(rotations: List<T>, k: u32, Rotation { cosine, sine }: Rotation<T>) {
    rotations.set_pair(k, [cosine, sine]);
}

/// Applies a sweep's `rotations` to pack `index` of the columns from `start` to `end`.
pub fn rotate_pack<T: Number, A: Address>(
    sheet: Sheet<T, A>,
    index: u32,
    rotations: List<T::Real>,
    start: u32,
    end: u32,
) {
    if start == end {
        return;
    }
    let mut carried = sheet.column(start).pack(index);
    let load = |k| (sheet.column(k + 1).pack(index), rotations.pair(k));
    stream(start, end, 1, load, |k, (next, [cosine, sine])| {
        let rotated = |place| Rotation { cosine, sine }.apply(carried.get(place), next.get(place));
        sheet.column(k).set_pack(index, Pack::from_fn(|place| rotated(place).0));
        carried = Pack::from_fn(|place| rotated(place).1);
    });
    sheet.column(end).set_pack(index, carried);
}
