//! Plans TSQR: how a tall matrix is cut into blocks, and where the tree that joins them lies in the workspace.

use arrayvec::ArrayVec;
use warpmat_kernels::abi::Format;

use super::qr::Factoring;
use super::work_area::WorkAreas;
use crate::base::decomposition::Decomposition;
use crate::base::region::Region;
use crate::{Basis, Shape};

/// Each array of the workspace starts on a multiple of this.
const ALIGNMENT: usize = 256;

/// Blocks start on a multiple of 16 bytes if their rows are a multiple of this.
const ROWS_TOGETHER: usize = 4;

/// Each level at least halves the blocks, and rows are counted in 32 bits.
type Levels<T> = ArrayVec<T, 32>;

/// Each matrix has so many `blocks` of so many `rows`. Their triangles, stacked, are the next level.
#[derive(Clone, Copy)]
struct Level {
    blocks: usize,
    rows: usize,
}

/// It follows from the shape and the card alone.
#[derive(Clone, Copy)]
pub struct Tree {
    pub factoring: Factoring,
    rows: usize,
    pub columns: usize,
    /// The rows of the short matrix that is left.
    pub short_rows: usize,
    format: Format,
    /// Whether the blocks' Q are kept, for something to pass through.
    carries: bool,
}

/// A tree's arrays for some matrices. Those of a level hold a matrix for each block, without gaps.
pub struct Arrays {
    pub factoring: Factoring,
    /// Each level's blocks, which become their Q.
    pub blocks: Levels<Region>,
    /// Likewise, for what passes through those Q.
    pub carried: Levels<Region>,
    pub short: Region,
    /// A status for each block.
    pub status: usize,
    /// Here follows the workspace of the factoring, and later that of the short matrix.
    pub end: usize,
}

impl Tree {
    /// For `rows` by `columns`, below so many `kept` rows. A block must hold all rows, or twice the columns.
    pub fn new(
        for_blocks: impl Fn([usize; 2]) -> Factoring,
        format: Format,
        [rows, columns]: [usize; 2],
        kept: usize,
        carries: bool,
    ) -> Option<Self> {
        let rows = rows.max(columns).next_multiple_of(ROWS_TOGETHER);
        let factoring = for_blocks([rows, columns]);
        let most_rows = factoring.most_rows();
        let tree = Self { factoring, rows, columns, short_rows: kept + columns, format, carries };
        (rows <= most_rows || 2 * columns <= most_rows).then_some(tree)
    }

    /// From the matrix itself up to a single block.
    fn levels(&self) -> Levels<Level> {
        let (Self { rows, columns, .. }, most_rows) = (*self, self.factoring.most_rows());
        // Every block of a level joins equally many, so that no level but the first has padding.
        let (mut needed, mut joined) = (rows.div_ceil(most_rows), Levels::new());
        while needed > 1 {
            let above = needed.div_ceil(most_rows / columns);
            joined.push(needed.div_ceil(above));
            needed = above;
        }
        let mut blocks: usize = joined.iter().product();
        let first =
            Level { blocks, rows: rows.div_ceil(blocks).max(columns).next_multiple_of(ROWS_TOGETHER) };
        let later = joined.into_iter().map(|joined| {
            blocks /= joined;
            Level { blocks, rows: joined * columns }
        });
        [first].into_iter().chain(later).collect()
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
            level.blocks * self.factoring.bytes_per_matrix(self.format, [level.rows, self.columns], 0)
        };
        self.lay_out(0, 1).end + self.levels().iter().map(of_level).fold(of_short, usize::max)
    }

    /// For `count` matrices, from `address` on.
    pub fn lay_out(&self, address: usize, count: usize) -> Arrays {
        let (mut end, levels) = (address, self.levels());
        let mut array = |format: Format, Level { blocks, rows }: Level, columns: usize| {
            let region = Region::row_major(end, format, Shape::new(count * blocks, rows, columns));
            end += count * (blocks * rows * columns * format.bytes()).next_multiple_of(ALIGNMENT);
            region
        };
        let status = array(Format::F32, Level { rows: 1, ..levels[0] }, 1).address;
        let mut of_elements = |&level: &Level| array(self.format, level, self.columns);
        let short = of_elements(&Level { blocks: 1, rows: self.short_rows });
        let blocks = levels.iter().map(&mut of_elements).collect();
        let carried = levels.iter().filter(|_| self.carries).map(&mut of_elements).collect();
        Arrays { factoring: self.factoring, blocks, carried, short, status, end }
    }
}

/// The operand besides A that has its longer side.
#[derive(Clone, Copy, PartialEq)]
pub enum Long {
    Nothing,
    RightHandSides,
    /// The operand at this index, or its adjoint.
    Result {
        index: usize,
        is_adjoint: bool,
    },
}

impl Long {
    /// It gives nothing if a tree cannot serve the decomposition.
    fn of(decomposition: Decomposition, is_wide: bool) -> Option<Self> {
        let result = |index, is_adjoint| Some(Self::Result { index, is_adjoint });
        match (decomposition, is_wide) {
            (Decomposition::Qr(None), false) | (Decomposition::Svd(None), _) => Some(Self::Nothing),
            (Decomposition::Qr(Some(Basis::Reduced)) | Decomposition::Polar(_), false) => result(1, false),
            (Decomposition::Svd(Some(Basis::Reduced)), _) => result(2 + usize::from(is_wide), is_wide),
            (Decomposition::Pinv(_), _) => result(1, !is_wide),
            (Decomposition::Lstsq(_), false) => Some(Self::RightHandSides),
            (
                Decomposition::Qr(_)
                | Decomposition::Svd(_)
                | Decomposition::Lstsq(_)
                | Decomposition::Polar(_),
                _,
            ) => None,
            (Decomposition::Eigh { .. } | Decomposition::Power { .. } | Decomposition::Log(_), _) => None,
            (Decomposition::Exp | Decomposition::ExpFrechet, _) => None,
        }
    }
}

pub struct Tsqr {
    tree: Tree,
    /// For least squares with one right-hand side, which goes through it as A's last column, and needs no Q.
    widened: Option<Tree>,
    /// Whether this call takes that tree. The workspace serves both, so as not to depend on B.
    pub is_widened: bool,
    pub long: Long,
    /// The first rows, which go to S as they are. They decide the signs of a QR.
    pub kept: usize,
    /// A column's norm can overflow where no result does. Such a matrix is redone in a work area, which scales it.
    pub again: WorkAreas,
}

impl Tsqr {
    /// `for_blocks` says how to factor a shape.
    pub fn new(
        for_blocks: impl Fn([usize; 2]) -> Factoring,
        decomposition: Decomposition,
        format: Format,
        [m, n]: [usize; 2],
        sides: usize,
    ) -> Option<Self> {
        let (long, rows, columns) = (Long::of(decomposition, m < n)?, m.max(n), m.min(n));
        let kept = if let Decomposition::Qr(_) = decomposition { columns } else { 0 };
        let tree = Tree::new(&for_blocks, format, [rows - kept, columns], kept, long != Long::Nothing)?;
        let widened = (long == Long::RightHandSides)
            .then(|| Tree::new(&for_blocks, format, [rows, columns + 1], 0, false))
            .flatten()
            // A larger tile would cost more than Q does.
            .filter(|widened| widened.has_the_kernels_of(&tree));
        let again = WorkAreas::off_chip(decomposition, format, m, n);
        Some(Self { tree, widened, is_widened: widened.is_some() && sides == 1, long, kept, again })
    }

    pub fn tree(&self) -> Tree {
        self.widened.filter(|_| self.is_widened).unwrap_or(self.tree)
    }

    /// Where S's own workspace is `of_short` bytes.
    pub fn bytes_per_matrix(&self, of_short: usize) -> usize {
        let trees = [&self.tree].into_iter().chain(&self.widened);
        trees.map(|tree| tree.bytes_per_matrix(of_short)).fold(self.again.workspace_bytes(), usize::max)
    }

    pub fn short_shape(&self) -> [usize; 2] {
        [self.tree.short_rows, self.tree.columns]
    }
}
