//! eigh and the SVD of matrices that fit in registers, by the same reflections and sweeps.
//!
//! A lane holds whole rows: first of A, and then of the vectors. Every lane sweeps over a copy of the
//! condensed form of its own, so it has each rotation at once, and the iteration needs no exchange at all.

pub mod exponential;
pub mod pencil;
pub mod reduction;
pub mod scratch;

use core::array;
use core::marker::PhantomData;

use self::reduction::Side;
use self::scratch::Scratch;
use super::condensed::{Chase, Condensed};
use crate::abi::decomposition::Raising;
use crate::arch::stay_rolled;
use crate::arch::warp::warp_reduce;
use crate::layout::team::Team;
use crate::layout::tile::RowTile;
use crate::number::orthogonal::Rotation;
use crate::number::scale::{Scale, magnitude, scale_exponent_for};
use crate::number::{Number, Real};

pub struct TileSpectrum<T, L, const R: usize, const N: usize, const HERMITIAN: bool>(PhantomData<(T, L)>);
pub type TileEigh<T, L, const R: usize, const N: usize> = TileSpectrum<T, L, R, N, true>;
pub type TileSvd<T, L, const R: usize, const N: usize> = TileSpectrum<T, L, R, N, false>;

impl<T: Number, L: Team, const R: usize, const N: usize, const HERMITIAN: bool>
    TileSpectrum<T, L, R, N, HERMITIAN>
{
    /// It tells whether that converged.
    pub fn iterate<const UNROLLED: usize>(
        condensed: Condensed<T::Real>,
        n: u32,
        mut record: impl FnMut(u32, Rotation<T::Real>, Rotation<T::Real>),
    ) -> bool {
        let mut chase = Chase::<T::Real, HERMITIAN, UNROLLED>::new(condensed, n);
        while chase.advance() {
            stay_rolled();
            chase.sweep(&mut record);
        }
        chase.has_converged()
    }

    /// The place of the value in each of the lane's rows. Eigenvalues ascend, and singular values descend.
    pub fn places(condensed: Condensed<T::Real>, n: u32) -> [u32; R] {
        let key = |l| if HERMITIAN { condensed.diagonal(l) } else { -condensed.diagonal(l).size() };
        let own: [_; R] = array::from_fn(|r| key(L::dealt_row(r).min(n.max(1) - 1)));
        let mut places = [0; R];
        for l in 0..n {
            stay_rolled();
            let other = key(l);
            (0..R).for_each(|r| {
                places[r] += u32::from((other < own[r]) | (other == own[r]) & (l < L::dealt_row(r)))
            });
        }
        array::from_fn(|r| if L::dealt_row(r) < n { places[r] } else { L::dealt_row(r) })
    }

    /// The weights of a power of a matrix that 2^`scale_exponent` restores, and whether it has none.
    pub fn raise(
        values: [T::Real; R],
        n: u32,
        scale_exponent: i32,
        raising: &Raising,
    ) -> ([T::Real; R], bool) {
        let largest = |sign: T::Real| {
            let own = (0..R).fold(-T::Real::INFINITY, |largest, r| largest.larger(sign * values[r]));
            warp_reduce(own, L::DOWN, T::Real::larger).to_f64()
        };
        let mut weights = values;
        for turn in 0..R {
            stay_rolled();
            let weight = raising.apply(weights[0], scale_exponent);
            let weight = if L::dealt_row(turn) < n { weight } else { T::Real::ZERO };
            weights = array::from_fn(|r| if r + 1 < R { weights[r + 1] } else { weight });
        }
        (weights, raising.refuses(-largest(-T::Real::ONE), largest(T::Real::ONE)))
    }

    /// The signs that make the values positive, but for the smallest if the isometry must be `proper` and is not.
    pub fn polar_signs(
        (scratch, condensed): (Scratch<T, N>, Condensed<T::Real>),
        n: u32,
        places: [u32; R],
        proper: bool,
    ) -> [T::Real; R] {
        let (is_negative, mut mirrors) = (|l| condensed.diagonal(l) < T::Real::ZERO, false);
        for l in 0..if proper { n } else { 0 } {
            stay_rolled();
            let [left, right] = [Side::Left, Side::Right].map(|side| scratch.factors(side).get(l) != T::ZERO);
            mirrors ^= left ^ right ^ is_negative(l);
        }
        array::from_fn(|r| match L::dealt_row(r) {
            l if l >= n => T::Real::ZERO,
            l if is_negative(l) ^ (mirrors & (places[r] == n - 1)) => -T::Real::ONE,
            _ => T::Real::ONE,
        })
    }
}

impl<T: Number, L: Team, const R: usize, const N: usize> RowTile<T, L, R, N> {
    /// Gives the exponent of the scale, unless the matrix is not finite.
    pub fn scale(&mut self) -> Option<i32> {
        let mut largest = 0;
        self.for_each(|value| largest = largest.max(magnitude(*value)));
        let scale_exponent = scale_exponent_for::<T::Real>(warp_reduce(largest, L::DOWN, u32::max));
        let scale = Scale::new(scale_exponent.unwrap_or(0));
        self.for_each(|value| *value = scale.apply(*value));
        scale_exponent
    }
}

/// Of columns `k` and `k` + 1, where `k` must be a constant.
pub fn rotate<T: Number, L: Team, const R: usize, const N: usize>(
    tile: &mut RowTile<T, L, R, N>,
    k: u32,
    rotation: Rotation<T::Real>,
) {
    for r in 0..R {
        let (row, k) = (&mut tile.rows[r], k as usize);
        (row[k], row[k + 1]) = rotation.apply(row[k], row[k + 1]);
    }
}
