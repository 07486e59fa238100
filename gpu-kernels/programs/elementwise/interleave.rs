//! Copies between interleaved and dense matrices, through shared memory, so that both sides use whole sectors.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::interleave::{InterleaveArgs, PIECE, THREADS};
use crate::abi::{Geometry, Strided};
use crate::arch::memory::Word;
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::{block_idx_x, sync_threads, thread_idx_x};
use crate::number::Stored;

/// It moves each `S` as a `W`. A block takes a *piece*: the same stretch of one row, in a few matrices.
pub struct Interleave<S, W>(PhantomData<(S, W)>);

impl<S: Stored, W: Word> Program for Interleave<S, W> {
    type Args = InterleaveArgs;
    const GEOMETRY: Geometry = Geometry {
        scratch: (PIECE + InterleaveArgs::MOST_MATRICES) * W::BYTES,
        ..Geometry::unbounded(S::STORED)
    };

    unsafe fn run(args: &InterleaveArgs) {
        const TURNS: usize = (PIECE / THREADS) as usize;
        let (log_matrices, log_len) = (args.log_matrices, PIECE.ilog2() - args.log_matrices);
        let (stretch, row, group) = args.pieces.locate(block_idx_x().into());
        let (first, start) = (group << log_matrices, stretch << log_len);
        let [matrices, len] =
            [args.count - first, args.len - start].map(|left| left.min(PIECE.into()) as u32);
        // The thread's element in a turn: its addresses in the operand and in shared memory, if it exists.
        let element = |operand: Strided, is_interleaved: bool, turn: usize| {
            let index = turn as u32 * THREADS + thread_idx_x();
            let split = |bits: u32| (index >> bits, index & ((1 << bits) - 1));
            let (m, j) =
                if is_interleaved { (split(log_matrices).1, split(log_matrices).0) } else { split(log_len) };
            let address = operand.from(first, row, start).only(m.into()).at(0u32, j);
            ((m < matrices) & (j < len))
                .then_some((address, dynamic_shared_mem() + ((m << log_len) + m + j) * W::BYTES))
        };
        // SAFETY: each element that exists is one of the operand. All the loads come first, so that they overlap.
        unsafe {
            let loaded: [_; TURNS] = array::from_fn(|turn| {
                element(args.source, args.is_from_interleaved, turn)
                    .map(|(address, place)| (W::load_global(address), place))
            });
            (0..TURNS)
                .for_each(|turn| loaded[turn].into_iter().for_each(|(word, place)| word.store_shared(place)));
            sync_threads();
            for turn in 0..TURNS {
                if let Some((address, place)) = element(args.target, !args.is_from_interleaved, turn) {
                    W::load_shared(place).store_global(address);
                }
            }
        }
    }
}
