//! The generalised Hermitian eigenproblem, over pieces of the batch that stay in cache.

use super::layout::matrices::{Matrices, Part};
use super::layout::memory::Block;
use super::layout::tile::Tile;
use super::number::Number;
use super::plan::{Plan, share};
use super::verdicts::Statuses;
use crate::backend::Job;
use crate::backend::definite_pencil::Pencil;
use crate::base::region::Region;
use crate::{Fill, Result};
use warpmat_kernels::abi::{NOT_FINITE, SUCCESS};

/// The elements of each square of a piece, unless one matrix has more.
const PIECE_LEN: usize = 1 << 15;

/// # Safety
///
/// `job` must be valid, and `run` must do any valid job.
pub(super) unsafe fn eigh<T: Number>(
    job: &Job<'_>,
    run: &(dyn Fn(&Job<'_>) -> Result<()> + Sync),
) -> Result<()> {
    let n = job.sizes.n;
    let (plan, most) =
        (&Plan::<T>::square(n), (PIECE_LEN / (n * n)).next_power_of_two().min(job.sizes.count));
    share(job.sizes.count, most, n * n * n, &|matrices| {
        let (mut squares, mut statuses) = (Block::<T>::zeros(2 * most * n * n)?, Block::<i32>::zeros(most)?);
        let (mut square, mut row) = (Tile::new(plan, n, n)?, Tile::new(plan, 1, n)?);
        let (first, status) =
            (squares.as_mut_ptr().expose_provenance(), statuses.as_mut_ptr().expose_provenance());
        matrices.clone().step_by(most).try_for_each(|start| {
            job.with_matrices(start..matrices.end.min(start + most), |piece| {
                let (shape, [a]) = (piece.operands[0].shape, piece.hermitian_halves());
                let [reduced, factor] = [0, shape.len() * size_of::<T>()]
                    .map(|offset| Region::row_major(first + offset, T::FORMAT, shape));
                let groups = (0..shape.count).step_by(square.width);
                let groups = groups.map(|start| start..shape.count.min(start + plan.width()));
                // SAFETY: these are the piece's operands, and memory that is this task's alone.
                let (of, statuses) = unsafe { (|region| Matrices::new(region), Statuses::new(piece.status)) };
                for group in groups.clone() {
                    of(a).only(Part::Lower).load(&group, &mut square);
                    square.fill_upper(Fill::Mirror);
                    of(reduced).store(&group, &mut square);
                }
                Pencil { reduced, factor, status }.for_each_step(piece, run)?;
                // SAFETY: as above.
                let of_eigh = unsafe { Statuses::new(status) };
                for m in (0..shape.count).filter(|&m| statuses.get(m) == SUCCESS) {
                    statuses.set(m, of_eigh.get(m));
                }
                let results = piece.operands[2..].iter().map(|&result| of(result));
                for group in groups {
                    for (result, tile) in results.clone().zip([&mut row, &mut square]) {
                        result.load(&group, tile);
                        let unfit =
                            group.clone().zip(tile.lanes_below(f64::INFINITY)).filter(|&(_, fits)| !fits);
                        unfit
                            .filter(|&(m, _)| statuses.get(m) == SUCCESS)
                            .for_each(|(m, _)| statuses.set(m, NOT_FINITE));
                    }
                    for m in group.filter(|&m| statuses.get(m) != SUCCESS) {
                        results.clone().for_each(|result| result.fill(m, f32::NAN));
                    }
                }
                Ok(())
            })
        })
    })
}
