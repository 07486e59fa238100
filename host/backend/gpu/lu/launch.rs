//! The launches of an LU. On chip, one also gives what follows from it.

use warpmat_kernels::abi::delayed::DelayedLuArgs;
use warpmat_kernels::abi::{Groups, LuArgs, Report, Sides};
use warpmat_kernels::catalog::Kernel;

use super::factors::Factors;
use super::plan::{Elimination, KeptSolvePlan, LuPlan, SolvePlan};
use crate::backend::System;
use crate::backend::gpu::delayed::DelayedPlan;
use crate::backend::gpu::operand::{optional, report};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::backend::gpu::workspace::BatchChunk;
use crate::base::region::Region;
use crate::base::task::Determinant;
use crate::{Result, Shape, Strides};

/// What is wanted of an LU. A system and a determinant need a square A.
///
/// A matrix near the ends of the range is equilibrated, unless its factors or pivots are wanted:
/// those are always A's own, and all else then follows from them.
#[derive(Clone, Copy, Default)]
pub struct LuOutputs {
    /// L and U as `getrf` leaves them. It may be A itself.
    pub factors: Option<Region>,
    /// For each matrix, a row of one `i32` a step, described as `f32`.
    pub pivots: Option<Region>,
    /// B and X, which may be the same.
    pub system: Option<(Region, Region)>,
    /// For each matrix, a row of the sign and the logarithm.
    pub slogdet: Option<Region>,
    /// For each matrix, one element.
    pub det: Option<Region>,
    /// That of the system, if there is one, and otherwise that of the factors.
    pub status: Option<usize>,
}

impl LuOutputs {
    pub fn factors(factors: Region, pivots: Region, status: usize) -> Self {
        Self { factors: Some(factors), pivots: Some(pivots), status: Some(status), ..Self::default() }
    }

    fn sides(&self) -> Sides {
        match self.system.map(|(b, _)| b.shape.columns) {
            None => Sides::None,
            Some(0 | 1) => Sides::One,
            Some(_) => Sides::Many,
        }
    }
}

impl<Q: Queue> Gpu<Q> {
    pub unsafe fn lu(&self, plan: LuPlan, [a, lu, pivots]: [Region; 3], chunk: &BatchChunk) -> Result<()> {
        let (status, outputs) = (chunk.job.status, LuOutputs::factors(lu, pivots, chunk.job.status));
        // SAFETY: they are the operands of a valid job, and the chunk has what the plan needs.
        unsafe {
            match plan {
                Elimination::InRegisters(kernel) => self.lu_in_registers(kernel, a, outputs),
                Elimination::Delayed(plan) => self.lu_delayed(plan, outputs, None, chunk),
                Elimination::Recursive => {
                    self.lu_blocked(Factors { pivots, ..Factors::new(chunk, status) }, a, lu)
                }
            }
        }
    }

    pub unsafe fn determinant(&self, plan: LuPlan, form: Determinant, chunk: &BatchChunk) -> Result<()> {
        let [a, result] = chunk.job.operands();
        let outputs = match form {
            Determinant::Value => LuOutputs { det: Some(result), ..LuOutputs::default() },
            Determinant::Logarithm => LuOutputs { slogdet: Some(result), ..LuOutputs::default() },
        };
        // SAFETY: the job is valid, and the chunk has what the plan needs.
        unsafe {
            match plan {
                Elimination::InRegisters(kernel) => self.lu_in_registers(kernel, a, outputs),
                Elimination::Delayed(plan) => self.lu_delayed(plan, outputs, None, chunk),
                Elimination::Recursive => {
                    self.determinant_blocked(Factors::new(chunk, chunk.own_status()), chunk.job, form)
                }
            }
        }
    }

    pub unsafe fn solve(&self, plan: SolvePlan, chunk: &BatchChunk) -> Result<()> {
        let ([a, b, x], status) = (chunk.job.operands(), chunk.job.status);
        let (Shape { count, rows: n, columns }, width) = (b.shape, plan.group_width(self.card, b));
        let system = |[b, x]: [Region; 2]| LuOutputs {
            system: Some((b, x)),
            status: Some(status),
            ..LuOutputs::default()
        };
        // SAFETY: these are parts of a valid job's operands, and the chunk has what the plan needs.
        unsafe {
            match (plan.lu, width) {
                (Elimination::InRegisters(kernel), None) => self.lu_in_registers(kernel, a, system([b, x])),
                (Elimination::InRegisters(kernel), Some(width)) => {
                    let groups = (columns - 1) / width;
                    let last = [b, x].map(|side| side.block(0..n, groups * width..columns));
                    self.lu_in_registers(kernel, a, system(last))?;
                    self.solve_groups_in_registers(kernel, [groups, width], a, system([b, x]))?;
                    self.fill_failed(x, status, false)
                }
                (Elimination::Delayed(plan), None) => self.lu_delayed(plan, system([b, x]), None, chunk),
                (Elimination::Delayed(plan), Some(_)) => {
                    self.clear_status(status, count)?;
                    self.lu_delayed(plan, system([b, x]), width, chunk)?;
                    self.fill_failed(x, status, false)
                }
                (Elimination::Recursive, _) => {
                    let factors = Factors::new(chunk, status);
                    self.factor_equilibrated(a, factors, || Ok(()))?;
                    self.solve_blocked(factors, chunk.job)
                }
            }
        }
    }

    /// Solves for the first `groups` of `width` columns, and adds their failures to the status.
    unsafe fn solve_groups_in_registers(
        &self,
        kernel: &Kernel<LuArgs>,
        [groups, width]: [usize; 2],
        a: Region,
        outputs: LuOutputs,
    ) -> Result<()> {
        let (Shape { count, rows: n, .. }, (b, x)) = (a.shape, outputs.system.expect("a solve has a system"));
        // Lanes that work alone take every so many columns, so that neighbours touch neighbouring ones.
        let (within, between) = if kernel.geometry.team == 1 { (groups, 1) } else { (1, width) };
        let first_group = |side: Region| Region {
            strides: Strides { column: within as isize * side.strides.column, ..side.strides },
            ..side.block(0..n, 0..width)
        };
        let [b_stride, x_stride] = [b, x].map(|side| between as i64 * side.byte_strides()[2]);
        let copies = Region {
            shape: Shape::new(count * groups, n, n),
            strides: Strides { matrix: 0, ..a.strides },
            ..a
        };
        let (grid, args) = self.stage_lu(
            kernel,
            copies,
            LuOutputs { system: Some((first_group(b), first_group(x))), ..outputs },
        );
        let args = LuArgs {
            a: args.a.unmoved(),
            source: a.strided(),
            groups: Groups { count: groups as u64, b: b_stride, x: x_stride },
            status: Report { merge: true, ..args.status },
            ..args
        };
        // SAFETY: the grid has a team for each group, and no two groups share a column.
        unsafe { self.launch(kernel, grid, &args) }
    }

    pub unsafe fn solve_with_factors(&self, plan: KeptSolvePlan, chunk: &BatchChunk) -> Result<()> {
        let [a, b, x, factors, pivots] = chunk.job.operands();
        // SAFETY: the job is valid, and the chunk has what the plan needs.
        unsafe {
            match plan {
                KeptSolvePlan::Fused(kernel) => {
                    let outputs = LuOutputs::factors(factors, pivots, chunk.job.status);
                    self.lu_in_registers(kernel, a, LuOutputs { system: Some((b, x)), ..outputs })
                }
                KeptSolvePlan::Separate(lu, substitution) => {
                    self.lu(lu, [a, factors, pivots], chunk)?;
                    let system = System::lu([factors, pivots, b, x], false);
                    if x.shape.is_empty() { Ok(()) } else { self.solve_system(substitution, system, chunk) }
                }
            }
        }
    }

    /// # Safety
    ///
    /// `a` must not be empty, and a square of its longer side must fit `kernel`. All must be live memory
    /// of this queue, in the shapes that [`LuOutputs`] states, and overlap only as it allows.
    pub unsafe fn lu_in_registers(
        &self,
        kernel: &Kernel<LuArgs>,
        a: Region,
        outputs: LuOutputs,
    ) -> Result<()> {
        let (grid, args) = self.stage_lu(kernel, a, outputs);
        // SAFETY: the caller vouches for the operands, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }

    /// Of the chunk's first operand, for which the plan must be, with either factors, a system or a determinant.
    ///
    /// With a `width`, each block takes so many right-hand sides, and adds its failure to the status.
    unsafe fn lu_delayed(
        &self,
        plan: DelayedPlan<DelayedLuArgs>,
        outputs: LuOutputs,
        width: Option<usize>,
        chunk: &BatchChunk,
    ) -> Result<()> {
        let ([a], (b, x), sides) = (chunk.job.operands(), outputs.system.unzip(), outputs.sides());
        let columns = b.map_or(0, |b| b.shape.columns);
        let groups = width.map_or(1, |width| columns.div_ceil(width));
        let args = DelayedLuArgs {
            layout: plan.layout(chunk),
            rows: a.shape.rows as u32,
            columns: a.shape.columns as u32,
            a: a.strided(),
            factors: optional(outputs.factors),
            pivots: optional(outputs.pivots),
            sides,
            groups: groups as u32,
            width: width.unwrap_or(columns) as u64,
            b: optional(b),
            x: optional(x),
            right_hand_sides: columns as u64,
            slogdet: optional(outputs.slogdet),
            det: optional(outputs.det),
            status: Report { merge: width.is_some(), ..report(outputs.status.unwrap_or(0)) },
        };
        let grid = Grid { variant: sides as u32, ..plan.grid(a.shape.count * groups) };
        // SAFETY: the caller vouches for the operands and the chunk, and each group has a block.
        unsafe { self.launch(plan.kernel, grid, &args) }
    }

    fn stage_lu(&self, kernel: &Kernel<LuArgs>, a: Region, outputs: LuOutputs) -> (Grid, LuArgs) {
        let LuOutputs { factors, pivots, system, slogdet, det, status } = outputs;
        let Shape { count, rows, columns } = a.shape;
        let staging = |region| Staging::new(kernel, region);
        let StagedLaunch { partition, grid, operands } = match factors {
            Some(factors) => StagedLaunch::copying(self.card, kernel, count, [a, factors].map(staging), true),
            None => {
                // A lane that took the short way still reads its shared memory as dense factors, to stay in step.
                let a =
                    if kernel.geometry.team == 1 { staging(a).with_adjacent_lines(a) } else { staging(a) };
                let StagedLaunch { partition, grid, operands: [a] } =
                    StagedLaunch::copying(self.card, kernel, count, [a], false);
                StagedLaunch { partition, grid, operands: [a, a] }
            }
        };
        let ((b, x), sides) = (system.unzip(), outputs.sides());
        let may_scale = factors.is_none() && pivots.is_none() && rows == columns;
        let args = LuArgs {
            partition,
            rows: rows as u32,
            columns: columns as u32,
            a: operands[0],
            source: optional(may_scale.then_some(a)),
            factors: operands[1],
            keeps_factors: factors.is_some(),
            pivots: optional(pivots),
            sides,
            b: optional(b),
            x: optional(x),
            right_hand_sides: b.map_or(0, |b| b.shape.columns as u64),
            slogdet: optional(slogdet),
            det: optional(det),
            status: report(status.unwrap_or(0)),
            groups: Groups { count: 1, b: 0, x: 0 },
        };
        (Grid { variant: sides as u32, ..grid }, args)
    }
}
