//! The three factorisations of one matrix at a time, from faer.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::householder::{
    apply_block_householder_on_the_left_in_place_scratch as reflection_scratch,
    apply_block_householder_on_the_left_in_place_with_conj as reflect,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as reflect_back,
    make_householder_in_place, upgrade_householder_factor,
};
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, recommended_block_size};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::math_utils::from_real;
use faer::{Conj, MatMut, MatRef, Par};

use super::Field;
use super::householder::Product;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::tile::Tile;
use crate::{Error, Result};

fn matrix<T: Field>(tile: &mut Tile<T>) -> MatMut<'_, T> {
    let Tile { rows, columns, stride, .. } = *tile;
    MatMut::from_column_major_slice_with_stride_mut(tile.values_mut(), rows, columns, stride)
}

fn scratch(needed: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(needed).map_err(|_| Error::OutOfMemory { bytes: needed.size_bytes() })
}

/// The memory that faer's eigh or SVD works in.
pub(super) struct Solver(MemBuffer);

impl Solver {
    pub fn for_eigh<T: Field>(n: usize, has_vectors: bool) -> Result<Self> {
        let vectors = if has_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
        scratch(evd::self_adjoint_evd_scratch::<T>(n, vectors, Par::Seq, Default::default())).map(Self)
    }

    pub fn for_svd<T: Field>(n: usize, has_vectors: bool) -> Result<Self> {
        let vectors = if has_vectors { ComputeSvdVectors::Full } else { ComputeSvdVectors::No };
        scratch(svd::svd_scratch::<T>(n, n, vectors, vectors, Par::Seq, Default::default())).map(Self)
    }

    /// Reads the lower triangle, and says whether it converged.
    pub fn eigh<T: Field>(
        &mut self,
        a: &mut Tile<T>,
        values: &mut Tile<T>,
        vectors: Option<&mut Tile<T>>,
    ) -> bool {
        let (values, stack) = (DiagMut::from_slice_mut(values.values_mut()), MemStack::new(&mut self.0));
        evd::self_adjoint_evd(
            matrix(a).rb(),
            values,
            vectors.map(matrix),
            Par::Seq,
            stack,
            Default::default(),
        )
        .is_ok()
    }

    /// Gives U and V of a square matrix, and says whether it converged.
    pub fn svd<T: Field>(
        &mut self,
        a: &mut Tile<T>,
        values: &mut Tile<T>,
        vectors: Option<&mut [Tile<T>; 2]>,
    ) -> bool {
        let (values, stack) = (DiagMut::from_slice_mut(values.values_mut()), MemStack::new(&mut self.0));
        let (u, v) = vectors.map(|[u, v]| (matrix(u), matrix(v))).unzip();
        svd::svd(matrix(a).rb(), values, u, v, Par::Seq, stack, Default::default()).is_ok()
    }
}

/// What turns the reflections of a QR into products: a triangle for each block of them.
pub(super) struct Blocks<T> {
    triangles: Tile<T>,
    /// A, in case it has to be factored again.
    original: Tile<T>,
    memory: MemBuffer,
}

impl<T: Field> Blocks<T> {
    pub fn new(plan: &Plan<T>, rows: usize, columns: usize, most_columns: usize) -> Result<Self> {
        let steps = rows.min(columns);
        let block = recommended_block_size::<T>(rows, steps);
        Ok(Self {
            triangles: Tile::new(plan, block, steps)?,
            original: Tile::new(plan, rows, steps)?,
            memory: scratch(reflection_scratch::<T>(rows, block, columns.max(most_columns)))?,
        })
    }

    pub fn factor(&mut self, a: &mut Tile<T>) {
        let (mut triangles, stack) = (matrix(&mut self.triangles), MemStack::new(&mut self.memory));
        let (mut left, right) = matrix(a).split_at_col_mut(triangles.ncols());
        matrix(&mut self.original).copy_from(left.rb());
        // faer drops what is left of a column below 16 m ε of its length, which is far more than rounding.
        if qr_in_place(left.rb_mut(), triangles.rb_mut(), Par::Seq, stack, Default::default()).rank
            < left.ncols()
        {
            left.copy_from(matrix(&mut self.original));
            factor_every_column(left.rb_mut(), triangles.rb_mut(), stack);
        }
        multiply(left.rb(), triangles.rb(), Product::Adjoint, right, stack);
    }

    pub fn multiply(&mut self, factors: &mut Tile<T>, product: Product, target: &mut Tile<T>) {
        let (triangles, stack) = (matrix(&mut self.triangles), MemStack::new(&mut self.memory));
        multiply(matrix(factors).rb(), triangles.rb(), product, matrix(target), stack);
    }
}

/// A QR in faer's format, with a reflection for each column, however little is left of it.
fn factor_every_column<T: Field>(mut a: MatMut<'_, T>, mut triangles: MatMut<'_, T>, stack: &mut MemStack) {
    for first in (0..a.ncols()).step_by(triangles.nrows()) {
        let len = triangles.nrows().min(a.ncols() - first);
        let (mut panel, rest) = a.rb_mut().get_mut(first.., first..).split_at_col_mut(len);
        let mut triangle = triangles.rb_mut().submatrix_mut(0, first, len, len);
        for k in 0..len {
            let (mut column, later) = panel.rb_mut().get_mut(k.., k..).split_at_col_mut(1);
            let (head, tail) = column.rb_mut().col_mut(0).split_at_row_mut(1);
            triangle[(k, k)] = from_real(&make_householder_in_place(head.get_mut(0), tail).tau);
            multiply(column.rb(), triangle.rb().submatrix(k, k, 1, 1), Product::Adjoint, later, stack);
        }
        upgrade_householder_factor(triangle.rb_mut(), panel.rb(), len, 1, Par::Seq);
        multiply(panel.rb(), triangle.rb(), Product::Adjoint, rest, stack);
    }
}

fn multiply<T: Field>(
    factors: MatRef<'_, T>,
    triangles: MatRef<'_, T>,
    product: Product,
    mut target: MatMut<'_, T>,
    stack: &mut MemStack,
) {
    let (block, steps) = triangles.shape();
    if target.ncols() == 0 {
        return;
    }
    for first in product.order(steps.div_ceil(block)).map(|index| index * block) {
        let len = block.min(steps - first);
        let (vectors, triangle) =
            (factors.get(first.., first..first + len), triangles.submatrix(0, first, len, len));
        let apply = if product == Product::Adjoint { reflect_back } else { reflect };
        let changed = target.rb_mut().get_mut(first.., product.first_column(first)..);
        apply(
            vectors,
            triangle,
            if product == Product::Adjoint { Conj::Yes } else { Conj::No },
            changed,
            Par::Seq,
            stack,
        );
    }
}
