//! A v = w B v as a plain Hermitian problem, in registers: LAPACK's `hegs2`.
//!
//! With S B S = L D Lᴴ and X = S L⁻ᴴ / √D, that is the problem of Xᴴ A X, and X times its vectors are the pencil's.
//! S brings B's diagonal near 1 by powers of two, so nothing overflows unless a result does.

use core::array;
use core::marker::PhantomData;

use super::scratch::Scratch;
use crate::abi::decomposition::LEVEL;
use crate::algorithms::cholesky::cholesky_status;
use crate::arch::choose;
use crate::layout::team::Team;
use crate::layout::tile::RowTile;
use crate::layout::work_area::{List, Shared};
use crate::number::real::root_and_reciprocal;
use crate::number::scale::{magnitude, power_of_two, scale_exponent_for};
use crate::number::{Number, Real};

/// A power of two near 1 / √`element`. The product of any two is a normal number.
fn balancing<T: Real>(element: T) -> T {
    let most = if T::WIDE { f64::MAX_EXP } else { f32::MAX_EXP } / 2 - 1;
    let exponent = scale_exponent_for::<T>(magnitude(element)).map_or(0, |exponent| exponent - LEVEL);
    power_of_two((exponent >> 1).clamp(-most, most))
}

/// What a team keeps of B: L's columns below the diagonal in shared memory, and S and 1 / √D of each lane's rows.
pub struct Metric<T: Number, L, const R: usize, const N: usize> {
    columns: u32,
    scales: [T::Real; R],
    reciprocal_roots: [T::Real; R],
    team: PhantomData<L>,
}

impl<T: Number, L: Team, const R: usize, const N: usize> Metric<T, L, R, N> {
    /// The identity's, whose columns are yet to be written at this address.
    pub fn at(columns: u32) -> Self {
        Self { columns, scales: [T::Real::ONE; R], reciprocal_roots: [T::Real::ONE; R], team: PhantomData }
    }

    fn column(&self, k: u32) -> List<T> {
        List::new(Shared(self.columns + k * N as u32 * T::BYTES))
    }

    /// It gives Cholesky's status.
    pub fn factor(&mut self, b: &mut RowTile<T, L, R, N>, n: u32) -> i32 {
        self.scales = b.diagonal().map(|element| balancing(element.re()));
        b.scale_both_sides(self.scales);
        let mut pivots = [T::Real::ONE; R];
        RowTile::<T, L, R, N>::for_each_step(n, |corner, k| {
            let column = b.column(corner, k);
            let pivot = RowTile::<T, L, R, N>::element(corner, column, k).re();
            let reciprocal_root = root_and_reciprocal(pivot).1;
            let in_row_k =
                |value, own: [T::Real; R]| array::from_fn(|r| choose(L::dealt_row(r) == k, value, own[r]));
            (pivots, self.reciprocal_roots) =
                (in_row_k(pivot, pivots), in_row_k(reciprocal_root, self.reciprocal_roots));
            let below: [T; R] = array::from_fn(|r| if L::dealt_row(r) > k { column[r] } else { T::ZERO });
            let multipliers = below.map(|element| element.times(reciprocal_root).times(reciprocal_root));
            let line = RowTile::<T, L, R, N>::published(multipliers, self.column(k));
            b.add(corner, below.map(|element| -element), line);
        });
        cholesky_status::<_, L, R>(pivots)
    }

    /// A becomes Xᴴ A X.
    pub fn reduce(&self, a: &mut RowTile<T, L, R, N>, scratch: Scratch<T, N>, n: u32) {
        a.scale_both_sides(self.scales);
        RowTile::<T, L, R, N>::for_each_step(n, |corner, k| {
            // With L's column l, and q = a_kk l / 2 - A e_k, the matrix gains q lᴴ + l qᴴ.
            let (column, line) = (a.column(corner.with_all_rows(), k), self.column(k));
            let half = T::real(RowTile::<T, L, R, N>::element(corner, column, k).re() * T::Real::of(0.5));
            let l: [T; R] = array::from_fn(|r| line.get(L::dealt_row(r)));
            let q = array::from_fn(|r| half.fma(l[r], -column[r]));
            let passed = RowTile::<T, L, R, N>::published(q, scratch.passage());
            a.add(corner.with_all_rows(), q, line);
            a.add(corner.with_all_columns(), l, passed);
            L::sync();
        });
        a.scale_both_sides(self.reciprocal_roots);
    }

    /// X.
    pub fn basis(&self, n: u32) -> RowTile<T, L, R, N> {
        let mut x = RowTile::<T, L, R, N>::identity();
        RowTile::<T, L, R, N>::for_each_step(n, |corner, k| {
            let column = x.column(corner.with_all_rows(), k);
            x.add(corner.with_all_rows(), column.map(|element| -element), self.column(k));
        });
        x.scale_rows_and_columns(self.scales, self.reciprocal_roots);
        x
    }
}
