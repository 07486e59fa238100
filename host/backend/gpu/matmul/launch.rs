//! The launches of a product.

use warpmat_kernels::abi::{
    Extent, Format, PATCH, ProductArgs, Scaling, SplitK, StagedProductArgs, TotalArgs,
};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{
    Kernel, LONG_PRODUCT, NAIVE_PRODUCT, SHORT_PRODUCT, SPLIT_K_TOTAL, THIN_PRODUCT,
};

use super::plan::{Product, ProductKernel, ProductPlan, tiles};
use crate::backend::gpu::queue::{Gpu, Grid, Queue};
use crate::backend::gpu::staging::{StagedLaunch, Staging};
use crate::backend::gpu::tuning::{SLICES_PER_LANE, TERMS_PER_LANE, THIN};
use crate::base::region::Region;
use crate::{Compute, MatmulOptions, Result, Shape};

/// C -= A B.
pub const SUBTRACT: MatmulOptions = MatmulOptions::new().alpha(-1.0).beta(1.0);

/// The base-2 logarithm of the lanes that share a sum, of which each takes at least `least` terms.
fn sharing_lanes_log2(terms: usize, least: usize) -> u32 {
    (terms / least).clamp(1, WARP as usize).ilog2()
}

impl Product {
    /// Cᵀ = Bᵀ Aᵀ.
    fn transposed(self) -> Self {
        Self { a: self.b.transposed(), b: self.a.transposed(), c: self.c.transposed(), ..self }
    }

    /// The real parts of the factors, and the imaginary ones.
    fn scalings(&self) -> [Scaling; 2] {
        let round =
            |value: f64| if self.a.format.real() == Format::F64 { value } else { f64::from(value as f32) };
        let MatmulOptions { alpha, beta, .. } = self.options;
        [[alpha.re, beta.re], [alpha.im, beta.im]]
            .map(|[alpha, beta]| Scaling { alpha: round(alpha), beta: round(beta) })
    }

    fn args(&self) -> ProductArgs {
        let [scaling, imaginary] = self.scalings();
        ProductArgs {
            extent: self.c.extent(),
            depth: self.a.shape.columns as u64,
            slices: self.slices,
            a: self.a.strided(),
            b: self.b.strided(),
            c: self.c.strided(),
            scaling,
            imaginary,
            lanes_log2: 0,
            native: self.options.compute == Compute::Native,
            across: false,
        }
    }
}

impl<Q: Queue> Gpu<Q> {
    /// The `workspace` must hold the products of the `slices`, which `plan` is for.
    pub unsafe fn multiply_split_k(
        &self,
        plan: ProductPlan,
        whole: Product,
        slices: SplitK,
        workspace: usize,
    ) -> Result<()> {
        let (c, split, [scaling, imaginary]) = (whole.c, whole.split(slices, workspace), whole.scalings());
        let args = TotalArgs {
            extent: Extent { down_columns: false, ..c.extent() },
            slices: slices.count,
            products: split.c.strided(),
            c: c.strided(),
            scaling,
            imaginary,
            lanes_log2: sharing_lanes_log2(slices.count as usize, SLICES_PER_LANE),
        };
        let kernel = self.card.only(SPLIT_K_TOTAL, split.c.format);
        // SAFETY: the operands and the workspace are live, and the grid has those lanes for each element.
        unsafe {
            self.launch_product(plan, split)?;
            self.launch(kernel, Grid::of_threads(kernel, c.shape.len() << args.lanes_log2), &args)
        }
    }

    /// A step of a larger algorithm, in one launch, with no workspace.
    pub unsafe fn multiply(&self, a: Region, b: Region, c: Region, options: MatmulOptions) -> Result<()> {
        let product = Product::whole([a, b, c], options);
        // SAFETY: the caller vouches for the operands.
        unsafe { self.launch_product(ProductPlan::new(self.card, &product), product) }
    }

    pub unsafe fn launch_product(&self, plan: ProductPlan, product: Product) -> Result<()> {
        let product = if plan.is_transposed { product.transposed() } else { product };
        let (Product { a, c, .. }, Shape { count, rows, columns }) = (product, product.c.shape);
        let only = |list| self.card.only(list, a.format);
        let of_threads = |kernel, threads, args| (kernel, Grid::of_threads(kernel, threads), args);
        let (kernel, grid, args) = match plan.kernel {
            // SAFETY: the caller vouches for the operands, and the plan is for them.
            ProductKernel::OnChip(kernel) => return unsafe { self.multiply_on_chip(kernel, product) },
            ProductKernel::Naive => of_threads(only(NAIVE_PRODUCT), c.shape.len(), product.args()),
            ProductKernel::Patches => {
                let lanes_log2 = (WARP as usize / (rows.div_ceil(PATCH) * columns.div_ceil(PATCH))).ilog2();
                let args = ProductArgs { lanes_log2, ..product.args() };
                of_threads(only(LONG_PRODUCT), count.saturating_mul(WARP as usize), args)
            }
            ProductKernel::Short => {
                let kernel = only(SHORT_PRODUCT);
                let threads = count * rows.div_ceil(kernel.geometry.rows as usize) * columns;
                of_threads(kernel, threads, ProductArgs { across: c.is_interleaved(), ..product.args() })
            }
            ProductKernel::Thin => {
                // Lanes go the way that the large operand lies, unless it has too few rows to occupy them.
                let shares_sums = !a.is_column_major() || rows <= THIN;
                let lanes_log2 =
                    if shares_sums { sharing_lanes_log2(product.depth(), TERMS_PER_LANE) } else { 0 };
                let extent = Extent { down_columns: false, ..c.extent() };
                let across = a.is_interleaved() && product.slices.count == 1;
                let args = ProductArgs { extent, lanes_log2, across, ..product.args() };
                of_threads(only(THIN_PRODUCT), c.shape.len().saturating_mul(1 << lanes_log2), args)
            }
            ProductKernel::Tiled(kernel) => {
                let blocks = count * tiles(kernel.geometry, [rows, columns]);
                (kernel, Grid::of_blocks(kernel, blocks), product.args())
            }
        };
        // SAFETY: the operands are live, and each grid covers C as its kernel divides it.
        unsafe { self.launch(kernel, grid, &args) }
    }

    unsafe fn multiply_on_chip(&self, kernel: &Kernel<StagedProductArgs>, product: Product) -> Result<()> {
        let (Product { a, b, c, .. }, [scaling, imaginary]) = (product, product.scalings());
        let [rows, columns, depth] = [c.shape.rows, c.shape.columns, product.depth()].map(|len| len as u32);
        let stagings =
            [Staging::read_only(kernel, a), Staging::read_only(kernel, b), Staging::new(kernel, c)];
        let overwrite = scaling.beta == 0.0 && imaginary.beta == 0.0;
        let StagedLaunch { partition, grid, operands: [a, b, c] } =
            StagedLaunch::new(self.card, kernel, c.shape.count, stagings, overwrite);
        let args = StagedProductArgs { partition, rows, columns, depth, a, b, c, scaling, imaginary };
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe { self.launch(kernel, grid, &args) }
    }
}
