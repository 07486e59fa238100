//! The operations that read a lower triangle: its inverse, Cholesky, and the two in turn.

use crate::backend::TriangularTask;
use crate::backend::cpu::cholesky;
use crate::backend::cpu::layout::matrices::{Matrices, Part};
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::triangular::inverse::{invert, multiply_by_adjoint, prepare_diagonal};
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::base::region::Region;
use crate::{Diagonal, Fill, Result, Shape};

/// What is read of `a`, and what is written of `y`.
pub fn parts(task: TriangularTask, a: Region, y: Region) -> (Part, Part) {
    let read =
        if task == TriangularTask::Inverse(Diagonal::Unit) { Part::StrictlyLower } else { Part::Lower };
    if a == y && task != TriangularTask::SpdInverse {
        (read, read)
    } else {
        (read, if y.packed { Part::Lower } else { Part::All })
    }
}

pub fn run<T: Number>(
    task: TriangularTask,
    a: Matrices<'_>,
    y: Matrices<'_>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let plan = Plan::<T>::square(n);
    plan.share(count, &|groups| {
        let mut tile = Tile::new(&plan, n, n)?;
        // Blocks are inverted and multiplied out of place.
        let needs_spare = plan.blocked && task != TriangularTask::Cholesky;
        let mut spare = Tile::new(&plan, n, if needs_spare { n } else { 0 })?;
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            a.load(&group, &mut tile);
            match task {
                TriangularTask::Inverse(diagonal) => {
                    prepare_diagonal(diagonal, &mut tile, &mut verdicts);
                    verdicts.check_finite(&tile);
                    invert(&plan, &mut tile, &mut spare);
                }
                TriangularTask::Cholesky => cholesky::factor(&plan, &mut tile, &mut verdicts),
                TriangularTask::SpdInverse => {
                    cholesky::factor(&plan, &mut tile, &mut verdicts);
                    invert(&plan, &mut tile, &mut spare);
                    multiply_by_adjoint(&plan, &mut tile, &mut spare);
                }
            }
            tile.fill_upper(if task == TriangularTask::SpdInverse { Fill::Mirror } else { Fill::Zero });
            verdicts.check_fits(&tile, y.format());
            y.store(&group, &mut tile);
            verdicts.report(&group, y, statuses);
        }
        Ok(())
    })
}
