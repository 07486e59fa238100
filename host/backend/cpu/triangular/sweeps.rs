//! Forward and back substitution: BLAS's `trsm`.

use warpmat_kernels::abi::substitution::{Exchanged, Half, Sweep};

use super::exchange::swap_rows;
use crate::backend::Sweeps;
use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::triangular::exchange::exchange_rows;
use crate::backend::cpu::triangular::recursive_solve::substitute_recursively;
use crate::{Diagonal, Triangle};

/// The right-hand sides held at once, which bounds the tile however many there are.
pub const COLUMNS_AT_ONCE: usize = 256;

/// Replaces B by X.
pub fn substitute<T: Number>(
    plan: &Plan<T>,
    sweeps: Sweeps,
    triangles: &mut Tile<T>,
    swaps: &mut Tile<T>,
    sides: &mut Tile<T>,
) {
    if !plan.blocked {
        return plan.run(Substitute { sweeps, triangles, swaps, sides });
    }
    let (a, swaps) = (triangles.matrix(), &swaps.values()[..swaps.rows]);
    if sweeps.exchanged == Exchanged::Before {
        exchange_rows(sides.matrix_mut(), swaps);
    }
    for Sweep { half, unit, conjugated } in sweeps.iter() {
        let (a, triangle) = match half {
            Half::Lower => (a, Triangle::Lower),
            Half::Upper => (a, Triangle::Upper),
            Half::Mirror => (a.transposed(), Triangle::Upper),
        };
        substitute_recursively(
            a.conjugated_if(conjugated.is_set()),
            triangle,
            if unit { Diagonal::Unit } else { Diagonal::NonUnit },
            sides.matrix_mut(),
        );
    }
    if sweeps.exchanged == Exchanged::After {
        for j in 0..sides.columns {
            let mut x = sides.matrix_mut();
            swaps.iter().enumerate().rev().for_each(|(k, other)| x.column(j).swap(k, other.re() as usize));
        }
    }
}

struct Substitute<'a, T> {
    sweeps: Sweeps,
    triangles: &'a mut Tile<T>,
    swaps: &'a mut Tile<T>,
    sides: &'a mut Tile<T>,
}

impl<T: Number> Kernel<T> for Substitute<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let Self { sweeps, triangles, swaps, sides } = self;
        substitute_in_lanes(
            lanes,
            sweeps,
            [triangles.vectors(lanes), swaps.vectors(lanes), sides.vectors(lanes)],
        );
    }
}

#[inline(always)]
pub fn substitute_in_lanes<L: Lanes>(
    lanes: L,
    sweeps: Sweeps,
    [mut a, swaps, mut sides]: [Vectors<'_, L::Vector>; 3],
) {
    let n = sides.rows;
    if sweeps.exchanged == Exchanged::Before {
        for k in 0..n {
            swap_rows(lanes, &mut sides, k, swaps[(k, 0)], 0);
        }
    }
    for Sweep { half, unit, conjugated } in sweeps.iter() {
        for j in 0..sides.columns {
            let x = sides.column(j);
            conjugate_if(lanes, conjugated.is_set(), x);
            for step in 0..n {
                let k = if half == Half::Lower { step } else { n - 1 - step };
                if half == Half::Mirror {
                    for i in k + 1..n {
                        x[k] = lanes.mul_add(lanes.neg(a[(i, k)]), x[i], x[k]);
                    }
                }
                if !unit {
                    x[k] = lanes.div(x[k], a[(k, k)]);
                }
                let factor = lanes.neg(x[k]);
                match half {
                    Half::Lower => lanes.add_scaled(&mut x[k + 1..], &a.column(k)[k + 1..], factor),
                    Half::Upper => lanes.add_scaled(&mut x[..k], a.column(k), factor),
                    Half::Mirror => {}
                }
            }
            conjugate_if(lanes, conjugated.is_set(), x);
        }
    }
    if sweeps.exchanged == Exchanged::After {
        for k in (0..n).rev() {
            swap_rows(lanes, &mut sides, k, swaps[(k, 0)], 0);
        }
    }
}

/// A solve with a triangle's conjugate is one with the triangle, between two of these.
#[inline(always)]
fn conjugate_if<L: Lanes>(lanes: L, wanted: bool, column: &mut [L::Vector]) {
    if L::Number::COMPLEX && wanted {
        for element in column {
            *element = lanes.conj(*element);
        }
    }
}
