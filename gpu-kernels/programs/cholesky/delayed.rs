//! Right-looking Cholesky with delayed updates, a block a matrix: LAPACK's `potrf`.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::delayed::DelayedCholeskyArgs;
use crate::abi::{Geometry, SUCCESS};
use crate::algorithms::lu::pivot::first_failure;
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::dynamic_shared_mem;
use crate::arch::thread::block_idx_x;
use crate::arch::warp::{WARP, sync_warp, warp_shuffle_idx};
use crate::arch::{choose, stay_rolled};
use crate::layout::delayed::{Delayed, Patch, Product, subtract_product};
use crate::layout::team::Team;
use crate::layout::view::strided;
use crate::number::Number;
use crate::number::real::root_and_reciprocal;

pub struct Cholesky<D>(PhantomData<D>);

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Program
    for Cholesky<Delayed<T, L, P, W, ON_CHIP>>
{
    type Args = DelayedCholeskyArgs;
    const GEOMETRY: Geometry = Delayed::<T, L, P, W, ON_CHIP>::GEOMETRY;

    unsafe fn run(args: &DelayedCholeskyArgs) {
        let m = u64::from(block_idx_x());
        let [a, l] = [args.a, args.l].map(|operand| operand.only(m).holding(T::FORMAT));
        // SAFETY: the operands and the status have the block's matrix, and a packed L gets nothing above its diagonal.
        unsafe {
            let block = Delayed::<T, L, P, W, ON_CHIP>::of_block(&args.layout, args.n, args.n);
            if a.is_given() {
                block.work.load::<L, true>(a, |i| i, |_| {});
            }
            L::sync();
            let status = block.factor_definite();
            let has_failed = L::any(L::lane() == 0 && status != SUCCESS);
            let writes_above = (args.zero_above | has_failed) & !l.packed;
            let replace =
                |i: u32, j: u32, value: T| choose(has_failed, T::NAN, choose(j <= i, value, T::ZERO));
            if l.is_given() {
                block.work.store::<L, true>(l, writes_above, None, replace);
            }
            if L::lane() == 0 {
                args.status.write(m, status);
            }
        }
    }
}

impl<T: Number, L: Team, P: Patch<T>, const W: usize, const ON_CHIP: bool> Delayed<T, L, P, W, ON_CHIP> {
    /// It leaves junk above the diagonal, and gives the first warp the status.
    fn factor_definite(&self) -> i32 {
        let (n, mut status) = (self.work.rows, SUCCESS);
        for first in strided(0, n, Self::WIDTH) {
            stay_rolled();
            let (row, corner) = (first + L::lane(), first + Self::WIDTH);
            let reciprocal_at = |step: usize| dynamic_shared_mem() + step as u32 * T::Real::BYTES;
            let mut values: [T; W] = self.work.line(row, first);
            // The first warp has the diagonal block, and factors it alone (`potf2`).
            if self.warp == 0 {
                for step in 0..W {
                    let k = first + step as u32;
                    if k >= n {
                        break;
                    }
                    let pivot = warp_shuffle_idx(values[step].re(), step as u32, WARP);
                    let (root, reciprocal) = root_and_reciprocal(pivot);
                    // NaN is no bad pivot, but something that is not finite.
                    status =
                        first_failure(status, k, !T::Real::le(&pivot, &T::Real::ZERO), pivot.is_finite());
                    values[step] = choose(row == k, T::real(root), values[step].times(reciprocal));
                    if row == k {
                        reciprocal.store_shared(reciprocal_at(step));
                    }
                    if row < n.next_multiple_of(WARP) {
                        values[step].store_shared(self.left.address(step as u32, row));
                    }
                    sync_warp();
                    self.finish_step(&mut values, first, step);
                }
            }
            L::sync();
            // The rows below it follow by substitution (`trsm`).
            if self.warp > 0 && row < n {
                for step in 0..W {
                    values[step] = values[step].times(T::Real::load_shared(reciprocal_at(step)));
                    self.finish_step(&mut values, first, step);
                }
            }
            if self.warp > 0 && row < n.next_multiple_of(WARP) {
                self.left.set(row, values);
            }
            self.work.set_line(row, first, values);
            L::sync();
            let (left, goes_up) = (self.left, Self::goes_up(first));
            let product = Product { left, right: left, steps: Self::WIDTH, is_hermitian: true, goes_up };
            subtract_product::<T, L, P, W, ON_CHIP>(self.work, corner..n, corner, product);
            L::sync();
        }
        status
    }

    /// Takes a step's column from the later ones of a row of the panel that starts at `first`.
    fn finish_step(&self, values: &mut [T; W], first: u32, step: usize) {
        let (own, each) = (values[step].negated(), T::IN_A_CHUNK);
        let mut chunk = Chunk::default();
        for c in 0..W {
            if c > step && (c % each == 0 || c == step + 1) {
                chunk = Chunk::load_shared(
                    self.left.address(step as u32, first) + (c / each) as u32 * Chunk::BYTES,
                );
            }
            values[c] =
                if c > step { own.fma(T::of_chunk(chunk, c % each).conj(), values[c]) } else { values[c] };
        }
    }
}
