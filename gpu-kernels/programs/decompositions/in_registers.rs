//! eigh, powers, the SVD and the polar factors, a team a matrix.

use core::array;

use crate::Program;
use crate::abi::decomposition::{TileSpectrumArgs, Wanted};
use crate::abi::{Geometry, NOT_DEFINITE, NOT_FINITE, Report, SUCCESS, Staged};
use crate::algorithms::decompositions::in_registers::reduction::Side;
use crate::algorithms::decompositions::in_registers::scratch::Scratch;
use crate::algorithms::decompositions::in_registers::{TileSpectrum, rotate};
use crate::algorithms::decompositions::spectrum::status;
use crate::arch::{stay_rolled, variant};
use crate::layout::stage::{BlockMatrices, Slot};
use crate::layout::team::Team;
use crate::layout::tile::RowTile;
use crate::layout::view::strided;
use crate::number::Number;
use crate::number::real::with_sign_of;
use crate::number::scale::Scale;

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
        let &TileSpectrumArgs { rows, columns: n, basis, ref product, .. } = args;
        let wanted = variant(args.wanted as u32);
        let (has_vectors, is_product) = (wanted != Wanted::Values as u32, wanted == Wanted::Product as u32);
        let operands = [args.a, args.values, args.u, args.v];
        let [a, values, left, right] = operands.map(|operand| Staged { format: T::FORMAT, ..operand });
        let values = Staged { format: T::Real::FORMAT, ..values };
        let block = BlockMatrices::of_block(args.partition);
        // `u` holds A at first. A Hermitian matrix has no `v`.
        let (mut u, mut v) = (RowTile::<T, L, R, N>::identity(), RowTile::<T, L, R, N>::identity());
        let (mut signed, mut places, mut verdict) = ([T::Real::ZERO; R], [0; R], SUCCESS);
        // For a product, `signed` has the weights of the Hermitian result, which keep their scale.
        let (mut signs, mut restoring) = ([T::Real::ZERO; R], 0);

        // SAFETY: `a` is an operand.
        unsafe { block.load::<T>(&a) };
        block.for_each::<L>(Self::GEOMETRY, |slot| u = RowTile::load(slot.view(&a), rows, n, HERMITIAN));
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            let scratch = Scratch::<T, N>::new(slot.scratch::<L>(Self::GEOMETRY.scratch));
            let scale_exponent = u.scale();
            if HERMITIAN {
                u.tridiagonalise(scratch, n)
            } else {
                u.bidiagonalise(scratch, n)
            }
            if has_vectors {
                u = RowTile::identity().times_reflections(scratch, Side::Left, n);
                if !HERMITIAN {
                    v = RowTile::identity().times_reflections(scratch, Side::Right, n);
                }
            }
            let condensed = scratch.own_condensed::<L>(n);
            // A matrix that is not finite has nothing to iterate on.
            let order = if scale_exponent.is_some() { n } else { 1 };
            let has_converged = match has_vectors {
                false => Self::iterate::<0>(condensed, order, |_, _, _| {}),
                true => Self::iterate::<N>(condensed, order, |k, left, right| {
                    rotate(&mut u, k, left);
                    if !HERMITIAN {
                        rotate(&mut v, k, right);
                    }
                }),
            };
            (verdict, restoring) =
                (status(scale_exponent.is_some(), has_converged), -scale_exponent.unwrap_or(0));
            signed = array::from_fn(|r| condensed.diagonal(L::dealt_row(r).min(n - 1)));
            if !is_product {
                signed = signed.map(|value| Scale::new(restoring).apply(value));
                let fits = !L::any((0..R).fold(false, |unfit, r| unfit | !signed[r].is_finite()));
                verdict = if fits { verdict } else { NOT_FINITE };
            }
            places = Self::places(condensed, if verdict == SUCCESS { n } else { 0 });
            if is_product && HERMITIAN {
                let is_refused;
                ((signed, is_refused), restoring) = (Self::raise(signed, n, restoring, &product.raising), 0);
                verdict = if verdict == SUCCESS && is_refused { NOT_DEFINITE } else { verdict };
            } else if is_product {
                signs = Self::polar_signs((scratch, condensed), n, places, product.proper);
                signed = array::from_fn(|r| signs[r] * signed[r]);
            }
        });

        if is_product {
            let (vectors, hermitian) = if HERMITIAN { (&u, &left) } else { (&v, &right) };
            block.for_each::<L>(Self::GEOMETRY, |slot| {
                verdict = Self::stage_hermitian(
                    slot,
                    hermitian,
                    n,
                    vectors,
                    signed,
                    Scale::new(restoring),
                    verdict,
                );
                if slot.leads::<L>() {
                    // SAFETY: the slot is a matrix of the launch.
                    unsafe { args.status.write(slot.index(), verdict) };
                }
            });
            // SAFETY: it is an output.
            unsafe { block.store::<T>(hermitian) };
            if !HERMITIAN {
                block.for_each::<L>(Self::GEOMETRY, |slot| {
                    u.weighted(signs, &v, n, |i, j, sum| {
                        if slot.live & (i < rows) {
                            if verdict == SUCCESS { sum } else { T::NAN }
                                .store_shared(slot.view(&left).at(i, j));
                        }
                    });
                });
                // SAFETY: it is an output.
                unsafe { block.store::<T>(&left) };
            }
            return;
        }

        let (sizes, one_or_nan) =
            (if HERMITIAN { signed } else { signed.map(Number::size) }, Self::one_or_nan(verdict));
        // SAFETY: these are the variant's outputs, and the status.
        unsafe {
            Self::store_values(block, &values, n, (sizes, places), (args.status, verdict));
            if has_vectors {
                Self::store_vectors(block, &left, [rows, basis], &u, ([one_or_nan; R], places));
                if !HERMITIAN {
                    let signs = signed.map(|value| with_sign_of(one_or_nan, value));
                    Self::store_vectors(block, &right, [n, n], &v, (signs, places));
                }
            }
        }
    }
}

impl<T: Number, L: Team, const R: usize, const N: usize, const HERMITIAN: bool>
    TileSpectrum<T, L, R, N, HERMITIAN>
{
    pub(super) fn one_or_nan(status: i32) -> T::Real {
        if status == SUCCESS { T::Real::ONE } else { T::Real::NAN }
    }

    /// Writes the values of the lane's rows to their places, and the status.
    ///
    /// # Safety
    ///
    /// `output` and `report` must be the launch's.
    pub(super) unsafe fn store_values(
        block: BlockMatrices,
        output: &Staged,
        n: u32,
        (values, places): ([T::Real; R], [u32; R]),
        (report, status): (Report, i32),
    ) {
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            for r in 0..R {
                if slot.live & (places[r] < n) {
                    slot.view(output).set(0, places[r], values[r] * Self::one_or_nan(status));
                }
            }
            if slot.leads::<L>() {
                // SAFETY: the slot is a matrix of the launch.
                unsafe { report.write(slot.index(), status) };
            }
        });
        // SAFETY: the caller vouches for it.
        unsafe { block.store::<T::Real>(output) };
    }

    /// Each column takes its factor, and goes to its place.
    ///
    /// # Safety
    ///
    /// `output` must be the launch's.
    pub(super) unsafe fn store_vectors(
        block: BlockMatrices,
        output: &Staged,
        [rows, columns]: [u32; 2],
        vectors: &RowTile<T, L, R, N>,
        (factors, places): ([T::Real; R], [u32; R]),
    ) {
        block.for_each::<L>(Self::GEOMETRY, |slot| {
            vectors.store(slot.view(output), if slot.live { rows } else { 0 }, columns, places, factors);
        });
        // SAFETY: the caller vouches for it.
        unsafe { block.store::<T>(output) };
    }

    /// Puts V diag(w) Vᴴ, times a scale, in the slot's view of `output`. It gives the `status`, or that this does not fit.
    fn stage_hermitian(
        slot: Slot,
        output: &Staged,
        n: u32,
        vectors: &RowTile<T, L, R, N>,
        weights: [T::Real; R],
        scale: Scale<T::Real>,
        status: i32,
    ) -> i32 {
        let (view, mut fits) = (slot.view(output), true);
        vectors.weighted(weights, vectors, n, |i, j, sum| {
            if slot.live & (j <= i) & (i < n) {
                let value = scale.apply(sum).real_if(i == j);
                fits &= value.is_finite();
                value.conj().store_shared(view.at(j, i));
                value.store_shared(view.at(i, j));
            }
        });
        let status = if L::any(!fits) && status == SUCCESS { NOT_FINITE } else { status };
        L::sync();
        for index in strided(L::lane(), if slot.live & (status != SUCCESS) { n * n } else { 0 }, L::SIZE) {
            stay_rolled();
            T::NAN.store_shared(view.at(index / n.max(1), index % n.max(1)));
        }
        status
    }
}
