//! Householder reflections I − τ v vᴴ. The first element of v is 1, and is not stored.
//!
//! Q is their product, so a column is cleared by the inverse, which has the conjugate τ.

use super::arithmetic::Arithmetic;
use crate::backend::cpu::decompositions::Field;
use crate::backend::cpu::decompositions::householder::Product;
use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::number::Number;

/// Replaces `x` by its image's only element and the rest of v, with LAPACK's signs, and gives τ.
///
/// Where the squares have lost digits to underflow, `x` is negligible, and stays.
#[inline(always)]
pub(super) fn make_reflection<L: Lanes<Number: Field>>(lanes: L, x: &mut [L::Vector]) -> L::Vector {
    let (head, tail) = x.split_first_mut().expect("an element on the diagonal");
    let below = lanes.re(lanes.long_dot(tail, tail));
    let unwanted = if L::Number::COMPLEX {
        lanes.add(below, lanes.abs(lanes.sub(*head, lanes.re(*head))))
    } else {
        below
    };
    let square =
        lanes.only(lanes.greater(unwanted, lanes.splat(0.0)), lanes.mul_add(lanes.conj(*head), *head, below));
    let reflects = lanes.greater(square, lanes.splat(L::Number::SIGNIFICANT));

    let length = lanes.signed(lanes.sqrt(square), *head);
    let first = lanes.add(*head, length);
    let factor = lanes.only(reflects, lanes.div(lanes.splat(1.0), first));
    for element in tail {
        *element = lanes.mul(*element, factor);
    }
    *head = lanes.select(reflects, lanes.neg(length), lanes.re(*head));
    lanes.only(reflects, lanes.div_by_real(first, length))
}

#[inline(always)]
pub(super) fn reflect<L: Lanes>(lanes: L, v_tail: &[L::Vector], tau: L::Vector, y: &mut [L::Vector]) {
    let (head, tail) = y.split_first_mut().expect("as long as v");
    let factor = lanes.neg(lanes.mul(tau, lanes.add(*head, lanes.long_dot(v_tail, tail))));
    *head = lanes.add(*head, factor);
    lanes.add_scaled(tail, v_tail, factor);
}

/// Leaves R, with the vectors below its diagonal.
#[inline(always)]
pub(super) fn factor<L: Lanes<Number: Field>>(
    lanes: L,
    a: &mut Vectors<'_, L::Vector>,
    taus: &mut [L::Vector],
) {
    for (k, tau) in taus.iter_mut().enumerate() {
        *tau = make_reflection(lanes, &mut a.column(k)[k..]);
        for j in k + 1..a.columns {
            let [v, column] = a.column_pair(k, j);
            reflect(lanes, &v[k + 1..], lanes.conj(*tau), &mut column[k..]);
        }
    }
}

#[inline(always)]
pub(super) fn multiply<L: Lanes>(
    lanes: L,
    factors: &mut Vectors<'_, L::Vector>,
    taus: &[L::Vector],
    product: Product,
    target: &mut Vectors<'_, L::Vector>,
) {
    for k in product.order(taus.len()) {
        let v_tail = &factors.column(k)[k + 1..];
        let tau = if product == Product::Adjoint { lanes.conj(taus[k]) } else { taus[k] };
        for j in product.first_column(k)..target.columns {
            reflect(lanes, v_tail, tau, &mut target.column(j)[k..]);
        }
    }
}

pub(in crate::backend::cpu::decompositions) struct Factor<'a, T> {
    pub a: &'a mut Tile<T>,
    pub taus: &'a mut Tile<T>,
}

impl<T: Field> Kernel<T> for Factor<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        factor(lanes, &mut self.a.vectors(lanes), bytemuck::cast_slice_mut(self.taus.values_mut()));
    }
}

pub(in crate::backend::cpu::decompositions) struct Reflect<'a, T> {
    pub factors: &'a mut Tile<T>,
    pub taus: &'a Tile<T>,
    pub product: Product,
    pub target: &'a mut Tile<T>,
}

impl<T: Field> Kernel<T> for Reflect<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let (mut factors, mut target) = (self.factors.vectors(lanes), self.target.vectors(lanes));
        multiply(lanes, &mut factors, bytemuck::cast_slice(self.taus.values()), self.product, &mut target);
    }
}
