//! Matrices with several scales, whose small values LAPACK finds to their own precision.

use fastrand::Rng;
use warpmat::Triangle::{self, Lower, Upper};
use warpmat::untyped::Decomposition::{Eigh, Polar, Svd};
use warpmat::{Basis, Device, Isometry, RealOrComplex, Shape};

use super::hard::check;
use super::{eigh, polar, precise, svd};
use crate::generators;
use crate::harness::{Problem, Rig, each};
use crate::reference::{Matrix, Type, Verdict, below, power_of_two};

on_every_device!(
    small_eigenvalues_keep_their_digits,
    small_singular_values_keep_their_digits,
    steep_matrices_are_rebuilt
);

/// The most roundings of itself that a value may be off by.
const ROUNDINGS: f64 = 1000.0;

/// Both sides of each change of method.
fn orders(rig: &Rig) -> Vec<usize> {
    let full: &[_] = if rig.is_cpu() {
        &[2, 3, 4, 8, 32, 33, 48, 49]
    } else {
        &[2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 90, 135]
    };
    rig.chosen(rig.by_effort(&[3, 8, 33], &[2, 3, 4, 5, 9, 17, 33], full))
}

fn reversed(a: &Matrix) -> Matrix {
    Matrix { values: a.values.iter().rev().copied().collect(), ..*a }
}

/// Each element times its `factor`. All types can hold the result.
fn weighted(a: &Matrix, factor: impl Fn(usize, usize) -> f64) -> Matrix {
    Matrix::from_fn(a.rows, a.columns, |i, j| a[(i, j)] * factor(i, j)).rounded(Type::F32)
}

/// The scales of a first feature that is far larger, of a steady fall, and of a fall halfway.
fn scales(n: usize) -> [impl Fn(usize) -> f64; 3] {
    [0, 1, 2].map(|kind| {
        move |i| {
            [
                if i == 0 { 1e4 } else { 1.0 },
                (-16.0 * i as f64 / n as f64).exp2(),
                if i < n / 2 { 1e4 } else { 1.0 },
            ][kind]
        }
    })
}

/// Two blocks, of which the first is far larger.
fn in_blocks(a: &Matrix) -> Matrix {
    let is_first = |i| i < a.rows / 2;
    weighted(a, |i, j| {
        f64::from(is_first(i) == is_first(j)) * if is_first(i) { power_of_two(40) } else { 1.0 }
    })
}

/// Dense, with a condition of about 3.
fn mild(rng: &mut Rng, n: usize) -> Matrix {
    let noise = generators::uniform(rng, Type::F32, n, n).scaled((2.0 * n as f64).sqrt().recip() / 1.2);
    Matrix::from_fn(n, n, |i, j| if i == j { 1.0 + rng.f64() / 2.0 } else { noise[(i, j)] })
}

/// The values with and without vectors: of the `triangle`, or else the singular ones.
///
/// `element` gives a number after so many quarter turns, which come from unitary factors.
fn found<T: RealOrComplex<Real: Into<f64>>>(
    device: &Device,
    matrices: &[Matrix],
    triangle: Option<Triangle>,
    element: fn(f64, i32) -> T,
) -> warpmat::Result<[Vec<f64>; 2]> {
    let n = matrices[0].rows;
    let at = |index: usize| (index / n % n, index % n);
    let elements = (0..matrices.len() * n * n).map(|index| {
        let (i, j) = at(index);
        element(matrices[index / (n * n)][(i, j)], i as i32 - j as i32)
    });
    let a = device.upload(&elements.collect::<Vec<_>>(), Shape::new(matrices.len(), n, n))?;
    let [alone, with_vectors] = match triangle {
        Some(triangle) => {
            [device.eigvalsh(&a, triangle)?.check()?, device.eigh(&a, triangle)?.check()?.values]
        }
        None => [device.svdvals(&a)?.check()?, device.svd(&a, Basis::Reduced)?.check()?.values],
    };
    Ok([alone.to_vec()?, with_vectors.to_vec()?].map(|values| values.into_iter().map(Into::into).collect()))
}

fn keep_their_digits(rig: &Rig, cases: &[(Matrix, Vec<f64>)], triangle: Option<Triangle>) -> Verdict {
    let (matrices, exact): (Vec<_>, Vec<_>) = cases.iter().cloned().unzip();
    let (device, exact, n) = (&rig.device, exact.concat(), matrices[0].rows);
    let results = [
        (Type::F32, found(device, &matrices, triangle, |value, _| value as f32)),
        (Type::F64, found(device, &matrices, triangle, |value, _| value)),
        #[cfg(feature = "complex")]
        (
            Type::F32,
            found(device, &matrices, triangle, |value, turns| {
                warpmat::Complex::i().powi(turns).scale(value as f32)
            }),
        ),
        #[cfg(feature = "complex")]
        (
            Type::F64,
            found(device, &matrices, triangle, |value, turns| warpmat::Complex::i().powi(turns).scale(value)),
        ),
    ];
    for (ty, result) in results {
        for values in result.map_err(|error| error.to_string())? {
            values.iter().zip(&exact).enumerate().try_for_each(|(index, (found, exact))| {
                let what = format!("{ty:?}, {triangle:?}, matrix {}: {found:e} for {exact:e}", index / n);
                below(&what, (found / exact - 1.0).abs() / ty.roundoff(), ROUNDINGS)
            })?;
        }
    }
    let problems: Vec<_> = matrices.into_iter().map(Problem::of).collect();
    match triangle {
        Some(triangle) => check(rig, &eigh::SUITE, &[Eigh { triangle, vectors: true }], &problems),
        None => check(rig, &svd::SUITE, &[Svd(Some(Basis::Reduced))], &problems),
    }
    Ok(())
}

fn small_eigenvalues_keep_their_digits(rig: &Rig) {
    let indefinite = Matrix::from_rows(&[[1e8, 0.0, 0.0], [0.0, 1.0, 2.0], [0.0, 2.0, 1.0]]);
    let cases = [reversed(&indefinite), indefinite].map(|a| (a, vec![-1.0, 3.0, 1e8]));
    each([Lower, Upper], |triangle| keep_their_digits(rig, &cases, Some(triangle)));

    each(orders(rig), |n| {
        let rng = &mut Rng::with_seed(n as u64);
        let covariance = mild(rng, n).mirrored();
        let signs: Vec<_> = (0..n).map(|_| if rng.bool() { 1.0 } else { -1.0 }).collect();
        let tridiagonal = Matrix::from_fn(n, n, |i, j| match i.abs_diff(j) {
            0 => signs[i] * covariance[(i, i)],
            apart => f64::from(apart == 1) * 0.4,
        });
        let solved = |a: Matrix| {
            let values = precise::eigenvalues(&a);
            (a, values)
        };
        let [first, steady, halfway] = scales(n);
        let graded = |a, scale: &dyn Fn(usize) -> f64| solved(weighted(a, |i, j| scale(i) * scale(j)));
        // A fall, and then a rise, in blocks of their own.
        let valley = weighted(&tridiagonal, |i, j| {
            let scale = |k: usize| if (n / 4..n - n / 4).contains(&k) { 1.0 } else { 1e4 };
            f64::from((i < n / 2) == (j < n / 2)) * scale(i) * scale(j)
        });
        let either_way = [
            solved(in_blocks(&covariance)),
            graded(&tridiagonal, &steady),
            graded(&tridiagonal, &halfway),
            solved(valley),
        ];
        let turned = |(a, values): &(Matrix, Vec<f64>)| (reversed(a), values.clone());
        let mut cases = vec![graded(&covariance, &first)];
        cases.extend(either_way.iter().map(turned).chain(either_way.clone()));
        keep_their_digits(rig, &cases, Some(Lower))?;
        keep_their_digits(rig, &cases[..3].iter().map(turned).collect::<Vec<_>>(), Some(Upper))
    });
}

fn small_singular_values_keep_their_digits(rig: &Rig) {
    each(orders(rig), |n| {
        let dense = mild(&mut Rng::with_seed(n as u64), n);
        let bidiagonal = |beside: f64| {
            Matrix::from_fn(n, n, |i, j| if i == j { dense[(i, i)] } else { f64::from(i + 1 == j) * beside })
        };
        let [first, steady, halfway] = scales(n);
        let mut cases = Vec::new();
        let mut add = |a: Matrix, other: fn(&Matrix) -> Matrix| {
            let values = precise::singular_values(&a);
            cases.extend([(other(&a), values.clone()), (a, values)]);
        };
        add(weighted(&dense, |_, j| first(j) * first(j)), Matrix::transposed);
        add(weighted(&dense, |_, j| steady(j) * steady(j)), Matrix::transposed);
        add(in_blocks(&dense), reversed);
        let upwards = |a: &Matrix| reversed(a).transposed();
        add(weighted(&bidiagonal(0.9), |_, j| steady(j) * steady(j)), upwards);
        add(weighted(&bidiagonal(0.9), |_, j| halfway(j) * halfway(j)), upwards);
        // No element of this one is small.
        add(bidiagonal(1.25 * (20.0 / n as f64).exp2()).rounded(Type::F32), upwards);
        keep_their_digits(rig, &cases, None)
    });
}

/// Their elements fall through the whole range of `f32`, or their values crowd at the rounding errors.
fn steep_matrices_are_rebuilt(rig: &Rig) {
    let orders: &[_] = rig.by_effort(&[3, 20], &[3, 4, 20], &[3, 4, 20, 32, 33, 49, 128, 140]);
    each(rig.chosen(orders), |n| {
        let noise = generators::uniform(&mut Rng::with_seed(0), Type::F32, n, n);
        let rate = (140.0 / n as f64).max(1.0);
        let decaying = Matrix::from_fn(n, n, |i, j| (-rate * (i + j) as f64).exp2());
        let symmetric = [weighted(&noise.mirrored(), |i, j| decaying[(i, j)].sqrt()), decaying];
        let symmetric = symmetric
            .iter()
            .flat_map(|a| [reversed(a), a.clone()])
            .map(|a| Problem::of(a.rounded(Type::F32)));
        let mut problems: Vec<_> = symmetric.collect();
        check(rig, &eigh::SUITE, &[Eigh { triangle: Lower, vectors: true }], &problems);

        let two_levels = weighted(&noise, |_, j| if j < n / 2 { 1.0 } else { 1e-16 });
        let vandermonde = Matrix::from_fn(n, n, |i, j| (0.5 * i as f64 / n as f64).powi(j as i32));
        problems
            .extend([two_levels.transposed(), two_levels, vandermonde.rounded(Type::F32)].map(Problem::of));
        check(rig, &svd::SUITE, &[Svd(Some(Basis::Reduced))], &problems);
        check(rig, &polar::SUITE, &[Polar(Isometry::Any)], &problems[4..]);
        Ok(())
    });
}
