//! Test matrices, after LAPACK's.

use fastrand::Rng;

use crate::reference::{Matrix, Type, power_of_two};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Geometric singular values with condition 2.
    Benign,
    /// Condition 0.05/u, with one large singular value and the rest tiny.
    OneLarge,
    /// Geometric singular values with condition 0.05/u.
    NearlySingular,
    /// Benign, near overflow.
    ScaledUp,
    /// Geometric singular values with condition sqrt(0.05/u).
    IllConditioned,
    /// Benign, near underflow.
    ScaledDown,
    Diagonal,
    Upper,
    Lower,
}

impl Kind {
    /// The kinds in turn. The 16-bit types have neither the digits nor the range for the hard ones.
    pub fn nth(index: usize, ty: Type) -> Self {
        use Kind::*;
        let kinds: &[Self] = match ty.is_half() {
            true => &[Benign, Diagonal, Benign, Upper, Lower],
            false => &[
                Benign,
                OneLarge,
                NearlySingular,
                ScaledUp,
                IllConditioned,
                ScaledDown,
                Diagonal,
                Upper,
                Lower,
            ],
        };
        kinds[index % kinds.len()]
    }

    pub fn condition(self, ty: Type) -> f64 {
        match self {
            Self::OneLarge | Self::NearlySingular => 0.05 / ty.roundoff(),
            Self::IllConditioned => (0.05 / ty.roundoff()).sqrt(),
            Self::Benign | Self::ScaledUp | Self::ScaledDown | Self::Diagonal | Self::Upper | Self::Lower => {
                2.0
            }
        }
    }

    pub fn scale(self, ty: Type) -> f64 {
        let exponent = if ty == Type::F64 { 972 } else { 105 };
        match self {
            Self::ScaledUp => power_of_two(exponent),
            Self::ScaledDown => power_of_two(-exponent),
            Self::Benign | Self::OneLarge | Self::NearlySingular | Self::IllConditioned => 1.0,
            Self::Diagonal | Self::Upper | Self::Lower => 1.0,
        }
    }

    fn singular_values(self, rng: &mut Rng, ty: Type, n: usize) -> Vec<f64> {
        let step = |i: usize| {
            if self == Self::OneLarge { i.min(1) as f64 } else { i as f64 / (n - 1).max(1) as f64 }
        };
        // The common factor keeps 1x1 matrices apart.
        let factor = 1.0 - rng.f64() / 4.0;
        let mut values: Vec<_> = (0..n).map(|i| factor * self.condition(ty).powf(-step(i))).collect();
        rng.shuffle(&mut values);
        values
    }
}

/// Elements uniform in (-1, 1).
pub fn uniform(rng: &mut Rng, ty: Type, rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |_, _| ty.round(2.0 * rng.f64() - 1.0))
}

pub fn general(rng: &mut Rng, kind: Kind, ty: Type, n: usize) -> Matrix {
    let a = unscaled(rng, kind, ty, n);
    match kind {
        Kind::Lower => lower_factor(a),
        Kind::Upper => lower_factor(a).transposed(),
        Kind::Benign | Kind::OneLarge | Kind::NearlySingular | Kind::IllConditioned => a,
        Kind::ScaledUp | Kind::ScaledDown | Kind::Diagonal => a,
    }
    .scaled(kind.scale(ty))
    .rounded(ty)
}

pub fn lower_triangular(rng: &mut Rng, kind: Kind, ty: Type, n: usize) -> Matrix {
    lower_factor(unscaled(rng, kind, ty, n)).scaled(kind.scale(ty)).rounded(ty)
}

pub fn positive_definite(rng: &mut Rng, kind: Kind, ty: Type, n: usize) -> Matrix {
    let mut a = Matrix::diagonal(&kind.singular_values(rng, ty, n));
    if kind != Kind::Diagonal {
        let mut twin = rng.clone();
        a = mix_columns(&mut twin, mix_columns(rng, a).transposed());
    }
    a.mirrored().scaled(kind.scale(ty)).rounded(ty)
}

/// A random permutation matrix.
pub fn permutation(rng: &mut Rng, n: usize) -> Matrix {
    let mut order: Vec<_> = (0..n).collect();
    rng.shuffle(&mut order);
    Matrix::from_fn(n, n, |i, j| f64::from(order[j] == i))
}

pub fn non_finite(rng: &mut Rng) -> f64 {
    [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][rng.usize(..3)]
}

/// An index below `n`, with the two ends as likely as all the rest.
pub fn index(rng: &mut Rng, n: usize) -> usize {
    [0, n - 1, rng.usize(..n), rng.usize(..n)][rng.usize(..4)]
}

fn unscaled(rng: &mut Rng, kind: Kind, ty: Type, n: usize) -> Matrix {
    let mut values = kind.singular_values(rng, ty, n);
    values.iter_mut().filter(|_| rng.bool()).for_each(|value| *value = -*value);
    let a = Matrix::diagonal(&values);
    if kind == Kind::Diagonal {
        return a;
    }
    let half_mixed = mix_columns(rng, a).transposed();
    mix_columns(rng, half_mixed)
}

/// Multiplies by a dense orthogonal matrix in n² log n steps: rounds of rotations of random pairs.
pub fn mix_columns(rng: &mut Rng, mut a: Matrix) -> Matrix {
    let mut order: Vec<_> = (0..a.columns).collect();
    for _ in 0..a.columns.max(1).ilog2() + 4 {
        rng.shuffle(&mut order);
        for pair in order.chunks_exact(2) {
            rotate(&mut a, pair[0], pair[1], 0, (rng.f64() * std::f64::consts::TAU).sin_cos());
        }
    }
    a
}

/// L of A = L Q, which has A's singular values. Where n³ is too dear, a dominant diagonal instead.
fn lower_factor(mut a: Matrix) -> Matrix {
    let n = a.rows;
    for i in 0..n {
        if n > 300 {
            a[(i, i)] = 2f64.copysign(a[(i, i)]);
            continue;
        }
        for j in i + 1..n {
            let (kept, cleared) = (a[(i, i)], a[(i, j)]);
            if cleared != 0.0 {
                let length = kept.hypot(cleared).copysign(kept);
                rotate(&mut a, i, j, i, (cleared / length, kept / length));
            }
        }
    }
    a.lower()
}

fn rotate(a: &mut Matrix, p: usize, q: usize, first_row: usize, (sin, cos): (f64, f64)) {
    let ranges = [p, q].map(|j| j * a.rows + first_row..(j + 1) * a.rows);
    let [p, q] = a.values.get_disjoint_mut(ranges).unwrap();
    for (x, y) in p.iter_mut().zip(q) {
        (*x, *y) = (cos * *x + sin * *y, cos * *y - sin * *x);
    }
}
