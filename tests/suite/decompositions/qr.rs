use fastrand::Rng;
use warpmat::Basis::{Complete, Reduced};
use warpmat::untyped::Decomposition::Qr;

use super::checks::{normaliser, orthonormal_columns, rebuilds, within};
use super::specimens::Specimen;
use super::{TALL, WIDE, op};
use crate::harness::{Answer, Call, Op, Problem};
use crate::reference::{Matrix, Verdict, residual};

const VARIANTS: &[Op] = &[
    op(Qr(Some(Reduced))),
    op(Qr(Some(Reduced))).m(TALL),
    op(Qr(Some(Reduced))).m(WIDE),
    op(Qr(Some(Complete))).m(TALL),
    op(Qr(None)),
    op(Qr(None)).m(TALL),
    op(Qr(None)).m(WIDE),
];

decomposition_tests!(super::contract::corrupt);

fn problem(rng: &mut Rng, call: Call, specimen: Specimen) -> Problem {
    specimen.general(rng, call)
}

fn verify(call: Call, Problem { a, .. }: &Problem, answer: &Answer) -> Verdict {
    let r = answer.other("r").unwrap_or(&answer.value);
    if let Some(at) = r.positions().find(|&(i, j)| i > j && r[(i, j)] != 0.0) {
        return Err(format!("R holds {:e} at {at:?}", r[at]));
    }
    if answer.other("r").is_some() {
        orthonormal_columns("Q", &answer.value, a.rows, call.ty)?;
        rebuilds(a, &answer.value, r, a.rows, call.ty)?;
    } else {
        let [a, r] = [a, r].map(|matrix| matrix.scaled(normaliser(a)));
        // [Rᵀ Aᵀ] [R; -A], so that nothing is rounded before the difference.
        let stacked = |sign: f64| {
            Matrix::from_fn(r.rows + a.rows, a.columns, |i, j| match i.checked_sub(r.rows) {
                None => r[(i, j)],
                Some(i) => sign * a[(i, j)],
            })
        };
        let error =
            residual(&stacked(1.0).transposed(), &stacked(-1.0), &Matrix::filled(a.columns, a.columns, 0.0));
        within("RᵀR - AᵀA", error, a.norm() * a.transposed().norm(), a.rows, call.ty)?;
    }
    match lapack_signs(a).into_iter().enumerate().find(|&(k, sign)| r[(k, k)].signum() != sign) {
        Some((k, _)) => Err(format!("R's diagonal element {k} is {:e}, against LAPACK's sign", r[(k, k)])),
        None => Ok(()),
    }
}

/// The signs on R's diagonal, as far as rounding cannot change them.
fn lapack_signs(a: &Matrix) -> Vec<f64> {
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    let (mut a, mut signs) = (a.scaled(normaliser(a)), Vec::new());
    let longest = (0..a.columns).map(|j| dot(a.column(j), a.column(j)).sqrt()).fold(0.0, f64::max);
    for k in 0..a.rows.min(a.columns) {
        let mut v = a.column(k)[k..].to_vec();
        let (length, below) = (dot(&v, &v).sqrt(), dot(&v[1..], &v[1..]).sqrt());
        if length <= longest / 8.0 || v[0].abs() < length / 1024.0 || below != 0.0 && below < length / 1024.0
        {
            break;
        }
        if below == 0.0 {
            signs.push(v[0].signum());
            continue;
        }
        signs.push(-v[0].signum());
        v[0] += length.copysign(v[0]);
        for j in k + 1..a.columns {
            let column = &mut a.column_mut(j)[k..];
            let factor = dot(&v, column) / (length * v[0].abs());
            column.iter_mut().zip(&v).for_each(|(value, v)| *value -= factor * v);
        }
    }
    signs
}
