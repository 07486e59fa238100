//! eigh, powers, the SVD and the polar factors of the smallest matrices by Jacobi's method, a matrix a thread.
//!
//! The SVD rotates both sides too, as Kogbetliantz did. So U and V are rotations whatever the rank,
//! and the values have signs until they are stored.

use core::array;

use crate::abi::decomposition::Raising;
use crate::abi::{NOT_DEFINITE, NOT_FINITE, SUCCESS};
use crate::arch::stay_rolled;
use crate::layout::view::SharedView;
use crate::number::Real;
use crate::number::orthogonal::{Rotation, separates};
use crate::number::real::with_sign_of;
use crate::number::scale::{Scale, magnitude, scale_exponent_for};

/// Convergence is quadratic, and takes about five.
const MOST_SWEEPS: u32 = 30;
type Matrix<T, const N: usize> = [[T; N]; N];

/// The scaled input is U A Vᵀ. If it is `SYMMETRIC`, V stands for U too, and only A's lower triangle counts.
pub struct Factors<T, const N: usize, const SYMMETRIC: bool> {
    a: Matrix<T, N>,
    u: Matrix<T, N>,
    v: Matrix<T, N>,
}

fn matrix<T, const N: usize>(element: impl Fn(usize, usize) -> T) -> Matrix<T, N> {
    array::from_fn(|i| array::from_fn(|j| element(i, j)))
}

fn fold<S, const N: usize>(start: S, step: impl Fn(S, usize, usize) -> S) -> S {
    (0..N * N).fold(start, |state, index| step(state, index / N, index % N))
}

fn store<T: Real, const N: usize>(a: Matrix<T, N>, factor: T, view: SharedView) {
    for (i, j) in (0..N * N).map(|index| (index / N, index % N)) {
        view.set(i as u32, j as u32, a[i][j] * factor);
    }
}

/// `status`, unless that is success and a result does not `fit`. With it, what to multiply the results by.
fn verdict<T: Real>(status: i32, fit: bool) -> (i32, T) {
    let status = if status == SUCCESS && !fit { NOT_FINITE } else { status };
    (status, if status == SUCCESS { T::ONE } else { T::NAN })
}

/// The left and right rotations that make two rows diagonal, and that diagonal.
///
/// The right one makes the columns orthogonal, and the left one follows the longer. So a small row or column
/// keeps its digits.
fn svd_of_two<T: Real>([a, b]: [T; 2], [c, d]: [T; 2]) -> ([Rotation<T>; 2], [T; 2]) {
    let (first, last) = (a.fma(a, c * c), b.fma(b, d * d));
    let (gap, scale) = (first - last, (first + last).rough_reciprocal());
    let right = Rotation::diagonalising(gap * scale, a.fma(b, c * d) * scale, T::ZERO).0;
    let ((a, b), (c, d)) = (right.apply(a, b), right.apply(c, d));
    let either = |of_first, of_last| if gap >= T::ZERO { of_first } else { of_last };
    let left = Rotation::clearing(either(a, d), either(c, -b)).0;
    ([left, right], [left.apply(a, c).0, left.apply(b, d).1])
}

impl<T: Real, const N: usize, const SYMMETRIC: bool> Factors<T, N, SYMMETRIC> {
    /// It also gives the exponent of the scale, unless the matrix is not finite.
    pub fn load(view: SharedView) -> (Self, Option<i32>) {
        let a: Matrix<T, N> =
            matrix(|i, j| if SYMMETRIC && j > i { T::ZERO } else { view.get(i as u32, j as u32) });
        let scale_exponent =
            scale_exponent_for::<T>(fold::<_, N>(0, |largest: u32, i, j| largest.max(magnitude(a[i][j]))));
        let (scale, identity) =
            (Scale::new(scale_exponent.unwrap_or(0)), matrix(|i, j| if i == j { T::ONE } else { T::ZERO }));
        (Self { a: matrix(|i, j| scale.apply(a[i][j])), u: identity, v: identity }, scale_exponent)
    }

    /// It tells whether that converged.
    pub fn diagonalise(&mut self) -> bool {
        let (mut sweeps, mut has_turned) = (0, true);
        while has_turned & (sweeps < MOST_SWEEPS) {
            stay_rolled();
            (sweeps, has_turned) = (sweeps + 1, false);
            for p in 0..N {
                for q in 0..N {
                    if p < q && self.are_coupled(p, q) {
                        self.clear(p, q);
                        has_turned = true;
                    }
                }
            }
        }
        !has_turned
    }

    fn are_coupled(&self, p: usize, q: usize) -> bool {
        let a = &self.a;
        !separates(a[p][p], if SYMMETRIC { a[q][p] } else { a[q][p].abs() + a[p][q].abs() }, a[q][q])
    }

    /// Makes the square of rows and columns `p` and `q` diagonal.
    fn clear(&mut self, p: usize, q: usize) {
        let Self { a, u, v } = self;
        let (first, corner, last) = (a[p][p], a[q][p], a[q][q]);
        let (left, right);
        if SYMMETRIC {
            let tangent;
            (right, tangent) = Rotation::diagonalising(first, corner, last);
            (left, a[p][p], a[q][q]) = (right, tangent.fma(corner, first), (-tangent).fma(corner, last));
        } else {
            ([left, right], [a[p][p], a[q][q]]) = svd_of_two([first, a[p][q]], [corner, last]);
        }
        (a[p][q], a[q][p]) = (T::ZERO, T::ZERO);
        for k in 0..N {
            (v[k][p], v[k][q]) = right.apply(v[k][p], v[k][q]);
            (u[k][p], u[k][q]) = left.apply(u[k][p], u[k][q]);
            if k == p || k == q {
            } else if SYMMETRIC {
                let ((i, j), (l, m)) = ((k.max(p), k.min(p)), (k.max(q), k.min(q)));
                (a[i][j], a[l][m]) = right.apply(a[i][j], a[l][m]);
            } else {
                (a[k][p], a[k][q]) = right.apply(a[k][p], a[k][q]);
                (a[p][k], a[q][k]) = left.apply(a[p][k], a[q][k]);
            }
        }
    }

    /// Each value's place: eigenvalues ascend, and singular values descend.
    fn places(&self) -> [u32; N] {
        let key = |l: usize| if SYMMETRIC { self.a[l][l] } else { -self.a[l][l].abs() };
        let precedes = |k: usize, l: usize| if k < l { key(k) <= key(l) } else { key(k) < key(l) };
        array::from_fn(|l| (0..N).map(|k| u32::from(k != l && precedes(k, l))).sum())
    }

    /// Writes the values and the vectors, which are sorted on their way out, and gives the status.
    pub fn store(
        &self,
        status: i32,
        scale: Scale<T>,
        values: SharedView,
        vectors: Option<(SharedView, SharedView)>,
    ) -> i32 {
        let (places, signed) = (self.places(), array::from_fn::<T, N, _>(|l| scale.apply(self.a[l][l])));
        let (status, one_or_nan) =
            verdict::<T>(status, (0..N).fold(true, |fit, l| fit & signed[l].is_finite()));
        // NaN has no order, and would leave places unwritten.
        let places: [u32; N] = array::from_fn(|l| if status == SUCCESS { places[l] } else { l as u32 });
        for l in 0..N {
            values.set(0, places[l], if SYMMETRIC { signed[l] } else { signed[l].abs() } * one_or_nan);
            if let Some((left, right)) = vectors {
                for i in 0..N {
                    left.set(
                        i as u32,
                        places[l],
                        if SYMMETRIC { self.v[i][l] } else { self.u[i][l] } * one_or_nan,
                    );
                    if !SYMMETRIC {
                        right.set(places[l], i as u32, self.v[i][l] * with_sign_of(one_or_nan, signed[l]));
                    }
                }
            }
        }
        status
    }

    /// Writes the polar factors, with an isometry that is a rotation if `proper`, and gives the status.
    pub fn store_polar(
        &self,
        status: i32,
        scale: Scale<T>,
        proper: bool,
        isometry: SharedView,
        stretch: SharedView,
    ) -> i32 {
        let (Self { a, u, .. }, places) = (self, self.places());
        let mirrors = (0..N).fold(false, |mirrors, l| mirrors ^ (a[l][l] < T::ZERO));
        let is_flipped = |l: usize| (a[l][l] < T::ZERO) ^ (proper & mirrors & (places[l] == N as u32 - 1));
        let signs: [T; N] = array::from_fn(|l| if is_flipped(l) { -T::ONE } else { T::ONE });
        let (status, one_or_nan) =
            self.store_symmetric(status, array::from_fn(|l| signs[l] * a[l][l]), scale, stretch);
        store(self.product(u, signs), one_or_nan, isometry);
        status
    }

    /// Writes a power or the logarithm of a matrix that 2^`scale_exponent` restores, and gives the status.
    pub fn store_power(&self, status: i32, scale_exponent: i32, raising: &Raising, y: SharedView) -> i32 {
        let largest = |sign: T| (0..N).fold(-T::INFINITY, |largest, l| largest.larger(sign * self.a[l][l]));
        let is_refused = raising.refuses(-largest(-T::ONE).to_f64(), largest(T::ONE).to_f64());
        let status = if status == SUCCESS && is_refused { NOT_DEFINITE } else { status };
        let weights = array::from_fn(|l| raising.apply(self.a[l][l], scale_exponent));
        self.store_symmetric(status, weights, Scale::new(0), y).0
    }

    /// Writes V diag(`weights`) Vᵀ, and gives its [`verdict`].
    fn store_symmetric(&self, status: i32, weights: [T; N], scale: Scale<T>, y: SharedView) -> (i32, T) {
        let lower = self.product(&self.v, weights);
        let whole: Matrix<T, N> = matrix(|i, j| scale.apply(lower[i.max(j)][i.min(j)]));
        let verdict = verdict::<T>(status, fold::<_, N>(true, |fit, i, j| fit & whole[i][j].is_finite()));
        store(whole, verdict.1, y);
        verdict
    }

    /// `left` diag(`weights`) Vᵀ.
    fn product(&self, left: &Matrix<T, N>, weights: [T; N]) -> Matrix<T, N> {
        matrix(|i, j| (0..N).fold(T::ZERO, |sum, l| (left[i][l] * self.v[j][l]).fma(weights[l], sum)))
    }
}
