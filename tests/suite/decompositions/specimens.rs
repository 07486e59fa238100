//! The matrices of LAPACK's tests of the decompositions, and a few that slow Jacobi's method.

use fastrand::Rng;

use crate::generators::{self, Kind, mix_columns};
use crate::harness::{Call, Problem};
use crate::reference::{Matrix, Type, power_of_two};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Specimen {
    pub pattern: Pattern,
    pub scale: Scale,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Diagonal(Spectrum),
    /// Between random orthogonal matrices.
    Dense(Spectrum),
    /// Elements uniform in (-1, 1).
    Uniform,
    /// The same, with rows or columns that shrink from 1 to ε.
    GradedRows,
    GradedColumns,
    Ones,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spectrum {
    Zero,
    One,
    /// Even, from 1 to 1/2.
    Mild,
    /// Even, from 1 to ε.
    Even,
    /// From 1 to ε.
    Geometric,
    /// 1, ε, ..., ε.
    Clustered,
    /// Mild, with zeros for the smaller half.
    Deficient,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    One,
    /// The square root of the largest number.
    Large,
    /// The square root of the smallest normal number.
    Small,
    /// The largest number, times ε.
    Huge,
    /// The smallest normal number, over ε.
    Tiny,
}

impl From<Kind> for Specimen {
    fn from(kind: Kind) -> Self {
        let (pattern, scale) = match kind {
            Kind::Benign => (Pattern::Dense(Spectrum::Mild), Scale::One),
            Kind::OneLarge => (Pattern::Dense(Spectrum::Clustered), Scale::One),
            Kind::NearlySingular => (Pattern::Dense(Spectrum::Deficient), Scale::One),
            Kind::IllConditioned => (Pattern::Dense(Spectrum::Geometric), Scale::One),
            Kind::ScaledUp => (Pattern::Dense(Spectrum::Even), Scale::Huge),
            Kind::ScaledDown => (Pattern::Dense(Spectrum::Even), Scale::Tiny),
            Kind::Diagonal => (Pattern::Diagonal(Spectrum::Even), Scale::One),
            Kind::Upper => (Pattern::GradedRows, Scale::One),
            Kind::Lower => (Pattern::GradedColumns, Scale::One),
        };
        Self { pattern, scale }
    }
}

impl Specimen {
    /// In an order that makes any few neighbours differ in kind. Their number is prime.
    pub fn all() -> Vec<Self> {
        use Pattern::*;
        use Spectrum::*;
        let spectra = [Even, Geometric, Clustered, Deficient];
        let diagonal = [Zero, One, Even, Geometric, Clustered].map(Diagonal);
        let others = [Dense(One), Dense(Mild), Uniform, GradedRows, GradedColumns, Ones];
        let plain = diagonal.into_iter().chain(spectra.map(Dense)).chain(others);
        let scaled = [Scale::Large, Scale::Small, Scale::Huge, Scale::Tiny].into_iter().flat_map(|scale| {
            [Diagonal(Even), Dense(Even), Dense(Geometric), Dense(Clustered)]
                .map(|pattern| Self { pattern, scale })
        });
        let all: Vec<_> = plain.map(|pattern| Self { pattern, scale: Scale::One }).chain(scaled).collect();
        (0..all.len()).map(|i| all[i * 7 % all.len()]).collect()
    }

    /// With the spectrum that `replace` gives for its own. Patterns that have none become dense.
    pub fn with_spectrum(self, replace: impl Fn(Spectrum) -> Spectrum) -> Self {
        let pattern = match self.pattern {
            Pattern::Diagonal(spectrum) => Pattern::Diagonal(replace(spectrum)),
            Pattern::Dense(spectrum) => Pattern::Dense(replace(spectrum)),
            Pattern::Uniform | Pattern::GradedRows => Pattern::Dense(replace(Spectrum::Mild)),
            Pattern::GradedColumns | Pattern::Ones => Pattern::Dense(replace(Spectrum::Deficient)),
        };
        Self { pattern, ..self }
    }

    /// Of the call's shape.
    pub fn general(self, rng: &mut Rng, call: Call) -> Problem {
        let (m, n) = (call.op.sizes(1, call.n).m, call.n);
        let mix = |rng: &mut Rng, a| {
            let half_mixed = mix_columns(rng, a).transposed();
            mix_columns(rng, half_mixed).transposed()
        };
        self.build(rng, call.ty, (m, n), true, mix)
    }

    /// With eigenvalues of both signs, or with none that is negative if it is dense or diagonal.
    pub fn symmetric(self, rng: &mut Rng, call: Call, is_signed: bool) -> Problem {
        let mix = |rng: &mut Rng, a| mix_columns(&mut rng.clone(), mix_columns(rng, a).transposed());
        let problem = self.build(rng, call.ty, (call.n, call.n), is_signed, mix);
        Problem { a: problem.a.mirrored(), ..problem }
    }

    fn build(
        self,
        rng: &mut Rng,
        ty: Type,
        (m, n): (usize, usize),
        is_signed: bool,
        mix: impl Fn(&mut Rng, Matrix) -> Matrix,
    ) -> Problem {
        let (len, epsilon) = (m.min(n), 2.0 * ty.roundoff());
        let grade = |i, of| epsilon.powf(fraction(i, of));
        let mut graded = |by: &dyn Fn(usize, usize) -> f64| {
            let a = generators::uniform(rng, ty, m, n);
            (Matrix::from_fn(m, n, |i, j| a[(i, j)] * by(i, j)), None)
        };
        let (a, spectrum) = match self.pattern {
            Pattern::Uniform => graded(&|_, _| 1.0),
            Pattern::GradedRows => graded(&|i, _| grade(i, m)),
            Pattern::GradedColumns => graded(&|_, j| grade(n - 1 - j, n)),
            Pattern::Ones => {
                let values = (0..len).map(|i| if i == 0 { ((m * n) as f64).sqrt() } else { 0.0 });
                (Matrix::filled(m, n, 1.0), Some(values.collect()))
            }
            Pattern::Diagonal(spectrum) | Pattern::Dense(spectrum) => {
                let sign = |rng: &mut Rng| {
                    if is_signed && spectrum != Spectrum::One && rng.bool() { -1.0 } else { 1.0 }
                };
                let mut values: Vec<_> =
                    (0..len).map(|i| sign(rng) * spectrum.value(i, len, epsilon)).collect();
                rng.shuffle(&mut values);
                let a = Matrix::from_fn(m, n, |i, j| if i == j { values[i] } else { 0.0 });
                (if self.pattern == Pattern::Dense(spectrum) { mix(rng, a) } else { a }, Some(values))
            }
        };
        let factor = self.scale.factor(ty);
        let spectrum = spectrum.map(|values: Vec<f64>| values.iter().map(|value| value * factor).collect());
        Problem { spectrum, ..Problem::of(a.scaled(factor).rounded(ty)) }
    }
}

/// From 0 for the first to 1 for the last.
fn fraction(i: usize, len: usize) -> f64 {
    i as f64 / (len - 1).max(1) as f64
}

impl Spectrum {
    fn value(self, i: usize, len: usize, epsilon: f64) -> f64 {
        match self {
            Self::Zero => 0.0,
            Self::One => 1.0,
            Self::Deficient if i >= len.div_ceil(2) => 0.0,
            Self::Mild | Self::Deficient => 1.0 - fraction(i, len) / 2.0,
            Self::Even => 1.0 - fraction(i, len) * (1.0 - epsilon),
            Self::Geometric => epsilon.powf(fraction(i, len)),
            Self::Clustered => epsilon.powi(i.min(1) as i32),
        }
    }
}

impl Scale {
    pub fn factor(self, ty: Type) -> f64 {
        let (top, epsilon) = (ty.huge().log2() as i32, 2.0 * ty.roundoff());
        // The odd factor keeps a power of two from making the scaling exact.
        0.9 * match self {
            Self::One => return 1.0,
            Self::Large => power_of_two((top + 1) / 2),
            Self::Small => power_of_two((1 - top) / 2),
            Self::Huge => ty.huge() * (2.0 * epsilon),
            Self::Tiny => power_of_two(2 - top) / epsilon,
        }
    }
}
