//! A tile whose columns are dealt out in turn too, for algorithms that finish one column after another.

use core::array;
use core::marker::PhantomData;

use crate::arch::warp::warp_reduce;
use crate::layout::team::Team;
use crate::layout::view::SharedView;
use crate::number::Number;

/// `columns[c][r]` is row `L::dealt_row(r)` of column `L::dealt_column(c)`. The rows that pad it are zero.
pub struct ColumnTile<T, L, const R: usize, const C: usize> {
    pub columns: [[T; R]; C],
    team: PhantomData<L>,
}

impl<T: Number, L: Team, const R: usize, const C: usize> ColumnTile<T, L, R, C> {
    pub fn zero() -> Self {
        Self { columns: [[T::ZERO; R]; C], team: PhantomData }
    }

    pub fn load(view: SharedView, rows: u32, columns: u32) -> Self {
        let offsets: [u32; C] = view.column_offsets(L::column(), L::ACROSS, columns - 1);
        let mut tile = Self::zero();
        for r in 0..R {
            let (row, is_padding) =
                (view.row_address(L::dealt_row(r).min(rows - 1)), L::dealt_row(r) >= rows);
            for c in 0..C {
                let value = T::load_shared(row + offsets[c]);
                tile.columns[c][r] = if is_padding { T::ZERO } else { value };
            }
        }
        tile
    }

    /// Writes what `element` makes of each value, its row and which of the lane's columns it is in.
    pub fn store(
        &self,
        view: SharedView,
        rows: u32,
        columns: u32,
        mut element: impl FnMut(T, u32, usize) -> T,
    ) {
        for r in 0..R {
            let i = L::dealt_row(r);
            let values: [T; C] = array::from_fn(|c| element(self.columns[c][r], i, c));
            for c in 0..C {
                if (i < rows) & (L::dealt_column(c) < columns) {
                    values[c].store_shared(view.at(i, L::dealt_column(c)));
                }
            }
        }
    }

    /// The first of a lane's rows that can lie on or below the diagonal, in its column `c`.
    pub const fn first_row(c: usize) -> usize {
        c * L::ACROSS as usize / L::DOWN as usize
    }

    /// Whether a lane's row `r` can lie on or above the diagonal, in its column `c`.
    pub const fn reaches_diagonal(r: usize, c: usize) -> bool {
        r * (L::DOWN as usize) < (c + 1) * L::ACROSS as usize
    }

    /// aᴴ b, from each lane's row `first` on.
    #[track_caller]
    pub fn dot(a: [T; R], b: [T; R], first: usize) -> T {
        let own = (0..R).fold(T::ZERO, |sum, r| match r {
            _ if r < first => sum,
            _ if r == first => a[r].conj() * b[r],
            _ => a[r].conj().fma(b[r], sum),
        });
        warp_reduce(own, L::DOWN, |a, b| a + b)
    }
}
