//! eigh, powers, the SVD and the polar factors by Jacobi's method, a thread a matrix.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::{JacobiArgs, Wanted};
use crate::abi::{Geometry, NOT_CONVERGED, NOT_FINITE, SUCCESS, Staged};
use crate::algorithms::decompositions::jacobi::Factors;
use crate::arch::variant;
use crate::layout::stage::BlockMatrices;
use crate::layout::team::Lanes;
use crate::number::Real;
use crate::number::scale::Scale;

pub struct Jacobi<T, const N: usize, const SYMMETRIC: bool>(PhantomData<T>);
pub type JacobiEigh<T, const N: usize> = Jacobi<T, N, true>;
pub type JacobiSvd<T, const N: usize> = Jacobi<T, N, false>;

impl<T: Real, const N: usize, const SYMMETRIC: bool> Program for Jacobi<T, N, SYMMETRIC> {
    type Args = JacobiArgs;
    const GEOMETRY: Geometry =
        Geometry { rows: N as u32, columns: N as u32, ..Geometry::unbounded(T::FORMAT) };

    unsafe fn run(args: &JacobiArgs) {
        let wanted = variant(args.wanted as u32);
        let (has_vectors, is_product) = (wanted != Wanted::Values as u32, wanted == Wanted::Product as u32);
        let operands = [args.a, args.values, args.left, args.right];
        let [a, values, left, right] = operands.map(|operand| Staged { format: T::FORMAT, ..operand });
        let block = BlockMatrices::of_block(args.partition);
        // SAFETY: `a` is an operand.
        unsafe { block.load::<T>(&a) };
        block.for_each::<Lanes<1, 1>>(Self::GEOMETRY, |slot| {
            if !slot.live {
                return;
            }
            let (mut factors, scale_exponent) = Factors::<T, N, SYMMETRIC>::load(slot.view(&a));
            let status = match scale_exponent {
                None => NOT_FINITE,
                Some(_) if factors.diagonalise() => SUCCESS,
                Some(_) => NOT_CONVERGED,
            };
            let restoring = -scale_exponent.unwrap_or(0);
            let (scale, left, right) = (Scale::new(restoring), slot.view(&left), slot.view(&right));
            let status = if is_product && SYMMETRIC {
                factors.store_power(status, restoring, &args.product.raising, left)
            } else if is_product {
                factors.store_polar(status, scale, args.product.proper, left, right)
            } else {
                factors.store(status, scale, slot.view(&values), has_vectors.then_some((left, right)))
            };
            // SAFETY: the slot is a matrix of the launch.
            unsafe { args.status.write(slot.index(), status) };
        });
        // SAFETY: these are the variant's outputs.
        unsafe {
            if !is_product {
                block.store::<T>(&values);
            }
            if has_vectors {
                block.store::<T>(&left);
            }
            if has_vectors && !SYMMETRIC {
                block.store::<T>(&right);
            }
        }
    }
}
