//! The determinant: by LU, or from factors that are kept.

use std::f64::consts::LN_2;

use warpmat_kernels::abi::SUCCESS;

use super::equilibration::{Attempt, Equilibration};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::lu::{Lu, load_pivots};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::{MAX_WIDTH, Plan};
use crate::backend::cpu::verdicts::Verdicts;
use crate::base::task::Determinant;
use crate::{Result, Shape};

pub fn by_lu<T: Number>(a: Matrices<'_>, form: Determinant, result: Matrices<'_>) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let mut lu = Lu::new(&plan, n, n)?;
        let (mut signed, mut results) =
            (Tile::new(&plan, n, 1)?, Tile::<T>::new(&plan, 1, result.shape().columns)?);
        for group in groups {
            let (attempt, verdicts) = Attempt::run(|attempt| lu.factor(a, &group, attempt));
            for (k, pivots) in lu.factors.diagonals().enumerate() {
                signed.across_mut(k, 0).copy_from_slice(pivots);
            }
            negate_exchanged(&mut signed, &lu.swaps);
            // The shuffle makes n - 1 exchanges.
            for lane in (0..group.len()).filter(|&lane| attempt.is_shuffled(lane) && n % 2 == 0) {
                signed.set(lane, 0, 0, -signed.get(lane, 0, 0));
            }
            let products = Products::of(&signed);
            for lane in 0..group.len() {
                let product = match verdicts.status(lane) {
                    SUCCESS => {
                        products.get(lane).unscaled(attempt.scales(lane).map_or(0, Equilibration::total))
                    }
                    1.. => Product::zero(),
                    _ => Product::nan(),
                };
                product.write(form, &mut results, lane);
            }
            result.store(&group, &mut results);
        }
        Ok(())
    })
}

/// Of an LU's matrices if there are `pivots`, and otherwise of a Cholesky factor's.
pub fn of_factors<T: Number>(
    factor: Matrices<'_>,
    pivots: Option<Matrices<'_>>,
    form: Determinant,
    result: Matrices<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = factor.shape();
    // A Cholesky factor's diagonal counts again, for its adjoint.
    let steps = if pivots.is_some() { n } else { 2 * n };
    let plan = Plan::<T>::new([steps, 1, 1], steps);
    plan.share(count, &|groups| {
        let (mut signed, mut swaps) = (Tile::<T>::new(&plan, steps, 1)?, Tile::new(&plan, n, 1)?);
        let mut results = Tile::<T>::new(&plan, 1, result.shape().columns)?;
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            for k in 0..n {
                for (pivot, matrix) in signed.across_mut(k, 0).iter_mut().zip(group.clone()) {
                    *pivot = factor.get(matrix, k, k);
                }
            }
            for k in n..steps {
                (0..group.len()).for_each(|lane| signed.set(lane, k, 0, signed.get(lane, k - n, 0).conj()));
            }
            if let Some(pivots) = pivots {
                load_pivots(pivots, &group, &mut swaps, &mut verdicts);
                negate_exchanged(&mut signed, &swaps);
            }
            verdicts.check_finite(&signed);
            let products = Products::of(&signed);
            for lane in 0..group.len() {
                let product =
                    if verdicts.status(lane) == SUCCESS { products.get(lane) } else { Product::nan() };
                product.write(form, &mut results, lane);
            }
            result.store(&group, &mut results);
        }
        Ok(())
    })
}

/// Changes the sign of each pivot whose step exchanged two rows.
fn negate_exchanged<T: Number>(pivots: &mut Tile<T>, swaps: &Tile<T>) {
    for k in 0..swaps.rows {
        for (pivot, &row) in pivots.across_mut(k, 0).iter_mut().zip(swaps.across(k, 0)) {
            *pivot = if row == T::real(k as f64) { *pivot } else { -*pivot };
        }
    }
}

/// The product of each lane's column of pivots.
struct Products<'a, T: Number> {
    pivots: &'a Tile<T>,
    /// Not finite where it left the normal range on its way.
    plain: [T::Wide; MAX_WIDTH],
}

impl<'a, T: Number> Products<'a, T> {
    fn of(pivots: &'a Tile<T>) -> Self {
        let mut plain = [T::Wide::real(1.0); MAX_WIDTH];
        for k in 0..pivots.rows {
            for (product, pivot) in plain.iter_mut().zip(pivots.across(k, 0)) {
                let next = *product * pivot.cast();
                *product = if next.size() >= f64::MIN_POSITIVE { next } else { T::Wide::real(f64::NAN) };
            }
        }
        Self { pivots, plain }
    }

    /// The lane's pivots must be finite.
    #[inline(always)]
    fn get(&self, lane: usize) -> Product<T::Wide> {
        match self.plain[lane] {
            value if value.size().is_finite() => Product { value, exponent: 0 },
            _ => Product::of((0..self.pivots.rows).map(|k| self.pivots.get(lane, k, 0).cast())),
        }
    }
}

/// `value` times 2 to the `exponent`.
#[derive(Clone, Copy)]
struct Product<T> {
    value: T,
    exponent: i32,
}

impl<T: Number> Product<T> {
    fn zero() -> Self {
        Self { value: T::real(0.0), exponent: 0 }
    }

    fn nan() -> Self {
        Self { value: T::new(f64::NAN, f64::NAN), exponent: 0 }
    }

    /// Of finite `pivots`.
    fn of(pivots: impl Iterator<Item = T>) -> Self {
        let mut product = Self { value: T::real(1.0), exponent: 0 };
        for pivot in pivots {
            product = match product.value * pivot {
                _ if pivot.size() == 0.0 => return Self::zero(),
                value if value.size().is_normal() => Self { value, ..product },
                _ => {
                    let [first, second] = [product, Self { value: pivot, exponent: 0 }].map(Self::normalised);
                    Self { value: first.value * second.value, exponent: first.exponent + second.exponent }
                }
            };
        }
        product
    }

    /// Undoes the determinant's `scale_exponent`.
    fn unscaled(self, scale_exponent: i32) -> Self {
        Self { exponent: self.exponent - scale_exponent, ..self }
    }

    /// With a magnitude from 1 to 2.
    fn normalised(self) -> Self {
        let scale_exponent = self.value.exponent() - 1;
        Self { value: self.value.scalbn(-scale_exponent), exponent: self.exponent + scale_exponent }
    }

    #[inline(always)]
    fn write<U: Number>(self, form: Determinant, results: &mut Tile<U>, lane: usize) {
        let mut set = |column, value: T| results.set(lane, 0, column, value.cast());
        // A far value and an exponent of the other sign would cancel.
        let Self { value, exponent } = if self.exponent == 0 { self } else { self.normalised() };
        match form {
            Determinant::Value => set(0, if exponent == 0 { value } else { value.scalbn(exponent) }),
            Determinant::Logarithm => {
                let modulus = value.modulus();
                set(0, value.map(|part| if modulus == 0.0 { 0.0 } else { part / modulus }));
                set(1, T::real(modulus.ln() + f64::from(exponent) * LN_2));
            }
        }
    }
}
