//! The status and the determinant of factors that are kept.

use core::marker::PhantomData;

use crate::Program;
use crate::abi::substitution::DiagonalArgs;
use crate::abi::{Geometry, NOT_FINITE, PIVOT_GROWTH, SUCCESS};
use crate::algorithms::lu::determinant::Determinant;
use crate::algorithms::lu::growth::has_outgrown;
use crate::arch::memory::Word;
use crate::arch::thread::thread_idx_x;
use crate::arch::warp::warp_reduce;
use crate::arch::{choose, thread};
use crate::layout::view::strided;
use crate::number::Number;

/// The status and the determinant of factors, with `LANES` lanes to each diagonal.
pub struct FromDiagonal<T, const LANES: u32>(PhantomData<T>);

impl<T: Number, const LANES: u32> Program for FromDiagonal<T, LANES> {
    type Args = DiagonalArgs;
    const GEOMETRY: Geometry = Geometry {
        team: LANES,
        rows: if LANES == 1 { 32 } else { u32::MAX },
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &DiagonalArgs) {
        let (m, lane, n) = (thread::index() / u64::from(LANES), thread_idx_x() % LANES, args.n);
        // A team past the end repeats the last matrix, to keep its warp in step.
        let (leads, m) = (m < args.count && lane == 0, m.min(args.count - 1));
        let factor = args.factor.only(m).holding(T::FORMAT);
        // The largest key is the worst failure: something not finite, or else the first zero, or else growth.
        let (mut determinant, mut worst) = (Determinant::<T>::ONE, 0);
        let solves_from_lu = args.status != 0 && args.pivots.is_given();
        for k in strided(lane, n, LANES) {
            // SAFETY: the factor has order n, and so many pivots if any.
            let (element, pivot): (T, u32) = unsafe {
                let element =
                    if factor.packed { factor.get(0u32, k * (k + 3) / 2) } else { factor.get(k, k) };
                (
                    element,
                    if args.pivots.is_given() {
                        u32::load_global(args.pivots.only(m).at(0u32, k))
                    } else {
                        k + 1
                    },
                )
            };
            let is_usable = element.is_finite() & (1..=n).contains(&pivot);
            worst = worst.max(if !is_usable {
                u32::MAX
            } else if element == T::ZERO {
                !(k + 1)
            } else {
                // SAFETY: an LU's factors are full.
                u32::from(solves_from_lu && has_outgrown::<T>(n, k, |i, j| unsafe { factor.get(i, j) }))
            });
            determinant.multiply(element);
            determinant.multiply(if args.squared { element.conj() } else { T::ONE });
            determinant.exchange_rows((pivot != k + 1).into());
        }
        let determinant = determinant.product_over(LANES);
        let status = match warp_reduce(worst, LANES, u32::max) {
            key @ (0 | 1) => choose(key == 0, SUCCESS as u32, PIVOT_GROWTH as u32) as i32,
            u32::MAX => NOT_FINITE,
            key => !key as i32,
        };
        // SAFETY: whichever result is given has an entry for each matrix.
        unsafe {
            if !leads {
            } else if args.status != 0 {
                status.store_global(args.status + 4 * m);
            } else if args.det.is_given() {
                let stored = determinant.value(status).conj_if(args.det.conjugated.is_set());
                stored.store_global(args.det.only(m).address);
            } else {
                determinant.write(args.slogdet.only(m), status);
            }
        }
    }
}
