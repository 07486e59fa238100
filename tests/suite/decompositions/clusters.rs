//! Spectra on which fast eigensolvers lose orthogonality, at the sizes of each route above 32 columns.

use fastrand::Rng;
use warpmat::Triangle::Lower;
use warpmat::untyped::Decomposition::{Eigh, Polar, Power, Svd};
use warpmat::{Basis, Isometry};

use super::hard::{answer, check};
use super::{eigh, polar, svd};
use crate::generators::{self, mix_columns};
use crate::harness::{Call, Problem, Rig, each};
use crate::reference::{BOUND, Matrix, Type, close, equal, power_of_two};

on_every_device!(
    clusters_keep_orthonormal_vectors,
    singular_bidiagonals_give_rotations,
    a_diagonal_matrix_is_exact,
    small_values_keep_their_vectors
);

/// In each tile, and in the workspace with and without a step to spare.
fn orders(rig: &Rig) -> Vec<usize> {
    let full: &[_] =
        if rig.is_cpu() { &[42, 64] } else { &[33, 42, 63, 64, 65, 105, 128, 129, 168, 256, 315] };
    rig.chosen(rig.by_effort(&[42], &[42], full))
}

fn tridiagonal(n: usize, diagonal: impl Fn(usize) -> f64, beside: impl Fn(usize) -> f64) -> Matrix {
    Matrix::from_fn(n, n, |i, j| match i.abs_diff(j) {
        0 => diagonal(i),
        apart => f64::from(apart == 1) * beside(i.max(j)),
    })
}

fn upper(a: &Matrix) -> Matrix {
    a.lower().transposed()
}

fn clustered(ty: Type, n: usize) -> Vec<Matrix> {
    let (rng, u) = (&mut Rng::with_seed(n as u64), ty.roundoff());
    let glued = |size: usize, glue: f64| {
        tridiagonal(n, |i| (i % size).abs_diff(size / 2) as f64, |i| if i % size == 0 { glue } else { 1.0 })
    };
    let mut dense = |value: &dyn Fn(usize) -> f64| {
        let half_mixed =
            mix_columns(&mut rng.clone(), Matrix::diagonal(&(0..n).map(value).collect::<Vec<_>>()));
        mix_columns(rng, half_mixed.transposed()).mirrored()
    };
    let matrices = [
        glued(21, u.sqrt()),
        // Its upper half is singular, and has further values far below the largest.
        glued(5, u.powf(0.6)),
        glued(5, 4.0 * u),
        // The halves of each node have the same values, to the bit.
        tridiagonal(n, |_| 0.0, |_| 1.0),
        dense(&|i| (i % 3) as f64 - 1.0),
        glued(7, 0.0),
        glued(3, u * u),
        tridiagonal(n, |_| 1.0, |_| u),
        tridiagonal(n, |_| 2.0, |_| -1.0),
        dense(&|i| 1.0 + 2.0 * u * i as f64),
        dense(&|i| if i == 0 { 1e6 } else { 1.0 + u.sqrt() * (i / 4) as f64 }),
    ];
    matrices.map(|a| a.rounded(ty)).into()
}

fn clusters_keep_orthonormal_vectors(rig: &Rig) {
    each(orders(rig).into_iter().flat_map(|n| Type::FULL.iter().map(move |&ty| (n, ty))), |(n, ty)| {
        let mut matrices = clustered(ty, n);
        matrices.truncate(rig.by_effort(2, 5, usize::MAX));
        let symmetric: Vec<_> = matrices.iter().cloned().map(Problem::of).collect();
        let call = |way| Call::new(super::op(way), ty, n);
        eigh::SUITE.check(rig, call(Eigh { triangle: Lower, vectors: true }), &symmetric)?;
        let general = matrices.iter().map(upper).map(Problem::of).chain(symmetric.into_iter().skip(4));
        svd::SUITE.check(rig, call(Svd(Some(Basis::Reduced))), &general.collect::<Vec<_>>())
    });
}

/// The sign of a zero singular value is free, and must still make the determinant 1.
fn singular_bidiagonals_give_rotations(rig: &Rig) {
    each(orders(rig), |n| {
        let rng = &mut Rng::with_seed(n as u64);
        let problems = (0..rig.by_effort(1, 3, 12)).map(|_| {
            let a =
                Matrix::from_fn(n, n, |i, j| if j.wrapping_sub(i) < 2 { rng.i8(-2..3).into() } else { 0.0 });
            Problem::of(a)
        });
        check(rig, &polar::SUITE, &[Polar(Isometry::Rotation)], &problems.collect::<Vec<_>>());
        Ok(())
    });
}

fn a_diagonal_matrix_is_exact(rig: &Rig) {
    each(orders(rig), |n| {
        let value = |i: usize| f64::from(0.7f32.powi(i as i32 / 2 % 50));
        let mut values: Vec<_> = (0..n).map(value).collect();
        let a = Problem::of(Matrix::diagonal(&values));
        values.sort_by(f64::total_cmp);
        let found = answer(rig, Eigh { triangle: Lower, vectors: true }, Type::F32, a.clone())?;
        equal(&found.value, &Matrix { rows: 1, columns: n, values: values.clone() })?;
        let vectors = found.other("vectors").unwrap();
        assert_eq!(vectors.values.iter().filter(|&&element| element != 0.0).count(), n);
        values.reverse();
        equal(&answer(rig, Svd(None), Type::F32, a)?.value, &Matrix { rows: 1, columns: n, values })
    });
}

/// Whitening needs the small values' vectors, which a bound in terms of the largest value says nothing of.
fn small_values_keep_their_vectors(rig: &Rig) {
    each(orders(rig), |n| {
        let noise = generators::uniform(&mut Rng::with_seed(0), Type::F32, n, n)
            .mirrored()
            .scaled(0.3 / (n as f64).sqrt());
        let dense = noise.map_at(|value, i, j| if i == j { 1.0 } else { value });
        let first = |i| if i == 0 { 1e4 } else { 1.0 };
        let steady = |i| power_of_two(-((14 * i / n) as i32));
        let cases: [(_, &dyn Fn(usize) -> f64); 2] =
            [(dense, &first), (tridiagonal(n, |_| 1.0, |_| 0.4), &steady)];
        cases.into_iter().try_for_each(|(mild, scale)| {
            let a = mild.map_at(|value, i, j| value * scale(i) * scale(j)).rounded(Type::F32);
            let whitening = Power { triangle: Lower, exponent: -0.5, floor: 0.0 };
            let z = answer(rig, whitening, Type::F32, Problem::of(a.clone()))?.value;
            close(&z.times(&a).times(&z), &Matrix::identity(n), |_, _| {
                BOUND * n as f64 * Type::F32.roundoff()
            })
        })
    });
}
