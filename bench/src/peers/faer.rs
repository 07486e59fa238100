//! Loops over faer's decompositions, on the same threads as warpmat.
//!
//! They read and write by columns, as faer likes, and use its low-level calls, so that they allocate nothing.

use std::ops::Range;

use anyhow::{Result, anyhow};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as reflection_scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as reflect,
};
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, recommended_block_size};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::{Conj, Mat, MatMut, Par};
use rayon::prelude::*;

use crate::base::cell::Dtype;
use crate::data::operand::Operand;
use crate::data::problem::{Action, Contender, Problem};

/// Decomposes some matrices of the first operand into the others.
type Loop = fn(&[Operand], Range<usize>) -> Result<()>;

pub fn qr(problem: Problem<'_>) -> Result<Contender<'_>> {
    Ok(contender(problem.by_columns(), qr_loop::<f32>, qr_loop::<f64>))
}

pub fn eigh(problem: Problem<'_>) -> Result<Contender<'_>> {
    Ok(contender(problem.by_columns(), eigh_loop::<f32>, eigh_loop::<f64>))
}

pub fn svd(problem: Problem<'_>) -> Result<Contender<'_>> {
    Ok(contender(problem.by_columns_with_v(), svd_loop::<f32>, svd_loop::<f64>))
}

fn contender(problem: Problem<'_>, single: Loop, double: Loop) -> Contender<'_> {
    let (operands, run) = (
        [&*problem.inputs, &problem.outputs].concat(),
        if problem.dtype == Dtype::F64 { double } else { single },
    );
    let count = operands[0].shape.count;
    let share = count.div_ceil(4 * rayon::current_num_threads());
    let action: Action<'_> = Box::new(move || {
        (0..count)
            .into_par_iter()
            .step_by(share)
            .try_for_each(|first| run(&operands, first..count.min(first + share)))
    });
    Contender::new(problem.without_status(), [action])
}

/// Runs `work` on each of some matrices of the first `N` operands, which hold `T`, as stored by columns.
fn for_each<T, const N: usize>(
    operands: &[Operand],
    matrices: Range<usize>,
    mut work: impl FnMut([MatMut<'_, T>; N]) -> Result<()>,
) -> Result<()> {
    matrices.into_iter().try_for_each(|index| {
        work(std::array::from_fn(|place| {
            let Operand { span, shape, .. } = operands[place];
            let first = span.pointer::<T>().wrapping_add(index * shape.rows * shape.columns);
            // SAFETY: a CPU's spans are initialised and disjoint, and no other thread has this matrix.
            unsafe { MatMut::from_raw_parts_mut(first, shape.rows, shape.columns, 1, shape.rows as isize) }
        }))
    })
}

fn qr_loop<T: RealField>(operands: &[Operand], matrices: Range<usize>) -> Result<()> {
    let (m, n) = (operands[0].shape.rows, operands[0].shape.columns);
    let block = recommended_block_size::<T>(m, n);
    let (mut factors, mut triangles) = (Mat::<T>::zeros(m, n), Mat::<T>::zeros(block, n));
    let mut scratch = MemBuffer::new(reflection_scratch::<T>(m, block, n));
    for_each::<T, _>(operands, matrices, |[a, mut q, mut r]| {
        let stack = MemStack::new(&mut scratch);
        factors.copy_from(a);
        qr_in_place(factors.as_mut(), triangles.as_mut(), Par::Seq, stack, Default::default());
        r.fill(T::zero_impl());
        r.copy_from_triangular_upper(factors.subrows(0, n));
        q.fill(T::zero_impl());
        q.rb_mut().diagonal_mut().fill(T::one_impl());
        reflect(factors.as_ref(), triangles.as_ref(), Conj::No, q, Par::Seq, stack);
        Ok(())
    })
}

fn eigh_loop<T: RealField>(operands: &[Operand], matrices: Range<usize>) -> Result<()> {
    let (n, has_vectors) = (operands[0].shape.rows, operands.len() > 2);
    let vectors = if has_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let mut scratch =
        MemBuffer::new(evd::self_adjoint_evd_scratch::<T>(n, vectors, Par::Seq, Default::default()));
    let mut run = |a: MatMut<'_, T>, values: MatMut<'_, T>, v: Option<MatMut<'_, T>>| {
        let (values, stack) =
            (values.row_mut(0).transpose_mut().as_diagonal_mut(), MemStack::new(&mut scratch));
        evd::self_adjoint_evd(a.rb(), values, v, Par::Seq, stack, Default::default())
            .map_err(|error| anyhow!("{error:?}"))
    };
    match has_vectors {
        true => for_each(operands, matrices, |[a, values, v]| run(a, values, Some(v))),
        false => for_each(operands, matrices, |[a, values]| run(a, values, None)),
    }
}

fn svd_loop<T: RealField>(operands: &[Operand], matrices: Range<usize>) -> Result<()> {
    let (m, n, has_vectors) = (operands[0].shape.rows, operands[0].shape.columns, operands.len() > 2);
    let vectors = if has_vectors { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
    let mut scratch =
        MemBuffer::new(svd::svd_scratch::<T>(m, n, vectors, vectors, Par::Seq, Default::default()));
    let mut run =
        |a: MatMut<'_, T>, values: MatMut<'_, T>, u: Option<MatMut<'_, T>>, v: Option<MatMut<'_, T>>| {
            let (values, stack) =
                (values.row_mut(0).transpose_mut().as_diagonal_mut(), MemStack::new(&mut scratch));
            svd::svd(a.rb(), values, u, v, Par::Seq, stack, Default::default())
                .map_err(|error| anyhow!("{error:?}"))
        };
    match has_vectors {
        true => for_each(operands, matrices, |[a, values, u, v]| run(a, values, Some(u), Some(v))),
        false => for_each(operands, matrices, |[a, values]| run(a, values, None, None)),
    }
}
