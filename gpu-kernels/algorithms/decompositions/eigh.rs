//! The Hermitian eigenproblem, as in LAPACK's `heev`, and real powers from it.

use core::marker::PhantomData;

use super::householder::{Reflector, multiply_out};
use super::lists::{LEFT_FACTORS, PRODUCT};
use crate::abi::decomposition::{EIGH_BASES, Raising};
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::pack::Pack;
use crate::layout::work_area::{Address, WorkArea};
use crate::number::{Number, Real};

pub struct Eigh<T, A>(PhantomData<(T, A)>);

impl<T: Number, A: Address> Eigh<T, A> {
    pub fn value(area: WorkArea<T, A>, l: u32) -> T::Real {
        area.condensed(EIGH_BASES).diagonal(l)
    }

    /// A = Q T Qᴴ, with T in the condensed form and, if vectors are wanted, Q in the work matrix.
    pub fn tridiagonalise(area: WorkArea<T, A>) {
        let (group, a, n) = (area.group(), area.main(), area.order());
        let (condensed, factors, product) =
            (area.condensed(EIGH_BASES), area.list(LEFT_FACTORS), area.list(PRODUCT));
        group.share(0, a.packs()).for_each(|index| product.set_pack(index, Pack::zero()));
        for k in 0..n - 1 {
            stay_rolled();
            let keep = |above| {
                condensed.set_diagonal(k, a.get(k, k).re());
                condensed.set_above(k + 1, above);
            };
            Reflector::clearing(group, a, k, k + 1, factors, keep).reflect_hermitian(a, product);
        }
        if group.leads() {
            condensed.set_diagonal(n - 1, a.get(n - 1, n - 1).re());
            condensed.set_ends(n);
            factors.set(0, T::ZERO);
        }
        sync_threads();
        if area.basis() != 0 {
            multiply_out(group, a, factors, n, n, 1);
        }
    }

    /// Weighs each vector by its value's power or logarithm, and tells whether the matrix has that.
    pub fn raise(area: WorkArea<T, A>, scale_exponent: i32, raising: &Raising) -> bool {
        area.weigh(0, |l| raising.apply(Self::value(area, l), scale_exponent));
        let lowest = -area.largest(|l| -Self::value(area, l));
        !raising.refuses(lowest.to_f64(), area.largest(|l| Self::value(area, l)).to_f64())
    }
}
