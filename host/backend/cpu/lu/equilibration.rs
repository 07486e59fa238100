//! Further attempts for matrices near the ends of the range, by the rules of [`scaling`], and for those that grow.
//!
//! [`scaling`]: warpmat_kernels::abi::scaling

use std::ops::Range;

use warpmat_kernels::abi::scaling::{SafeRange, ZERO_EXPONENT, moderate_limit};
use warpmat_kernels::abi::{NOT_FINITE, PIVOT_GROWTH, SUCCESS};

use super::growth::{Peaks, can_grow, shuffle_columns, unshuffle_rows};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::verdicts::Verdicts;

/// The scales of one matrix.
pub struct Equilibration {
    pub rows: Vec<i32>,
    pub columns: Vec<i32>,
}

impl Equilibration {
    /// Brings a lane's square matrix into range.
    fn apply<T: Number>(tile: &mut Tile<T>, lane: usize) -> Self {
        let (n, range) = (tile.rows, SafeRange::of_matrix(T::FORMAT));
        let at = |i, j| tile.get(lane, i, j).exponent();
        let of_columns: Vec<_> = (0..n).map(|j| largest((0..n).map(|i| at(i, j)))).collect();
        let scales = Self {
            rows: (0..n)
                .map(|i| range.scale_exponent(largest((0..n).map(|j| at(i, j) - of_columns[j]))))
                .collect(),
            columns: of_columns.into_iter().map(|exponent| range.scale_exponent(exponent)).collect(),
        };
        (0..n).for_each(|j| scale_column(tile, lane, j, |i| scales.rows[i] + scales.columns[j]));
        scales
    }

    /// The determinant's scale.
    pub fn total(&self) -> i32 {
        self.rows.iter().chain(&self.columns).sum()
    }
}

pub fn largest(exponents: impl Iterator<Item = i32>) -> i32 {
    exponents.fold(ZERO_EXPONENT, i32::max)
}

/// Multiplies each row i of a lane's column `j` by 2 to `scale_exponent(i)`.
pub fn scale_column<T: Number>(
    tile: &mut Tile<T>,
    lane: usize,
    j: usize,
    scale_exponent: impl Fn(usize) -> i32,
) {
    (0..tile.rows).for_each(|i| tile.set(lane, i, j, tile.get(lane, i, j).scalbn(scale_exponent(i))));
}

/// One elimination of a group. The first fails every matrix that is not moderate, or grows. A second scales
/// those, and a third shuffles those that still grow.
#[derive(Default)]
pub struct Attempt {
    first: Option<Verdicts>,
    second: Option<Verdicts>,
    scales: Vec<Option<Equilibration>>,
    /// Of what was loaded, if it can grow.
    peaks: Option<Peaks>,
}

impl Attempt {
    /// Runs `work` up to three times, and gives the attempt that stands. A lane that succeeded gets the same bits again.
    pub fn run(mut work: impl FnMut(&mut Self) -> Verdicts) -> (Self, Verdicts) {
        let mut attempt = Self::default();
        let mut verdicts = work(&mut attempt);
        if verdicts.any_failed() {
            attempt.first = Some(verdicts);
            verdicts = work(&mut attempt);
            if verdicts.any_failed_with(PIVOT_GROWTH) {
                attempt.second = Some(verdicts);
                verdicts = work(&mut attempt);
            }
        }
        (attempt, verdicts)
    }

    /// Loads and checks what is to be eliminated.
    pub fn load<T: Number>(&mut self, a: Matrices<'_>, group: &Range<usize>, tile: &mut Tile<T>) -> Verdicts {
        let mut verdicts = Verdicts::new(group);
        a.load(group, tile);
        if let Some(first) = self.first {
            verdicts.check_finite(tile);
            let doubtful = |lane| first.status(lane) != SUCCESS && verdicts.status(lane) == SUCCESS;
            self.scales = (0..group.len())
                .map(|lane| doubtful(lane).then(|| Equilibration::apply(tile, lane)))
                .collect();
            (0..group.len())
                .filter(|&lane| self.is_shuffled(lane))
                .for_each(|lane| shuffle_columns(tile, lane));
        }
        self.peaks = can_grow(tile.rows).then(|| Peaks::of(tile));
        let limit = moderate_limit(T::FORMAT);
        match (&self.first, &self.peaks) {
            (Some(_), _) => {}
            (None, None) => verdicts.check_below(tile, limit),
            (None, Some(Peaks(peaks))) => {
                verdicts.judge(|lane| if peaks[lane] < limit { SUCCESS } else { NOT_FINITE })
            }
        }
        verdicts
    }

    /// Fails the lanes whose U, of order `n`, has outgrown them. That comes before the pivots' check, as
    /// growth can also cause a zero pivot, or overflow.
    pub fn check_growth(&self, n: usize, of_u: impl FnOnce() -> Peaks, verdicts: &mut Verdicts) {
        if let Some(of_a) = &self.peaks {
            of_u().check_growth(of_a, n, verdicts);
        }
    }

    pub fn is_shuffled(&self, lane: usize) -> bool {
        self.second.as_ref().is_some_and(|second| second.status(lane) == PIVOT_GROWTH)
    }

    /// Puts the rows of a solution or an inverse in order.
    pub fn unshuffle<T: Number>(&self, x: &mut Tile<T>) {
        (0..self.scales.len())
            .filter(|&lane| self.is_shuffled(lane))
            .for_each(|lane| unshuffle_rows(x, lane));
    }

    /// Whether a pivot of some magnitude fails.
    pub fn refusal<T: Number>(&self) -> impl Fn(f64) -> bool + use<T> {
        let limit = if self.first.is_some() { 0.0 } else { moderate_limit(T::FORMAT).recip() };
        move |pivot| pivot <= limit
    }

    pub fn scales(&self, lane: usize) -> Option<&Equilibration> {
        self.scales.get(lane)?.as_ref()
    }
}
