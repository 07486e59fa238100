//! A second attempt for matrices near the ends of the range, by the rules of [`scaling`].
//!
//! [`scaling`]: warpmat_kernels::abi::scaling

use std::ops::Range;

use warpmat_kernels::abi::SUCCESS;
use warpmat_kernels::abi::scaling::{Band, ZERO_EXPONENT, moderate_limit};

use super::matrices::Matrices;
use super::number::Number;
use super::tile::Tile;
use super::verdicts::Verdicts;

/// The shifts of one matrix.
pub(super) struct Shifts {
    pub rows: Vec<i32>,
    pub columns: Vec<i32>,
}

impl Shifts {
    /// Brings a lane's square matrix into range.
    pub fn apply<T: Number>(tile: &mut Tile<T>, lane: usize) -> Self {
        let (n, band) = (tile.rows, Band::of_matrix(T::FORMAT));
        let at = |i, j| tile.get(lane, i, j).exponent();
        let of_columns: Vec<_> = (0..n).map(|j| largest((0..n).map(|i| at(i, j)))).collect();
        let shifts = Self {
            rows: (0..n).map(|i| band.shift(largest((0..n).map(|j| at(i, j) - of_columns[j])))).collect(),
            columns: of_columns.into_iter().map(|exponent| band.shift(exponent)).collect(),
        };
        (0..n).for_each(|j| shift_column(tile, lane, j, |i| shifts.rows[i] + shifts.columns[j]));
        shifts
    }

    /// The determinant's shift.
    pub fn total(&self) -> i32 {
        self.rows.iter().chain(&self.columns).sum()
    }
}

pub(super) fn largest(exponents: impl Iterator<Item = i32>) -> i32 {
    exponents.fold(ZERO_EXPONENT, i32::max)
}

/// Multiplies each row i of a lane's column `j` by 2 to `shift(i)`.
pub(super) fn shift_column<T: Number>(
    tile: &mut Tile<T>,
    lane: usize,
    j: usize,
    shift: impl Fn(usize) -> i32,
) {
    (0..tile.rows).for_each(|i| tile.set(lane, i, j, tile.get(lane, i, j).shifted(shift(i))));
}

/// One elimination of a group. The first fails every matrix that is not moderate, and a second shifts those.
#[derive(Default)]
pub(super) struct Attempt {
    first: Option<Verdicts>,
    shifts: Vec<Option<Shifts>>,
}

impl Attempt {
    /// Runs `work` once or twice, and gives the attempt that stands. A lane that succeeded gets the same bits again.
    pub fn run(mut work: impl FnMut(&mut Self) -> Verdicts) -> (Self, Verdicts) {
        let mut attempt = Self::default();
        let mut verdicts = work(&mut attempt);
        if verdicts.any_failed() {
            attempt.first = Some(verdicts);
            verdicts = work(&mut attempt);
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
            self.shifts =
                (0..group.len()).map(|lane| doubtful(lane).then(|| Shifts::apply(tile, lane))).collect();
        } else {
            verdicts.check_below(tile, moderate_limit(T::FORMAT));
        }
        verdicts
    }

    /// Whether a pivot of some magnitude fails.
    pub fn refusal<T: Number>(&self) -> impl Fn(f64) -> bool + use<T> {
        let limit = if self.first.is_some() { 0.0 } else { moderate_limit(T::FORMAT).recip() };
        move |pivot| pivot <= limit
    }

    pub fn shifts(&self, lane: usize) -> Option<&Shifts> {
        self.shifts.get(lane)?.as_ref()
    }

    /// The lanes that were shifted.
    pub fn shifted(&self) -> impl Iterator<Item = (usize, &Shifts)> {
        self.shifts.iter().enumerate().filter_map(|(lane, shifts)| Some((lane, shifts.as_ref()?)))
    }
}
