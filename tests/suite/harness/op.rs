//! The operations on square matrices as values, so that one test can run them all.

use warpmat::{
    BatchMut, BatchRef, Device, Diagonal, Element, Fill, FullPrecision, MatmulOptions, PackedMut, PackedRef,
    Result, Shape, Status, Triangle,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Inverse,
    InverseWithRcond,
    TriangularInverse(Triangle, Diagonal),
    PackedInverse(Diagonal),
    Cholesky(Triangle),
    PackedCholesky,
    SpdInverse,
    /// With so many right-hand sides.
    Solve(usize),
    Slogdet,
    Gradient,
    /// The gradient, given the inverse's status.
    MaskedGradient,
    Product,
    Copy,
    Pack,
    Unpack(Fill),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Into,
    /// `result` starts as the operand that is overwritten.
    InPlace,
}

/// The operands of any operation. Each takes those that it needs.
pub struct Views<'a, T: Element> {
    pub n: usize,
    pub a: BatchRef<'a, T>,
    pub b: BatchRef<'a, T>,
    pub result: BatchMut<'a, T>,
    pub rcond: BatchMut<'a, T>,
    pub status: &'a mut Status,
}

impl Op {
    pub fn reads_packed(self) -> bool {
        matches!(self, Self::PackedInverse(_) | Self::PackedCholesky | Self::Unpack(_))
    }

    pub fn writes_packed(self) -> bool {
        matches!(self, Self::PackedInverse(_) | Self::PackedCholesky | Self::Pack)
    }

    pub fn has_in_place(self) -> bool {
        self.writes_status() && self != Self::InverseWithRcond
    }

    pub fn writes_status(self) -> bool {
        use Op::*;
        !matches!(self, Slogdet | Gradient | MaskedGradient | Product | Copy | Pack | Unpack(_))
    }

    pub fn triangle(self) -> Option<Triangle> {
        match self {
            Self::TriangularInverse(triangle, _) | Self::Cholesky(triangle) => Some(triangle),
            _ if self.reads_packed() || matches!(self, Self::SpdInverse | Self::Pack) => {
                Some(Triangle::Lower)
            }
            _ => None,
        }
    }

    pub fn has_unit_diagonal(self) -> bool {
        matches!(self, Self::TriangularInverse(_, Diagonal::Unit) | Self::PackedInverse(Diagonal::Unit))
    }

    /// Whether element (i, j) of `a` is read.
    pub fn reads(self, (i, j): (usize, usize)) -> bool {
        match self.triangle() {
            _ if i == j => !self.has_unit_diagonal(),
            Some(triangle) => (i > j) == (triangle == Triangle::Lower),
            None => true,
        }
    }

    /// The stored shapes of `a`, `b`, `result` and `rcond`. One that is not used has no columns.
    pub fn shapes(self, count: usize, n: usize) -> [Shape; 4] {
        let square = |packed| if packed { (1, n * (n + 1) / 2) } else { (n, n) };
        let (b, result) = match self {
            Self::Solve(columns) => ((n, columns), (n, columns)),
            Self::Slogdet => ((1, 0), (1, 2)),
            Self::Gradient | Self::MaskedGradient | Self::Product => ((n, n), (n, n)),
            _ => ((1, 0), square(self.writes_packed())),
        };
        let rcond = (1, usize::from(self == Self::InverseWithRcond));
        [square(self.reads_packed()), b, result, rcond]
            .map(|(rows, columns)| Shape::new(count, rows, columns))
    }

    /// Calls an operation that takes every element type.
    pub fn enqueue_any<T: Element>(self, device: &Device, form: Form, views: Views<'_, T>) -> Result<()> {
        let Views { n, a, b, result, rcond, status } = views;
        match (self, form) {
            (Self::Inverse, Form::Into) => device.inverse_into(a, result, status),
            (Self::Inverse, Form::InPlace) => device.inverse_in_place(result, status),
            (Self::InverseWithRcond, Form::Into) => device.inverse_with_rcond_into(a, result, rcond, status),
            (Self::TriangularInverse(triangle, diagonal), Form::Into) => {
                device.triangular_inverse_into(a, result, triangle, diagonal, status)
            }
            (Self::TriangularInverse(triangle, diagonal), Form::InPlace) => {
                device.triangular_inverse_in_place(result, triangle, diagonal, status)
            }
            (Self::PackedInverse(diagonal), Form::Into) => {
                let (a, result) = (PackedRef::new(a, n)?, PackedMut::new(result, n)?);
                device.triangular_inverse_packed_into(a, result, diagonal, status)
            }
            (Self::PackedInverse(diagonal), Form::InPlace) => {
                device.triangular_inverse_packed_in_place(PackedMut::new(result, n)?, diagonal, status)
            }
            (Self::Gradient, Form::Into) => device.inverse_gradient_into(a, b, result, None),
            (Self::MaskedGradient, Form::Into) => device.inverse_gradient_into(a, b, result, Some(status)),
            (Self::Product, Form::Into) => device.matmul_into(a, b, result, MatmulOptions::new()),
            (Self::Copy, Form::Into) => device.copy_into(a, result),
            (Self::Pack, Form::Into) => device.pack_into(a, PackedMut::new(result, n)?),
            (Self::Unpack(fill), Form::Into) => device.unpack_into(PackedRef::new(a, n)?, result, fill),
            _ => panic!("{self:?} has no form {form:?} for this type"),
        }
    }

    /// Calls any operation.
    pub fn enqueue_full<T: FullPrecision>(
        self,
        device: &Device,
        form: Form,
        views: Views<'_, T>,
    ) -> Result<()> {
        let Views { n, a, b, result, rcond, status } = views;
        match (self, form) {
            (Self::Cholesky(triangle), Form::Into) => device.cholesky_into(a, result, triangle, status),
            (Self::Cholesky(triangle), Form::InPlace) => device.cholesky_in_place(result, triangle, status),
            (Self::PackedCholesky, Form::Into) => {
                device.cholesky_packed_into(PackedRef::new(a, n)?, PackedMut::new(result, n)?, status)
            }
            (Self::PackedCholesky, Form::InPlace) => {
                device.cholesky_packed_in_place(PackedMut::new(result, n)?, status)
            }
            (Self::SpdInverse, Form::Into) => device.spd_inverse_into(a, result, status),
            (Self::SpdInverse, Form::InPlace) => device.spd_inverse_in_place(result, status),
            (Self::Solve(_), Form::Into) => device.solve_into(a, b, result, status),
            (Self::Solve(_), Form::InPlace) => device.solve_in_place(a, result, status),
            (Self::Slogdet, Form::Into) => device.slogdet_into(a, result),
            _ => self.enqueue_any(device, form, Views { n, a, b, result, rcond, status }),
        }
    }
}
