//! Loops over faer and nalgebra, on the same threads as warpmat.
//!
//! Both read the row-major data as its transpose, whose inverse is the inverse's transpose.

use anyhow::{Result, bail};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::{factor, inverse};
use faer::{Mat, MatMut, MatRef, Par};
use nalgebra::{DMatrix, SMatrix};
use rayon::prelude::*;

use crate::base::cell::Dtype;
use crate::data::operand::Operand;
use crate::data::problem::{Action, Contender, Problem};
use crate::machine::with_slices;

/// Inverts the matrices of order n in the first slice into the second.
type Loop<T> = fn(usize, &[T], &mut [T]);

pub fn faer(problem: Problem<'_>) -> Result<Contender<'_>> {
    contender(problem, faer_loop, faer_loop)
}

pub fn nalgebra(problem: Problem<'_>) -> Result<Contender<'_>> {
    contender(problem, nalgebra_loop, nalgebra_loop)
}

fn contender(problem: Problem<'_>, single: Loop<f32>, double: Loop<f64>) -> Result<Contender<'_>> {
    let ([a], [y]) = problem.operands();
    let run = match problem.dtype {
        Dtype::F32 => in_parallel(a, y, single),
        Dtype::F64 => in_parallel(a, y, double),
        Dtype::F16 | Dtype::Bf16 | Dtype::C64 | Dtype::C128 => {
            bail!("the CPU's peers do not take {}", problem.dtype)
        }
    };
    Ok(Contender::new(problem.without_status(), [run]))
}

fn in_parallel<T: warpmat::Element + 'static>(a: Operand, y: Operand, invert: Loop<T>) -> Action<'static> {
    let n = a.shape.rows;
    let share = a.shape.count.div_ceil(4 * rayon::current_num_threads()) * n * n;
    Box::new(move || {
        with_slices(a.span, y.span, |a, y| {
            a.par_chunks(share).zip(y.par_chunks_mut(share)).for_each(|(a, y)| invert(n, a, y));
        });
        Ok(())
    })
}

/// faer's low-level calls, so that the loop allocates nothing.
fn faer_loop<T: faer::traits::RealField>(n: usize, a: &[T], y: &mut [T]) {
    let scratch = factor::lu_in_place_scratch::<u32, T>(n, n, Par::Seq, Default::default())
        .or(inverse::inverse_scratch::<u32, T>(n, Par::Seq));
    let mut scratch = MemBuffer::new(scratch);
    let (mut lu, mut forward, mut backward) = (Mat::<T>::zeros(n, n), vec![0u32; n], vec![0u32; n]);
    for (a, y) in a.chunks(n * n).zip(y.chunks_mut(n * n)) {
        let stack = MemStack::new(&mut scratch);
        lu.copy_from(MatRef::from_column_major_slice(a, n, n));
        let (_, rows) = factor::lu_in_place(
            lu.as_mut(),
            &mut forward,
            &mut backward,
            Par::Seq,
            stack,
            Default::default(),
        );
        inverse::inverse(
            MatMut::from_column_major_slice_mut(y, n, n),
            lu.as_ref(),
            lu.as_ref(),
            rows,
            Par::Seq,
            stack,
        );
    }
}

/// Fixed sizes where a user would write them. Up to 4, nalgebra uses cofactors and does not pivot.
fn nalgebra_loop<T: nalgebra::RealField + Copy>(n: usize, a: &[T], y: &mut [T]) {
    let pairs = a.chunks(n * n).zip(y.chunks_mut(n * n));
    match n {
        2 => pairs.for_each(nalgebra_fixed::<T, 2>),
        3 => pairs.for_each(nalgebra_fixed::<T, 3>),
        4 => pairs.for_each(nalgebra_fixed::<T, 4>),
        8 => pairs.for_each(nalgebra_fixed::<T, 8>),
        16 => pairs.for_each(nalgebra_fixed::<T, 16>),
        _ => pairs.for_each(|(a, y)| {
            if let Some(inverse) = DMatrix::from_column_slice(n, n, a).try_inverse() {
                y.copy_from_slice(inverse.as_slice());
            }
        }),
    }
}

fn nalgebra_fixed<T: nalgebra::RealField + Copy, const N: usize>((a, y): (&[T], &mut [T])) {
    if let Some(inverse) = SMatrix::<T, N, N>::from_column_slice(a).try_inverse() {
        y.copy_from_slice(inverse.as_slice());
    }
}
