//! The Hermitian eigenproblem, and real powers from it.

use core::marker::PhantomData;

use super::householder::{Reflector, multiply_out};
use super::lists::{LEFT_FACTORS, PRODUCT};
use super::spectrum::status;
use crate::Program;
use crate::abi::decomposition::{EighArgs, Raising};
use crate::abi::{Geometry, NOT_DEFINITE, SUCCESS, Strided};
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::desk::{Address, Desk, Results};
use crate::layout::pack::Pack;
use crate::number::power::raised;
use crate::number::{Number, Real};

pub struct Eigh<T, A>(PhantomData<(T, A)>);

impl<T: Number, A: Address> Program for Eigh<T, A> {
    type Args = EighArgs;
    const GEOMETRY: Geometry = Geometry::unbounded(T::FORMAT);

    unsafe fn run(args: &EighArgs) {
        // SAFETY: the desks are the launch's, and only the square main sheet is used.
        let desk = unsafe { Desk::<T, A>::new(&args.desks) };
        // SAFETY: `a` is an operand, with the shape of that sheet.
        let shift = unsafe { desk.load(&args.a, true, Desk::main) };
        Self::tridiagonalise(desk);
        let mut status = status(shift.is_some(), desk.diagonalise::<true>());
        let (shift, mut results) = (-shift.unwrap_or(0), Results::new(desk));
        // SAFETY: these are the outputs.
        unsafe {
            if args.power.is_given() {
                if !Self::raise(desk, shift, &args.raising) && status == SUCCESS {
                    status = NOT_DEFINITE;
                }
                results.store(&args.power, |desk, i, j| desk.weighted(desk.main(), i, desk.main(), j));
            } else {
                desk.sort(shift, |l| Self::value(desk, l));
                results.store(&args.values, |desk, _, j| desk.unscaled(Self::value(desk, desk.sorted(j))));
                results.store(&args.vectors, |desk, i, j| desk.main().get(i, desk.sorted(j)));
            }
            let outputs = [&args.values, &args.vectors, &args.power];
            results.finish((&args.status, status), (&Strided::ABSENT, 0), outputs);
        }
    }
}

impl<T: Number, A: Address> Eigh<T, A> {
    fn value(desk: Desk<T, A>, l: u32) -> T::Real {
        desk.band(EighArgs::SHEETS).diagonal(l)
    }

    /// A = Q T Qᴴ, with T in the band and, if vectors are wanted, Q in the sheet.
    fn tridiagonalise(desk: Desk<T, A>) {
        let (group, a, n) = (desk.group(), desk.main(), desk.order());
        let (band, factors, product) =
            (desk.band(EighArgs::SHEETS), desk.list(LEFT_FACTORS), desk.list(PRODUCT));
        group.share(0, a.packs()).for_each(|index| product.set_pack(index, Pack::zero()));
        for k in 0..n - 1 {
            stay_rolled();
            let keep = |above| {
                band.set_diagonal(k, a.get(k, k).re());
                band.set_above(k + 1, above);
            };
            Reflector::clearing(group, a, k, k + 1, factors, keep).reflect_hermitian(a, product);
        }
        if group.leads() {
            band.set_diagonal(n - 1, a.get(n - 1, n - 1).re());
            band.set_ends(n);
            factors.set(0, T::ZERO);
        }
        sync_threads();
        if desk.basis() != 0 {
            multiply_out(group, a, factors, n, n, 1);
        }
    }

    /// Weighs each vector by its value's power, and tells whether the matrix has that power.
    fn raise(desk: Desk<T, A>, shift: i32, raising: &Raising) -> bool {
        desk.weigh(0, |l| {
            T::Real::of(match Self::value(desk, l).to_f64() {
                value if raising.floors(value, shift) => raising.of_floor,
                value => raised(value, shift, raising.exponent),
            })
        });
        let lowest = -desk.largest(|l| -Self::value(desk, l));
        !raising.refuses(lowest.to_f64(), desk.largest(|l| Self::value(desk, l)).to_f64())
    }
}
