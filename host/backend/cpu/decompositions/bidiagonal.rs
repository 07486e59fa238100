//! The lanes whose matrix is bidiagonal.
//!
//! Jacobi's method finds the small values of graded rows or columns. A bidiagonal matrix can have small ones with
//! neither, and sweeps find those. So such a lane is done again, alone.

use super::Field;
use super::large::Bidiagonalisation;
use crate::Result;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::plan::{MAX_WIDTH, Plan};

/// A smaller matrix has too few rows to hide a small value.
pub(super) const LEAST_ORDER: usize = 5;

pub(super) struct BidiagonalLanes<T> {
    is_bidiagonal: [bool; MAX_WIDTH],
    /// For each column, the element above the diagonal and the one on it.
    condensed_forms: Tile<T>,
    /// With one lane.
    a: Tile<T>,
    values: Tile<T>,
    vectors: [Tile<T>; 2],
    large: Bidiagonalisation<T>,
}

impl<T: Field> BidiagonalLanes<T> {
    pub fn new(plan: &Plan<T>, n: usize) -> Result<Self> {
        let alone = &Plan::one_by_one([n; 3]);
        let square = || Tile::new(alone, n, n);
        Ok(Self {
            is_bidiagonal: [false; MAX_WIDTH],
            condensed_forms: Tile::new(plan, 2, n)?,
            a: square()?,
            values: Tile::new(alone, 1, n)?,
            vectors: [square()?, square()?],
            large: Bidiagonalisation::new(alone, n)?,
        })
    }

    /// Keeps those of the `lanes` that are bidiagonal, and not diagonal.
    pub fn set_aside(&mut self, a: &Tile<T>, lanes: impl Iterator<Item = usize>) {
        self.is_bidiagonal.fill(false);
        for lane in lanes {
            let (n, is_zero) = (a.rows, |i, j| a.get(lane, i, j) == T::real(0.0));
            if (1..n).all(|j| is_zero(j - 1, j))
                || !(0..n).all(|i| (0..i).chain(i + 2..n).all(|j| is_zero(i, j)))
            {
                continue;
            }
            self.is_bidiagonal[lane] = true;
            condensed(n).for_each(|(i, j)| self.condensed_forms.set(lane, i + 1 - j, j, a.get(lane, i, j)));
        }
    }

    /// Overwrites their results.
    pub fn redo(
        &mut self,
        values: &mut Tile<T>,
        mut vectors: Option<&mut [Tile<T>; 2]>,
        converged: &mut [bool],
    ) {
        for lane in (0..values.width).filter(|&lane| self.is_bidiagonal[lane]) {
            bytemuck::fill_zeroes(self.a.values_mut());
            condensed(self.a.rows)
                .for_each(|(i, j)| self.a.set(0, i, j, self.condensed_forms.get(lane, i + 1 - j, j)));
            let own = vectors.is_some().then_some(&mut self.vectors);
            converged[lane] = self.large.svd(&mut self.a, &mut self.values, own);
            copy_to_lane(&self.values, values, lane);
            for (own, all) in self.vectors.iter().zip(vectors.as_deref_mut().into_iter().flatten()) {
                copy_to_lane(own, all, lane);
            }
        }
    }
}

fn condensed(n: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..n).flat_map(|j| (j.saturating_sub(1)..=j).map(move |i| (i, j)))
}

fn copy_to_lane<T: Field>(source: &Tile<T>, target: &mut Tile<T>, lane: usize) {
    for j in 0..source.columns {
        (0..source.rows).for_each(|i| target.set(lane, i, j, source.get(0, i, j)));
    }
}
