//! eigh and the SVD of matrices that fit in registers, by the same reflections and sweeps.
//!
//! A lane holds whole rows: first of A, and then of the vectors. Every lane sweeps over a copy of the
//! band of its own, so it has each rotation at once, and the iteration needs no exchange at all.

mod reduction;
mod scratch;

use core::array;
use core::marker::PhantomData;

use self::reduction::Side;
use self::scratch::Scratch;
use super::band::{Band, Chase};
use super::spectrum::status;
use crate::Program;
use crate::abi::decomposition::TileSpectrumArgs;
use crate::abi::{Geometry, NOT_FINITE, SUCCESS, Staged};
use crate::arch::stay_rolled;
use crate::arch::warp::warp_reduce;
use crate::layout::stage::Span;
use crate::layout::team::Team;
use crate::layout::tile::RowTile;
use crate::number::Number;
use crate::number::orthogonal::Rotation;
use crate::number::real::with_sign_of;
use crate::number::scale::{Scale, magnitude, shift_for};

pub struct TileSpectrum<T, L, const R: usize, const N: usize, const HERMITIAN: bool>(PhantomData<(T, L)>);
pub type TileEigh<T, L, const R: usize, const N: usize> = TileSpectrum<T, L, R, N, true>;
pub type TileSvd<T, L, const R: usize, const N: usize> = TileSpectrum<T, L, R, N, false>;

impl<T: Number, L: Team, const R: usize, const N: usize, const HERMITIAN: bool> Program
    for TileSpectrum<T, L, R, N, HERMITIAN>
{
    type Args = TileSpectrumArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: R as u32 * L::DOWN,
        columns: N as u32,
        team: L::SIZE,
        scratch: Scratch::<T, N>::bytes::<L>(if HERMITIAN { 1 } else { 2 }),
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &TileSpectrumArgs) {
        let &TileSpectrumArgs { rows, columns: n, basis, .. } = args;
        let operands = [args.a, args.values, args.u, args.v];
        let [a, values, left, right] = operands.map(|operand| Staged { format: T::FORMAT, ..operand });
        let values = Staged { format: T::Real::FORMAT, ..values };
        let span = Span::of_block(args.spans);
        // `u` holds A at first. A Hermitian matrix has no `v`.
        let (mut u, mut v) = (RowTile::<T, L, R, N>::identity(), RowTile::<T, L, R, N>::identity());
        let (mut signed, mut places, mut verdict) = ([T::Real::ZERO; R], [0; R], SUCCESS);

        // SAFETY: `a` is an operand.
        unsafe { span.load::<T>(&a) };
        span.for_each::<L>(Self::GEOMETRY, |slot| u = RowTile::load(slot.image(&a), rows, n, HERMITIAN));
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            let scratch = Scratch::<T, N>::new(slot.scratch::<L>(Self::GEOMETRY.scratch));
            let shift = Self::scale(&mut u);
            if HERMITIAN {
                u.tridiagonalise(scratch, n)
            } else {
                u.bidiagonalise(scratch, n)
            }
            if basis != 0 {
                u = RowTile::multiply_out(scratch, Side::Left, n);
                if !HERMITIAN {
                    v = RowTile::multiply_out(scratch, Side::Right, n);
                }
            }
            let band = scratch.own_band::<L>(n);
            // A matrix that is not finite has nothing to iterate on.
            let order = if shift.is_some() { n } else { 1 };
            let has_converged = match basis {
                0 => Self::iterate::<0>(band, order, |_, _, _| {}),
                _ => Self::iterate::<N>(band, order, |k, left, right| {
                    rotate(&mut u, k, left);
                    if !HERMITIAN {
                        rotate(&mut v, k, right);
                    }
                }),
            };
            let scale = Scale::new(-shift.unwrap_or(0));
            signed = array::from_fn(|r| scale.apply(band.diagonal(L::dealt_row(r).min(n - 1))));
            let fits = !L::any((0..R).fold(false, |unfit, r| unfit | !signed[r].is_finite()));
            verdict = if fits { status(shift.is_some(), has_converged) } else { NOT_FINITE };
            places = Self::places(band, if verdict == SUCCESS { n } else { 0 });
        });

        let spoil = if verdict == SUCCESS { T::Real::ONE } else { T::Real::NAN };
        span.for_each::<L>(Self::GEOMETRY, |slot| {
            for r in 0..R {
                if slot.live & (places[r] < n) {
                    slot.image(&values).set(
                        0,
                        places[r],
                        if HERMITIAN { signed[r] } else { signed[r].size() } * spoil,
                    );
                }
            }
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { args.status.write(slot.index(), verdict) };
            }
        });
        let store = |tile: &RowTile<T, L, R, N>, output: &Staged, rows, columns, factors| {
            span.for_each::<L>(Self::GEOMETRY, |slot| {
                tile.store(slot.image(output), if slot.live { rows } else { 0 }, columns, places, factors);
            });
            // SAFETY: it is an output.
            unsafe { span.store::<T>(output) };
        };
        // SAFETY: it is an output.
        unsafe { span.store::<T::Real>(&values) };
        if basis != 0 {
            store(&u, &left, rows, basis, [spoil; R]);
            if !HERMITIAN {
                store(&v, &right, n, n, array::from_fn(|r| with_sign_of(spoil, signed[r])));
            }
        }
    }
}

impl<T: Number, L: Team, const R: usize, const N: usize, const HERMITIAN: bool>
    TileSpectrum<T, L, R, N, HERMITIAN>
{
    /// Gives the exponent of the scale, unless the matrix is not finite.
    fn scale(a: &mut RowTile<T, L, R, N>) -> Option<i32> {
        let mut largest = 0;
        a.for_each(|value| largest = largest.max(magnitude(*value)));
        let shift = shift_for::<T::Real>(warp_reduce(largest, L::DOWN, u32::max));
        let scale = Scale::new(shift.unwrap_or(0));
        a.for_each(|value| *value = scale.apply(*value));
        shift
    }

    /// It tells whether that converged.
    fn iterate<const UNROLLED: usize>(
        band: Band<T::Real>,
        n: u32,
        mut record: impl FnMut(u32, Rotation<T::Real>, Rotation<T::Real>),
    ) -> bool {
        let mut chase = Chase::<T::Real, HERMITIAN, UNROLLED>::new(band, n);
        while chase.advance() {
            stay_rolled();
            chase.sweep(&mut record);
        }
        chase.has_converged()
    }

    /// The place of the value in each of the lane's rows. Eigenvalues ascend, and singular values descend.
    fn places(band: Band<T::Real>, n: u32) -> [u32; R] {
        let key = |l| if HERMITIAN { band.diagonal(l) } else { -band.diagonal(l).size() };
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
}

/// Of columns `k` and `k` + 1, where `k` must be a constant.
fn rotate<T: Number, L: Team, const R: usize, const N: usize>(
    tile: &mut RowTile<T, L, R, N>,
    k: u32,
    rotation: Rotation<T::Real>,
) {
    for r in 0..R {
        let (row, k) = (&mut tile.rows[r], k as usize);
        (row[k], row[k + 1]) = rotation.apply(row[k], row[k + 1]);
    }
}
