//! The SVD, the polar factors and eigh, [recorded](crate::backend::cpu::recorded) for one thread of a GPU.
//!
//! The matrix is scaled, so each divisor that counts has a normal reciprocal, and one pass is enough.

use warpmat_kernels::abi::NOT_CONVERGED;
use warpmat_kernels::abi::decomposition::{LEVEL, STEEP_RISE};

use super::arithmetic::Arithmetic;
use super::jacobi::{MOST_SWEEPS, extract, negligible_length, sweep};
use super::ql::{Tridiagonal, form_basis, tridiagonalise};
use super::sort::sort_ascending;
use crate::backend::Job;
use crate::backend::cpu::decompositions::bidiagonal::LEAST_ORDER;
use crate::backend::cpu::decompositions::condensed::SWEEPS_A_VALUE;
use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::layout::tile::Vectors;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::recorded::checks::{Outcome, Verdict};
use crate::backend::cpu::recorded::matrix::Matrix;
use crate::backend::cpu::recorded::recorder::{Recorder, Symbol, whole};
use crate::backend::cpu::recorded::{Memory, check_order, refuse};
use crate::backend::export::refusal;
use crate::backend::scalar::Op;
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{Isometry, Result};

/// The outcome, and the views that its results are written through.
pub fn record<T: Number>(
    lanes: Recorder<'_, T>,
    decomposition: Decomposition,
    job: &Job<'_>,
    memory: &Memory,
) -> Result<(Vec<Region>, Outcome)> {
    let mut results = job.reversed_if_upper().to_vec();
    let a = memory.matrix(results.remove(0));
    let scaled = |a: Matrix| {
        if a.elements.len() != a.rows * a.rows {
            return refusal(format!("`{}` of a matrix that is not square", job.task.description().name));
        }
        // From that order on, a bidiagonal matrix needs another method.
        check_order(job, LEAST_ORDER - 1).map(|()| Scaled::new(lanes, a))
    };
    let outcome = match decomposition {
        Decomposition::Eigh { vectors, .. } => scaled(a.mirrored())?.eigh(vectors),
        Decomposition::Svd(None) => scaled(a)?.svd(false),
        Decomposition::Svd(Some(_)) => {
            results[2] = results[2].transposed();
            scaled(a)?.svd(true)
        }
        Decomposition::Polar(isometry) => scaled(a)?.polar(isometry),
        Decomposition::Qr(_)
        | Decomposition::Lstsq(_)
        | Decomposition::Pinv(_)
        | Decomposition::Power { .. } => refuse(job)?,
        Decomposition::Log(_) | Decomposition::Exp | Decomposition::ExpFrechet => refuse(job)?,
    };
    Ok((results, outcome))
}

/// A square whose largest magnitude is just below 2 to the [`LEVEL`].
struct Scaled<'a, T> {
    lanes: Recorder<'a, T>,
    a: Matrix,
    /// The exponent of what was taken out.
    scale: Symbol,
    verdict: Verdict<'a, T>,
}

impl<'a, T: Number> Scaled<'a, T> {
    fn new(lanes: Recorder<'a, T>, mut a: Matrix) -> Self {
        let (verdict, exponent) =
            (lanes.verdict().finite(&a.elements), lanes.exponent(lanes.peak(&a.elements)));
        let raise = lanes.op(Op::Subtract, [whole(LEVEL), exponent]);
        a.elements.iter_mut().for_each(|element| *element = lanes.scalbn(*element, raise));
        Self { lanes, a, scale: lanes.op(Op::Subtract, [exponent, whole(LEVEL)]), verdict }
    }

    fn unscaled(&self, values: &[Symbol]) -> Vec<Symbol> {
        values.iter().map(|&value| self.lanes.scalbn(value, self.scale)).collect()
    }

    /// The values, still scaled, and U and V.
    fn orthogonalise(&mut self) -> (Vec<Symbol>, [Matrix; 2]) {
        let (lanes, n) = (self.lanes, self.a.rows);
        let (zero, negligible) = (lanes.splat(0.0), negligible_length(lanes, &mut self.a.vectors()));
        let mut u = Matrix::new(n, n, |i, j| lanes.splat((i == j).into()));
        // Whether the last sweep turned any columns, A V, and V.
        let mut state = [&[lanes.splat(1.0)], &self.a.elements[..], &u.elements].concat();
        let has_turned = |state: &mut [Symbol]| lanes.greater(state[0], zero);
        lanes.iterate(MOST_SWEEPS, &mut state, has_turned, |state| {
            state[0] = sweep(lanes, &mut two_squares(&mut state[1..], n), negligible);
        });
        self.verdict = self.verdict.require(lanes.equal(state[0], zero), NOT_CONVERGED);
        let mut values = vec![zero; n];
        extract(lanes, &mut two_squares(&mut state[1..], n), &mut values, Some(u.vectors()));
        (values, [u, Matrix { rows: n, elements: state.split_off(1 + n * n) }])
    }

    fn svd(mut self, has_vectors: bool) -> Outcome {
        let (values, vectors) = self.orthogonalise();
        let mut results = self.unscaled(&values);
        results.extend(vectors.into_iter().filter(|_| has_vectors).flat_map(|basis| basis.elements));
        self.verdict.report(&results)
    }

    fn polar(mut self, isometry: Isometry) -> Outcome {
        let (lanes, n, (mut values, [mut u, v])) = (self.lanes, self.a.rows, self.orthogonalise());
        let times_v_transposed = |left: &Matrix| {
            Matrix::new(n, n, |i, j| {
                (0..n).fold(lanes.splat(0.0), |sum, k| lanes.mul_add(left[(i, k)], v[(j, k)], sum))
            })
        };
        if isometry == Isometry::Rotation {
            let pivots = lanes.signed_pivots(times_v_transposed(&u));
            let determinant =
                pivots.into_iter().fold(lanes.splat(1.0), |product, pivot| lanes.mul(product, pivot));
            for element in u.elements[n * (n - 1)..].iter_mut().chain(values.last_mut()) {
                *element = lanes.signed(*element, determinant);
            }
        }
        let stretch =
            times_v_transposed(&Matrix::new(n, n, |i, j| lanes.mul(v[(i, j)], values[j]))).mirrored();
        self.verdict.report(&[times_v_transposed(&u).elements, self.unscaled(&stretch.elements)].concat())
    }

    fn eigh(mut self, has_vectors: bool) -> Outcome {
        let (lanes, n) = (self.lanes, self.a.rows);
        // The diagonal, the elements beside it, and the vectors.
        let mut state = vec![lanes.splat(0.0); (2 + n) * n];
        let (mut matrix, mut vectors) = condensed(lanes, &mut state, n);
        tridiagonalise(lanes, &mut self.a.vectors(), matrix.d, matrix.e);
        form_basis(lanes, &mut self.a.vectors(), &mut vectors);
        turn_rising_blocks(&mut matrix, &mut vectors);
        matrix.d.reverse();
        matrix.e[..n - 1].reverse();
        for first in 0..n - 1 {
            let is_coupled = |state: &mut [Symbol]| condensed(lanes, state, n).0.is_coupled(first);
            lanes.iterate(SWEEPS_A_VALUE * n, &mut state, is_coupled, |state| {
                let (mut matrix, vectors) = condensed(lanes, state, n);
                matrix.step(first, &mut Some(vectors));
            });
            self.verdict = self.verdict.require(not(lanes, is_coupled(&mut state)), NOT_CONVERGED);
        }
        let (Tridiagonal { d, .. }, vectors) = condensed(lanes, &mut state, n);
        d.reverse();
        sort_ascending(lanes, d, &mut [vectors]);
        let mut results = self.unscaled(d);
        results.extend(state[2 * n..].iter().filter(|_| has_vectors));
        self.verdict.report(&results)
    }
}

fn two_squares(elements: &mut [Symbol], n: usize) -> [Vectors<'_, Symbol>; 2] {
    let (first, second) = elements.split_at_mut(n * n);
    [first, second].map(|square| Vectors::column_major(square, n))
}

fn condensed<L: Lanes>(
    lanes: L,
    state: &mut [L::Vector],
    n: usize,
) -> (Tridiagonal<'_, L>, Vectors<'_, L::Vector>) {
    let (diagonals, vectors) = state.split_at_mut(2 * n);
    let (d, e) = diagonals.split_at_mut(n);
    (Tridiagonal { lanes, d, e }, Vectors::column_major(vectors, n))
}

fn not<T: Number>(lanes: Recorder<'_, T>, condition: Symbol) -> Symbol {
    lanes.equal(lanes.select(condition, whole(1), whole(0)), whole(0))
}

/// As `Condensed::turn_rising_blocks`, by trying every block that there could be.
fn turn_rising_blocks<T: Number>(
    matrix: &mut Tridiagonal<'_, Recorder<'_, T>>,
    vectors: &mut Vectors<'_, Symbol>,
) {
    let (lanes, n) = (matrix.lanes, matrix.d.len());
    let coupled: Vec<_> = (0..n - 1).map(|k| matrix.is_coupled(k)).collect();
    let Tridiagonal { d, e, .. } = matrix;
    for (start, end) in (1..n).flat_map(|end| (0..end).map(move |start| (start, end))) {
        let size = |k: usize, beside: usize| lanes.add(lanes.abs(d[k]), lanes.abs(e[beside]));
        let rises = lanes.greater(size(end, end - 1), lanes.mul(size(start, start), lanes.splat(STEEP_RISE)));
        let borders = start.checked_sub(1).into_iter().chain((end < n - 1).then_some(end));
        let apart = borders.clone().map(|k| not(lanes, coupled[k]));
        let turns = lanes.all(coupled[start..end].iter().copied().chain(apart).chain([rises]));
        let reverse = |values: &mut [Symbol]| {
            let (first, second) = values.split_at_mut(values.len() / 2);
            first.iter_mut().zip(second.iter_mut().rev()).for_each(|(x, y)| lanes.swap(turns, x, y));
        };
        reverse(&mut d[start..=end]);
        reverse(&mut e[start..end]);
        borders.for_each(|k| e[k] = lanes.select(turns, lanes.splat(0.0), e[k]));
        for k in 0..(end + 1 - start) / 2 {
            let [first, second] = vectors.column_pair(start + k, end - k);
            first.iter_mut().zip(second).for_each(|(x, y)| lanes.swap(turns, x, y));
        }
    }
}
