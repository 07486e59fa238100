//! The launches of substitution on chip.

use warpmat_kernels::abi::substitution::{PerMatrix, SubstitutionArgs};
use warpmat_kernels::abi::{Format, Report};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::Kernel;

use super::plan::{OnChipSubstitution, Triangles};
use crate::backend::System;
use crate::backend::gpu::queue::{Gpu, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::backend::gpu::tuning::{BYTES_PER_MOVER, MOST_MOVERS};
use crate::base::region::Region;
use crate::{Result, Shape, Strides};

impl<Q: Queue> Gpu<Q> {
    /// `system` must have right-hand sides. Unless `status` merges, failures become NaN.
    pub unsafe fn substitute_on_chip(
        &self,
        plan: OnChipSubstitution,
        system: System,
        status: Report,
    ) -> Result<()> {
        let Shape { count, rows: n, columns } = system.x.shape;
        let OnChipSubstitution { triangles, kernel, groups } = plan;
        // SAFETY: the operands are live, and each launch takes other columns of them.
        unsafe {
            let Some((group, for_the_rest)) = groups else {
                return self.launch_substitution(kernel, triangles, system, None, status);
            };
            if !status.merge {
                self.clear_status(status.address as usize, count)?;
            }
            let (merging, grouped) = (Report { merge: true, ..status }, columns / group * group);
            let part = |columns: std::ops::Range<usize>| {
                let [b, x] = [system.b, system.x].map(|region| region.block(0..n, columns.clone()));
                System { b, x, ..system }
            };
            self.launch_substitution(kernel, triangles, part(0..grouped), Some(group), merging)?;
            if grouped < columns {
                self.launch_substitution(for_the_rest, triangles, part(grouped..columns), None, merging)?;
            }
            if status.merge { Ok(()) } else { self.fill_failed(system.x, status.address as usize, false) }
        }
    }

    /// With a `group`, a block's teams take one matrix's groups of so many columns.
    unsafe fn launch_substitution(
        &self,
        kernel: &Kernel<SubstitutionArgs>,
        triangles: Triangles,
        system: System,
        group: Option<usize>,
        status: Report,
    ) -> Result<()> {
        let Shape { count, rows: n, columns } = system.x.shape;
        let (shared_out, columns) = group.map_or((count, columns), |group| (columns / group, group));
        // Without pivots, one element of A stands in for them, and is never moved.
        let pivots = system.pivots.unwrap_or(Region::row_major(
            system.a.address,
            Format::F32,
            Shape::new(count, 1, 1),
        ));
        let between_matrices = |region: Region| if group.is_some() { region.byte_strides()[0] } else { 0 };
        let stage = |region: Region, is_shared: bool, columns: Option<usize>| {
            let staging_of = match group {
                None => region,
                Some(_) => Region {
                    shape: Shape {
                        count: shared_out,
                        columns: columns.unwrap_or(region.shape.columns),
                        ..region.shape
                    },
                    strides: Strides {
                        matrix: columns.unwrap_or(0) as isize * region.strides.column,
                        ..region.strides
                    },
                    ..region
                },
            };
            Staging::repeated(kernel, staging_of, between_matrices(region), is_shared)
        };
        let [b, x] = [system.b, system.x].map(|region| stage(region, false, group));
        let stagings =
            [b, stage(system.a, triangles == Triangles::Given, None), stage(pivots, true, None), x];
        let [a_stride, pivots_stride, b_stride, x_stride] =
            [system.a, pivots, system.b, system.x].map(between_matrices);
        let overwrite = x.lies_like(&b) && b_stride == x_stride;
        let StagedLaunch { partition, mut grid, operands: [b, a, pivots, x] } =
            StagedLaunch::new(self.card, kernel, shared_out, stagings, overwrite);

        let mut per_matrix = PerMatrix::default();
        if group.is_some() {
            per_matrix = PerMatrix {
                blocks: grid.blocks as u32,
                a: a_stride,
                pivots: pivots_stride,
                b: b_stride,
                x: x_stride,
            };
            grid.blocks = grid.blocks.saturating_mul(count);
        }
        let is_narrow = kernel.geometry.columns == 1 && !kernel.geometry.repeats;
        if is_narrow && triangles == Triangles::Given && !self.card.has_one_warp {
            let movers = (grid.shared_bytes / BYTES_PER_MOVER).min(MOST_MOVERS) as u32;
            grid.threads = grid.threads.max(movers / WARP * WARP);
        }
        let args = SubstitutionArgs {
            partition,
            per_matrix,
            n: n as u32,
            columns: columns as u32,
            a,
            pivots,
            b,
            x,
            status,
            sweeps: system.sweeps.iter().count() as u32,
            first: system.sweeps.first,
            last: system.sweeps.second.unwrap_or(system.sweeps.first),
            exchanged: system.sweeps.exchanged,
            packed: system.a.packed,
            is_scaled: system.sweeps.is_scaled,
        };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
