//! The decompositions of any shape, a group of threads in each matrix's work area.

use warpmat_kernels::abi::Report;
use warpmat_kernels::abi::decomposition::{EighArgs, Fit, Product, QrArgs, Shaped, SvdArgs};
use warpmat_kernels::abi::exponential::ExpArgs;
use warpmat_kernels::catalog::{
    EIGH_ON_CHIP, EXP_ON_CHIP, QR_OFF_CHIP, QR_ON_CHIP, SVD_OFF_CHIP, SVD_ON_CHIP,
};

use super::full_rank::certain_cutoff;
use super::launch::product;
use super::work_area::WorkAreas;
use crate::backend::Job;
use crate::backend::gpu::queue::{Gpu, Queue};
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{Cutoff, Rank, Result, Shape};

pub fn shaped(region: Region) -> Shaped {
    let Shape { rows, columns, .. } = region.shape;
    let (matrices, down_columns) = (region.strided(), region.is_column_major());
    Shaped { matrices, rows: rows as u32, columns: columns as u32, down_columns }
}

/// Of a job whose last operand is the ranks.
fn with_cutoff(job: &Job<'_>, cutoff: Cutoff) -> Fit {
    let ranks = job.operands[job.operands.len() - 1].strided();
    Fit { ranks, cutoff: cutoff.factor(job.format(), job.sizes), ..Fit::ABSENT }
}

fn least_squares(job: &Job<'_>, cutoff: Cutoff) -> Fit {
    let [_, b, x] = job.operands().map(shaped);
    Fit { b, x, ..with_cutoff(job, cutoff) }
}

impl<Q: Queue> Gpu<Q> {
    /// Off the chip, the `workspace` must hold each matrix's work matrices.
    pub unsafe fn decompose_in_memory(
        &self,
        job: &Job<'_>,
        decomposition: Decomposition,
        areas: WorkAreas,
        status: Report,
        workspace: usize,
    ) -> Result<()> {
        const ABSENT: Shaped = Shaped::ABSENT;
        let (layout, grid) = areas.launch(job.sizes.count, workspace);
        let ([a], format) = (job.operands(), job.format());
        let operands = job.reversed_if_upper();
        let operand = |index: usize| operands.get(index).copied().map_or(ABSENT, shaped);
        // A wide matrix is worked on as its adjoint.
        let transposed = a.shape.rows < a.shape.columns;
        let tall = |region: Region| shaped(if transposed { region.adjoint() } else { region });

        let qr = QrArgs {
            layout,
            a: tall(a),
            transposed,
            q: ABSENT,
            r: ABSENT,
            fit: Fit::ABSENT,
            is_attempt: false,
            pinv: ABSENT,
            status,
        };
        let attempt = |fit: Fit, cutoff| QrArgs {
            fit: Fit { cutoff: certain_cutoff(job, cutoff), ..fit },
            is_attempt: true,
            ..qr
        };
        let Product { proper, raising } = product(decomposition, job);
        let eigh = EighArgs {
            layout,
            a: operand(0),
            values: ABSENT,
            vectors: ABSENT,
            power: ABSENT,
            raising,
            status,
        };
        let svd = SvdArgs {
            layout,
            a: tall(a),
            transposed,
            values: ABSENT,
            u: ABSENT,
            v: ABSENT,
            fit: Fit::ABSENT,
            pinv: ABSENT,
            isometry: ABSENT,
            stretch: ABSENT,
            proper,
            found: areas.found,
            status,
        };
        // SAFETY: the operands are live, and the work areas and the grid were planned for them.
        unsafe {
            let (qrs, svds) = match areas.is_on_chip {
                true => (QR_ON_CHIP, SVD_ON_CHIP),
                false => (QR_OFF_CHIP, SVD_OFF_CHIP),
            };
            let launch_qr = |args| self.launch(self.card.only(qrs, format), grid, &args);
            let launch_eigh = |args| self.launch(self.card.only(EIGH_ON_CHIP, format), grid, &args);
            let launch_svd = |args| self.launch(self.card.only(svds, format), grid, &args);
            let launch_exp = |direction, y| {
                let args = ExpArgs { layout, a: operand(0), direction, y, status };
                match areas.is_on_chip {
                    true => self.launch(self.card.only(EXP_ON_CHIP, format), grid, &args),
                    false => self.exponential_by_products(format, args, grid),
                }
            };
            match decomposition {
                Decomposition::Qr(basis) => {
                    let (q, r) =
                        if basis.is_some() { (operand(1), operand(2)) } else { (ABSENT, operand(1)) };
                    launch_qr(QrArgs {
                        a: Shaped { columns: layout.columns, ..shaped(a) },
                        transposed: false,
                        q,
                        r,
                        ..qr
                    })
                }
                Decomposition::Lstsq(Rank::Full) => {
                    launch_qr(QrArgs { fit: least_squares(job, Cutoff::Rounding), ..qr })
                }
                Decomposition::Eigh { .. } => {
                    launch_eigh(EighArgs { values: operand(1), vectors: operand(2), ..eigh })
                }
                Decomposition::Power { .. } | Decomposition::Log(_) => {
                    launch_eigh(EighArgs { power: operand(1), ..eigh })
                }
                Decomposition::Exp => launch_exp(ABSENT, operand(1)),
                Decomposition::ExpFrechet => launch_exp(operand(1), operand(2)),
                Decomposition::Svd(None) => launch_svd(SvdArgs { values: operand(1), ..svd }),
                Decomposition::Svd(Some(_)) => {
                    let (left, right) = (operand(2), shaped(job.operands[3].adjoint()));
                    let (u, v) = if transposed { (right, left) } else { (left, right) };
                    launch_svd(SvdArgs { values: operand(1), u, v, ..svd })
                }
                Decomposition::Lstsq(Rank::Revealed(cutoff)) if areas.is_attempt => {
                    launch_qr(attempt(least_squares(job, cutoff), cutoff))
                }
                Decomposition::Pinv(cutoff) if areas.is_attempt => launch_qr(QrArgs {
                    pinv: tall(job.operands[1]),
                    ..attempt(with_cutoff(job, cutoff), cutoff)
                }),
                Decomposition::Lstsq(Rank::Revealed(cutoff)) => {
                    launch_svd(SvdArgs { fit: least_squares(job, cutoff), ..svd })
                }
                Decomposition::Pinv(cutoff) => {
                    launch_svd(SvdArgs { pinv: tall(job.operands[1]), fit: with_cutoff(job, cutoff), ..svd })
                }
                Decomposition::Polar(_) => {
                    launch_svd(SvdArgs { isometry: tall(job.operands[1]), stretch: operand(2), ..svd })
                }
            }
        }
    }
}
