//! The rank of a least squares problem depends neither on its length nor on its units.

use fastrand::Rng;
use warpmat::untyped::Decomposition::{Lstsq, Pinv};
use warpmat::{Cutoff, Rank};

use super::hard::answer;
use super::{lstsq, op, pinv};
use crate::generators;
use crate::harness::{Call, Expected, Extent, Problem, Rig, each};
use crate::reference::{Matrix, Type, close, power_of_two};

on_every_device!(
    a_long_line_is_fitted,
    long_dependent_columns_are_found,
    full_rank_takes_columns_of_any_scale,
    a_hidden_deficiency_is_found
);

fn a_long_line_is_fitted(rig: &Rig) {
    let m = rig.by_effort(4000, 40_000, 200_000);
    // The condition is about 70 at the full length, and rises as that falls.
    let first = if m < 200_000 { 12.0 } else { 4.0 };
    let a = Matrix::from_fn(m, 2, |i, j| if j == 0 { 1.0 } else { first + i as f64 / m as f64 })
        .rounded(Type::F32);
    let b = Matrix::from_fn(m, 1, |i, _| 3.0 - a[(i, 1)]);
    each([Rank::default(), Rank::Full], |rank| {
        let fit = answer(rig, Lstsq(rank), Type::F32, Problem::of(a.clone()).with(b.clone()))?;
        assert_eq!(fit.other("ranks").unwrap().values, [2.0]);
        close(&fit.value, &Matrix::from_rows(&[[3], [-1]]), |_, _| 5e-3)
    });
}

/// The rounding errors of a constant column all have one sign, and so pile up.
fn long_dependent_columns_are_found(rig: &Rig) {
    let full = [(2700, 3), (4096, 2), (200_000, 3), (1_000_000, 2), (30_000, 42)];
    let shapes = rig.by_effort(&full[..1], &[(2700, 3), (40_000, 2)], &full);
    let cases = shapes.iter().flat_map(|&shape| Type::FULL.iter().map(move |&ty| (shape, ty)));
    each(cases, |((m, n), ty)| {
        let noise = generators::uniform(&mut Rng::with_seed(0), ty, m, n);
        let lasts: [&dyn Fn(usize) -> f64; 2] =
            [&|_| 0.7, &|i| 0.3 + if n > 2 { noise[(i, 1)] } else { 0.0 }];
        for last in lasts {
            let element = |i, j| {
                if j == 0 {
                    0.1
                } else if j + 1 < n {
                    noise[(i, j)]
                } else {
                    last(i)
                }
            };
            let a = Matrix::from_fn(m, n, element).rounded(ty);
            for a in [a.transposed(), a] {
                let problem = Problem::of(a.clone()).with(Matrix::filled(a.rows, 1, 1.0));
                let fit = answer(rig, Lstsq(Rank::default()), ty, problem.clone())?;
                assert_eq!(
                    fit.other("ranks").unwrap().values,
                    [(n - 1) as f64],
                    "{} x {}",
                    a.rows,
                    a.columns
                );
                answer(rig, Lstsq(Rank::Full), ty, problem.expecting(Expected::Pivot(n)))?;
            }
        }
        Ok(())
    });
}

fn full_rank_takes_columns_of_any_scale(rig: &Rig) {
    // On a GPU the longest goes through a tree.
    let cases = [65, 6000].into_iter().flat_map(|m| [10, -10, 45, -45].map(|bits| (m, bits)));
    each(cases.flat_map(|case| Type::FULL.iter().map(move |&ty| (case, ty))), |((m, bits), ty)| {
        let unit = |j: usize| power_of_two(bits * (j as i32 - 1));
        let powers = Matrix::from_fn(m, 3, |i, j| ((i % 65) as f64 / 64.0).powi(j as i32));
        let a = Matrix::from_fn(m, 3, |i, j| powers[(i, j)] * unit(j));
        let allowed = 3000.0 * ty.roundoff();
        for k in [1, 2] {
            let b = powers.times(&Matrix::filled(3, k, 1.0));
            let x = answer(rig, Lstsq(Rank::Full), ty, Problem::of(a.clone()).with(b))?.value;
            close(&x, &Matrix::from_fn(3, k, |j, _| unit(j).recip()), |j, _| allowed / unit(j))?;
        }
        // The shortest solution lies in the span of the rows.
        let x = powers.times(&Matrix::filled(3, 1, 1.0));
        let b = a.transposed().times(&x).rounded(ty);
        let found = answer(rig, Lstsq(Rank::Full), ty, Problem::of(a.transposed()).with(b))?.value;
        close(&found, &x, |_, _| allowed)
    });
}

/// This triangle is its own R, with 1 all down the diagonal, but its last singular value is about 2^-n.
///
/// Its neighbours in the batch have a full rank, and so take another way on a GPU.
fn a_hidden_deficiency_is_found(rig: &Rig) {
    let shapes = [(24, 24), (40, 36), (600, 24), (130, 130)];
    each(&shapes[..rig.by_effort(2, 2, 4)], |&(m, n)| {
        let triangle =
            |above: f64| Matrix::from_fn(m, n, |i, j| if i < j { above } else { f64::from(i == j) });
        let with_rank = |a, rank| Problem { spectrum: Some(vec![1.0; rank]), ..Problem::of(a) };
        let problems =
            [with_rank(triangle(0.0), n), with_rank(triangle(-1.0), n - 1), with_rank(triangle(0.0625), n)];
        let cutoff = Cutoff::Relative(1e-5);
        for k in [1, 2] {
            let problems = problems
                .clone()
                .map(|problem| problem.with(Matrix::from_fn(m, k, |i, j| ((i + j) % 3) as f64)));
            let call = Call::new(
                op(Lstsq(Rank::Revealed(cutoff))).m(Extent::Fixed(m)).k(Extent::Fixed(k)),
                Type::F32,
                n,
            );
            lstsq::SUITE.check(rig, call, &problems)?;
        }
        pinv::SUITE.check(rig, Call::new(op(Pinv(cutoff)).m(Extent::Fixed(m)), Type::F32, n), &problems)
    });
}
