//! How a tall matrix is cut into slabs, and where the tree that joins them lies in the workspace.

use warpmat_kernels::abi::Format;

use super::route::Factoring;
use crate::base::region::Region;
use crate::{Shape, Strides};

/// Each array of the workspace starts on a multiple of this.
const ALIGNMENT: usize = 256;

/// Slabs start on a chunk if their rows are a multiple of this.
const ROWS_TOGETHER: usize = 4;

/// Each matrix has so many `slabs` of so many `rows`. Their triangles, stacked, are the next level.
#[derive(Clone, Copy)]
struct Level {
    slabs: usize,
    rows: usize,
}

/// It follows from the shape and the card alone.
pub(super) struct Tree {
    factoring: Factoring,
    /// From the matrix itself up to a single slab.
    levels: Vec<Level>,
    pub columns: usize,
    /// The rows of the short matrix that is left.
    pub short_rows: usize,
    format: Format,
    /// Whether the slabs' Q are kept, for something to pass through.
    carries: bool,
}

/// A tree's arrays for some matrices. Those of a level hold a matrix for each slab, without gaps.
pub(super) struct Arrays {
    pub factoring: Factoring,
    /// Each level's slabs, which become their Q.
    pub slabs: Vec<Region>,
    /// Likewise, for what passes through those Q.
    pub carried: Vec<Region>,
    pub short: Region,
    /// A status for each slab.
    pub status: usize,
    /// Here follows the workspace of the factoring, and later that of the short matrix.
    pub end: usize,
}

impl Tree {
    /// For `rows` by `columns`, below so many `kept` rows. A slab must hold all rows, or twice the columns.
    pub fn new(
        for_slabs: impl Fn([usize; 2]) -> Factoring,
        format: Format,
        [rows, columns]: [usize; 2],
        kept: usize,
        carries: bool,
    ) -> Option<Self> {
        let rows = rows.max(columns).next_multiple_of(ROWS_TOGETHER);
        let factoring = for_slabs([rows, columns]);
        let most_rows = factoring.most_rows();
        if rows > most_rows && 2 * columns > most_rows {
            return None;
        }
        // Every slab of a level joins equally many, so that no level but the first has padding.
        let (mut needed, mut joined) = (rows.div_ceil(most_rows), Vec::new());
        while needed > 1 {
            let above = needed.div_ceil(most_rows / columns);
            joined.push(needed.div_ceil(above));
            needed = above;
        }
        let mut slabs: usize = joined.iter().product();
        let first = Level { slabs, rows: rows.div_ceil(slabs).max(columns).next_multiple_of(ROWS_TOGETHER) };
        let later = joined.into_iter().map(|joined| {
            slabs /= joined;
            Level { slabs, rows: joined * columns }
        });
        let levels = [first].into_iter().chain(later).collect();
        Some(Self { factoring, levels, columns, short_rows: kept + columns, format, carries })
    }

    pub fn has_the_kernels_of(&self, other: &Self) -> bool {
        match (self.factoring, other.factoring) {
            (Factoring::Tile(own), Factoring::Tile(other)) => own.id == other.id,
            (Factoring::Panels { .. }, Factoring::Panels { .. }) => true,
            (Factoring::Tile(_) | Factoring::Panels { .. }, _) => false,
        }
    }

    /// With room for a short matrix that needs so much.
    pub fn bytes_per_matrix(&self, of_short: usize) -> usize {
        let of_level = |level: &Level| {
            level.slabs * self.factoring.bytes_per_matrix(self.format, [level.rows, self.columns], 0)
        };
        self.lay_out(0, 1).end + self.levels.iter().map(of_level).fold(of_short, usize::max)
    }

    /// For `count` matrices, from `address` on.
    pub fn lay_out(&self, address: usize, count: usize) -> Arrays {
        let mut end = address;
        let mut array = |format: Format, Level { slabs, rows }: Level, columns: usize| {
            let region = Region::row_major(end, format, Shape::new(count * slabs, rows, columns));
            end += count * (slabs * rows * columns * format.bytes()).next_multiple_of(ALIGNMENT);
            region
        };
        let status = array(Format::F32, Level { rows: 1, ..self.levels[0] }, 1).address;
        let mut of_elements = |&level: &Level| array(self.format, level, self.columns);
        let short = of_elements(&Level { slabs: 1, rows: self.short_rows });
        let slabs = self.levels.iter().map(&mut of_elements).collect();
        let carried = self.levels.iter().filter(|_| self.carries).map(&mut of_elements).collect();
        Arrays { factoring: self.factoring, slabs, carried, short, status, end }
    }
}

impl Region {
    /// The rows of an array without gaps, as `count` matrices.
    pub(super) fn regrouped(self, count: usize) -> Self {
        let shape = Shape::new(count, self.shape.count * self.shape.rows / count, self.shape.columns);
        Self { shape, strides: Strides::row_major(shape), ..self }
    }
}
