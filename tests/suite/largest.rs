//! One matrix of the largest order, checked by its action on one vector.

use fastrand::Rng;
use warpmat::{Batch, Diagonal, MAX_ORDER, Shape, Strides, Triangle};

use crate::generators;
use crate::harness::{Rig, each};
use crate::reference::{Matrix, Type, below};

on_the_gpu!(Heavy: every_operation_takes_it);

const N: usize = MAX_ORDER;

/// Row-major data, read by columns, is the transpose.
fn transpose_of(batch: &Batch<f64>) -> Matrix {
    Matrix { rows: N, columns: N, values: batch.to_vec().unwrap() }
}

/// Mᵀ v in plain arithmetic, which the bound leaves room for.
fn transpose_times(m: &Matrix, v: &[f64]) -> Vec<f64> {
    (0..N).map(|j| m.column(j).iter().zip(v).map(|(x, y)| x * y).sum()).collect()
}

fn every_operation_takes_it(rig: &Rig) {
    let (device, shape) = (&rig.device, Shape::new(1, N, N));
    let rng = &mut Rng::with_seed(0);
    let [v, noise] = [N, 2 * N].map(|rows| generators::uniform(rng, Type::F64, rows, 1).values);
    // Symmetric, with eigenvalues near 1000.
    let host = Matrix::from_fn(N, N, |i, j| if i == j { 1000.0 } else { noise[i + j] });
    let a = device.upload(&host.values, shape).unwrap();
    let upside_down = a.view().strided(N * (N - 1), shape, Strides::new(0, -(N as isize), 1)).unwrap();
    let av = transpose_times(&host, &v);
    let reversed_av: Vec<_> = av.iter().rev().copied().collect();
    let lower_av: Vec<f64> =
        (0..N).map(|i| host.column(i)[..=i].iter().zip(&v).map(|(x, y)| x * y).sum()).collect();
    let apply = |batch: &Batch<f64>, v: &[f64]| transpose_times(&transpose_of(batch), v);

    each(
        ["inverse", "triangular_inverse", "spd_inverse", "solve", "cholesky and slogdet", "gradient"],
        |name| {
            let (found, expected) = match name {
                "inverse" => {
                    (apply(&device.inverse(upside_down).unwrap().check().unwrap(), &reversed_av), v.clone())
                }
                "triangular_inverse" => {
                    let y = device.triangular_inverse(&a, Triangle::Lower, Diagonal::NonUnit).unwrap();
                    (apply(&y.check().unwrap(), &lower_av), v.clone())
                }
                "spd_inverse" => (apply(&device.spd_inverse(&a).unwrap().check().unwrap(), &av), v.clone()),
                "solve" => {
                    let b = device.upload(&reversed_av, Shape::new(1, N, 1)).unwrap();
                    (device.solve(upside_down, &b).unwrap().check().unwrap().to_vec().unwrap(), v.clone())
                }
                "cholesky and slogdet" => {
                    let u = transpose_of(&device.cholesky(&a, Triangle::Lower).unwrap().check().unwrap());
                    let log: f64 = (0..N).map(|k| 2.0 * u[(k, k)].ln()).sum();
                    let found = device.slogdet(&a).unwrap().to_vec().unwrap();
                    below("slogdet", (found[0] * found[1] / log - 1.0).abs(), 1e-11)?;
                    let uv = u.times(&Matrix { rows: N, columns: 1, values: v.clone() });
                    (transpose_times(&u, &uv.values), av.clone())
                }
                _ => {
                    let cubed = transpose_times(&host, &transpose_times(&host, &av));
                    (
                        apply(&device.inverse_gradient(&a, &a, None).unwrap(), &v),
                        cubed.iter().map(|x| -x).collect(),
                    )
                }
            };
            let error: f64 =
                found.iter().zip(&expected).map(|(found, expected)| (found - expected).abs()).sum();
            let size: f64 = expected.iter().map(|value| value.abs()).sum();
            below(name, error / size / (N as f64 * Type::F64.roundoff()), 30.0)
        },
    );
}
