//! The launches of eigh and the SVD above 32 columns: reduce, bisect, divide and conquer, and reflect back.

use warpmat_kernels::abi::decomposition::{PanelQrArgs, Product, Records};
use warpmat_kernels::abi::large_spectrum::{
    BasisArgs, BisectionArgs, MERGE_PAIRS, MergeArgs, ReductionArgs, STEP_COLUMNS, WeightedArgs, Weights,
};
use warpmat_kernels::abi::{Above, Report, Strided};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{
    BIDIAGONAL_MERGES, BIDIAGONAL_STEP, BIDIAGONAL_VALUES, NARROW_PANEL, PANEL_QR, SCALING,
    TRIDIAGONAL_MERGES, TRIDIAGONAL_STEP, TRIDIAGONAL_VALUES, WEIGHTED,
};

use super::in_memory::shaped;
use super::large::{Arrays, LargeSpectrum, Vectors, most_rows, step_bytes_per_warp};
use super::launch::product;
use crate::backend::Job;
use crate::backend::gpu::elementwise::copy::Copying;
use crate::backend::gpu::operand::{CHUNK, merging, optional};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::tuning::decompositions::{BISECTING_THREADS_PER_SM, SCALED_CHUNKS_PER_THREAD};
use crate::base::checks::check_limit;
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{Result, Shape};

fn given(array: Region) -> Strided {
    optional((!array.shape.is_empty()).then_some(array))
}

fn in_warps(threads: usize) -> u32 {
    (threads as u32).next_multiple_of(WARP)
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must have what the plan asks for. After an attempt, `earlier` is its status, and otherwise 0.
    pub unsafe fn decompose_in_stages(
        &self,
        job: &Job<'_>,
        decomposition: Decomposition,
        plan: &LargeSpectrum,
        (status, earlier): (Report, usize),
        workspace: usize,
    ) -> Result<()> {
        check_limit(job.task.description().name, "a", most_rows(self.card, job.format()), plan.rows)?;
        let operands = job.reversed_if_upper();
        let arrays = plan.lay_out(workspace, job.sizes.count);
        // A wide matrix is worked on as its adjoint, whose U is its V.
        let is_wide = operands[0].shape.rows < operands[0].shape.columns;
        let a = if is_wide { operands[0].adjoint() } else { operands[0] };
        let is_plain = matches!(decomposition, Decomposition::Eigh { .. } | Decomposition::Svd(_));
        let (values, failures) = (is_plain.then(|| operands[1]), job.status);
        // SAFETY: the job is valid, and the arrays lie in the workspace.
        unsafe {
            self.reduce(plan, a, &arrays, status, earlier)?;
            self.bisect(plan, &arrays, values, failures)?;
            let Some(vectors) = plan.vectors else { return self.fill_failed(operands[1], failures, false) };
            let [long, short] = self.form_vectors(plan, vectors, &arrays, failures)?;
            let [u, v] = if is_wide { [short, long] } else { [long, short] };
            let Product { proper, raising } = product(decomposition, job);
            let weighted = |weights, [left, right]: [Region; 2], y: Region| WeightedArgs {
                records: arrays.records,
                left: left.strided(),
                right: right.strided(),
                y: shaped(y),
                weights,
                raising,
                ranks: Strided::ABSENT,
                cutoff: 0.0,
                proper,
                status: merging(failures),
            };
            let count = job.sizes.count;
            let (results, ranks) = match decomposition {
                Decomposition::Eigh { .. } | Decomposition::Svd(_) => {
                    let mut results = [u, v.adjoint()].into_iter().zip(&operands[2..]);
                    results.try_for_each(|(found, &output)| {
                        self.run_copy(Some(found), output, Copying::result(failures))
                    })?;
                    (&operands[1..2], None)
                }
                Decomposition::Power { .. } | Decomposition::Log(_) => {
                    self.weigh(count, weighted(Weights::Raised, [v, v], operands[1]))?;
                    (&operands[1..], None)
                }
                Decomposition::Polar(_) => {
                    self.weigh(count, weighted(Weights::Signs, [u, v], operands[1]))?;
                    self.weigh(count, weighted(Weights::Values, [v, v], operands[2]))?;
                    (&operands[1..], None)
                }
                Decomposition::Pinv(cutoff) => {
                    let (ranks, cutoff) = (operands[2].strided(), cutoff.factor(a.format, job.sizes));
                    self.weigh(
                        count,
                        WeightedArgs { ranks, cutoff, ..weighted(Weights::Reciprocals, [v, u], operands[1]) },
                    )?;
                    (&operands[1..2], Some(operands[2]))
                }
                Decomposition::Lstsq(_) => {
                    let areas =
                        plan.fit.expect("least squares has work areas").over(long, short, arrays.records);
                    self.decompose_in_memory(job, decomposition, areas, status, long.address)?;
                    (&operands[2..3], Some(operands[3]))
                }
                Decomposition::Qr(_) | Decomposition::Exp | Decomposition::ExpFrechet => {
                    unreachable!("these have no stages")
                }
            };
            results.iter().try_for_each(|&result| self.fill_failed(result, failures, false))?;
            ranks.map_or(Ok(()), |ranks| {
                self.run_copy(None, ranks, Copying { status: Some(failures), ..Copying::WHOLE })
            })
        }
    }

    /// Starts the records and the status, and leaves the condensed forms and their reflections.
    unsafe fn reduce(
        &self,
        plan: &LargeSpectrum,
        a: Region,
        arrays: &Arrays,
        status: Report,
        earlier: usize,
    ) -> Result<()> {
        let (Shape { count, rows, columns }, format, steps) = (a.shape, a.format, plan.steps_in_memory);
        let work = if steps > 0 { arrays.main.block(0..rows, 0..columns) } else { a };
        let args = |done: usize| ReductionArgs {
            count: count as u32,
            records: arrays.records,
            a: work.strided(),
            rows: rows as u32,
            done: done as u32,
            hands_over: done == steps,
            carried: given(arrays.carried),
            left: given(arrays.left),
            right: given(arrays.right),
            earlier: earlier as u64,
            status,
        };
        // SAFETY: A is live, the arrays are the plan's, and each grid is the one that its kernel describes.
        unsafe {
            if steps > 0 {
                let above = if plan.is_hermitian { Above::Mirror } else { Above::Copy };
                self.run_copy(Some(a), work, Copying { above, ..Copying::WHOLE })?;
                let (scaling, in_a_pack) = (self.card.only(SCALING, format), CHUNK / format.bytes());
                let threads =
                    (rows * columns / in_a_pack / SCALED_CHUNKS_PER_THREAD).next_power_of_two() as u32;
                let threads = threads.clamp(2 * WARP, scaling.threads);
                self.launch(scaling, Grid { threads, ..Grid::of_blocks(scaling, count) }, &args(0))?;
                let kernel = self
                    .card
                    .only(if plan.is_hermitian { TRIDIAGONAL_STEP } else { BIDIAGONAL_STEP }, format);
                for k in 0..steps + usize::from(plan.tile.is_some()) {
                    let width = STEP_COLUMNS as usize;
                    let parts =
                        if k == steps { 1 } else { (columns.div_ceil(width) - (k + 1) / width).max(1) };
                    let threads = in_warps(rows.div_ceil(in_a_pack) - k / in_a_pack);
                    let shared_bytes = (threads / WARP) as usize * step_bytes_per_warp(format);
                    self.launch(
                        kernel,
                        Grid { blocks: count * parts, threads, shared_bytes, variant: 0 },
                        &args(k),
                    )?;
                }
            }
            plan.tile.map_or(Ok(()), |tile| self.launch(tile, Grid::of_blocks(tile, count), &args(steps)))
        }
    }

    unsafe fn bisect(
        &self,
        plan: &LargeSpectrum,
        arrays: &Arrays,
        values: Option<Region>,
        status: usize,
    ) -> Result<()> {
        let (real, count, n) = (arrays.main.format.real(), arrays.main.shape.count, plan.columns);
        let kernel =
            self.card.only(if plan.is_hermitian { TRIDIAGONAL_VALUES } else { BIDIAGONAL_VALUES }, real);
        // Two lanes would try no more than one does.
        let lanes = match self.card.sm_count * BISECTING_THREADS_PER_SM / (count * n) {
            ..4 => 1,
            spare => 1 << spare.min(WARP as usize).ilog2(),
        };
        let blocks = (n * lanes).div_ceil(kernel.threads as usize);
        let threads = in_warps((n * lanes).div_ceil(blocks));
        let (records, values, status) = (arrays.records, optional(values), merging(status));
        let args = BisectionArgs { records, blocks: blocks as u32, lanes: lanes as u32, values, status };
        let grid = Grid { blocks: count * blocks, threads, shared_bytes: 2 * n * real.bytes(), variant: 0 };
        // SAFETY: the records hold condensed forms, and each value has its lanes.
        unsafe { self.launch(kernel, grid, &args) }
    }

    /// Gives U and V of the tall matrix, or its eigenvectors as both.
    unsafe fn form_vectors(
        &self,
        plan: &LargeSpectrum,
        vectors: Vectors,
        arrays: &Arrays,
        status: usize,
    ) -> Result<[Region; 2]> {
        let (Region { format, shape: Shape { count, .. }, .. }, n) = (arrays.main, plan.columns);
        let (records, threads, Vectors { basis, kernel }) = (arrays.records, in_warps(n), vectors);
        let u = arrays.main.block(0..plan.rows, 0..basis);
        let v = if plan.is_hermitian { u } else { arrays.left.block(0..n, 0..n) };
        // SAFETY: each grid has a thread for each column. V takes the place of reflections that are done with.
        unsafe {
            let merges = self
                .card
                .only(if plan.is_hermitian { TRIDIAGONAL_MERGES } else { BIDIAGONAL_MERGES }, format.real());
            let shared_bytes = 2 * MERGE_PAIRS as usize * n * format.real().bytes();
            let grid = Grid { blocks: count, threads, shared_bytes, variant: 0 };
            self.launch(merges, grid, &MergeArgs { records, status: merging(status) })?;
            let form = |is_left, found: Region, reflections| {
                let blocks = count * n.div_ceil(kernel.geometry.rows as usize);
                let grid =
                    Grid { blocks, threads, shared_bytes: n * kernel.geometry.scratch as usize, variant: 0 };
                self.launch(
                    kernel,
                    grid,
                    &BasisArgs {
                        records,
                        is_left,
                        is_complex: format.is_complex(),
                        basis: found.real_parts().strided(),
                    },
                )?;
                self.reflect_back(found, reflections, records, !is_left)
            };
            if !plan.is_hermitian {
                form(true, u, arrays.left)?;
            }
            form(false, v, arrays.right)?;
        }
        Ok([u, v])
    }

    /// Multiplies the vectors of a condensed form by the `reflections`, which may start `below` the diagonal (`ormtr`, `ormbr`).
    unsafe fn reflect_back(
        &self,
        found: Region,
        reflections: Region,
        records: Records,
        below: bool,
    ) -> Result<()> {
        let Shape { count, rows, columns } = found.shape;
        let kernel = [PANEL_QR, NARROW_PANEL]
            .into_iter()
            .flat_map(|list| self.card.candidates(list, found.format))
            .find(|kernel| rows <= kernel.geometry.rows as usize)
            .expect("the plan bounds the rows");
        let args = PanelQrArgs {
            count: count as u32,
            rows: rows as u32,
            first: 0,
            end: columns as u32,
            steps: records.n,
            lacking: 0,
            forms_q: true,
            records,
            idle: below.into(),
            matrix: found.strided(),
            vectors: reflections.strided(),
            status: merging(0),
        };
        let panels = columns.div_ceil(kernel.geometry.columns as usize);
        // SAFETY: the arrays lie in the workspace, and each panel has a block. Forming Q writes no status.
        unsafe { self.launch(kernel, Grid::of_blocks(kernel, count * panels), &args) }
    }

    unsafe fn weigh(&self, count: usize, args: WeightedArgs) -> Result<()> {
        let (kernel, y) = (self.card.only(WEIGHTED, args.left.format), args.y);
        let tiles = y.rows.div_ceil(kernel.geometry.rows) * y.columns.div_ceil(kernel.geometry.columns);
        let shared_bytes = args.records.n as usize * args.left.format.real().bytes();
        // SAFETY: the caller vouches for the operands, and each tile has a block.
        unsafe {
            self.launch(
                kernel,
                Grid { shared_bytes, ..Grid::of_blocks(kernel, count * tiles as usize) },
                &args,
            )
        }
    }
}
