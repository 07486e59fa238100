//! A tile whose lanes hold whole rows, so that whatever multiplies it from the right needs no exchange.

use core::array;
use core::marker::PhantomData;

use crate::arch::warp::{warp_reduce, warp_shuffle_idx};
use crate::arch::{choose, stay_rolled};
use crate::layout::pack::Pack;
use crate::layout::team::Team;
use crate::layout::view::SharedView;
use crate::layout::work_area::List;
use crate::number::Number;

/// `rows[r]` is row `L::dealt_row(r)`. The rows and columns that pad it are zero.
pub struct RowTile<T, L, const R: usize, const N: usize> {
    pub rows: [[T; N]; R],
    team: PhantomData<L>,
}

/// What the steps of a quarter of the columns work on. Code is unrolled over these, and not over the steps.
#[derive(Clone, Copy)]
pub struct Corner {
    /// The first of a lane's rows.
    row: usize,
    column: usize,
    width: usize,
}

impl Corner {
    pub const COUNT: usize = 4;

    pub fn steps(self, n: u32) -> core::ops::Range<u32> {
        self.column as u32..n.min((self.column + self.width) as u32)
    }

    pub fn with_all_rows(self) -> Self {
        Self { row: 0, ..self }
    }

    pub fn with_all_columns(self) -> Self {
        Self { column: 0, ..self }
    }
}

impl<T: Number, L: Team, const R: usize, const N: usize> RowTile<T, L, R, N> {
    pub fn corner(index: usize) -> Corner {
        let width = N / Corner::COUNT;
        Corner { row: index * width / L::DOWN as usize, column: index * width, width }
    }

    pub fn from_fn(element: impl Fn(u32, usize) -> T) -> Self {
        Self { rows: array::from_fn(|r| array::from_fn(|j| element(L::dealt_row(r), j))), team: PhantomData }
    }

    pub fn identity() -> Self {
        Self::from_fn(|i, j| if i == j as u32 { T::ONE } else { T::ZERO })
    }

    /// If `hermitian`, only the lower triangle is read, and of the diagonal the real parts.
    pub fn load(view: SharedView, rows: u32, columns: u32, hermitian: bool) -> Self {
        Self::from_fn(|i, j| {
            let (row, column) = (i.min(rows - 1), (j as u32).min(columns - 1));
            let is_mirrored = hermitian & (column > row);
            let value = T::load_shared(if is_mirrored { view.at(column, row) } else { view.at(row, column) });
            let value = value.conj_if(is_mirrored).real_if(hermitian & (row == column));
            if (i < rows) & ((j as u32) < columns) { value } else { T::ZERO }
        })
    }

    /// Column j goes to the place, and takes the factor, that the lane with row j has for that row.
    pub fn store(&self, view: SharedView, rows: u32, columns: u32, places: [u32; R], factors: [T::Real; R]) {
        for j in 0..N {
            let place = warp_shuffle_idx(places[j / L::DOWN as usize], j as u32, L::DOWN);
            let factor = L::from_row(factors[j / L::DOWN as usize], j as u32);
            for r in 0..R {
                if (L::dealt_row(r) < rows) & (place < columns) {
                    self.rows[r][j].times(factor).store_shared(view.at(L::dealt_row(r), place));
                }
            }
        }
    }

    /// Hands `take` this lane's elements of the first `columns` of `self` diag(w) `right`ᴴ, with their places.
    ///
    /// The lane with row l has weight l.
    pub fn weighted(
        &self,
        weights: [T::Real; R],
        right: &Self,
        columns: u32,
        mut take: impl FnMut(u32, u32, T),
    ) {
        for held in 0..R {
            let row: [T; N] = array::from_fn(|l| {
                right.rows[held][l].conj().times(L::from_row(weights[l / L::DOWN as usize], l as u32))
            });
            for j in held as u32 * L::DOWN..columns.min((held as u32 + 1) * L::DOWN) {
                stay_rolled();
                let mut sums = [T::ZERO; R];
                for l in 0..N {
                    let element = L::from_row(row[l], j);
                    (0..R).for_each(|r| sums[r] = self.rows[r][l].fma(element, sums[r]));
                }
                (0..R).for_each(|r| take(L::dealt_row(r), j, sums[r]));
            }
        }
    }

    pub fn for_each(&mut self, mut visit: impl FnMut(&mut T)) {
        (0..R * N).for_each(|index| visit(&mut self.rows[index / N][index % N]));
    }

    /// The diagonal in the lane's rows.
    pub fn diagonal(&self) -> [T; R] {
        array::from_fn(|r| {
            let first = r * L::DOWN as usize;
            let pick = |own, j: usize| choose(L::dealt_row(r) == j as u32, self.rows[r][j], own);
            (first + 1..first + L::DOWN as usize).fold(self.rows[r][first], pick)
        })
    }

    /// The lane with row l has the factors of row l and of column l.
    pub fn scale_rows_and_columns(&mut self, of_rows: [T::Real; R], of_columns: [T::Real; R]) {
        for j in 0..N {
            let factor = L::from_row(of_columns[j / L::DOWN as usize], j as u32);
            (0..R).for_each(|r| self.rows[r][j] = self.rows[r][j].times(of_rows[r] * factor));
        }
    }

    pub fn scale_both_sides(&mut self, factors: [T::Real; R]) {
        self.scale_rows_and_columns(factors, factors);
    }

    /// The lane's part of column `k`, which is a step of the `corner`.
    pub fn column(&self, corner: Corner, k: u32) -> [T; R] {
        Self::in_rows(corner, |r| {
            let pick = |own, j| choose(k == j as u32, self.rows[r][j], own);
            (corner.column + 1..corner.column + corner.width).fold(self.rows[r][corner.column], pick)
        })
    }

    /// Likewise the conjugate of row `k`, dealt out as a column is. It passes through the `line`.
    pub fn row(&self, corner: Corner, k: u32, line: List<T>) -> [T; R] {
        let len = Pack::<T>::LEN as usize;
        for r in corner.row..=(corner.column + corner.width - 1) / L::DOWN as usize {
            if L::dealt_row(r) == k {
                for index in corner.column / len..N / len {
                    line.set_pack(
                        index as u32,
                        Pack::from_fn(|place| self.rows[r][index * len + place as usize]),
                    );
                }
            }
        }
        L::sync();
        Self::in_rows(corner, |r| line.get(L::dealt_row(r).max(corner.column as u32)).conj())
    }

    /// Each row times the vector in `line`.
    pub fn times(&self, corner: Corner, line: List<T>) -> [T; R] {
        let mut sums = [T::ZERO; R];
        Self::along(corner, line, |r, j, element| sums[r] = self.rows[r][j].fma(element, sums[r]));
        sums
    }

    /// Adds to each row its weight times the conjugate of the vector in `line`.
    pub fn add(&mut self, corner: Corner, weights: [T; R], line: List<T>) {
        Self::along(corner, line, |r, j, element| {
            self.rows[r][j] = weights[r].fma(element.conj(), self.rows[r][j])
        });
    }

    /// The same for all columns, and with the vector as it is.
    pub fn add_row(&mut self, weights: [T; R], line: List<T>) {
        Self::along(Self::corner(0), line, |r, j, element| {
            self.rows[r][j] = weights[r].fma(element, self.rows[r][j])
        });
    }

    /// Multiplies by I + `weights` vᴴ from the left.
    pub fn add_from_left(&mut self, corner: Corner, weights: [T; R], v: [T; R]) {
        for j in corner.column..N {
            let sum = Self::dot(corner, v, array::from_fn(|r| self.rows[r][j]));
            (corner.row..R).for_each(|r| self.rows[r][j] = weights[r].fma(sum, self.rows[r][j]));
        }
    }

    /// aᴴ b.
    #[track_caller]
    pub fn dot(corner: Corner, a: [T; R], b: [T; R]) -> T {
        let own = (corner.row + 1..R)
            .fold(a[corner.row].conj() * b[corner.row], |sum, r| a[r].conj().fma(b[r], sum));
        warp_reduce(own, L::DOWN, |a, b| a + b)
    }

    /// Element `i` of a column, or zero past its end.
    #[track_caller]
    pub fn element(corner: Corner, column: [T; R], i: u32) -> T {
        L::from_row((corner.row..R).fold(T::ZERO, |own, r| choose(L::dealt_row(r) == i, column[r], own)), i)
    }

    fn in_rows(corner: Corner, element: impl Fn(usize) -> T) -> [T; R] {
        array::from_fn(|r| if r < corner.row { T::ZERO } else { element(r) })
    }

    fn along(corner: Corner, line: List<T>, mut visit: impl FnMut(usize, usize, T)) {
        let len = Pack::<T>::LEN as usize;
        for index in corner.column / len..N / len {
            let pack = line.pack(index as u32);
            for j in corner.column.max(index * len)..(index + 1) * len {
                (corner.row..R).for_each(|r| visit(r, j, pack.get((j % len) as u32)));
            }
        }
    }
}
