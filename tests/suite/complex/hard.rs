//! Pivots that only a complex matrix has, and numbers whose squares do not fit.

use fastrand::Rng;
use warpmat::{Batch, Complex, Device, RealOrComplex, Shape, Triangle};

use super::matrix::{Matrix, Number, ZERO, identity};
use super::problems::shuffled;
use crate::harness::Rig;
use crate::reference::power_of_two;

pub trait Precision: RealOrComplex<Real: Into<f64>> {
    const EPSILON: f64;
    /// The exponents of the smallest normal number, and of the largest power of two.
    const RANGE: [i32; 2];
    fn of(value: Number) -> Self;
    fn widened(self) -> Number;
}

macro_rules! precision {
    ($($real:ident),*) => {$(
        impl Precision for Complex<$real> {
            const EPSILON: f64 = $real::EPSILON as f64;
            const RANGE: [i32; 2] = [$real::MIN_EXP - 1, $real::MAX_EXP - 1];

            fn of(value: Number) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }

            fn widened(self) -> Number {
                Number::new(self.re.into(), self.im.into())
            }
        }
    )*};
}
precision!(f32, f64);

fn upload<T: Precision>(device: &Device, a: &Matrix) -> Batch<T> {
    let values: Vec<_> = a.positions().map(|at| T::of(a[at])).collect();
    device.upload(&values, Shape::new(1, a.rows, a.columns)).unwrap()
}

fn download<T: Precision>(batch: &Batch<T>) -> Matrix {
    let Shape { rows, columns, .. } = batch.shape();
    let values = batch.to_vec().unwrap();
    Matrix::from_fn(rows, columns, |i, j| values[i * columns + j].widened())
}

fn matrix<const N: usize>(rows: &[[(f64, f64); N]]) -> Matrix {
    Matrix::from_fn(rows.len(), N, |i, j| Number::new(rows[i][j].0, rows[i][j].1))
}

fn scaled_by(a: &Matrix, exponent: i32) -> Matrix {
    a.map(|value| value * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2))
}

#[track_caller]
fn assert_close<T: Precision>(found: &Matrix, expected: &Matrix) {
    let error = (found - expected).norm() / (expected.rows as f64 * T::EPSILON * expected.norm());
    assert!(error < 30.0, "n = {}: {error} times the rounding error", expected.rows);
}

/// One order for each way of eliminating.
fn orders(rig: &Rig) -> Vec<usize> {
    rig.chosen(rig.by_effort(&[2, 7], &[1, 2, 7, 20, 66], &[1, 2, 4, 7, 20, 40, 66, 130]))
}

fn squares_out_of_range<T: Precision>(rig: &Rig) {
    let (device, rng, [lowest, highest]) = (&rig.device, &mut Rng::with_seed(0), T::RANGE);
    for (n, exponent) in orders(rig).into_iter().flat_map(|n| [(n, highest - 1), (n, lowest + 1)]) {
        let (a, b) = (shuffled(rng, n, n), shuffled(rng, n, 2));
        let (far_a, far_b) =
            (upload::<T>(device, &scaled_by(&a, exponent)), upload::<T>(device, &scaled_by(&b, exponent)));
        // What was rounded on the way down is the problem that is posed.
        let [a, b] = [&far_a, &far_b].map(|far| scaled_by(&download(far), -exponent));
        let (determinant, inverse) = a.eliminated();

        let (y, rcond) = device.inverse_with_rcond(&far_a).unwrap().check().unwrap();
        assert_close::<T>(&scaled_by(&download(&y), exponent), &inverse);
        let rcond: f64 = rcond.to_vec().unwrap()[0].into();
        assert!((rcond * a.norm() * inverse.norm() - 1.0).abs() < 1e-3, "n = {n}: rcond is {rcond}");
        assert_close::<T>(
            &download(&device.solve(&far_a, &far_b).unwrap().check().unwrap()),
            &(&inverse * &b),
        );

        let both = download(&device.slogdet(&far_a).unwrap());
        let (sign, logarithm) = (both[(0, 0)], both[(0, 1)]);
        assert!((sign - determinant / determinant.norm()).norm() < 30.0 * n as f64 * T::EPSILON);
        let expected = determinant.norm().ln() + f64::from(exponent * n as i32) * std::f64::consts::LN_2;
        assert!((logarithm / expected - 1.0).norm() < 4.0 * T::EPSILON);

        let lu = device.lu(&far_a).unwrap().check().unwrap();
        let near = device.lu(&upload::<T>(device, &a)).unwrap().check().unwrap();
        assert_eq!(lu.pivots().to_vec().unwrap(), near.pivots().to_vec().unwrap());
        let lower =
            |lu: &warpmat::Lu<T>| download(lu.factors()).triangle(Triangle::Lower, warpmat::Diagonal::Unit);
        assert_close::<T>(&lower(&lu), &lower(&near));
    }
}

fn subnormal_and_largest_pivots<T: Precision>(rig: &Rig) {
    let (device, [lowest, highest]) = (&rig.device, T::RANGE);
    // |re| + |im| of the second overflows.
    for (n, exponent) in
        orders(rig).into_iter().flat_map(|n| [(n, lowest - 20), (n, lowest - 10), (n, highest)])
    {
        let pivot = Number::new(1.5, -1.25);
        let a =
            scaled_by(&Matrix::from_fn(n, n, |i, j| if (i + 1) % n == j { pivot } else { ZERO }), exponent);
        let a = upload::<T>(device, &a);
        assert_eq!(download(&device.solve(&a, &a).unwrap().check().unwrap()), identity(n), "2^{exponent}");
    }
}

fn equal_rows_give_a_zero_pivot<T: Precision>(rig: &Rig) {
    let (device, rng) = (&rig.device, &mut Rng::with_seed(0));
    for n in orders(rig).into_iter().filter(|&n| n > 1 && (n <= 64 || rig.is_cpu())) {
        let a = shuffled(rng, n, n);
        let a = upload::<T>(device, &a.map_at(|value, i, j| if i == n - 1 { a[(0, j)] } else { value }));
        assert_eq!(device.inverse(&a).unwrap().into_parts().1.to_vec().unwrap(), [n as i32]);
        assert_eq!(download(&device.det(&a).unwrap())[(0, 0)], ZERO);
    }
}

fn the_ends_of_the_range(rig: &Rig) {
    squares_out_of_range::<Complex<f32>>(rig);
    squares_out_of_range::<Complex<f64>>(rig);
    subnormal_and_largest_pivots::<Complex<f32>>(rig);
    subnormal_and_largest_pivots::<Complex<f64>>(rig);
}

fn singular_matrices(rig: &Rig) {
    equal_rows_give_a_zero_pivot::<Complex<f32>>(rig);
    equal_rows_give_a_zero_pivot::<Complex<f64>>(rig);
}

fn both_parts_rank_a_pivot(rig: &Rig) {
    let device = &rig.device;
    let b = matrix(&[[(1.0, 2.0)], [(3.0, -1.0)]]);
    // The last loses by its modulus, and wins by LAPACK's measure.
    for (top, bottom) in [
        ((0.0, 0.0), (0.0, 3.0)),
        ((1e-18, 0.0), (0.0, 1.0)),
        ((0.0, 1e-18), (-1.0, 0.0)),
        ((5.0, 0.0), (3.0, -3.0)),
    ] {
        let a = matrix(&[[top, (1.0, 0.0)], [bottom, (1.0, 1.0)]]);
        let (x, lu) = device
            .solve_with_factors(&upload::<Number>(device, &a), &upload(device, &b))
            .unwrap()
            .check()
            .unwrap();
        assert_eq!(lu.pivots().to_vec().unwrap(), [2, 2]);
        assert_close::<Number>(&download(&x), &(&a.eliminated().1 * &b));
    }
}

fn an_imaginary_diagonal_makes_nothing_definite(rig: &Rig) {
    let a = upload::<Number>(&rig.device, &matrix(&[[(4.0, -9.0), (0.0, 0.0)], [(2.0, 2.0), (2.0, 9.0)]]));
    let (_, status) = rig.device.cholesky(&a, Triangle::Lower).unwrap().into_parts();
    assert_eq!(status.to_vec().unwrap(), [2]);
}

fn mixed_sizes_in<T: Precision>(device: &Device) {
    let (rng, orders) = (&mut Rng::with_seed(0), [3, 1, 66, 0, 3, 17, 12, 30, 40]);
    let blocks = orders.map(|n| shuffled(rng, n, n));
    let flat = |blocks: &[Matrix]| {
        let values: Vec<_> = blocks.iter().flat_map(|block| block.transposed().values).collect();
        Matrix { rows: values.len(), columns: 1, values }
    };
    let is_close = |found: &Batch<T>, expected: &Matrix| {
        (&download(found) - expected).values.iter().all(|error| error.norm() < 400.0 * T::EPSILON)
    };
    let (sizes, a) = (device.mixed_sizes(&orders).unwrap(), upload::<T>(device, &flat(&blocks)));
    let y = device.inverse_mixed(&sizes, a.view().conjugated()).unwrap().check().unwrap();
    assert!(is_close(&y, &flat(&blocks.map(|block| block.eliminated().1)).map(|value| value.conj())));

    let x = flat(&orders.map(|n| shuffled(rng, n, 1))).map(|value| value / (1.0 + value.norm()));
    let product = device.matvec_mixed(&sizes, &a, &upload::<T>(device, &x)).unwrap();
    assert!(is_close(&device.matvec_mixed(&sizes, y.view().conjugated(), &product).unwrap(), &x));
}

fn mixed_sizes(rig: &Rig) {
    mixed_sizes_in::<Complex<f32>>(&rig.device);
    mixed_sizes_in::<Number>(&rig.device);
}

on_every_device!(
    the_ends_of_the_range,
    singular_matrices,
    both_parts_rank_a_pivot,
    an_imaginary_diagonal_makes_nothing_definite,
    mixed_sizes,
);

#[cfg(feature = "decompositions")]
mod decompositions {
    use warpmat::Basis;

    use super::*;

    fn scaled<T: Precision>(rig: &Rig) {
        let (device, rng, [lowest, highest]) = (&rig.device, &mut Rng::with_seed(0), T::RANGE);
        for (n, exponent) in [3, 18].into_iter().flat_map(|n| [(n, highest - 3), (n, lowest + 10)]) {
            let far = upload::<T>(device, &scaled_by(&shuffled(rng, n, n), exponent));
            let a = scaled_by(&download(&far), -exponent);
            let qr = device.qr(&far, Basis::Reduced).unwrap().check().unwrap();
            assert_close::<T>(&(&download(&qr.q) * &scaled_by(&download(&qr.r), -exponent)), &a);

            let row = |values: Batch<T::Real>| {
                let values = values.to_vec().unwrap();
                Matrix::on_diagonal(
                    &scaled_by(&Matrix::from_fn(1, n, |_, j| Number::new(values[j].into(), 0.0)), -exponent),
                    n,
                    n,
                )
            };
            let svd = device.svd(&far, Basis::Reduced).unwrap().check().unwrap();
            assert_close::<T>(&(&(&download(&svd.u) * &row(svd.values)) * &download(&svd.vh)), &a);
            let eigh = device.eigh(&far, Triangle::Lower).unwrap().check().unwrap();
            let vectors = download(&eigh.vectors);
            assert_close::<T>(&(&(&vectors * &row(eigh.values)) * &vectors.adjoint()), &a.hermitian());
        }
    }

    fn extreme_scales(rig: &Rig) {
        scaled::<Complex<f32>>(rig);
        scaled::<Complex<f64>>(rig);
    }

    on_every_device!(extreme_scales);
}
