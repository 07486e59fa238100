use core::array;
use core::marker::PhantomData;

use crate::abi::Geometry;
use crate::arch::math::Instructions;
use crate::arch::memory::{Chunk, Word};
use crate::arch::opaque;
use crate::arch::warp::{WARP, warp_vote_ballot};
use crate::layout::team::{Relay, Team};
use crate::layout::view::SharedView;
use crate::number::{Number, Peak, Real};

/// A full matrix for elimination, whose columns roll through the registers.
///
/// Each lane has `C` consecutive columns, and every step moves them one register down. Column k is
/// therefore in register 0 at step k, and the loop over the steps needs no unrolling.
pub struct RollingTile<T, L, const R: usize, const C: usize> {
    values: [[T; C]; R],
    relay: Relay,
    team: PhantomData<L>,
}

impl<T: Number, L: Team, const R: usize, const C: usize> RollingTile<T, L, R, C> {
    const WIDTH: u32 = C as u32 * L::ACROSS;
    const RELAY_BYTES: u32 = Relay::bytes::<T, L>(R);

    /// The scratch holds the relay, then a table of one word a column. An odd number of chunks keeps
    /// the tables of a warp's teams in different banks.
    pub const GEOMETRY: Geometry = {
        assert!(R as u32 * L::DOWN >= Self::WIDTH && R <= 6);
        let scratch = Self::RELAY_BYTES + Chunk::BYTES * (Self::WIDTH.div_ceil(4) | 1);
        Geometry {
            rows: Self::WIDTH,
            columns: Self::WIDTH,
            team: L::SIZE,
            scratch,
            repeats: L::SIZE == 1,
            ..Geometry::unbounded(T::FORMAT)
        }
    };

    /// The address of the table in a team's `scratch`.
    pub fn table(scratch: u32) -> u32 {
        scratch + Self::RELAY_BYTES
    }

    /// Padding repeats the last row and the last columns.
    pub fn load(view: SharedView, n: u32, scratch: u32) -> Self {
        let rows: [u32; R] = array::from_fn(|r| opaque(view.row_address(L::dealt_row(r).min(n - 1))));
        let (mut values, first) = ([[T::ZERO; C]; R], L::column() * C as u32);
        let has_chunks = |view: SharedView, bytes: u32| {
            L::SIZE > 1 && (C as u32 * bytes).is_multiple_of(Chunk::BYTES) && view.has_chunks(n, bytes)
        };
        let by_chunks = |view: SharedView, values: &mut [[T; C]; R]| {
            let len = Chunk::BYTES as usize / view.format.bytes();
            let offsets: [u32; C] = view.column_offsets(first, len as u32, n - len as u32);
            for index in 0..C / len {
                for r in 0..R {
                    let chunk = Chunk::load_shared(rows[r] + offsets[index]);
                    (0..len).for_each(|c| values[r][index * len + c] = view.of_chunk(chunk, c));
                }
            }
        };
        if !T::widens(view.format) && has_chunks(view, T::BYTES) {
            by_chunks(view.holding(T::FORMAT), &mut values);
        } else {
            view.specialise::<T, _>(|view| {
                if T::widens(view.format) && has_chunks(view, 2) {
                    return by_chunks(view, &mut values);
                }
                let offsets: [u32; C] = view.column_offsets(first, 1, n - 1);
                (0..C).for_each(|c| (0..R).for_each(|r| values[r][c] = view.load(rows[r] + offsets[c])));
            });
        }
        Self { values, relay: Relay::new::<T, L>(scratch, R), team: PhantomData }
    }

    /// Whether this lane has column `k`.
    pub fn holds_column(k: u32) -> bool {
        L::ACROSS == 1 || L::column() == k / C as u32
    }

    /// This lane's rows of column `k`, at step `k`.
    pub fn column(&mut self, k: u32) -> [T; R] {
        self.relay.column::<T, L, R>(array::from_fn(|r| self.values[r][0]), 0, k / C as u32 % L::ACROSS)
    }

    /// Runs `body` on row number `i`, which is the same throughout the team.
    ///
    /// Registers cannot be indexed, so reading a row takes a choice for each element. Where the whole
    /// warp wants one register, it branches instead, to a copy of `body` in which that is a constant.
    pub fn specialise_row(i: u32, mut body: impl FnMut(u32)) {
        let in_register = |r: u32| r.min(R as u32 - 1) * L::DOWN + i % L::DOWN;
        if L::SIZE < WARP {
            // Two teams agree half the time, which pays unless the tile leaves no registers for the
            // copies. For `f64` any branch pays: without one, ptxas rolls the tile by moves.
            let either = L::SIZE == WARP / 2 && R == 2 && C < 32;
            if !(either || T::BYTES > 4 && L::SIZE > 1) {
                return body(i);
            }
            return match warp_vote_ballot(i < L::DOWN) {
                u32::MAX => body(in_register(0)),
                0 if either => body(in_register(1)),
                _ => body(i),
            };
        }
        let mut branch = |r: u32| body(in_register(r));
        match i / L::DOWN {
            0 if R > 1 => branch(0),
            1 if R > 2 => branch(1),
            2 if R > 3 => branch(2),
            3 if R > 4 => branch(3),
            4 if R > 5 => branch(4),
            _ => branch(R as u32 - 1),
        }
    }

    /// This lane's columns of row `i`.
    pub fn row(&self, i: u32) -> [T; C] {
        array::from_fn(|c| {
            L::from_row(L::in_register_of::<T, R>(array::from_fn(|r| self.values[r][c]), i), i)
        })
    }

    /// Ends step `k`: subtracts `multipliers` times `row`, replaces column `k`, and rolls.
    ///
    /// `flushes` is that of [`Number::less_product`].
    pub fn eliminate(
        &mut self,
        k: u32,
        multipliers: [T; R],
        row: [T; C],
        replacement: [T; R],
        flushes: bool,
    ) {
        let updated = |values: &[[T; C]; R], r: usize, c: usize| {
            values[r][c].less_product(multipliers[r], row[c], flushes)
        };
        let last: [T; R] =
            array::from_fn(
                |r| if Self::holds_column(k) { replacement[r] } else { updated(&self.values, r, 0) },
            );
        for c in 1..C {
            (0..R).for_each(|r| self.values[r][c - 1] = updated(&self.values, r, c));
        }
        (0..R).for_each(|r| self.values[r][C - 1] = last[r]);
    }

    pub fn scale_rows(&mut self, factors: [T; R]) {
        self.values = array::from_fn(|r| array::from_fn(|c| self.values[r][c] * factors[r]));
    }

    /// Whether all this lane's magnitudes are below `limit`, and so none is NaN.
    pub fn is_all_below(&self, limit: T::Real) -> bool {
        (0..R).fold(true, |all, r| (0..C).fold(all, |all, c| all & self.values[r][c].is_below(limit)))
    }

    /// The same after `n` steps, but for the columns of padding.
    pub fn is_below(&self, limit: T::Real, n: u32) -> bool {
        let column = |c: usize| (0..R).fold(true, |all, r| all & self.values[r][c].is_below(limit));
        (0..C).fold(0, |beyond, c| beyond | u32::from(!column(c)) << c) & !Self::padding(n) == 0
    }

    /// The team's largest magnitude, as a [`Peak`] gives it, but infinite for NaN.
    pub fn largest(&mut self) -> T::Real {
        let own = Peak::of(&self.values).get();
        self.relay.largest::<_, L>(if own.is_finite() { own } else { T::Real::INFINITY })
    }

    /// Whether a `row` at step `k` is below `limit` in the columns that are yet to be finished.
    pub fn is_row_below(row: [T; C], k: u32, limit: T::Real) -> bool {
        (0..C).fold(0, |beyond, c| beyond | u32::from(!row[c].is_below(limit)) << c) & Self::padding(k) == 0
    }

    /// Bit c says that register c has a column from `n` on, after `n` steps.
    fn padding(n: u32) -> u32 {
        let (columns, roll) = (n.saturating_sub(L::column() * C as u32).min(C as u32), n % C as u32);
        let unrolled = (1u64 << C) - (1 << columns);
        ((unrolled << C | unrolled) >> roll) as u32
    }

    /// Not finite if any of this lane's elements is not, or if two of them are huge. It takes half
    /// the instructions of a comparison for each.
    pub fn sum_of_products(&self) -> T {
        let row = |row: &[T; C]| (0..C.div_ceil(2)).fold(T::ZERO, |sum, c| row[c].fma(row[C - 1 - c], sum));
        (1..R).fold(row(&self.values[0]), |sum, r| sum + row(&self.values[r]))
    }

    /// The 1-norm over n, which cannot overflow, of the tile as loaded or, if `inverted`, after n steps.
    pub fn mean_norm(&mut self, n: u32, inverted: bool) -> T::Real {
        let weight = T::Real::of_f32(n as f32).rough_reciprocal();
        let weights: [_; R] = array::from_fn(|r| if L::dealt_row(r) < n { weight } else { T::Real::ZERO });
        // As loaded, padding only repeats other columns.
        let padding = if inverted { Self::padding(n) } else { 0 };
        let means = array::from_fn(|c| {
            let mean =
                (0..R).fold(T::Real::ZERO, |mean, r| self.values[r][c].modulus_times_plus(weights[r], mean));
            if padding >> c & 1 != 0 { T::Real::ZERO } else { mean }
        });
        self.relay.largest::<_, L>(L::largest_total::<_, C>(means))
    }

    /// After `n` steps, undoes the pivoting while storing, if `wanted`.
    ///
    /// The row that was the pivot of step k becomes row k, and column k takes that row's number.
    /// `steps` has each row's step, and a padding row's own number.
    pub fn store_unpivoted(&self, view: SharedView, n: u32, steps: [u32; R], scratch: u32, wanted: bool) {
        // A lane with whole rows has rolled its padding to the front, and can store it where a later
        // column will overwrite it. Other lanes must skip theirs.
        let padding = if L::ACROSS == 1 { 0 } else { u32::MAX };
        let (table, columns) = (Self::table(scratch), C as u32);
        if wanted && L::column() == 0 {
            for r in 0..R {
                let (i, k) = (L::dealt_row(r), steps[r]);
                let rolled = k / columns * columns + (k + columns * n - n) % columns;
                if k < Self::WIDTH {
                    (if i < n { i * view.column } else { padding }).store_shared(table + 4 * rolled);
                }
            }
        }
        L::sync();
        if !wanted {
            return;
        }
        let own = table + 4 * L::column() * columns;
        let in_chunks = if L::ACROSS == 1 || C.is_multiple_of(4) { C / 4 * 4 } else { 0 };
        let rows: [u32; R] = array::from_fn(|r| opaque(view.row_address(steps[r])));
        view.specialise::<T, _>(|view| {
            let mut offsets = Chunk::default();
            for c in 0..C {
                if c >= in_chunks {
                    offsets[c % 4] = u32::load_shared(own + 4 * c as u32);
                } else if c % 4 == 0 {
                    offsets = Chunk::load_shared(own + 4 * c as u32);
                }
                for r in 0..R {
                    if (steps[r] < n) & (L::ACROSS == 1 || offsets[c % 4] != padding) {
                        view.store(rows[r] + offsets[c % 4], self.values[r][c]);
                    }
                }
            }
        });
    }
}
