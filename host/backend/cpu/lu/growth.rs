//! Seeing and curing pivot growth, by the rules of [`growth`](warpmat_kernels::abi::growth).

use pulp::Arch;
use warpmat_kernels::abi::growth::{LARGEST_WITHOUT_GROWTH, limit, shuffle};
use warpmat_kernels::abi::{PIVOT_GROWTH, SUCCESS};

use crate::backend::cpu::lanes::{Kernel, Lanes, dispatch};
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::MAX_WIDTH;
use crate::backend::cpu::verdicts::Verdicts;

pub fn can_grow(n: usize) -> bool {
    n > LARGEST_WITHOUT_GROWTH as usize
}

/// Each lane's largest magnitude among some parts, or NaN if one is not finite.
#[derive(Clone, Copy, Default)]
pub struct Peaks(pub [f64; MAX_WIDTH]);

impl Peaks {
    pub fn of<T: Number>(tile: &Tile<T>) -> Self {
        Self::among(tile, [tile.values()].into_iter())
    }

    /// On and above the diagonal.
    pub fn of_upper<T: Number>(tile: &Tile<T>) -> Self {
        let columns = tile.values().chunks_exact(tile.stride * tile.width).enumerate();
        Self::among(tile, columns.map(|(j, column)| &column[..(j + 1) * tile.width]))
    }

    fn among<'a, T: Number>(tile: &Tile<T>, runs: impl Iterator<Item = &'a [T]>) -> Self {
        let mut peaks = Self::default();
        dispatch(Arch::new(), Search { runs, width: tile.width, peaks: &mut peaks });
        peaks
    }

    /// Fails the lanes in which U's, which these are, have outgrown those `of_a`.
    pub fn check_growth(&self, of_a: &Self, n: usize, verdicts: &mut Verdicts) {
        let limit = f64::from(limit(n as u32));
        verdicts.judge(|lane| if self.0[lane] <= limit * of_a.0[lane] { SUCCESS } else { PIVOT_GROWTH });
    }
}

struct Search<'a, I> {
    runs: I,
    /// That of a vector, or 1.
    width: usize,
    peaks: &'a mut Peaks,
}

impl<'a, T: Number, I: Iterator<Item = &'a [T]>> Kernel<T::Part> for Search<'_, I> {
    #[inline(always)]
    fn run<L: Lanes<Number = T::Part>>(self, lanes: L) {
        // Four searches hide each other's latency. A sum of zeros stays one unless a term is not finite.
        let zero = lanes.splat(0.0);
        let mut searches = [(zero, zero); 4];
        for run in self.runs {
            for chunk in bytemuck::cast_slice(run).chunks(searches.len() * L::WIDTH) {
                for ((peak, sum), values) in searches.iter_mut().zip(chunk.chunks(L::WIDTH)) {
                    let magnitude = lanes.abs(lanes.load(values));
                    *peak = lanes.select(lanes.greater(magnitude, *peak), magnitude, *peak);
                    *sum = lanes.mul_add(magnitude, zero, *sum);
                }
            }
        }
        let (mut peak, mut sum) = (zero, zero);
        for search in searches {
            peak = lanes.select(lanes.greater(search.0, peak), search.0, peak);
            sum = lanes.mul_add(search.1, zero, sum);
        }
        let found = [lanes.mul_add(sum, zero, peak)];
        for (i, part) in bytemuck::cast_slice::<_, T::Part>(&found).iter().enumerate() {
            let peak = &mut self.peaks.0[if self.width == 1 { 0 } else { i / T::PARTS }];
            if part.re() > *peak || part.re().is_nan() {
                *peak = part.re();
            }
        }
    }
}

pub fn shuffle_columns<T: Number>(tile: &mut Tile<T>, lane: usize) {
    for (k, other) in shuffle(tile.columns as u32) {
        (0..tile.rows).for_each(|i| exchange(tile, lane, [(i, k as usize), (i, other as usize)]));
    }
}

/// Makes A's solution, or inverse, from the shuffled matrix's.
pub fn unshuffle_rows<T: Number>(tile: &mut Tile<T>, lane: usize) {
    for j in 0..tile.columns {
        for (k, other) in shuffle(tile.rows as u32).rev() {
            exchange(tile, lane, [(k as usize, j), (other as usize, j)]);
        }
    }
}

fn exchange<T: Number>(tile: &mut Tile<T>, lane: usize, [(i, j), (k, l)]: [(usize, usize); 2]) {
    let (first, second) = (tile.get(lane, i, j), tile.get(lane, k, l));
    tile.set(lane, i, j, second);
    tile.set(lane, k, l, first);
}

/// Fails the lanes of kept `factors` in which a pivot has outgrown its column of A, which is formed from them.
///
/// The first pivot is an element of A, and clears nearly every other. One more element clears most of the rest.
pub fn check_factors<T: Number>(factors: &Tile<T>, is_transposed: bool, verdicts: &mut Verdicts) {
    let n = factors.rows;
    let share = f64::from(limit(n as u32)).recip();
    let is_suspect = |pivots: &[T]| {
        let beside_first = pivots.iter().zip(factors.across(0, 0));
        beside_first.fold(false, |any, (pivot, first)| any | (pivot.size() * share > first.size()))
    };
    if !can_grow(n) || !factors.diagonals().any(is_suspect) {
        return;
    }
    verdicts.judge(|lane| {
        let lu = |i, j| if is_transposed { factors.get(lane, j, i) } else { factors.get(lane, i, j) };
        let in_a = |i: usize, j: usize| {
            (0..i.min(j + 1))
                .fold(if i <= j { lu(i, j) } else { T::real(0.0) }, |sum, k| sum + lu(i, k) * lu(k, j))
        };
        let has_outgrown = |j: usize| {
            let floor = lu(j, j).size() * share;
            floor > lu(0, 0).size() && (j..n).chain(0..j).all(|i| in_a(i, j).size() < floor)
        };
        if (0..n).any(has_outgrown) { PIVOT_GROWTH } else { SUCCESS }
    });
}
