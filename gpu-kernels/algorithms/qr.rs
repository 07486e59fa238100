//! Householder QR in registers.
//!
//! R takes the place of A, with the reflections' vectors below it. Once R is stored, Q takes the place
//! of both. Reflections are linear, so each column has a scale of its own.
//!
//! The code is unrolled over a lane's columns, and each copy serves as many steps as the team is wide.

use core::array;
use core::marker::PhantomData;

use crate::Program;
use crate::abi::decomposition::TileQrArgs;
use crate::abi::{Geometry, NOT_FINITE, SUCCESS, Staged};
use crate::arch::warp::warp_reduce;
use crate::arch::{choose, stay_rolled};
use crate::layout::image::{Image, strided};
use crate::layout::stage::{Slot, Span};
use crate::layout::team::{Relay, Team};
use crate::layout::tile::ColumnTile;
use crate::number::orthogonal::Reflection;
use crate::number::scale::{Scale, magnitude, shift_for};
use crate::number::{Number, Real};

pub struct TileQr<T, L, const R: usize, const C: usize>(PhantomData<(T, L)>);

/// A matrix on its way to R, and then to Q.
struct Factors<T, L, const R: usize, const C: usize> {
    tile: ColumnTile<T, L, R, C>,
    /// Of the reflection that cleared each of the lane's columns.
    heads: [T; C],
    factors: [T; C],
}

impl<T: Number, L: Team, const R: usize, const C: usize> Program for TileQr<T, L, R, C> {
    type Args = TileQrArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: R as u32 * L::DOWN,
        columns: C as u32 * L::ACROSS,
        team: L::SIZE,
        scratch: Relay::bytes::<T, L>(R),
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &TileQrArgs) {
        let &TileQrArgs { rows, columns, basis, .. } = args;
        let [a, r, q] = [args.a, args.r, args.q].map(|operand| Staged { format: T::FORMAT, ..operand });
        let (span, steps) = (Span::of_block(args.spans), rows.min(columns));
        let relay = |slot: Slot| Relay::new::<T, L>(slot.scratch::<L>(Self::GEOMETRY.scratch), R);
        let mut matrix =
            Factors::<T, L, R, C> { tile: ColumnTile::zero(), heads: [T::ZERO; C], factors: [T::ZERO; C] };
        let (mut shifts, mut fails) = ([0; C], false);

        // SAFETY: `a` is an operand.
        unsafe { span.load::<T>(&a) };
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            matrix.tile = ColumnTile::load(slot.image(&a), rows, columns);
            L::sync(); // the relay lies where the images do
            (shifts, fails) = matrix.scale();
            matrix.factor(&mut relay(slot), steps);
        });
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            let (scales, rows, mut largest) =
                (shifts.map(|shift| Scale::new(-shift)), if slot.live { basis } else { 0 }, 0);
            matrix.tile.store(slot.image(&r), rows, columns, |value, i, c| {
                let j = L::dealt_column(c);
                let value = if (i <= j) & (j < columns) { scales[c].apply(value) } else { T::ZERO };
                largest = largest.max(magnitude(value));
                value
            });
            fails = L::any(fails | (largest >= magnitude(T::Real::INFINITY)));
            Self::spoil_if(fails, slot.image(&r), rows, columns);
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { args.status.write(slot.index(), if fails { NOT_FINITE } else { SUCCESS }) };
            }
        });
        // SAFETY: `r` is an output.
        unsafe { span.store::<T>(&r) };
        if args.has_q {
            span.for_each::<L>(Self::GEOMETRY, |slot| {
                let rows = if slot.live { rows } else { 0 };
                matrix.multiply_out(&mut relay(slot), steps);
                L::sync();
                matrix.tile.store(slot.image(&q), rows, basis, |value, _, _| value);
                Self::spoil_if(fails, slot.image(&q), rows, basis);
            });
            // SAFETY: `q` is an output.
            unsafe { span.store::<T>(&q) };
        }
    }
}

impl<T: Number, L: Team, const R: usize, const C: usize> TileQr<T, L, R, C> {
    /// Each lane overwrites with NaN what it has stored itself.
    fn spoil_if(fails: bool, image: Image, rows: u32, columns: u32) {
        for i in strided(L::row(), if fails { rows } else { 0 }, L::DOWN) {
            stay_rolled();
            for j in strided(L::column(), columns, L::ACROSS) {
                stay_rolled();
                T::NAN.store_shared(image.at(i, j));
            }
        }
    }
}

impl<T: Number, L: Team, const R: usize, const C: usize> Factors<T, L, R, C> {
    /// Gives the exponent of each column's scale, and whether one has none, as it is not finite.
    fn scale(&mut self) -> ([i32; C], bool) {
        let mut fails = false;
        let shifts = array::from_fn(|c| {
            let own = (0..R).fold(0, |own, r| own.max(magnitude(self.tile.columns[c][r])));
            let shift = shift_for::<T::Real>(warp_reduce(own, L::DOWN, u32::max));
            let scale = Scale::new(shift.unwrap_or(0));
            self.tile.columns[c] = self.tile.columns[c].map(|value| scale.apply(value));
            fails |= shift.is_none();
            shift.unwrap_or(0)
        });
        (shifts, fails)
    }

    /// The steps whose columns are the lanes' column `c`.
    fn steps_of(c: usize, steps: u32) -> core::ops::Range<u32> {
        c as u32 * L::ACROSS..steps.min((c as u32 + 1) * L::ACROSS)
    }

    fn factor(&mut self, relay: &mut Relay, steps: u32) {
        for c in 0..C {
            let first = ColumnTile::<T, L, R, C>::first_row(c);
            for k in Self::steps_of(c, steps) {
                stay_rolled();
                let column = relay.column::<T, L, R>(self.tile.columns[c], first, k % L::ACROSS);
                let on_diagonal = |own, r| choose(Self::is_row(r, c, k), column[r], own);
                let own = (0..R)
                    .filter(|&r| r > first && Self::can_be_diagonal(r, c))
                    .fold(column[first], on_diagonal);
                let rest = Self::vector(column, c, k, T::ZERO);
                let Reflection { head, factor, image } = Reflection::new(
                    L::from_row(own, k),
                    ColumnTile::<T, L, R, C>::dot(rest, rest, first).re(),
                );
                self.reflect(Self::vector(column, c, k, head), factor, c, k + 1);

                let is_own = L::dealt_column(c) == k;
                (self.heads[c], self.factors[c]) =
                    if is_own { (head, factor) } else { (self.heads[c], self.factors[c]) };
                let old = self.tile.columns[c];
                self.tile.columns[c] =
                    array::from_fn(|r| if is_own & Self::is_row(r, c, k) { T::real(image) } else { old[r] });
            }
        }
    }

    /// Makes Q, from the last reflection to the first.
    fn multiply_out(&mut self, relay: &mut Relay, steps: u32) {
        let unit = |i, j| if i == j { T::ONE } else { T::ZERO };
        for c in (0..C).rev() {
            let (first, j) = (ColumnTile::<T, L, R, C>::first_row(c), L::dealt_column(c));
            let restart = |column: [T; R], now: bool| {
                array::from_fn(|r| match r {
                    _ if r < first => T::ZERO,
                    _ if now && Self::can_be_diagonal(r, c) => unit(L::dealt_row(r), j),
                    _ if now => T::ZERO,
                    _ => column[r],
                })
            };
            self.tile.columns[c] = restart(self.tile.columns[c], j >= steps);
            for k in Self::steps_of(c, steps).rev() {
                stay_rolled();
                let column = relay.column::<T, L, R>(self.tile.columns[c], first, k % L::ACROSS);
                let [head, factor] =
                    relay.column::<T, L, 2>([self.heads[c], self.factors[c]], 0, k % L::ACROSS);
                self.tile.columns[c] = restart(self.tile.columns[c], j == k);
                self.reflect(Self::vector(column, c, k, head), factor.conj(), c, k);
            }
        }
    }

    fn can_be_diagonal(r: usize, c: usize) -> bool {
        r >= ColumnTile::<T, L, R, C>::first_row(c) && ColumnTile::<T, L, R, C>::reaches_diagonal(r, c)
    }

    /// Whether the lane's row `r` is row `k`, of a step in its column `c`.
    fn is_row(r: usize, c: usize, k: u32) -> bool {
        Self::can_be_diagonal(r, c) & (L::dealt_row(r) == k)
    }

    /// `column` with `head` in row `k`, and zeros above.
    fn vector(column: [T; R], c: usize, k: u32, head: T) -> [T; R] {
        array::from_fn(|r| match L::dealt_row(r) {
            i if Self::can_be_diagonal(r, c) & (i < k) => T::ZERO,
            _ if Self::is_row(r, c, k) => head,
            _ => column[r],
        })
    }

    /// Multiplies the columns from `from` on by I + `factor` v vᴴ, in a step of the lanes' column `c`.
    fn reflect(&mut self, v: [T; R], factor: T, c: usize, from: u32) {
        let first = ColumnTile::<T, L, R, C>::first_row(c);
        for later in 0..C {
            if later < c {
                continue;
            }
            let old = self.tile.columns[later];
            let weight = factor * ColumnTile::<T, L, R, C>::dot(v, old, first);
            let weight = if later > c || L::dealt_column(c) >= from { weight } else { T::ZERO };
            self.tile.columns[later] =
                array::from_fn(|r| if r < first { old[r] } else { v[r].fma(weight, old[r]) });
        }
    }
}
