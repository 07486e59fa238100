//! Householder QR of a matrix that no team can hold, a block a panel of columns.
//!
//! In each launch, every unfinished panel repeats the reflections that the last launch made, and the first
//! then makes its own. One more launch repeats them all backwards on the identity, which gives Q.
//! Reflections are linear, so each column has a scale of its own, which leaves each row of R as that is finished.

use core::array;
use core::marker::PhantomData;
use core::ops::Range;

use crate::Program;
use crate::abi::decomposition::PanelQrArgs;
use crate::abi::{Geometry, NOT_FINITE, Strided};
use crate::arch::memory::{Chunk, Word};
use crate::arch::shared::{commit_copies, copy_async, dynamic_shared_mem, wait_for_copies};
use crate::arch::stay_rolled;
use crate::arch::thread::{block_idx_x, sync_threads};
use crate::arch::warp::warp_reduce;
use crate::layout::team::Team;
use crate::layout::tile::{PanelColumn, PanelTile};
use crate::number::orthogonal::Reflection;
use crate::number::scale::{Scale, magnitude, shift_for};
use crate::number::{Number, Real};

/// A tile starts at the first reflection that it lacks, so a launch finishes rows of at most two panels' widths.
const FINISHED_ROWS: u32 = 64;

/// A lane holds `P` packs of `C` columns.
pub struct PanelQr<T, L, const P: usize, const C: usize>(PhantomData<(T, L)>);

impl<T: Number, L: Team, const P: usize, const C: usize> Program for PanelQr<T, L, P, C> {
    type Args = PanelQrArgs;
    const GEOMETRY: Geometry = Geometry {
        rows: PanelColumn::<T, L, P>::ROWS,
        columns: Panel::<T, L, P, C>::WIDTH,
        team: L::SIZE,
        scratch: 2 * L::ACROSS * Panel::<T, L, P, C>::SLOT_BYTES,
        ..Geometry::unbounded(T::FORMAT)
    };

    unsafe fn run(args: &PanelQrArgs) {
        const { assert!(2 * Self::GEOMETRY.columns <= FINISHED_ROWS) };
        let (&PanelQrArgs { rows, end, steps, lacking: top, forms_q, .. }, width) =
            (args, Self::GEOMETRY.columns);
        let (turn, m) = (block_idx_x() / args.count.max(1), u64::from(block_idx_x() % args.count.max(1)));
        // The panels that take longest start first.
        let first = if forms_q { ((end - 1) / width - turn) * width } else { args.first + turn * width };
        let [matrix, vectors] =
            [args.matrix, args.vectors].map(|array| Columns::new::<T>(array.only(m), top, rows));
        let column = |c: usize| first + L::dealt_column(c);
        let mut panel = Panel::<T, L, P, C> { tile: [PanelColumn::zero(); C], vectors, top };
        let (mut shifts, mut fails) = ([0; C], false);

        // SAFETY: the arrays have these columns. A block writes only its own, and the vectors that it makes.
        unsafe {
            if forms_q {
                let unit = |c: usize| move |_, i| if i == column(c) { T::ONE } else { T::ZERO };
                panel.tile = array::from_fn(|c| panel.tile[c].map(u32::MAX, unit(c)));
            } else {
                let bytes = |c: usize| if column(c) < end { matrix.bytes } else { 0 };
                panel.tile = array::from_fn(|c| PanelColumn::load(matrix.start(column(c)), bytes(c)));
                if args.first == 0 {
                    (shifts, fails) = panel.scale(rows);
                } else {
                    shifts = array::from_fn(|c| i32::load_global(matrix.note(column(c).min(end - 1))));
                }
            }
            let mut done = steps.min(if forms_q { first + width } else { args.first });
            panel.repeat(top..done, forms_q);
            if !forms_q {
                if turn == 0 && first < steps {
                    done = steps.min(first + width);
                    panel.factor(first..done);
                }
                fails |= panel.unscale(shifts, done);
            }
            for c in 0..C {
                if column(c) < end {
                    panel.tile[c].store(matrix.start(column(c)), matrix.bytes);
                    if args.first == 0 && L::row() == 0 {
                        shifts[c].store_global(matrix.note(column(c)));
                    }
                }
            }
            if L::any(fails) && L::lane() == 0 {
                args.status.write(m, NOT_FINITE);
            }
        }
    }
}

/// One matrix's columns in the workspace, from a tile's first row on.
#[derive(Clone, Copy)]
struct Columns {
    matrix: Strided,
    /// What is left of a column before its note.
    bytes: u32,
}

impl Columns {
    fn new<T: Number>(matrix: Strided, top: u32, rows: u32) -> Self {
        let address = matrix.address + u64::from(top * T::BYTES);
        Self {
            matrix: Strided { address, ..matrix },
            bytes: ((rows - top) * T::BYTES).next_multiple_of(Chunk::BYTES),
        }
    }

    fn start(self, j: u32) -> u64 {
        self.matrix.at(0u32, j)
    }

    fn note(self, j: u32) -> u64 {
        self.start(j) + u64::from(self.bytes)
    }
}

/// A block's columns, from row `top` on.
struct Panel<T, L, const P: usize, const C: usize> {
    tile: PanelTile<T, L, P, C>,
    vectors: Columns,
    top: u32,
}

impl<T: Number, L: Team, const P: usize, const C: usize> Panel<T, L, P, C> {
    const WIDTH: u32 = C as u32 * L::ACROSS;

    /// Shared memory has two slots for each column of lanes. A slot holds a vector, and then its factor.
    const SLOT_BYTES: u32 = PanelColumn::<T, L, P>::BYTES + Chunk::BYTES;

    fn slot(turn: u32) -> u32 {
        dynamic_shared_mem() + turn % (2 * L::ACROSS) * Self::SLOT_BYTES
    }

    fn factor_in(slot: u32) -> u32 {
        slot + PanelColumn::<T, L, P>::BYTES
    }

    /// Gives the exponent of each column's scale, and whether one has none, as it is not finite.
    fn scale(&mut self, rows: u32) -> ([i32; C], bool) {
        let mut fails = false;
        let shifts = array::from_fn(|c| {
            let mut own = 0;
            let column = self.tile[c].map(u32::MAX, |value, i| {
                let value = if i < rows { value } else { T::ZERO };
                own = own.max(magnitude(value));
                value
            });
            let shift = shift_for::<T::Real>(warp_reduce(own, L::DOWN, u32::max));
            let scale = Scale::new(shift.unwrap_or(0));
            self.tile[c] = column.map(u32::MAX, |value, _| scale.apply(value));
            fails |= shift.is_none();
            shift.unwrap_or(0)
        });
        (shifts, fails)
    }

    /// Takes the scales out of the rows before `done`, and tells whether an element then overflows.
    fn unscale(&mut self, shifts: [i32; C], done: u32) -> bool {
        let mut largest = 0;
        for c in 0..C {
            let scale = Scale::new(-shifts[c]);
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
    unsafe fn repeat(&mut self, steps: Range<u32>, undoes: bool) {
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
                        copy_async::<T>(Self::factor_in(slot), vectors.note(k), T::BYTES);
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
    unsafe fn factor(&mut self, steps: Range<u32>) {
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
                let Reflection { head, factor, image } =
                    Reflection::new(T::load_shared(slot + diagonal * T::BYTES), rest.dot(rest).re());
                let on_diagonal = |new: T| move |old, i| if i == diagonal { new } else { old };
                let v = rest.map(FINISHED_ROWS, on_diagonal(head));
                self.reflect(v, factor, c, L::column() > owner);
                if L::column() == owner {
                    self.tile[c] = self.tile[c].map(FINISHED_ROWS, on_diagonal(T::real(image)));
                    // SAFETY: the vector is this step's.
                    unsafe {
                        v.store(self.vectors.start(k), self.vectors.bytes);
                        if L::row() == 0 {
                            factor.store_global(self.vectors.note(k));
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
