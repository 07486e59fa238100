//! Chooses the kernel of a product, its orientation, and whether to split k.

use warpmat_kernels::abi::{Geometry, ProductArgs, SplitK, StagedProductArgs};
use warpmat_kernels::catalog::{Kernel, STAGED_PRODUCT, TILED_PRODUCT};

use crate::backend::gpu::card::{Card, most_bytes, teams};
use crate::backend::gpu::tuning::{
    LARGEST_IN_PATCHES, LARGEST_SPLIT_K_RESULT, LEAST_LONG_ROWS, LEAST_SLICE_DEPTH, LOAD_COST,
    LONGEST_STAGED_SUM, MOST_BYTES_OF_ONE_TEAM, MOST_BYTES_OF_TEAMS, MOST_SLICES, MOST_TERMS_PER_ROW,
    SHORT_SUM, SLICE_DEPTH_PER_ORDER, SPARSE_TILE, THIN,
};
use crate::base::region::Region;
use crate::{Algorithm, MatmulOptions, Shape};

#[derive(Clone, Copy)]
pub struct Product {
    pub a: Region,
    pub b: Region,
    /// A matrix for each slice of each pair.
    pub c: Region,
    pub slices: SplitK,
    pub options: MatmulOptions,
}

impl Product {
    pub fn whole([a, b, c]: [Region; 3], options: MatmulOptions) -> Self {
        Self { a, b, c, slices: SplitK { count: 1, depth: a.shape.columns as u64 }, options }
    }

    /// The products of its split-K `slices`, which go to `workspace`.
    pub fn split(self, slices: SplitK, workspace: usize) -> Self {
        let shape = Shape { count: self.c.shape.count * slices.count as usize, ..self.c.shape };
        let c = Region::row_major(workspace, self.a.format.widened(), shape);
        Self { c, slices, options: MatmulOptions::new(), ..self }
    }

    pub fn depth(&self) -> usize {
        self.slices.depth as usize
    }

    /// Split-K, if its sums are long and its result small.
    pub fn slices(&self) -> Option<SplitK> {
        let (Shape { rows: m, columns: n, .. }, k) = (self.c.shape, self.depth());
        let least = (SLICE_DEPTH_PER_ORDER * m.min(n)).max(LEAST_SLICE_DEPTH);
        // Whole panels keep each slice aligned.
        let depth = least.max(k.div_ceil(MOST_SLICES)).next_multiple_of(32);
        (self.options.algorithm == Algorithm::Tuned && m.max(n) <= LARGEST_SPLIT_K_RESULT && k > 2 * depth)
            .then(|| SplitK { count: k.div_ceil(depth) as u64, depth: depth as u64 })
    }
}

#[derive(Clone, Copy)]
pub enum ProductKernel {
    Naive,
    OnChip(&'static Kernel<StagedProductArgs>),
    Patches,
    Short,
    Thin,
    Tiled(&'static Kernel<ProductArgs>),
}

#[derive(Clone, Copy)]
pub struct ProductPlan {
    pub kernel: ProductKernel,
    /// Whether it computes Cᵀ = Bᵀ Aᵀ, which has the same sums.
    pub is_transposed: bool,
}

impl ProductPlan {
    pub fn new(card: Card, product: &Product) -> Self {
        let (Shape { rows, columns, .. }, depth) = (product.c.shape, product.depth());
        let (length, width, is_wide) = (rows.max(columns), rows.min(columns), rows < columns);
        let is_long = length >= LEAST_LONG_ROWS;
        let is_short = is_long && width.max(depth) <= SHORT_SUM && width * depth <= MOST_TERMS_PER_ROW;
        let (kernel, is_transposed) = if product.options.algorithm == Algorithm::Naive || depth == 0 {
            (ProductKernel::Naive, false)
        } else if let Some(plan) = Self::on_chip(card, product, is_short || is_long && width <= THIN) {
            return plan;
        } else if length <= LARGEST_IN_PATCHES
            && (LONGEST_STAGED_SUM + 1..=u32::MAX as usize).contains(&depth)
        {
            (ProductKernel::Patches, false)
        } else if is_short {
            (ProductKernel::Short, is_wide)
        } else if width <= THIN {
            (ProductKernel::Thin, is_wide)
        } else {
            return Self::tiled(card, product);
        };
        Self { kernel, is_transposed }
    }

    fn on_chip(card: Card, product: &Product, needs_no_tile: bool) -> Option<Self> {
        let (Product { a, b, c, .. }, ways) = (product, orientations(product.c));
        let (kernel, is_transposed) = card.candidates(STAGED_PRODUCT, a.format).find_map(|kernel| {
            let way = ways.iter().find(|(_, [rows, columns])| {
                *rows <= kernel.geometry.rows as usize && *columns <= kernel.geometry.columns as usize
            })?;
            Some((kernel, way.0))
        })?;
        let Geometry { rows, columns, .. } = kernel.geometry;
        let is_mostly_empty = (rows * columns) as usize > SPARSE_TILE * c.shape.rows * c.shape.columns;
        if product.depth() > LONGEST_STAGED_SUM || needs_no_tile && is_mostly_empty {
            return None;
        }
        let input = teams(kernel) * (c.shape.rows + c.shape.columns) * product.depth() * a.format.bytes();
        let most: usize = [a, b, c].iter().map(|x| most_bytes(x.format, x.shape.rows, x.shape.columns)).sum();
        let limit = if teams(kernel) > 1 { MOST_BYTES_OF_TEAMS } else { MOST_BYTES_OF_ONE_TEAM };
        (input <= limit && most <= card.shared_bytes)
            .then_some(Self { kernel: ProductKernel::OnChip(kernel), is_transposed })
    }

    /// The tile that wastes least.
    fn tiled(card: Card, product: &Product) -> Self {
        let ways = orientations(product.c);
        let (_, kernel, is_transposed) = (card.candidates(TILED_PRODUCT, product.a.format))
            .flat_map(|kernel| {
                ways.map(|(way, shape)| (cost_in_tiles(kernel.geometry, shape, LOAD_COST), kernel, way))
            })
            .min_by(|first, second| first.0.total_cmp(&second.0))
            .expect("the catalog covers every format on every card");
        Self { kernel: ProductKernel::Tiled(kernel), is_transposed }
    }
}

/// Whether C is transposed, and its shape then: both ways round, first the one that is column-major.
fn orientations(c: Region) -> [(bool, [usize; 2]); 2] {
    let Shape { rows, columns, .. } = c.shape;
    let (plain, transposed) = ((false, [rows, columns]), (true, [columns, rows]));
    if c.is_column_major() { [plain, transposed] } else { [transposed, plain] }
}

/// What a result of this `shape` costs in sums and loads, padding included.
pub fn cost_in_tiles(tile: Geometry, shape: [usize; 2], load_cost: f64) -> f64 {
    let (rows, columns) = (f64::from(tile.rows), f64::from(tile.columns));
    tiles(tile, shape) as f64 * (rows * columns + load_cost * (rows + columns))
}

pub fn tiles(tile: Geometry, [rows, columns]: [usize; 2]) -> usize {
    rows.div_ceil(tile.rows as usize) * columns.div_ceil(tile.columns as usize)
}
