//! Every solve from triangles, in one form.

use warpmat_kernels::abi::Conjugated;
use warpmat_kernels::abi::substitution::{Exchanged, Half, Sweep};

use super::Job;
use crate::base::region::Region;
use crate::base::task::Storage;
use crate::{Diagonal, Side, Triangle};

/// A substitution with one triangle of a matrix, or with two in turn.
#[derive(Clone, Copy)]
pub(crate) struct Sweeps {
    pub first: Sweep,
    pub second: Option<Sweep>,
    pub exchanged: Exchanged,
    /// Whether the right-hand sides have been scaled into range, so that a further scale could only lose digits.
    #[cfg_attr(
        not(any(feature = "_cuda", feature = "emulator")),
        expect(dead_code, reason = "only a GPU's sweeps read it")
    )]
    pub is_scaled: bool,
}

impl Sweeps {
    /// With A = Pᵀ L U.
    pub const LU: Self = Self {
        first: Sweep::new(Half::Lower, true),
        second: Some(Sweep::new(Half::Upper, false)),
        exchanged: Exchanged::Before,
        is_scaled: false,
    };

    /// With Aᵀ = Uᵀ Lᵀ P, on the transposed factors.
    const TRANSPOSED_LU: Self = Self {
        first: Sweep::new(Half::Lower, false),
        second: Some(Sweep::new(Half::Upper, true)),
        exchanged: Exchanged::After,
        is_scaled: false,
    };

    const CHOLESKY: Self = Self {
        second: Some(Sweep { conjugated: Conjugated::new(true), ..Sweep::new(Half::Mirror, false) }),
        ..Self::one(Sweep::new(Half::Lower, false))
    };

    pub const fn one(sweep: Sweep) -> Self {
        Self { first: sweep, second: None, exchanged: Exchanged::Nothing, is_scaled: false }
    }

    pub fn iter(self) -> impl Iterator<Item = Sweep> {
        [self.first].into_iter().chain(self.second)
    }

    /// Of two sweeps, one always does.
    pub fn reads_diagonal(self) -> bool {
        self.second.is_some() || !self.first.unit
    }
}

/// X from B, by sweeps.
#[derive(Clone, Copy)]
pub(crate) struct System {
    /// Full or packed.
    pub a: Region,
    /// An LU's.
    pub pivots: Option<Region>,
    pub sweeps: Sweeps,
    pub b: Region,
    /// It may equal `b`.
    pub x: Region,
}

impl System {
    pub fn triangular(
        job: &Job<'_>,
        storage: Storage,
        diagonal: Diagonal,
        transposed: bool,
        side: Side,
    ) -> Self {
        let ([a], [_, b, x]) = (job.lower_triangles(), job.operands());
        // X A = B is Aᵀ Xᵀ = Bᵀ.
        let [b, x] = [b, x].map(|region| if side == Side::Right { region.transposed() } else { region });
        let is_upper = transposed ^ (side == Side::Right) ^ (storage.triangle() == Triangle::Upper);
        let sweep = Sweep::new(if is_upper { Half::Mirror } else { Half::Lower }, diagonal == Diagonal::Unit);
        Self { a, pivots: None, sweeps: Sweeps::one(sweep), b, x }
    }

    /// With L Lᴴ, where the job's first input is that factor or becomes it.
    pub fn cholesky(job: &Job<'_>) -> Self {
        let ([a], [_, b, x]) = (job.hermitian_halves(), job.operands());
        Self { a, pivots: None, sweeps: Sweeps::CHOLESKY, b, x }
    }

    pub fn lu([factors, pivots, b, x]: [Region; 4], transposed: bool) -> Self {
        let (a, sweeps) =
            if transposed { (factors.transposed(), Sweeps::TRANSPOSED_LU) } else { (factors, Sweeps::LU) };
        Self { a, pivots: Some(pivots), sweeps, b, x }
    }
}
