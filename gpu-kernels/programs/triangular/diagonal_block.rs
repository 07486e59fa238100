//! Forward substitution with one diagonal block.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::{Geometry, SubstituteArgs, diagonal_block};
use crate::arch::memory::{Chunk, Word};
use crate::arch::opaque;
use crate::arch::shared::{commit_copies, copy_async, dynamic_shared_mem, wait_for_copies};
use crate::arch::thread::{block_idx_x, sync_threads, thread_idx_x};
use crate::layout::strided::split;
use crate::layout::view::SharedView;
use crate::number::{Divisor, Number};

/// L is in shared memory, and each thread has a whole column of B in its registers.
///
/// `N` is the order of L, and the number of columns that a block takes.
pub struct Substitute<T, const N: usize>(PhantomData<T>);

impl<T: Number, const N: usize> Substitute<T, N> {
    const ORDER: u32 = {
        assert!(N <= diagonal_block(T::FORMAT));
        N as u32
    };
    /// A chunk more than a row spreads L's columns over the banks.
    const L_PITCH: u32 = Self::ORDER * T::BYTES + Chunk::BYTES;
    const L_BYTES: u32 = Self::ORDER * Self::L_PITCH;
    /// An odd pitch keeps both B's rows and its columns in different banks.
    const B_PITCH: u32 = (Self::ORDER + 1) * T::BYTES;
}

impl<T: Number, const N: usize> Program for Substitute<T, N> {
    type Args = SubstituteArgs;
    const GEOMETRY: Geometry = Geometry {
        team: Self::ORDER,
        scratch: Self::L_BYTES + Self::ORDER * Self::B_PITCH,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &SubstituteArgs) {
        let (m, group) = split(block_idx_x().into(), args.columns.div_ceil(Self::ORDER.into()));
        let (n, own, first) = (args.n, thread_idx_x(), group * u64::from(Self::ORDER));
        let columns = (args.columns - first).min(Self::ORDER.into()) as u32;
        let l = SharedView::new(dynamic_shared_mem(), Self::L_PITCH, T::BYTES, T::FORMAT);
        let b = SharedView::new(l.address + Self::L_BYTES, Self::B_PITCH, T::BYTES, T::FORMAT);

        // Neighbouring threads move neighbouring elements, whichever way L and B lie.
        let down_l = args.l.row.unsigned_abs() < args.l.column.unsigned_abs();
        let stored = args.b.from(m, 0, first);
        let (stored, lines, (count, len)) = match stored.column.unsigned_abs() <= stored.row.unsigned_abs() {
            true => (stored, b, (n, columns)),
            false => (stored.transposed(), b.transposed(), (columns, n)),
        };
        let own_lines = 0..if own < len { count } else { 0 };
        // SAFETY: only elements of the triangle are read, and of this block's columns of B.
        unsafe {
            for line in 0..opaque(Self::ORDER) {
                let (i, j) = if down_l { (own, line) } else { (line, own) };
                copy_async::<T>(
                    l.at(i, j),
                    args.l.only(m).at(i, j),
                    if j <= i && i < n { T::BYTES } else { 0 },
                );
            }
            own_lines
                .clone()
                .for_each(|line| copy_async::<T>(lines.at(line, own), stored.at(line, own), T::BYTES));
        }
        commit_copies();
        wait_for_copies::<0>();
        sync_threads();
        if own < columns {
            solve::<T, N>(
                l,
                SharedView { address: b.at(0, own), ..b },
                n,
                args.unit,
                args.l.conjugated.is_set() != args.b.conjugated.is_set(),
            );
        }
        sync_threads();
        for line in own_lines {
            // SAFETY: the element is in this block's columns.
            unsafe { lines.get::<T>(line, own).store_global(stored.at(line, own)) };
        }
    }
}

/// Replaces the first column of `b` by L⁻¹ times it, where `l` may hold L `conjugated`.
fn solve<T: Number, const N: usize>(l: SharedView, b: SharedView, n: u32, unit: bool, conjugated: bool) {
    let mut x = [T::ZERO; N];
    for i in 0..N {
        let row = i as u32;
        if row < n {
            // Two sums halve the chain of dependent operations.
            let (mut sums, mut chunk) = ([b.get::<T>(row, 0).conj_if(conjugated), T::ZERO], Chunk::default());
            for k in 0..N {
                if k <= i && k % T::IN_A_CHUNK == 0 {
                    chunk = Chunk::load_shared(l.at(row, k as u32));
                }
                if k < i {
                    sums[k % 2] = (-T::of_chunk(chunk, k)).fma(x[k], sums[k % 2]);
                }
            }
            let sum = sums[0] + sums[1];
            x[i] = if unit { sum } else { Divisor::new(T::of_chunk(chunk, i)).divide(sum) };
            b.set(row, 0, x[i].conj_if(conjugated));
        }
    }
}
