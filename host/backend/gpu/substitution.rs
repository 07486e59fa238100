//! Solves from triangles on chip.

use warpmat_kernels::abi::substitution::{PerMatrix, SpoilArgs, SubstitutionArgs};
use warpmat_kernels::abi::{Format, Report};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{Kernel, NARROW_SUBSTITUTION, SPD_SOLVE, SPOIL, WIDE_SUBSTITUTION};

use super::staging::{SpanLaunch, Staging, most_bytes, teams};
use super::{Gpu, Grid, Queue};
use crate::backend::System;
use crate::base::region::Region;
use crate::{Result, Shape, Strides};

/// Up to so many right-hand sides go one at a time.
const FEW: usize = 2;

/// A block gets a thread for so many bytes that it moves, up to this many threads.
const BYTES_A_THREAD: usize = 256;
const MOST_THREADS: usize = 256;

/// Where the kernel gets its triangles.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Triangles {
    Given,
    /// It makes the Cholesky factor of its input.
    Factored,
}

/// A kernel, and how it divides the right-hand sides.
struct Choice {
    kernel: &'static Kernel<SubstitutionArgs>,
    /// The most that one team takes in a span of matrices.
    most_columns: usize,
    /// Beyond that, each team of a block takes so many of one matrix's.
    group: usize,
}

impl<Q: Queue> Gpu<Q> {
    pub(super) fn substitutes_on_chip(&self, triangles: Triangles, format: Format, n: usize) -> bool {
        self.choose(triangles, format, n, usize::MAX).is_some()
    }

    fn choose(&self, triangles: Triangles, format: Format, n: usize, columns: usize) -> Option<Choice> {
        let list = match triangles {
            Triangles::Given if columns <= FEW => NARROW_SUBSTITUTION,
            Triangles::Given => WIDE_SUBSTITUTION,
            Triangles::Factored => SPD_SOLVE,
        };
        let kernel = self.smallest(list, format, n)?;
        let fixed = teams(kernel) * kernel.geometry.scratch as usize
            + most_bytes(format, n, n)
            + most_bytes(Format::F32, 1, 2 * n);
        let fits = |&columns: &usize| fixed + 2 * most_bytes(format, n, columns) <= self.card.shared_bytes;
        let group = kernel.geometry.columns as usize;
        // Groups are worth it once they occupy a quarter of the teams.
        let too_few_for = |group: usize| group.max(teams(kernel) * group / 4);
        let (most_columns, group) = match triangles {
            Triangles::Given => (Some(too_few_for(group).max(FEW).min(4 * n.max(16))).filter(fits)?, group),
            // Each group repeats the factorisation, so it is as wide as can be.
            Triangles::Factored => {
                let widest =
                    [128, 64, 32, 16].into_iter().filter(|&width| width < 2 * n.max(16)).find(fits)?;
                let most = too_few_for(widest).min(128);
                (if fits(&most) { most } else { widest }, widest)
            }
        };
        Some(Choice { kernel, most_columns, group })
    }

    /// `system` must fit on chip, and have right-hand sides. Unless `status` merges, failures become NaN.
    pub(super) unsafe fn substitute_on_chip(
        &self,
        triangles: Triangles,
        system: System,
        status: Report,
    ) -> Result<()> {
        let Shape { count, rows: n, columns } = system.x.shape;
        let Choice { kernel, most_columns, group } = self
            .choose(triangles, system.a.format, n, columns)
            .expect("what does not fit on chip is blocked");
        // SAFETY: the operands are live, and each launch takes other columns of them.
        unsafe {
            if columns <= most_columns {
                return self.launch_substitution(kernel, triangles, system, None, status);
            }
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
                self.substitute_on_chip(triangles, part(grouped..columns), merging)?;
            }
            if status.merge { Ok(()) } else { self.spoil(system.x, status.address as usize, false) }
        }
    }

    /// With a `group`, the spans are of each matrix's groups of so many columns.
    unsafe fn launch_substitution(
        &self,
        kernel: &Kernel<SubstitutionArgs>,
        triangles: Triangles,
        system: System,
        group: Option<usize>,
        status: Report,
    ) -> Result<()> {
        let Shape { count, rows: n, columns } = system.x.shape;
        let (spanned, columns) = group.map_or((count, columns), |group| (columns / group, group));
        // Without pivots, one element of A stands in for them, and is never moved.
        let pivots = system.pivots.unwrap_or(Region::row_major(
            system.a.address,
            Format::F32,
            Shape::new(count, 1, 1),
        ));
        let between_matrices = |region: Region| if group.is_some() { region.byte_strides()[0] } else { 0 };
        let stage = |region: Region, is_shared: bool, columns: Option<usize>| {
            let spans_of = match group {
                None => region,
                Some(_) => Region {
                    shape: Shape {
                        count: spanned,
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
            Staging::repeated(kernel, spans_of, between_matrices(region), is_shared)
        };
        let [b, x] = [system.b, system.x].map(|region| stage(region, false, group));
        let stagings =
            [b, stage(system.a, triangles == Triangles::Given, None), stage(pivots, true, None), x];
        let [a_stride, pivots_stride, b_stride, x_stride] =
            [system.a, pivots, system.b, system.x].map(between_matrices);
        let overwrite = x.lies_like(&b) && b_stride == x_stride;
        let SpanLaunch { spans, mut grid, operands: [b, a, pivots, x] } =
            SpanLaunch::new(self.card, kernel, spanned, stagings, overwrite);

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
        if kernel.geometry.columns == 1 && !kernel.geometry.repeats && triangles == Triangles::Given {
            let movers = (grid.shared_bytes / BYTES_A_THREAD).min(MOST_THREADS) as u32;
            grid.threads = grid.threads.max(movers / WARP * WARP);
        }
        let args = SubstitutionArgs {
            spans,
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
            is_shifted: system.sweeps.is_shifted,
        };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }

    /// Marks `count` matrices as successes, if there is a status.
    pub(super) unsafe fn clear_status(&self, status: usize, count: usize) -> Result<()> {
        // SAFETY: the status has an entry for each matrix.
        if status == 0 { Ok(()) } else { unsafe { self.queue.zero(status, count * size_of::<i32>()) } }
    }

    /// Fills each matrix of `x` that has failed with NaN. Without a status, none has.
    pub(super) unsafe fn spoil(&self, x: Region, status: usize, spares_singular: bool) -> Result<()> {
        const ELEMENTS_A_BLOCK: usize = 1 << 16;
        if status == 0 {
            return Ok(());
        }
        let (kernel, x) = (self.only(SPOIL, x.format), if x.is_column_major() { x.transposed() } else { x });
        let Shape { count, rows, columns } = x.shape;
        let blocks = (rows * columns).div_ceil(ELEMENTS_A_BLOCK).min(self.card.processors);
        let args = SpoilArgs {
            blocks: blocks as u32,
            rows: rows as u64,
            columns: columns as u64,
            x: x.strided(),
            status: status as u64,
            spares_singular,
        };
        // SAFETY: `x` is an output, and the status has an entry for each of its matrices.
        unsafe { self.launch(kernel, Grid::of_blocks(kernel, count * blocks), &args) }
    }
}
