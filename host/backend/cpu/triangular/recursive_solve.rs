//! Solves with a triangle, for any number of right-hand sides.

use pulp::Arch;

use bytemuck::Zeroable;

use crate::backend::cpu::lanes::{Kernel, Lanes, dispatch};
use crate::backend::cpu::layout::view::{Aligned, View, ViewMut, middle, pieces};
use crate::backend::cpu::matmul::blocked::{Sign, accumulate};
use crate::backend::cpu::number::Number;
use crate::{Diagonal, Triangle};

const LEAF: usize = 16;

/// So many vectors of right-hand sides hide the latency of each other's sums.
const ABREAST: usize = 4;

/// B becomes A⁻¹ B, where only that `triangle` of `a` is read.
pub fn substitute_recursively<T: Number>(
    a: View<'_, T>,
    triangle: Triangle,
    diagonal: Diagonal,
    b: ViewMut<'_, T>,
) {
    let n = b.size().0;
    if n <= LEAF {
        return dispatch(Arch::new(), Leaf { a, triangle, diagonal, b });
    }
    let split = middle(n, LEAF);
    let [top, bottom] = b.split_rows(split);
    let [(early, mut solved), (late, mut rest)] = match triangle {
        Triangle::Lower => [(0..split, top), (split..n, bottom)],
        Triangle::Upper => [(split..n, bottom), (0..split, top)],
    };
    substitute_recursively(a.block(early.clone(), early.clone()), triangle, diagonal, solved.reborrow());
    accumulate(rest.reborrow(), Sign::Minus, a.block(late.clone(), early), solved.view());
    substitute_recursively(a.block(late.clone(), late), triangle, diagonal, rest);
}

/// One right-hand side to a lane.
struct Leaf<'a, T> {
    a: View<'a, T>,
    triangle: Triangle,
    diagonal: Diagonal,
    b: ViewMut<'a, T>,
}

impl<T: Number> Kernel<T> for Leaf<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let Self { a, triangle, diagonal, b } = self;
        let mut b = b.transposed();
        let (sides, n) = b.size();
        let row = |step: usize| if triangle == Triangle::Lower { step } else { n - 1 - step };
        let Aligned(x) = &mut Aligned([[L::Vector::zeroed(); ABREAST]; LEAF]);
        for sides in pieces(sides, ABREAST * L::WIDTH) {
            let mut b = b.block(sides, 0..n);
            for (i, vectors) in x[..n].iter_mut().enumerate() {
                b.view().gather(lanes, row(i), vectors);
            }
            for i in 0..n {
                let mut sums = x[i];
                for (k, solved) in x[..i].iter().enumerate() {
                    let factor = lanes.neg(lanes.repeat(a.get(row(i), row(k))));
                    // A's element comes first, as in a product: a complex one rounds differently the other way.
                    for (sum, &solved) in sums.iter_mut().zip(solved) {
                        *sum = lanes.mul_add(factor, solved, *sum);
                    }
                }
                if diagonal == Diagonal::NonUnit {
                    for sum in &mut sums {
                        *sum = lanes.div(*sum, lanes.repeat(a.get(row(i), row(i))));
                    }
                }
                x[i] = sums;
            }
            for (i, vectors) in x[..n].iter().enumerate() {
                b.scatter(lanes, row(i), vectors);
            }
        }
    }
}
