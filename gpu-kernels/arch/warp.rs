//! Exchanges between the 32 lanes of a warp.

#[cfg(not(target_arch = "nvptx64"))]
use {super::machine::machine, core::panic::Location};

use super::{bodies, thread};

/// The lanes in a warp.
pub const WARP: u32 = 32;

#[cfg(target_arch = "nvptx64")]
const ALL_LANES: u32 = u32::MAX;

super::intrinsics! {
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    safe fn barrier(lanes: u32);
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    safe fn shuffle_index(lanes: u32, value: u32, source: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    safe fn shuffle_butterfly(lanes: u32, value: u32, mask: u32, clamp: u32) -> u32;
    #[link_name = "llvm.nvvm.redux.sync.umax"]
    safe fn reduce_max(value: u32, lanes: u32) -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    safe fn ballot(lanes: u32, flag: bool) -> u32;
}

/// A value that fits one or two registers.
pub trait Shuffled: Copy {
    /// Whether it takes two.
    const WIDE: bool = size_of::<Self>() == 8;
    /// Its bits.
    fn to_lanes(self) -> u64;
    /// The value with these bits.
    fn from_lanes(bits: u64) -> Self;
}

macro_rules! shuffled {
    ($($type:ty as $bits:ty),*) => {$(
        impl Shuffled for $type {
            fn to_lanes(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()) as u64
            }
            fn from_lanes(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $bits).to_ne_bytes())
            }
        }
    )*};
}
shuffled!(u32 as u32, u64 as u64, f32 as u32, f64 as u64);

/// One such value, or the two parts of a complex number.
pub trait Parts: Copy {
    /// One of them.
    type Part: Shuffled;
    /// Combines each with the same part of `other`.
    fn zip(self, other: Self, combine: impl Fn(Self::Part, Self::Part) -> Self::Part) -> Self;
}

impl<V: Shuffled> Parts for V {
    type Part = V;

    fn zip(self, other: V, combine: impl Fn(V, V) -> V) -> V {
        combine(self, other)
    }
}

#[cfg(target_arch = "nvptx64")]
fn by_register<V: Parts>(value: V, shuffle: impl Fn(u32) -> u32) -> V {
    value.zip(value, |part, _| {
        let bits = part.to_lanes();
        let high = if V::Part::WIDE { shuffle((bits >> 32) as u32) } else { 0 };
        V::Part::from_lanes(u64::from(high) << 32 | u64::from(shuffle(bits as u32)))
    })
}

#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
fn of_lane<V: Parts>(value: V, lane: u32) -> V {
    let site = Location::caller();
    value.zip(value, |part, _| V::Part::from_lanes(machine().exchange(site, part.to_lanes())[lane as usize]))
}

/// The thread's index in its warp.
pub fn lane_id() -> u32 {
    thread::thread_idx_x() % WARP
}

/// Waits for the warp, and orders its memory accesses.
#[track_caller]
pub fn sync_warp() {
    bodies!(ptx => barrier(ALL_LANES), emulated => machine().sync_warp(Location::caller()))
}

/// The same for this lane's group of `width`, a power of two. The other groups may be anywhere.
#[track_caller]
pub fn sync_lanes(width: u32) {
    bodies! {
        ptx => barrier(ALL_LANES >> (WARP - width) << (lane_id() & !(width - 1))),
        emulated => machine().sync_lanes(Location::caller(), width),
    }
}

/// The `value` of lane `source % width` in this lane's group of `width`, a power of two.
#[track_caller]
pub fn warp_shuffle_idx<V: Parts>(value: V, source: u32, width: u32) -> V {
    if width == 1 {
        return value;
    }
    bodies! {
        ptx => by_register(value, |bits| shuffle_index(ALL_LANES, bits, source, (WARP - width) << 8 | (WARP - 1))),
        emulated => of_lane(value, lane_id() / width * width + source % width),
    }
}

/// The `value` of lane `lane_id() ^ mask`.
#[track_caller]
pub fn warp_shuffle_xor<V: Parts>(value: V, mask: u32) -> V {
    bodies! {
        ptx => by_register(value, |bits| shuffle_butterfly(ALL_LANES, bits, mask, WARP - 1)),
        emulated => of_lane(value, lane_id() ^ mask),
    }
}

/// The largest `value` in the warp.
#[track_caller]
pub fn warp_reduce_max(value: u32) -> u32 {
    bodies! {
        ptx => reduce_max(value, ALL_LANES),
        emulated => machine().exchange(Location::caller(), value.into()).into_iter().fold(0, u64::max) as u32,
    }
}

/// Bit i is lane i's `flag`.
#[track_caller]
pub fn warp_vote_ballot(flag: bool) -> u32 {
    bodies! {
        ptx => ballot(ALL_LANES, flag),
        emulated => machine().exchange(Location::caller(), flag.into()).into_iter().rfold(0, |all, one| all << 1 | one) as u32,
    }
}

/// Combines `value` over each group of `width` lanes, and gives every lane the result.
#[track_caller]
pub fn warp_reduce<V: Parts>(mut value: V, width: u32, combine: impl Fn(V, V) -> V) -> V {
    for mask in (0..WARP.ilog2()).map(|bit| 1 << bit) {
        if mask < width {
            value = combine(value, warp_shuffle_xor(value, mask));
        }
    }
    value
}
