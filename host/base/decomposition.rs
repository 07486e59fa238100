//! The decompositions: their options, and their descriptions.

use warpmat_kernels::abi::Format;
use warpmat_kernels::abi::decomposition::Raising;

use super::description::Dimension::{Fixed, K, M, N, Smaller};
use super::description::{Description, Parameter, Sizes, StatusUse};
use super::element::ElementType;
use super::task::{FULL_PRECISION, Task, list};
use crate::{Diagonal, Error, Result, Triangle};

/// The most that the smaller of a matrix's two dimensions can be in a decomposition.
pub const MAX_DECOMPOSITION_ORDER: usize = 1024;

/// Long sums are compensated, so rounding errors grow no further with a side beyond this.
const LONGEST_COUNTED_SIDE: usize = 512;

/// How many vectors an orthogonal factor of an m x n matrix has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Basis {
    /// The smaller of m and n, which is enough to rebuild the matrix.
    Reduced,
    /// As many as make the factor square.
    Complete,
}

/// Which singular values count as zero: those that are at most so many times the largest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Cutoff {
    /// The type's epsilon, times max(m, n) up to 512. Rounding errors grow no further with the longer side.
    #[default]
    Rounding,
    /// This factor, which must be finite. A negative one stands for the type's epsilon, as in LAPACK.
    Relative(f64),
}

/// How a least squares problem finds the rank of A.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rank {
    /// From its singular values. This is the default, with [`Cutoff::Rounding`].
    Revealed(Cutoff),
    /// It is taken to be the smaller of m and n, so that QR is enough, which is faster.
    Full,
}

/// What the first factor of a polar decomposition can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isometry {
    /// Any matrix with orthonormal columns, or rows if it is wide.
    Any,
    /// A square, real one with determinant +1.
    Rotation,
}

/// A decomposition with its options. The method of `Device` with the same name says what it computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the typed methods explain them")]
pub enum Decomposition {
    /// Without a basis, R alone.
    Qr(Option<Basis>),
    Eigh {
        triangle: Triangle,
        vectors: bool,
    },
    /// Without a basis, the values alone.
    Svd(Option<Basis>),
    Lstsq(Rank),
    Pinv(Cutoff),
    Power {
        triangle: Triangle,
        exponent: f64,
        floor: f64,
    },
    Log(Triangle),
    Polar(Isometry),
    Exp,
    ExpFrechet,
}

impl From<Decomposition> for Task {
    fn from(decomposition: Decomposition) -> Self {
        Self::Decomposition(decomposition)
    }
}

impl Default for Rank {
    fn default() -> Self {
        Self::Revealed(Cutoff::Rounding)
    }
}

impl Cutoff {
    /// The factor, for matrices of these sizes.
    pub(crate) fn factor(self, format: Format, Sizes { m, n, .. }: Sizes) -> f64 {
        match self {
            Self::Rounding => m.max(n).min(LONGEST_COUNTED_SIDE) as f64 * epsilon(format),
            Self::Relative(factor) if factor < 0.0 => epsilon(format),
            Self::Relative(factor) => factor,
        }
    }
}

fn epsilon(format: Format) -> f64 {
    if format.real() == Format::F64 { f64::EPSILON } else { f32::EPSILON.into() }
}

/// For a power or the logarithm of matrices of order `n`.
pub(crate) fn raising(function: Decomposition, format: Format, n: usize) -> Raising {
    let Decomposition::Power { exponent, floor, .. } = function else {
        return Raising { is_logarithm: true, ..Raising::default() };
    };
    // LAPACK's bound of 30 n u, which is too generous at the largest orders.
    let rounding = (15.0 * n as f64 * epsilon(format)).min(epsilon(format).sqrt());
    Raising { is_logarithm: false, exponent, floor, of_floor: floor.abs().powf(exponent), rounding }
}

const A: Parameter = Parameter::new("a", M, N);
const SQUARE: Parameter = Parameter::new("a", N, N);
const R: Parameter = Parameter::new("r", Smaller, N);
const EIGENVALUES: Parameter = Parameter::new("values", Fixed(1), N).real();
const SINGULAR_VALUES: Parameter = Parameter::new("values", Fixed(1), Smaller).real();
const RANKS: Parameter = Parameter::new("ranks", Fixed(1), Fixed(1)).indices();
const P: Parameter = Parameter::new("p", N, N);
const Y: Parameter = Parameter::new("y", N, N);
const VECTORS: Parameter = Parameter::new("vectors", N, N);

pub(super) fn generalised_eigh(triangle: Triangle, vectors: bool) -> Description {
    let (name, outputs): (_, &[_]) = if vectors {
        ("generalised_eigh", &[EIGENVALUES, VECTORS])
    } else {
        ("generalised_eigvalsh", &[EIGENVALUES])
    };
    Description::new(name, FULL_PRECISION, list![SQUARE, Parameter::new("b", N, N)], outputs)
        .reads(triangle, Diagonal::NonUnit)
        .status(StatusUse::Written)
        .limited_to(MAX_DECOMPOSITION_ORDER)
}

#[cfg(feature = "complex")]
pub(super) fn eig(vectors: bool) -> Description {
    const LARGEST: usize = 64;
    const VALUES: Parameter = EIGENVALUES.complex();
    let (name, outputs): (_, &[_]) =
        if vectors { ("eig", list![VALUES, VECTORS.complex()]) } else { ("eigvals", &[VALUES]) };
    Description::new(name, FULL_PRECISION, &[SQUARE], outputs).status(StatusUse::Written).limited_to(LARGEST)
}

impl Decomposition {
    /// One for each choice of results and of method.
    pub(crate) const FORMS: &[Self] = &[
        Self::Qr(None),
        Self::Qr(Some(Basis::Reduced)),
        Self::Qr(Some(Basis::Complete)),
        Self::Eigh { triangle: Triangle::Lower, vectors: false },
        Self::Eigh { triangle: Triangle::Lower, vectors: true },
        Self::Svd(None),
        Self::Svd(Some(Basis::Reduced)),
        Self::Svd(Some(Basis::Complete)),
        Self::Lstsq(Rank::Full),
        Self::Lstsq(Rank::Revealed(Cutoff::Rounding)),
        Self::Pinv(Cutoff::Rounding),
        Self::Power { triangle: Triangle::Lower, exponent: 0.5, floor: 0.0 },
        Self::Polar(Isometry::Any),
        Self::Polar(Isometry::Rotation),
        Self::Exp,
        Self::ExpFrechet,
    ];

    pub(super) fn description(self) -> Description {
        use Basis::{Complete, Reduced};
        let of = |name, inputs, outputs| {
            Description::new(name, FULL_PRECISION, inputs, outputs)
                .status(StatusUse::Written)
                .limits_the_smaller(MAX_DECOMPOSITION_ORDER)
        };
        let symmetric =
            |name, triangle, outputs| of(name, &[SQUARE], outputs).reads(triangle, Diagonal::NonUnit);
        match self {
            Self::Qr(None) => of("qr_r", &[A], &[R]),
            Self::Qr(Some(Reduced)) => of("qr", &[A], list![Parameter::new("q", M, Smaller), R]),
            Self::Qr(Some(Complete)) => {
                of("qr", &[A], list![Parameter::new("q", M, M), Parameter { rows: M, ..R }])
            }
            Self::Eigh { triangle, vectors: false } => symmetric("eigvalsh", triangle, &[EIGENVALUES]),
            Self::Eigh { triangle, vectors: true } => symmetric("eigh", triangle, &[EIGENVALUES, VECTORS]),
            Self::Svd(None) => of("svdvals", &[A], &[SINGULAR_VALUES]),
            Self::Svd(Some(Reduced)) => of(
                "svd",
                &[A],
                list![SINGULAR_VALUES, Parameter::new("u", M, Smaller), Parameter::new("vh", Smaller, N)],
            ),
            Self::Svd(Some(Complete)) => {
                of("svd", &[A], list![SINGULAR_VALUES, Parameter::new("u", M, M), Parameter::new("vh", N, N)])
            }
            Self::Lstsq(_) => {
                of("lstsq", list![A, Parameter::new("b", M, K)], list![Parameter::new("x", N, K), RANKS])
            }
            Self::Pinv(_) => of("pinv", &[A], list![Parameter::new("y", N, M), RANKS]),
            Self::Power { triangle, .. } => symmetric("power", triangle, &[Y]),
            Self::Log(triangle) => symmetric("spd_log", triangle, &[Y]),
            Self::Exp => of("matrix_exp", &[SQUARE], &[Y]),
            Self::ExpFrechet => of("matrix_exp_frechet", list![SQUARE, Parameter::new("e", N, N)], &[Y]),
            Self::Polar(Isometry::Any) => of("polar", &[A], list![Parameter::new("u", M, N), P]),
            Self::Polar(Isometry::Rotation) => Description {
                types: &[ElementType::F32, ElementType::F64],
                ..of("polar", &[SQUARE], list![Parameter::new("u", N, N), P])
            },
        }
    }

    /// Refuses a number among the options that has no meaning.
    pub(crate) fn check_options(self) -> Result<()> {
        let what = match self {
            Self::Lstsq(Rank::Revealed(Cutoff::Relative(factor))) | Self::Pinv(Cutoff::Relative(factor))
                if !factor.is_finite() =>
            {
                format!("a cutoff of {factor}, which is not finite,")
            }
            Self::Power { exponent, .. } if !exponent.is_finite() => format!("an exponent of {exponent}"),
            Self::Power { floor, .. } if !(0.0..f64::INFINITY).contains(&floor) => {
                format!("a floor of {floor}, which is negative or not finite,")
            }
            Self::Qr(_) | Self::Eigh { .. } | Self::Svd(_) | Self::Polar(_) => return Ok(()),
            Self::Lstsq(_) | Self::Pinv(_) | Self::Power { .. } => return Ok(()),
            Self::Log(_) | Self::Exp | Self::ExpFrechet => return Ok(()),
        };
        Err(Error::Unsupported { operation: self.description().name, what })
    }
}
