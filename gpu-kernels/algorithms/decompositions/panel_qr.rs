//! Householder QR by panels, as in LAPACK's `geqrf`, of a matrix that no team can hold.
//!
//! In each launch, every unfinished panel repeats the reflections that the last launch made, and the first
//! then makes its own. One more launch repeats them all backwards on the identity, which gives Q.
//! Reflections are linear, so each column has a scale of its own, which leaves each row of R as that is finished.

use core::array;
use core::ops::Range;

use crate::abi::Strided;
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{commit_copies, copy_async, dynamic_shared_mem, wait_for_copies};
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::arch::warp::warp_reduce;
use crate::layout::team::Team;
use crate::layout::tile::{PanelColumn, PanelTile};
use crate::number::orthogonal::Reflection;
use crate::number::scale::{Scale, magnitude, scale_exponent_for};
use crate::number::{Number, Real};

/// A tile starts at the first reflection that it lacks, so a launch finishes rows of at most two panels' widths.
pub const FINISHED_ROWS: u32 = 64;

/// One matrix's columns in the workspace, from a tile's first row on.
#[derive(Clone, Copy)]
pub struct Columns {
    matrix: Strided,
    /// What is left of a column before its trailer.
    pub bytes: u32,
}

impl Columns {
    pub fn new<T: Number>(matrix: Strided, top: u32, rows: u32) -> Self {
        let address = matrix.address + u64::from(top * T::BYTES);
        Self {
            matrix: Strided { address, ..matrix },
            bytes: ((rows - top) * T::BYTES).next_multiple_of(Chunk::BYTES),
        }
    }

    pub fn start(self, j: u32) -> u64 {
        self.matrix.at(0u32, j)
    }

    pub fn trailer(self, j: u32) -> u64 {
        self.start(j) + u64::from(self.bytes)
    }
}

/// A block's columns, from row `top` on.
pub struct Panel<T, L, const P: usize, const C: usize> {
    pub tile: PanelTile<T, L, P, C>,
    pub vectors: Columns,
    pub top: u32,
}

impl<T: Number, L: Team, const P: usize, const C: usize> Panel<T, L, P, C> {
    pub const WIDTH: u32 = C as u32 * L::ACROSS;

    /// Shared memory has two slots for each column of lanes. A slot holds a vector, and then its factor.
    pub const SLOT_BYTES: u32 = PanelColumn::<T, L, P>::BYTES + Chunk::BYTES;

    fn slot(turn: u32) -> u32 {
        dynamic_shared_mem() + turn % (2 * L::ACROSS) * Self::SLOT_BYTES
    }

    fn factor_in(slot: u32) -> u32 {
        slot + PanelColumn::<T, L, P>::BYTES
    }

    /// Gives the exponent of each column's scale, and whether one has none, as it is not finite.
    pub fn scale(&mut self, rows: u32) -> ([i32; C], bool) {
        let mut fails = false;
        let scales = array::from_fn(|c| {
            let mut own = 0;
            let column = self.tile[c].map(u32::MAX, |value, i| {
                let value = if i < rows { value } else { T::ZERO };
                own = own.max(magnitude(value));
                value
            });
            let scale_exponent = scale_exponent_for::<T::Real>(warp_reduce(own, L::DOWN, u32::max));
            let scale = Scale::new(scale_exponent.unwrap_or(0));
            self.tile[c] = column.map(u32::MAX, |value, _| scale.apply(value));
            fails |= scale_exponent.is_none();
            scale_exponent.unwrap_or(0)
        });
        (scales, fails)
    }

    /// Takes the scales out of the rows before `done`, and tells whether an element then overflows.
    pub fn unscale(&mut self, scales: [i32; C], done: u32) -> bool {
        let mut largest = 0;
        for c in 0..C {
            let scale = Scale::new(-scales[c]);
            self.tile[c] = self.tile[c].map(FINISHED_ROWS, |value, i| {
                let value = if self.top + i < done { scale.apply(value) } else { value };
                largest = largest.max(magnitude(value));
                value
            });
        }
        largest >= magnitude(T::Real::INFINITY)
    }

    /// Repeats finished `steps`, or undoes them from the last to the first.
    ///
    /// # Safety
    ///
    /// Their vectors must be in the workspace.
    pub unsafe fn repeat(&mut self, steps: Range<u32>, undoes: bool) {
        let (count, vectors, top) = (steps.end - steps.start, self.vectors, self.top);
        // Each column of lanes fetches one vector of the round after this one.
        let fetch = |round: u32| {
            let turn = round + L::column();
            if turn < count {
                let (k, slot) =
                    (if undoes { steps.end - 1 - turn } else { steps.start + turn }, Self::slot(turn));
                // SAFETY: step k is finished.
                unsafe {
                    PanelColumn::<T, L, P>::fetch(
                        slot,
                        vectors.start(k),
                        (k - top) * T::BYTES,
                        vectors.bytes,
                    );
                    if L::row() == 0 {
                        copy_async::<T>(Self::factor_in(slot), vectors.trailer(k), T::BYTES);
                    }
                }
            }
            commit_copies();
        };
        fetch(0);
        for turn in 0..count {
            stay_rolled();
            if turn % L::ACROSS == 0 {
                wait_for_copies::<0>();
                sync_threads();
                fetch(turn + L::ACROSS);
            }
            let slot = Self::slot(turn);
            let (v, factor) = (PanelColumn::load_shared(slot), T::load_shared(Self::factor_in(slot)));
            self.reflect(v, factor.conj_if(undoes), 0, true);
        }
        sync_threads();
    }

    /// Makes the `steps` of the panel's own columns. It leaves junk below the diagonal.
    ///
    /// # Safety
    ///
    /// The workspace must have room for their vectors.
    pub unsafe fn factor(&mut self, steps: Range<u32>) {
        for c in 0..C {
            let first = steps.start + c as u32 * L::ACROSS;
            for k in first..steps.end.min(first + L::ACROSS) {
                stay_rolled();
                let (slot, diagonal, owner) = (Self::slot(k), k - self.top, k - first);
                if L::column() == owner {
                    self.tile[c].store_shared(slot);
                }
                sync_threads();
                let rest = PanelColumn::<T, L, P>::load_shared(slot)
                    .map(FINISHED_ROWS, |value, i| if i > diagonal { value } else { T::ZERO });
                let Reflection { head, factor, beta } =
                    Reflection::new(T::load_shared(slot + diagonal * T::BYTES), rest.dot(rest).re());
                let on_diagonal = |new: T| move |old, i| if i == diagonal { new } else { old };
                let v = rest.map(FINISHED_ROWS, on_diagonal(head));
                self.reflect(v, factor, c, L::column() > owner);
                if L::column() == owner {
                    self.tile[c] = self.tile[c].map(FINISHED_ROWS, on_diagonal(T::real(beta)));
                    // SAFETY: the vector is this step's.
                    unsafe {
                        v.store(self.vectors.start(k), self.vectors.bytes);
                        if L::row() == 0 {
                            factor.store_global(self.vectors.trailer(k));
                        }
                    }
                }
            }
        }
    }

    /// Multiplies by I + `factor` v vᴴ the lane's columns after `c`, and that one if it `is_included`.
    fn reflect(&mut self, v: PanelColumn<T, L, P>, factor: T, c: usize, is_included: bool) {
        let weights: [T; C] =
            array::from_fn(|later| if later < c { T::ZERO } else { factor * v.dot(self.tile[later]) });
        for later in 0..C {
            if later >= c {
                let weight = if later > c || is_included { weights[later] } else { T::ZERO };
                self.tile[later] = self.tile[later].plus(v, weight);
            }
        }
    }
}
