//! Products: whole in shared memory if they fit, and otherwise by a few elements, by patches or by tiles.

use warpmat_kernels::abi::{
    Extent, Format, Geometry, PATCH, ProductArgs, Scaling, Slabs, SpanProductArgs, TotalArgs,
};
use warpmat_kernels::arch::warp::WARP;
use warpmat_kernels::catalog::{
    Kernel, LONG_PRODUCT, NAIVE_PRODUCT, SHORT_PRODUCT, SPAN_PRODUCT, THIN_PRODUCT, TILED_PRODUCT,
    TOTAL_OF_SLABS,
};

use super::blocked::{Piece, Room};
use super::staging::{SpanLaunch, Staging, most_bytes, teams};
use super::{Gpu, Grid, Method, Queue};
use crate::backend::Job;
use crate::base::description::Sizes;
use crate::base::region::Region;
use crate::{Algorithm, Compute, MatmulOptions, Result, Shape};

/// The most input that a block of several teams takes, and of one. More would leave too few
/// blocks on a processor to hide their loads.
const SHARED_SPAN_BYTES: usize = 40 << 10;
const LONE_SPAN_BYTES: usize = 104 << 10;

/// Beyond this, streaming k beats waiting for all of it.
const LONGEST_SPAN_DEPTH: usize = 256;

/// A result with no more rows or columns than this would leave any tile nearly empty.
const THIN: usize = 4;

/// The short kernel takes results of at least so many rows, up to a depth and a width, and up to their product.
const LEAST_STRIP_ROWS: usize = 32;
const SHORT: usize = 16;
const MOST_TERMS_A_ROW: usize = 96;

/// A result with no more rows and columns than this leaves lanes of its warp to share each long sum.
const LARGEST_IN_PATCHES: usize = 3 * PATCH;

/// The rows or columns of sums that cost as much as loading one row or column of a tile.
const LOAD_COST: f64 = 24.0;

/// The slabs for long sums of a small result, which a few blocks would otherwise read alone.
fn slabs(Sizes { m, n, k, .. }: Sizes, options: MatmulOptions) -> Option<Slabs> {
    const LARGEST_RESULT: usize = 256;
    const LEAST_DEPTH: usize = 512;
    const MOST_SLABS: usize = 4096;
    // A slab's product is at most an eighth of its larger factor. Whole panels keep each slab aligned.
    let depth = (8 * m.min(n)).max(LEAST_DEPTH).max(k.div_ceil(MOST_SLABS)).next_multiple_of(32);
    (options.algorithm == Algorithm::Tuned && m.max(n) <= LARGEST_RESULT && k > 2 * depth)
        .then(|| Slabs { count: k.div_ceil(depth) as u64, depth: depth as u64 })
}

pub(super) fn method(options: MatmulOptions, format: Format, sizes: Sizes) -> Method {
    let bytes = |slabs: Slabs| slabs.count as usize * sizes.m * sizes.n * format.widened().bytes();
    slabs(sizes, options).map_or(Method::Direct, |slabs| Method::Blocked(Room::bytes(bytes(slabs))))
}

/// The base-2 logarithm of the lanes that share a sum, of which each takes at least `least` terms.
fn sharing_lanes_log2(terms: usize, least: usize) -> u32 {
    (terms / least).clamp(1, WARP as usize).ilog2()
}

#[derive(Clone, Copy)]
struct Product {
    a: Region,
    b: Region,
    /// A matrix for each slab of each pair.
    c: Region,
    slabs: Slabs,
    options: MatmulOptions,
}

impl Product {
    fn whole(a: Region, b: Region, c: Region, options: MatmulOptions) -> Self {
        Self { a, b, c, slabs: Slabs { count: 1, depth: a.shape.columns as u64 }, options }
    }

    /// Cᵀ = Bᵀ Aᵀ, which has the same sums.
    fn transposed(self) -> Self {
        Self { a: self.b.transposed(), b: self.a.transposed(), c: self.c.transposed(), ..self }
    }

    /// Both ways round, first the one in which C is column-major.
    fn orientations(self) -> [Self; 2] {
        if self.c.is_column_major() { [self, self.transposed()] } else { [self.transposed(), self] }
    }

    fn depth(&self) -> usize {
        self.slabs.depth as usize
    }

    /// With no more columns than rows.
    fn tall(self) -> Self {
        if self.c.shape.rows >= self.c.shape.columns { self } else { self.transposed() }
    }

    /// Whether the result is a long strip, of sums so short that a tile's start would cost more than they do.
    fn is_short(self) -> bool {
        let Shape { rows, columns, .. } = self.tall().c.shape;
        rows >= LEAST_STRIP_ROWS
            && columns.max(self.depth()) <= SHORT
            && columns * self.depth() <= MOST_TERMS_A_ROW
    }

    fn needs_no_tile(self) -> bool {
        let Shape { rows, columns, .. } = self.tall().c.shape;
        self.is_short() || rows >= LEAST_STRIP_ROWS && columns <= THIN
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
            slabs: self.slabs,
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

    fn tiles(&self, tile: Geometry) -> usize {
        self.c.shape.rows.div_ceil(tile.rows as usize) * self.c.shape.columns.div_ceil(tile.columns as usize)
    }
}

impl<Q: Queue> Gpu<Q> {
    pub(super) unsafe fn matmul(
        &self,
        job: &Job<'_>,
        options: MatmulOptions,
        piece: Option<&Piece>,
    ) -> Result<()> {
        let [a, b, c] = job.operands();
        let whole = Product::whole(a, b, c, options);
        let Some((piece, slabs)) = piece.zip(slabs(job.sizes, options)) else {
            // SAFETY: they are the operands of a valid job.
            return unsafe { self.queue_product(whole) };
        };
        let shape = Shape { count: c.shape.count * slabs.count as usize, ..c.shape };
        let products = Region::row_major(piece.square(0).address, a.format.widened(), shape);
        let [scaling, imaginary] = whole.scalings();
        let args = TotalArgs {
            extent: Extent { down_columns: false, ..c.extent() },
            slabs: slabs.count,
            products: products.strided(),
            c: c.strided(),
            scaling,
            imaginary,
            lanes_log2: sharing_lanes_log2(slabs.count as usize, 32),
        };
        let kernel = self.only(TOTAL_OF_SLABS, products.format);
        // SAFETY: the piece has room for the slabs' products, and the grid has those lanes for each element.
        unsafe {
            self.queue_product(Product { c: products, slabs, options: MatmulOptions::new(), ..whole })?;
            self.launch(kernel, Grid::of_threads(kernel, c.shape.len() << args.lanes_log2), &args)
        }
    }

    /// In one launch, with no workspace.
    pub(super) unsafe fn multiply(
        &self,
        a: Region,
        b: Region,
        c: Region,
        options: MatmulOptions,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the operands.
        unsafe { self.queue_product(Product::whole(a, b, c, options)) }
    }

    unsafe fn queue_product(&self, product: Product) -> Result<()> {
        let Product { a, c, options, .. } = product;
        let Shape { rows, columns, .. } = c.shape;
        // SAFETY: the operands are live, and a grid of threads has one for each element of C.
        unsafe {
            if options.algorithm == Algorithm::Naive || product.depth() == 0 {
                let kernel = self.only(NAIVE_PRODUCT, a.format);
                self.launch(kernel, Grid::of_threads(kernel, c.shape.len()), &product.args())
            } else if let Some((kernel, product)) = self.span_kernel(product) {
                self.multiply_spans(kernel, product)
            } else if rows.max(columns) <= LARGEST_IN_PATCHES
                && (LONGEST_SPAN_DEPTH + 1..=u32::MAX as usize).contains(&product.depth())
            {
                self.multiply_patches(product)
            } else if product.is_short() {
                self.multiply_short(product.tall())
            } else if rows.min(columns) <= THIN {
                self.multiply_thin(product.tall())
            } else {
                self.multiply_tiles(product)
            }
        }
    }

    fn span_kernel(&self, product: Product) -> Option<(&'static Kernel<SpanProductArgs>, Product)> {
        let Product { a, b, c, .. } = product;
        let (kernel, product) = self.candidates(SPAN_PRODUCT, a.format).find_map(|kernel| {
            let Geometry { rows, columns, .. } = kernel.geometry;
            let holds = |shape: Shape| shape.rows <= rows as usize && shape.columns <= columns as usize;
            Some((kernel, product.orientations().into_iter().find(|product| holds(product.c.shape))?))
        })?;
        let Geometry { rows, columns, .. } = kernel.geometry;
        let is_mostly_empty = (rows * columns) as usize > 4 * c.shape.rows * c.shape.columns;
        if product.depth() > LONGEST_SPAN_DEPTH || product.needs_no_tile() && is_mostly_empty {
            return None;
        }
        let input = teams(kernel) * (c.shape.rows + c.shape.columns) * product.depth() * a.format.bytes();
        let most: usize = [a, b, c].iter().map(|x| most_bytes(x.format, x.shape.rows, x.shape.columns)).sum();
        let limit = if teams(kernel) > 1 { SHARED_SPAN_BYTES } else { LONE_SPAN_BYTES };
        (input <= limit && most <= self.card.shared_bytes).then_some((kernel, product))
    }

    unsafe fn multiply_spans(&self, kernel: &Kernel<SpanProductArgs>, product: Product) -> Result<()> {
        let (Product { a, b, c, .. }, [scaling, imaginary]) = (product, product.scalings());
        let [rows, columns, depth] = [c.shape.rows, c.shape.columns, product.depth()].map(|len| len as u32);
        let stagings =
            [Staging::read_only(kernel, a), Staging::read_only(kernel, b), Staging::new(kernel, c)];
        let SpanLaunch { spans, grid, operands: [a, b, c] } = SpanLaunch::new(
            self.card,
            kernel,
            c.shape.count,
            stagings,
            scaling.beta == 0.0 && imaginary.beta == 0.0,
        );
        // SAFETY: the operands are live, and the grid was planned for them.
        unsafe {
            self.launch(
                kernel,
                grid,
                &SpanProductArgs { spans, rows, columns, depth, a, b, c, scaling, imaginary },
            )
        }
    }

    unsafe fn multiply_patches(&self, product: Product) -> Result<()> {
        let Shape { count, rows, columns } = product.c.shape;
        let lanes_log2 = (WARP as usize / (rows.div_ceil(PATCH) * columns.div_ceil(PATCH))).ilog2();
        let kernel = self.only(LONG_PRODUCT, product.a.format);
        let grid = Grid::of_threads(kernel, count.saturating_mul(WARP as usize));
        // SAFETY: the operands are live, and the grid has a warp for each result.
        unsafe { self.launch(kernel, grid, &ProductArgs { lanes_log2, ..product.args() }) }
    }

    unsafe fn multiply_short(&self, tall: Product) -> Result<()> {
        let (kernel, Shape { count, rows, columns }) =
            (self.only(SHORT_PRODUCT, tall.a.format), tall.c.shape);
        let threads = count * rows.div_ceil(kernel.geometry.rows as usize) * columns;
        // SAFETY: the operands are live, and the grid has a thread for each few elements.
        unsafe {
            self.launch(
                kernel,
                Grid::of_threads(kernel, threads),
                &ProductArgs { across: tall.c.is_interleaved(), ..tall.args() },
            )
        }
    }

    unsafe fn multiply_thin(&self, tall: Product) -> Result<()> {
        /// The terms that make a lane worth its share of the reduction.
        const TERMS_A_LANE: usize = 8;
        // Lanes go the way that the large operand lies, unless it has too few rows to occupy them.
        let shares_sums = !tall.a.is_column_major() || tall.a.shape.rows <= THIN;
        let lanes_log2 = if shares_sums { sharing_lanes_log2(tall.depth(), TERMS_A_LANE) } else { 0 };
        let args = ProductArgs {
            extent: Extent { down_columns: false, ..tall.c.extent() },
            lanes_log2,
            across: tall.a.is_interleaved() && tall.slabs.count == 1,
            ..tall.args()
        };
        let kernel = self.only(THIN_PRODUCT, tall.a.format);
        // SAFETY: the operands are live, and the grid has those lanes for each element.
        unsafe {
            self.launch(
                kernel,
                Grid::of_threads(kernel, tall.c.shape.len().saturating_mul(1 << lanes_log2)),
                &args,
            )
        }
    }

    unsafe fn multiply_tiles(&self, product: Product) -> Result<()> {
        let cost = |(kernel, product): &(&Kernel<_>, Product)| {
            let (rows, columns) = (f64::from(kernel.geometry.rows), f64::from(kernel.geometry.columns));
            product.tiles(kernel.geometry) as f64 * (rows * columns + LOAD_COST * (rows + columns))
        };
        let (kernel, product) = (self.candidates(TILED_PRODUCT, product.a.format))
            .flat_map(|kernel| product.orientations().map(|product| (kernel, product)))
            .min_by(|first, second| cost(first).total_cmp(&cost(second)))
            .expect("the catalog covers every format on every card");
        let grid = Grid::of_blocks(kernel, product.c.shape.count * product.tiles(kernel.geometry));
        // SAFETY: the operands are live, and the grid has a block for each tile.
        unsafe { self.launch(kernel, grid, &product.args()) }
    }
}
