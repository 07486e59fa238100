//! Every operation, described once.
//!
//! The validation, the shapes of the results, the empty cases and the untyped entry point all
//! follow from a task's [`Description`]. Each back end matches on [`Task`], so it cannot miss one.

#[cfg(feature = "decompositions")]
use super::decomposition::{self, Decomposition};
use super::description::Dimension::{Fixed, K, M, N, NLessOne, Smaller};
use super::description::{Description, Parameter, StatusUse};
use super::element::ElementType;
use crate::Diagonal::NonUnit;
use crate::Triangle::Lower;
use crate::{Diagonal, Fill, MatmulOptions, Side, Triangle};

/// An operation with its options. The method of `Device` with the same name says what it computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the typed methods explain them")]
pub enum Task {
    Inverse,
    InverseWithRcond,
    TriangularInverse(Storage, Diagonal),
    Cholesky(Storage),
    SpdInverse,
    Solve,
    SolveWithRcond,
    SolveWithFactors,
    SpdSolve,
    Slogdet,
    Det,
    Lu,
    LuSolve {
        transposed: bool,
    },
    LuDeterminant(Determinant),
    CholeskySolve(Storage),
    CholeskyDeterminant(Storage, Determinant),
    TriangularSolve {
        storage: Storage,
        diagonal: Diagonal,
        transposed: bool,
        side: Side,
    },
    /// Its inputs are the diagonal, the two beside it and B.
    TridiagonalSolve,
    InverseGradient,
    /// The gradient, given the inverse's status.
    MaskedInverseGradient,
    Matmul(MatmulOptions),
    Copy,
    Pack,
    Unpack(Fill),
    Identity,
    Convert,
    Axpby {
        alpha: f64,
        beta: f64,
    },
    /// Of inputs that have been given one shape.
    ElementwiseProduct,
    #[cfg(feature = "decompositions")]
    Decomposition(Decomposition),
    #[cfg(feature = "decompositions")]
    GeneralisedEigh {
        triangle: Triangle,
        vectors: bool,
    },
    #[cfg(all(feature = "decompositions", feature = "complex"))]
    Eig {
        vectors: bool,
    },
}

/// How a triangular or symmetric matrix is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// As a square, of which this triangle is read.
    Full(Triangle),
    /// As its lower triangle by rows.
    Packed,
}

/// The form in which a determinant is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Determinant {
    /// As by `det`.
    Value,
    /// As by `slogdet`.
    Logarithm,
}

impl Determinant {
    /// The description of a task that gives it from `inputs`.
    fn of(self, inputs: &'static [Parameter]) -> Description {
        const VALUE: Parameter = Parameter::new("result", Fixed(1), Fixed(1)).of_nothing(&[1.0]);
        const LOGARITHM: Parameter = Parameter::new("result", Fixed(1), Fixed(2)).of_nothing(&[1.0, 0.0]);
        match self {
            Self::Value => Description::new("det", FULL_PRECISION, inputs, &[VALUE]),
            Self::Logarithm => Description::new("slogdet", FULL_PRECISION, inputs, &[LOGARITHM]),
        }
    }
}

impl Storage {
    /// The triangle that is stored.
    pub fn triangle(self) -> Triangle {
        match self {
            Self::Full(triangle) => triangle,
            Self::Packed => Lower,
        }
    }

    fn choose<T>(self, full: T, packed: T) -> T {
        match self {
            Self::Full(_) => full,
            Self::Packed => packed,
        }
    }
}

/// The longest diagonal of a tridiagonal system.
const MAX_TRIDIAGONAL_ORDER: usize = 1 << 24;

const ANY: &[ElementType] = ElementType::ALL;
pub(super) const FULL_PRECISION: &[ElementType] = ElementType::FULL_PRECISION;

const fn square(name: &'static str) -> Parameter {
    Parameter::new(name, N, N)
}

const A: Parameter = square("a");
const Y: Parameter = square("y");
const B: Parameter = Parameter::new("b", N, K);
const X: Parameter = Parameter::new("x", N, K);
const RCOND: Parameter = Parameter::new("rcond", Fixed(1), Fixed(1)).real().of_nothing(&[1.0]);
const L: Parameter = square("factor");
const LU: Parameter = square("factors");
const PIVOTS: Parameter = Parameter::new("pivots", Fixed(1), N).indices();

/// The description of a task whose last input is B, and whose first output is X.
fn solver(name: &'static str, inputs: &'static [Parameter], outputs: &'static [Parameter]) -> Description {
    Description::new(name, FULL_PRECISION, inputs, outputs)
        .status(StatusUse::Written)
        .overwrites(inputs.len() - 1)
}

/// Borrows a list of parameters for good.
macro_rules! list {
    ($($parameter:expr),*) => { const { &[$($parameter),*] } };
}
#[cfg(feature = "decompositions")]
pub(super) use list;

impl Task {
    /// Those that can need a workspace. No other form of one needs more.
    pub(crate) fn with_workspaces() -> impl Iterator<Item = Self> + Clone {
        let lower = Storage::Full(Lower);
        let of_triangles = [
            Self::TriangularInverse(lower, NonUnit),
            Self::Cholesky(lower),
            Self::CholeskySolve(Storage::Packed),
        ];
        let others =
            [Self::Inverse, Self::SpdInverse, Self::InverseGradient, Self::Lu, Self::Det, Self::Slogdet];
        let tasks = [Self::Solve, Self::SolveWithRcond, Self::SpdSolve, Self::TridiagonalSolve]
            .into_iter()
            .chain(of_triangles)
            .chain(others);
        #[cfg(feature = "decompositions")]
        let tasks = tasks.chain(Decomposition::FORMS.iter().copied().map(Self::Decomposition));
        #[cfg(feature = "decompositions")]
        let tasks = tasks.chain([Self::GeneralisedEigh { triangle: Lower, vectors: true }]);
        #[cfg(all(feature = "decompositions", feature = "complex"))]
        let tasks = tasks.chain([Self::Eig { vectors: true }]);
        tasks
    }

    pub(crate) fn can_do_without_status(self) -> bool {
        matches!(self, Self::LuSolve { .. } | Self::CholeskySolve(_) | Self::TriangularSolve { .. })
    }

    /// Whether a workspace only makes it faster.
    pub(crate) fn can_do_without_workspace(self) -> bool {
        matches!(self, Self::Matmul(_))
    }

    /// Whether a GPU's threads each go their own way through memory, so that no copy in another layout would pay.
    #[cfg(any(feature = "_cuda", feature = "emulator"))]
    pub(crate) fn takes_any_layout_alike(self) -> bool {
        matches!(
            self,
            Self::Copy
                | Self::Pack
                | Self::Unpack(_)
                | Self::Identity
                | Self::Convert
                | Self::Axpby { .. }
                | Self::ElementwiseProduct
                | Self::TridiagonalSolve
                | Self::LuDeterminant(_)
                | Self::CholeskyDeterminant(..)
        )
    }

    /// Whether its `_into` form uses what the outputs held.
    pub(crate) fn reads_its_outputs(self) -> bool {
        match self {
            Self::Matmul(options) => options.reads_c(),
            Self::Axpby { beta, .. } => beta != 0.0,
            Self::Inverse | Self::InverseWithRcond | Self::TriangularInverse(..) | Self::Cholesky(_) => false,
            Self::SpdInverse | Self::Solve | Self::SolveWithRcond | Self::SolveWithFactors => false,
            Self::SpdSolve | Self::Slogdet | Self::Det | Self::Lu | Self::LuSolve { .. } => false,
            Self::LuDeterminant(_) | Self::CholeskySolve(_) | Self::CholeskyDeterminant(..) => false,
            Self::TriangularSolve { .. } | Self::TridiagonalSolve => false,
            Self::InverseGradient | Self::MaskedInverseGradient | Self::ElementwiseProduct => false,
            Self::Copy | Self::Pack | Self::Unpack(_) | Self::Identity | Self::Convert => false,
            #[cfg(feature = "decompositions")]
            Self::Decomposition(_) | Self::GeneralisedEigh { .. } => false,
            #[cfg(all(feature = "decompositions", feature = "complex"))]
            Self::Eig { .. } => false,
        }
    }

    /// What it takes and gives.
    pub fn description(self) -> Description {
        use StatusUse::{Read, Written};
        match self {
            Self::Inverse => Description::new("inverse", ANY, &[A], &[Y]).status(Written).overwrites(0),
            Self::InverseWithRcond => Description::new("inverse", ANY, &[A], &[Y, RCOND]).status(Written),
            Self::TriangularInverse(storage, diagonal) => {
                let (a, y) = storage.choose((list![A], list![Y]), (list![A.packed()], list![Y.packed()]));
                Description::new("triangular_inverse", ANY, a, y)
                    .reads(storage.triangle(), diagonal)
                    .status(Written)
                    .overwrites(0)
            }
            Self::Cholesky(storage) => {
                let (a, factor) =
                    storage.choose((list![A], list![L]), (list![A.packed()], list![L.packed()]));
                Description::new("cholesky", FULL_PRECISION, a, factor)
                    .reads(storage.triangle(), NonUnit)
                    .status(Written)
                    .overwrites(0)
            }
            Self::SpdInverse => Description::new("spd_inverse", FULL_PRECISION, &[A], &[Y])
                .reads(Lower, NonUnit)
                .status(Written)
                .overwrites(0),
            Self::Solve => solver("solve", &[A, B], &[X]),
            Self::SolveWithRcond => solver("solve", &[A, B], &[X, RCOND]),
            Self::SolveWithFactors => solver("solve", &[A, B], &[X, LU, PIVOTS]),
            Self::SpdSolve => solver("spd_solve", &[A, B], &[X]).reads(Lower, NonUnit),
            Self::Slogdet => Determinant::Logarithm.of(&[A]),
            Self::Det => Determinant::Value.of(&[A]),
            Self::Lu => {
                let outputs = list![Parameter { rows: M, ..LU }, Parameter { columns: Smaller, ..PIVOTS }];
                Description::new("lu", FULL_PRECISION, &[Parameter { rows: M, ..A }], outputs)
                    .status(Written)
                    .overwrites(0)
            }
            Self::LuSolve { .. } => solver("solve", &[LU, PIVOTS, B], &[X]),
            Self::LuDeterminant(form) => form.of(&[LU, PIVOTS]),
            Self::CholeskySolve(storage) => {
                solver("solve", storage.choose(&[L, B], list![L.packed(), B]), &[X])
                    .reads(storage.triangle(), NonUnit)
            }
            Self::CholeskyDeterminant(storage, form) => {
                form.of(storage.choose(&[L], list![L.packed()])).reads(storage.triangle(), NonUnit)
            }
            Self::TriangularSolve { storage, diagonal, side, .. } => {
                const ROWS: Parameter = Parameter { rows: K, columns: N, ..B };
                let (inputs, x) = match side {
                    Side::Left => (storage.choose(&[A, B], list![A.packed(), B]), &[X]),
                    Side::Right => (
                        storage.choose(&[A, ROWS], list![A.packed(), ROWS]),
                        &[Parameter { name: "x", ..ROWS }],
                    ),
                };
                solver("triangular_solve", inputs, x).reads(storage.triangle(), diagonal)
            }
            Self::TridiagonalSolve => {
                const fn beside(name: &'static str) -> Parameter {
                    Parameter::new(name, Fixed(1), NLessOne)
                }
                let inputs =
                    list![Parameter::new("diagonal", Fixed(1), N), beside("lower"), beside("upper"), B];
                Description::new("tridiagonal_solve", FULL_PRECISION, inputs, &[X])
                    .status(Written)
                    .limited_to(MAX_TRIDIAGONAL_ORDER)
            }
            Self::InverseGradient => {
                Description::new("inverse_gradient", ANY, list![Y, square("g")], list![square("da")])
            }
            Self::MaskedInverseGradient => Self::InverseGradient.description().status(Read),
            Self::Matmul(_) => {
                let inputs = list![Parameter::new("a", M, K), Parameter::new("b", K, N)];
                Description::new("matmul", ANY, inputs, list![Parameter::new("c", M, N).may_be_widened()])
                    .unlimited()
            }
            Self::Copy => {
                let target = list![Parameter::new("target", M, N)];
                Description::new("copy", ANY, list![Parameter::new("source", M, N)], target).unlimited()
            }
            Self::Pack => {
                Description::new("pack", ANY, list![square("source")], list![square("target").packed()])
                    .reads(Lower, NonUnit)
                    .unlimited()
            }
            Self::Unpack(_) => {
                Description::new("unpack", ANY, list![square("source").packed()], list![square("target")])
                    .reads(Lower, NonUnit)
                    .unlimited()
            }
            Self::Identity => Description::new("identity", ANY, &[], list![square("target")]).unlimited(),
            Self::Convert => {
                let target = list![Parameter::new("target", M, N).of_any_type()];
                Description::new("convert", ANY, list![Parameter::new("source", M, N)], target).unlimited()
            }
            Self::Axpby { .. } => {
                let (x, y) = (list![Parameter::new("x", M, N)], list![Parameter::new("y", M, N)]);
                Description::new("axpby", ANY, x, y).unlimited()
            }
            Self::ElementwiseProduct => {
                let inputs = list![Parameter::new("a", M, N), Parameter::new("b", M, N)];
                Description::new("elementwise_product", ANY, inputs, list![Parameter::new("c", M, N)])
                    .overwrites(0)
                    .unlimited()
            }
            #[cfg(feature = "decompositions")]
            Self::Decomposition(decomposition) => decomposition.description(),
            #[cfg(feature = "decompositions")]
            Self::GeneralisedEigh { triangle, vectors } => decomposition::generalised_eigh(triangle, vectors),
            #[cfg(all(feature = "decompositions", feature = "complex"))]
            Self::Eig { vectors } => decomposition::eig(vectors),
        }
    }
}
