//! The determinant's sign and logarithm, from the LU factors.

use warpmat_kernels::abi::{NOT_FINITE, SUCCESS};

use super::lanes::Real;
use super::lu::Lu;
use super::matrices::Matrices;
use super::plan::Plan;
use super::tile::Tile;
use crate::{Result, Shape};

pub(super) fn slogdet<T: Real>(a: Matrices<'_>, result: Matrices<'_>) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let (mut lu, mut tile) = (Lu::new(&plan, n)?, Tile::new(&plan, 1, 2)?);
        for group in groups {
            let verdicts = lu.factor(a, &group);
            for lane in 0..group.len() {
                let (sign, logarithm) = match verdicts.status(lane) {
                    SUCCESS => sign_and_logarithm(&lu, lane),
                    NOT_FINITE => (f64::NAN, f64::NAN),
                    _ => (0.0, f64::NEG_INFINITY),
                };
                tile.set(lane, 0, 0, sign);
                tile.set(lane, 0, 1, logarithm);
            }
            result.store(&group, &mut tile);
        }
        Ok(())
    })
}

fn sign_and_logarithm<T: Real>(lu: &Lu<T>, lane: usize) -> (f64, f64) {
    // Logarithms are slow, so pivots are multiplied for as long as their product stays in range.
    let (mut sign, mut logarithm, mut product) = (1.0, 0.0, 1.0f64);
    for (k, pivot) in lu.factors.diagonal(lane).enumerate() {
        let exchanged = lu.swaps.get(lane, k, 0) != k as f64;
        if exchanged != (pivot < 0.0) {
            sign = -sign;
        }
        match product * pivot.abs() {
            longer if longer.is_normal() => product = longer,
            _ => (logarithm, product) = (logarithm + product.ln(), pivot.abs()),
        }
    }
    (sign, logarithm + product.ln())
}
