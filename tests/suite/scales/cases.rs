//! Matrices that are exact multiples of well-conditioned ones, and the check of a result for one.

use fastrand::Rng;

use crate::generators::{self, Kind};
use crate::harness::Call;
use crate::reference::{self, BOUND, Matrix, Type, Verdict, close, power_of_two};

/// The exponent of the largest power of two.
pub fn top(ty: Type) -> i32 {
    ty.huge().log2() as i32
}

/// The exponent of subnormals that still have a quarter of their digits.
pub fn bottom(ty: Type) -> i32 {
    1 - top(ty) + 3 * ty.roundoff().log2() as i32 / 4
}

/// Each element times 2 to `exponent(i, j)`.
pub fn shifted(m: &Matrix, exponent: impl Fn(usize, usize) -> i32) -> Matrix {
    let shift = |value: f64, by: i32| value * power_of_two(by / 2) * power_of_two(by - by / 2);
    Matrix::from_fn(m.rows, m.columns, |i, j| shift(m[(i, j)], exponent(i, j)))
}

pub fn largest(m: &Matrix) -> f64 {
    m.values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// `n` exponents in even steps.
pub fn graded(n: usize, first: i32, last: i32) -> Vec<i32> {
    (0..n as i32).map(|k| first + (last - first) * k / (n as i32 - 1).max(1)).collect()
}

/// A is exactly `middle` with each row and column times 2 to its exponent.
pub struct Scaled {
    pub a: Matrix,
    pub middle: Matrix,
    pub rows: Vec<i32>,
    pub columns: Vec<i32>,
}

impl Scaled {
    /// It first brings the largest element to 1.875, so that a sum of two can overflow.
    pub fn new(ty: Type, m: &Matrix, rows: Vec<i32>, columns: Vec<i32>) -> Self {
        let a = shifted(&m.scaled(1.875 / largest(m)), |i, j| rows[i] + columns[j]).rounded(ty);
        Self { middle: shifted(&a, |i, j| -rows[i] - columns[j]), a, rows, columns }
    }

    pub fn uniform(ty: Type, m: &Matrix, exponent: i32) -> Self {
        Self::new(ty, m, vec![exponent / 2; m.rows], vec![exponent - exponent / 2; m.rows])
    }

    pub fn is_inverse(&self, ty: Type, found: &Matrix) -> Verdict {
        agrees(ty, found, &reference::inverse(&self.middle), |i, j| -self.columns[i] - self.rows[j])
    }
}

/// `found` is `middle` times 2 to `exponent`, but for a few roundings of `middle`'s largest element.
pub fn agrees(ty: Type, found: &Matrix, middle: &Matrix, exponent: impl Fn(usize, usize) -> i32) -> Verdict {
    let error = (BOUND + 4.0 * middle.rows as f64) * ty.widened().roundoff() * largest(middle);
    let allowed = shifted(&middle.map(|_| error), &exponent);
    let expected = shifted(middle, &exponent);
    assert!(expected.values.iter().all(|&value| ty.round(value).is_finite()), "the result must fit");
    close(found, &expected, |i, j| allowed[(i, j)] + ty.rounding_error(expected[(i, j)]))
}

/// A dominant diagonal, so that pivots which the rows' sizes dictate are still good ones.
pub fn dominant(rng: &mut Rng, n: usize) -> Matrix {
    let mut element = |size: f64| size * (1.0 + rng.f64()) * if rng.bool() { 1.0 } else { -1.0 };
    Matrix::from_fn(n, n, |i, j| element(if i == j { 1.0 } else { 0.25 / n as f64 }))
}

/// General matrices from the top of the range down to `low`. The first is an ordinary one.
pub fn general(rng: &mut Rng, Call { ty, n, .. }: Call, low: i32) -> Vec<Scaled> {
    let (high, level) = (top(ty), vec![0; n]);
    let uniform =
        [0, high, low].map(|e| Scaled::uniform(ty, &generators::general(rng, Kind::Benign, ty, n), e));
    let half = graded(n, high / 2, low / 2);
    let exponents = [
        (graded(n, high, low), level.clone()),
        (level.clone(), graded(n, high, low)),
        (level, graded(n, low, high)),
        (half.clone(), half),
    ];
    let reordered = |(rows, columns)| {
        // Neither the rows' order nor the diagonal gives the pivots away.
        let Scaled { a, middle, rows, columns } = Scaled::new(ty, &dominant(rng, n), rows, columns);
        let mut order: Vec<_> = (0..n).collect();
        rng.shuffle(&mut order);
        let [a, middle] = [a, middle].map(|m| Matrix::from_fn(n, n, |i, j| m[(order[i], j)]));
        Scaled { a, middle, rows: order.iter().map(|&i| rows[i]).collect(), columns }
    };
    uniform.into_iter().chain(exponents.map(reordered)).collect()
}

/// The least exponent at which the inverses here fit.
pub fn invertible(ty: Type) -> i32 {
    2 - top(ty)
}
