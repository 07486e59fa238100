//! The determinant: by LU, or from factors that are kept.

use std::f64::consts::LN_2;

use warpmat_kernels::abi::scaling::{Band, GROWTH_SHIFT, power_of_two};
use warpmat_kernels::abi::{Format, NOT_FINITE, SUCCESS};

use super::lu::Lu;
use super::matrices::Matrices;
use super::number::Number;
use super::plan::{Plan, share};
use super::shifts::{Attempt, Shifts, shift_column};
use super::tile::Tile;
use crate::base::task::Determinant;
use crate::{Result, Shape};

pub(super) fn by_lu<T: Number>(a: Matrices<'_>, form: Determinant, result: Matrices<'_>) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let mut lu = Lu::new(&plan, n, n)?;
        for group in groups {
            let (attempt, verdicts) = Attempt::run(|attempt| lu.factor(a, &group, attempt));
            for (lane, matrix) in group.enumerate() {
                let product = match verdicts.status(lane) {
                    SUCCESS => {
                        let exchanged = (0..n).map(|k| lu.swaps.get(lane, k, 0).re() != k as f64);
                        Product::of(
                            lu.factors.diagonal(lane).map(T::cast).zip(exchanged),
                            attempt.shifts(lane).map_or(0, Shifts::total),
                        )
                    }
                    NOT_FINITE => refactor::<T::Wide>(a, matrix)?,
                    _ => Product::zero(),
                };
                product.write(form, result, matrix);
            }
        }
        Ok(())
    })
}

/// Of an LU's matrices if there are `pivots`, and otherwise of a Cholesky factor's.
pub(super) fn of_factors<T: Number>(
    factor: Matrices<'_>,
    pivots: Option<Matrices<'_>>,
    form: Determinant,
    result: Matrices<'_>,
) -> Result<()> {
    const WORK_PER_PIVOT: usize = 64;
    let Shape { count, rows: n, .. } = factor.shape();
    share(count, 1, n * WORK_PER_PIVOT, &|matrices| {
        for matrix in matrices {
            let row = |k: usize| pivots.map_or(k as i32 + 1, |pivots| pivots.index(matrix, k));
            let pivot = |k| factor.get::<T::Wide>(matrix, k, k);
            let steps = (0..n).map(|k| (pivot(k), row(k) != k as i32 + 1));
            let is_usable = |k| (1..=n as i32).contains(&row(k)) && pivot(k).is_finite();
            let product = match pivots {
                _ if !(0..n).all(is_usable) => Product::nan(),
                Some(_) => Product::of(steps, 0),
                None => Product::of(steps.clone().chain(steps.map(|(pivot, _)| (pivot.conj(), false))), 0),
            };
            product.write(form, result, matrix);
        }
        Ok(())
    })
}

/// The answer for a matrix that is not finite, or whose growth has overflowed.
///
/// Growth can reach 2ⁿ⁻¹, which no shift beforehand has room for. So this elimination shifts a
/// column down whenever it nears the top. It is slow, and all but never runs.
#[cold]
fn refactor<T: Number>(a: Matrices<'_>, matrix: usize) -> Result<Product<T>> {
    let n = a.shape().rows;
    let mut tile = Tile::<T>::new(&Plan::one_by_one([n; 3]), n, n)?;
    a.load(&(matrix..matrix + 1), &mut tile);
    if !tile.lanes_below(f64::INFINITY)[0] {
        return Ok(Product::nan());
    }
    let ceiling = power_of_two(Band::of_matrix(Format::F64).ceiling);
    let (mut shift, mut pivots) = (Shifts::apply(&mut tile, 0).total(), Vec::new());
    for k in 0..n {
        let magnitude = |i| tile.get(0, i, k).size();
        let chosen = (k..n).fold(k, |best, i| if magnitude(i) > magnitude(best) { i } else { best });
        for j in k..n {
            tile.matrix_mut().column(j).swap(k, chosen);
            if tile.get(0, k, j).larger_part() >= ceiling {
                shift_column(&mut tile, 0, j, |_| GROWTH_SHIFT);
                shift += GROWTH_SHIFT;
            }
        }
        let pivot = tile.get(0, k, k);
        if pivot.size() == 0.0 {
            return Ok(Product::zero());
        }
        pivots.push((pivot, chosen != k));
        // A complex division squares its divisor.
        let near_one = |value: T| value.shifted(-pivot.exponent());
        let multipliers: Vec<_> = (k + 1..n).map(|i| near_one(tile.get(0, i, k)) / near_one(pivot)).collect();
        let mut rest = tile.matrix_mut();
        for j in k + 1..n {
            let (done, below) = rest.column(j).split_at_mut(k + 1);
            below
                .iter_mut()
                .zip(&multipliers)
                .for_each(|(value, &multiplier)| *value += -multiplier * done[k]);
        }
    }
    Ok(Product::of(pivots.into_iter(), shift))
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

    /// From each finite pivot and whether its step exchanged rows, and the determinant's `shift`.
    fn of(pivots: impl Iterator<Item = (T, bool)>, shift: i32) -> Self {
        let mut product = Self { value: T::real(1.0), exponent: -shift };
        for (pivot, exchanged) in pivots {
            let pivot = if exchanged { -pivot } else { pivot };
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

    /// With a magnitude from 1 to 2.
    fn normalised(self) -> Self {
        let shift = self.value.exponent() - 1;
        Self { value: self.value.shifted(-shift), exponent: self.exponent + shift }
    }

    fn write(self, form: Determinant, result: Matrices<'_>, matrix: usize) {
        // A far value and an exponent of the other sign would cancel.
        let Self { value, exponent } = if self.exponent == 0 { self } else { self.normalised() };
        match form {
            Determinant::Value => result.set(matrix, 0, 0, value.shifted(exponent)),
            Determinant::Logarithm => {
                let modulus = value.modulus();
                result.set(matrix, 0, 0, value.map(|part| if modulus == 0.0 { 0.0 } else { part / modulus }));
                result.set(matrix, 0, 1, modulus.ln() + f64::from(exponent) * LN_2);
            }
        }
    }
}
