//! A team's tile of a product, and the three ways to add to it.

mod double;
mod half;
mod scalar;

pub use double::DoubleSums;
pub use half::HalfSums;
pub use scalar::ScalarSums;

use crate::abi::{Conjugated, Format, Geometry, TURING};
use crate::arch::opaque;
use crate::arch::warp::{WARP, lane_id};
use crate::layout::team::Team;
use crate::layout::view::SharedView;
use crate::number::Number;

/// A matrix whose columns are k.
#[derive(Clone, Copy)]
pub struct Factor {
    pub view: SharedView,
    pub rows: u32,
    /// It fills the tile, its depth is a multiple of 16, and its lines are aligned to 16 bytes.
    pub padded: bool,
    /// The view holds the conjugate.
    pub conjugated: Conjugated,
}

impl Factor {
    pub fn exact(view: SharedView, rows: u32) -> Self {
        Self { view, rows, padded: false, conjugated: Conjugated::NO }
    }

    fn load<T: Number>(self, address: u32) -> T {
        self.view.load::<T>(address).conj_if(self.conjugated.is_set())
    }

    /// The address of row `i`. The tile's spare rows repeat the last, and their sums are dropped.
    fn row_address(self, i: u32) -> u32 {
        self.view.row_address(if self.padded { i } else { i.min(self.rows - 1) })
    }
}

pub trait Sums: Sized {
    type Number: Number;
    type Team: Team;
    const ROWS: u32;
    const COLUMNS: u32;
    const CAPABILITY: u32 = TURING;

    fn zero() -> Self;

    /// Adds A Bᵀ, over the first `depth` columns.
    fn add_product(&mut self, a: Factor, b: Factor, depth: u32);

    /// Shows `body` the row, the column and the value of each of this lane's sums.
    fn for_each(&mut self, body: impl FnMut(u32, u32, &mut Self::Number));

    /// [`for_each`](Self::for_each), within the first `rows` and `columns`.
    fn for_each_within(
        &mut self,
        rows: u32,
        columns: u32,
        mut body: impl FnMut(u32, u32, &mut Self::Number),
    ) {
        // If rustc saw that the two are equal, it would keep max(i, j) in a register for every sum.
        let columns = opaque(columns);
        self.for_each(|i, j, sum| {
            if (i < rows) & (j < columns) {
                body(i, j, sum);
            }
        });
    }

    fn product(a: Factor, b: Factor, depth: u32) -> Self {
        let mut sums = Self::zero();
        sums.add_product(a, b, depth);
        sums
    }
}

/// The geometry of a kernel that takes `format` and keeps its sums in `M`.
pub const fn geometry<M: Sums>(format: Format, scratch: u32) -> Geometry {
    Geometry {
        format,
        rows: M::ROWS,
        columns: M::COLUMNS,
        team: M::Team::SIZE,
        scratch,
        repeats: M::Team::IN_ONE_WARP && M::ROWS * M::COLUMNS * format.bytes() as u32 <= 64 * M::Team::SIZE,
        capability: M::CAPABILITY,
    }
}

/// A team of `DOWN` by `ACROSS` whole warps, for the tensor cores.
pub struct Warps<const DOWN: u32, const ACROSS: u32>;

impl<const DOWN: u32, const ACROSS: u32> Team for Warps<DOWN, ACROSS> {
    const DOWN: u32 = WARP;
    const ACROSS: u32 = DOWN * ACROSS;
}

impl<const DOWN: u32, const ACROSS: u32> Warps<DOWN, ACROSS> {
    /// Where this warp's part starts, when each has `rows` by `columns`.
    fn origin(rows: u32, columns: u32) -> (u32, u32) {
        (Self::column() % DOWN * rows, Self::column() / DOWN * columns)
    }
}

/// The lane's g and t in the tensor cores' layout.
fn group_and_member() -> (u32, u32) {
    (lane_id() / 4, lane_id() % 4)
}

/// Shows `body` a lane's four sums of the 16x8 block at (`i`, `j`).
fn for_each_in_block<T>(sums: &mut [T; 4], i: u32, j: u32, body: &mut impl FnMut(u32, u32, &mut T)) {
    let (g, t) = group_and_member();
    for index in 0..4 {
        body(i + g + index as u32 / 2 * 8, j + 2 * t + index as u32 % 2, &mut sums[index]);
    }
}
