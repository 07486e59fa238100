//! What the factorisations need of the lanes beyond an elimination's.

use crate::backend::cpu::lanes::Lanes;
use crate::backend::cpu::layout::tile::Vectors;
use crate::backend::cpu::number::Number;

pub(in crate::backend::cpu) trait Arithmetic: Lanes {
    /// This compiles to a plain addition.
    #[inline(always)]
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.mul_add(a, self.splat(1.0), b)
    }

    #[inline(always)]
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.add(a, self.neg(b))
    }

    /// `b`, if either is NaN.
    #[inline(always)]
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.select(self.greater(a, b), a, b)
    }

    /// -`a` where `sign` is below zero. The sign of a zero does not count.
    #[inline(always)]
    fn signed(self, a: Self::Vector, sign: Self::Vector) -> Self::Vector {
        self.select(self.greater(self.splat(0.0), sign), self.neg(a), a)
    }

    /// `a` in the lanes of `mask`, and zero in the others.
    #[inline(always)]
    fn only(self, mask: Self::Mask, a: Self::Vector) -> Self::Vector {
        self.select(mask, a, self.splat(0.0))
    }

    /// |a|² + |b|².
    #[inline(always)]
    fn squares(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.re(self.mul_add(self.conj(a), a, self.mul(self.conj(b), b)))
    }

    #[inline(always)]
    fn any(self, mask: Self::Mask) -> bool {
        let marks = [self.only(mask, self.splat(1.0))];
        bytemuck::cast_slice::<_, u32>(&marks).iter().fold(0, |all, mark| all | mark) != 0
    }

    /// Says of each lane whether it is zero.
    #[inline(always)]
    fn find_zeros(self, a: Self::Vector, is_zero: &mut [bool]) {
        for (is_zero, value) in is_zero.iter_mut().zip(bytemuck::cast_slice::<_, Self::Number>(&[a])) {
            *is_zero = value.re() == 0.0;
        }
    }

    /// aᴴ b. Two sums hide each other's latency.
    #[inline(always)]
    fn dot(self, a: &[Self::Vector], b: &[Self::Vector]) -> Self::Vector {
        let ((a, last_a), (b, last_b)) = (a.as_chunks::<2>(), b[..a.len()].as_chunks::<2>());
        let (mut even, mut odd) = (self.splat(0.0), self.splat(0.0));
        for (a, b) in a.iter().zip(b) {
            (even, odd) =
                (self.mul_add(self.conj(a[0]), b[0], even), self.mul_add(self.conj(a[1]), b[1], odd));
        }
        if let ([a], [b]) = (last_a, last_b) {
            even = self.mul_add(self.conj(*a), *b, even);
        }
        self.add(even, odd)
    }

    /// The same in runs, so that a tall matrix's errors do not pile up.
    #[inline(always)]
    fn long_dot(self, mut a: &[Self::Vector], mut b: &[Self::Vector]) -> Self::Vector {
        const RUN: usize = 64;
        let mut sum = self.splat(0.0);
        while a.len() > RUN {
            (sum, a, b) = (self.add(sum, self.dot(&a[..RUN], b)), &a[RUN..], &b[RUN..]);
        }
        self.add(sum, self.dot(a, b))
    }

    /// (x, y) becomes (c x − conj(s) y, s x + c y).
    #[inline(always)]
    fn rotate(self, [x, y]: [&mut [Self::Vector]; 2], c: Self::Vector, s: Self::Vector) {
        for (x, y) in x.iter_mut().zip(y) {
            (*x, *y) = (
                self.mul_add(c, *x, self.neg(self.mul(self.conj(s), *y))),
                self.mul_add(c, *y, self.mul(s, *x)),
            );
        }
    }

    #[inline(always)]
    fn set_identity(self, a: &mut Vectors<'_, Self::Vector>) {
        for (j, column) in a.each_column().enumerate() {
            column.fill(self.splat(0.0));
            column[j] = self.splat(1.0);
        }
    }
}

impl<L: Lanes> Arithmetic for L {}
