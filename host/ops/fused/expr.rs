//! The matrices of a program that is being built, and the steps on them.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, RangeBounds, Sub};
use std::panic::Location;

#[cfg(feature = "decompositions")]
use crate::base::decomposition::Decomposition;
use crate::base::description::StatusUse;
use crate::base::element::ElementType;
use crate::base::graph::{Affine, Builder, Function, Value};
use crate::base::task::{Storage, Task};
use crate::data::view::resolve;
#[cfg(feature = "decompositions")]
use crate::{Basis, Cutoff, Isometry, Rank};
use crate::{Diagonal, Error, Result, Side, Triangle};

/// A builder, or its first error. Operators cannot return one, so later steps are then ignored.
pub(super) struct Tape {
    pub element: ElementType,
    pub builder: RefCell<Result<Builder>>,
}

impl Tape {
    pub fn record(
        &self,
        location: &Location<'_>,
        step: impl FnOnce(&mut Builder) -> Result<Value>,
    ) -> Expr<'_> {
        let mut builder = self.builder.borrow_mut();
        let value = builder.as_mut().map_or(Ok(Value::real(0)), step).unwrap_or_else(|cause| {
            *builder = Err(Error::BadStep { location: location.to_string(), cause: Box::new(cause) });
            Value::real(0)
        });
        Expr { tape: self, value, brand: PhantomData }
    }
}

/// One item's matrix in a [`Program`](crate::Program) that is being built.
///
/// `*` between two is their matrix product. `+`, `-` and the elementwise methods repeat an operand's single row or
/// column to fit the other, and the operators also take an `f64`. Each factorisation is that of the [`Device`]'s
/// method of the same name. A complex matrix has no elementwise function but the product.
///
/// [`Device`]: crate::Device
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    tape: &'a Tape,
    pub(super) value: Value,
    /// It makes the lifetime invariant, so that the matrices of two programs cannot meet.
    brand: PhantomData<Cell<&'a ()>>,
}

macro_rules! elementwise {
    ($($(#[$doc:meta])* $method:ident($($operand:ident),*) = $function:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(self, $($operand: Self),*) -> Self {
            self.step(|builder| builder.map(Function::$function, &[self.value, $($operand.value),*]))
        }
    )*};
}

/// # Shapes, views and sums
impl Expr<'_> {
    #[track_caller]
    fn step(self, step: impl FnOnce(&mut Builder) -> Result<Value>) -> Self {
        self.tape.record(Location::caller(), step)
    }

    /// Its rows and columns.
    pub fn size(self) -> (usize, usize) {
        self.tape.builder.borrow().as_ref().map_or([1, 1], |builder| builder.extents(self.value)).into()
    }

    /// A matrix of one `number`, in the same program.
    #[track_caller]
    pub fn constant(self, number: f64, (rows, columns): (usize, usize)) -> Self {
        self.step(|builder| builder.fill(number, [rows, columns]))
    }

    /// The identity of order `n`, in the same program.
    #[track_caller]
    pub fn identity(self, n: usize) -> Self {
        let numbers = self.step(|builder| builder.counting(n));
        numbers.transposed().equals(numbers)
    }

    /// Aᵀ.
    #[track_caller]
    pub fn transposed(self) -> Self {
        let (rows, columns) = self.size();
        self.step(|builder| builder.view(self.value, Affine::TRANSPOSE, [columns, rows]))
    }

    /// Aᴴ.
    #[track_caller]
    pub fn adjoint(self) -> Self {
        let im = self.value.im.map(|im| (-Self { value: Value::real(im), ..self }).value.re);
        Self { value: Value { im, ..self.value }, ..self }.transposed()
    }

    /// The real part of each element.
    pub fn real_part(self) -> Self {
        Self { value: Value::real(self.value.re), ..self }
    }

    /// Some rows and columns.
    #[track_caller]
    pub fn block(self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Self {
        let size = self.size();
        self.step(|builder| {
            let (rows, columns) =
                (resolve("block", "rows", rows, size.0)?, resolve("block", "columns", columns, size.1)?);
            builder.view(
                self.value,
                Affine::starting_at([rows.start, columns.start]),
                [rows.len(), columns.len()],
            )
        })
    }

    /// The main diagonal, as a column.
    #[track_caller]
    pub fn diagonal(self) -> Self {
        let ((rows, columns), map) = (self.size(), Affine { down: [1, 1], ..Affine::IDENTITY });
        self.step(|builder| builder.view(self.value, map, [rows.min(columns), 1]))
    }

    /// With the columns of `right` after its own.
    #[track_caller]
    pub fn beside(self, right: Self) -> Self {
        self.step(|builder| builder.concat(self.value, right.value))
    }

    /// With the rows of `below` after its own.
    #[track_caller]
    pub fn above(self, below: Self) -> Self {
        self.transposed().beside(below.transposed()).transposed()
    }

    /// The sum of each row, as a column.
    #[track_caller]
    pub fn row_sums(self) -> Self {
        self * self.constant(1.0, (self.size().1, 1))
    }

    /// The sum of all elements, as a 1×1 matrix.
    #[track_caller]
    pub fn sum(self) -> Self {
        self.row_sums().transposed().row_sums()
    }
}

/// # Elementwise functions
impl Expr<'_> {
    elementwise! {
        /// The product of each pair of elements.
        elementwise_product(other) = Multiply;
        /// The quotient of each pair of elements.
        elementwise_quotient(other) = Divide;
        /// |x|.
        abs() = Abs;
        /// √x.
        sqrt() = Sqrt;
        /// The whole number at or below x.
        floor() = Floor;
        /// The nearest whole number, or the even one.
        round_ties_even() = Round;
        /// eˣ.
        exp() = Exp;
        /// eˣ - 1.
        exp_m1() = Expm1;
        /// ln x.
        ln() = Log;
        /// ln(1 + x).
        ln_1p() = Log1p;
        /// sin x.
        sin() = Sin;
        /// cos x.
        cos() = Cos;
        /// tanh x.
        tanh() = Tanh;
        /// The angle of the point (`x`, `self`).
        atan2(x) = Atan2;
        /// x to a power.
        powf(exponent) = Pow;
        /// The smaller of each pair, or NaN if either is.
        minimum(other) = Minimum;
        /// The larger of each pair, or NaN if either is.
        maximum(other) = Maximum;
        /// 1 where it is less than `other`, and 0 elsewhere.
        less_than(other) = Less;
        /// 1 where it is at most `other`, and 0 elsewhere.
        at_most(other) = LessEqual;
        /// 1 where it equals `other`, and 0 elsewhere.
        equals(other) = Equal;
        /// `yes` where it is not 0, and `no` elsewhere.
        select(yes, no) = Where;
    }
}

/// # Factorisations
impl Expr<'_> {
    /// The first `N` outputs of a task on `self` and `others`.
    #[track_caller]
    fn call<const N: usize>(self, task: impl Into<Task>, others: &[Self]) -> [Self; N] {
        let (task, location, mut outputs) = (task.into(), Location::caller(), [self; N]);
        let inputs: Vec<_> = [self].iter().chain(others).map(|input| input.value).collect();
        self.step(|builder| {
            let (values, status) = builder.call(task, self.tape.element, &inputs)?;
            outputs.iter_mut().zip(values).for_each(|(output, value)| output.value = value);
            if task.description().status == StatusUse::Written {
                builder.check(status, format!("`{}` at {location}", task.description().name))?;
            }
            Ok(status)
        });
        outputs
    }

    #[track_caller]
    fn only(self, task: impl Into<Task>, others: &[Self]) -> Self {
        self.call::<1>(task, others)[0]
    }

    /// A⁻¹.
    #[track_caller]
    pub fn inverse(self) -> Self {
        self.only(Task::Inverse, &[])
    }

    /// A⁻¹ of a positive definite A, from its lower triangle.
    #[track_caller]
    pub fn spd_inverse(self) -> Self {
        self.only(Task::SpdInverse, &[])
    }

    /// The inverse of one triangle.
    #[track_caller]
    pub fn triangular_inverse(self, triangle: Triangle, diagonal: Diagonal) -> Self {
        self.only(Task::TriangularInverse(Storage::Full(triangle), diagonal), &[])
    }

    /// The Cholesky factor, from the same triangle of A.
    #[track_caller]
    pub fn cholesky(self, triangle: Triangle) -> Self {
        self.only(Task::Cholesky(Storage::Full(triangle)), &[])
    }

    /// X with A X = B.
    #[track_caller]
    pub fn solve(self, b: Self) -> Self {
        self.only(Task::Solve, &[b])
    }

    /// X with A X = B, from the lower triangle of a positive definite A.
    #[track_caller]
    pub fn spd_solve(self, b: Self) -> Self {
        self.only(Task::SpdSolve, &[b])
    }

    /// X with A X = B, where this is the Cholesky factor of A.
    #[track_caller]
    pub fn cholesky_solve(self, triangle: Triangle, b: Self) -> Self {
        self.only(Task::CholeskySolve(Storage::Full(triangle)), &[b])
    }

    /// X with T X = B, for one triangle T.
    #[track_caller]
    pub fn triangular_solve(self, triangle: Triangle, diagonal: Diagonal, b: Self) -> Self {
        let storage = Storage::Full(triangle);
        self.only(Task::TriangularSolve { storage, diagonal, transposed: false, side: Side::Left }, &[b])
    }

    /// The determinant, as a 1×1 matrix.
    #[track_caller]
    pub fn det(self) -> Self {
        self.only(Task::Det, &[])
    }

    /// The determinant's sign, and the log of its magnitude.
    #[track_caller]
    pub fn slogdet(self) -> [Self; 2] {
        let both = self.only(Task::Slogdet, &[]);
        [both.block(.., ..1), both.block(.., 1..).real_part()]
    }
}

/// # Decompositions
#[cfg(feature = "decompositions")]
impl Expr<'_> {
    /// Q and R.
    #[track_caller]
    pub fn qr(self, basis: Basis) -> [Self; 2] {
        self.call(Decomposition::Qr(Some(basis)), &[])
    }

    /// The eigenvalues as a row, and the eigenvectors as columns.
    #[track_caller]
    pub fn eigh(self, triangle: Triangle) -> [Self; 2] {
        self.call(Decomposition::Eigh { triangle, vectors: true }, &[])
    }

    /// U, the singular values as a row, and Vᴴ.
    #[track_caller]
    pub fn svd(self, basis: Basis) -> [Self; 3] {
        let [values, u, vh] = self.call(Decomposition::Svd(Some(basis)), &[]);
        [u, values, vh]
    }

    /// U and P.
    #[track_caller]
    pub fn polar(self, isometry: Isometry) -> [Self; 2] {
        self.call(Decomposition::Polar(isometry), &[])
    }

    /// The shortest X that minimises A X - B.
    #[track_caller]
    pub fn lstsq(self, b: Self, rank: Rank) -> Self {
        self.only(Decomposition::Lstsq(rank), &[b])
    }

    /// The pseudoinverse.
    #[track_caller]
    pub fn pinv(self, cutoff: Cutoff) -> Self {
        self.only(Decomposition::Pinv(cutoff), &[])
    }

    /// A real power of a positive semidefinite matrix, whose eigenvalues are first raised to a positive `floor`.
    #[track_caller]
    pub fn power(self, triangle: Triangle, exponent: f64, floor: f64) -> Self {
        self.only(Decomposition::Power { triangle, exponent, floor }, &[])
    }

    /// The logarithm of a positive definite matrix.
    #[track_caller]
    pub fn spd_log(self, triangle: Triangle) -> Self {
        self.only(Decomposition::Log(triangle), &[])
    }

    /// The exponential of the matrix, where [`exp`](Self::exp) is that of each element.
    #[track_caller]
    pub fn matrix_exp(self) -> Self {
        self.only(Decomposition::Exp, &[])
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $function:ident, |$builder:ident, $a:ident, $b:ident| $of_matrices:expr;)*) => {$(
        impl $trait for Expr<'_> {
            type Output = Self;
            #[track_caller]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.value, other.value);
                self.step(|$builder| $of_matrices)
            }
        }
        operators!($trait $method $function);
    )*};
    ($trait:ident $method:ident $function:ident) => {
        impl $trait<f64> for Expr<'_> {
            type Output = Self;
            #[track_caller]
            fn $method(self, number: f64) -> Self {
                let number = self.constant(number, (1, 1));
                self.step(|builder| builder.map(Function::$function, &[self.value, number.value]))
            }
        }

        impl<'a> $trait<Expr<'a>> for f64 {
            type Output = Expr<'a>;
            #[track_caller]
            fn $method(self, matrix: Expr<'a>) -> Expr<'a> {
                let number = matrix.constant(self, (1, 1));
                matrix.step(|builder| builder.map(Function::$function, &[number.value, matrix.value]))
            }
        }
    };
}

operators! {
    Add add Add, |builder, a, b| builder.map(Function::Add, &[a, b]);
    Sub sub Subtract, |builder, a, b| builder.map(Function::Subtract, &[a, b]);
    Mul mul Multiply, |builder, a, b| builder.product(a, b);
}
operators!(Div div Divide);

impl Neg for Expr<'_> {
    type Output = Self;
    #[track_caller]
    fn neg(self) -> Self {
        self.step(|builder| builder.map(Function::Negative, &[self.value]))
    }
}
