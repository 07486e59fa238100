//! A matrix's factors in shared memory, and the attempts that lead to them.

use core::array;
use core::marker::PhantomData;

use super::attempt::Attempt;
use super::determinant::Determinant;
use super::eliminate::Magnitudes;
use super::equilibration::Equilibration;
use super::pivot::RowOrder;
use crate::abi::growth::{LARGEST_TINY, LARGEST_WITHOUT_GROWTH, shuffled_column};
use crate::abi::{NOT_FINITE, PIVOT_GROWTH, SUCCESS};
use crate::arch::memory::{Chunk, Word};
use crate::arch::opaque;
use crate::arch::warp::{warp_reduce_max, warp_vote_ballot};
use crate::layout::team::Team;
use crate::layout::view::SharedView;
use crate::number::{Number, Real};

/// L and U in the rows of A that they came from, column after column, where A's view was.
pub struct Factors<T, L, const R: usize> {
    address: u32,
    pub rows: u32,
    pub columns: u32,
    /// The address of two tables: the [`RowOrder`], then the [`Equilibration`].
    tables: u32,
    /// If not, the team only keeps its warp in step.
    pub live: bool,
    attempt: Attempt,
    pub status: i32,
    types: PhantomData<(T, L)>,
}

impl<T: Number, L: Team, const R: usize> Factors<T, L, R> {
    const TABLE_BYTES: u32 = 4 * R as u32 * L::DOWN;

    /// A single element has nothing to eliminate, and so needs no scales.
    pub const ELIMINATES: bool = L::SIZE > 1 || R > 1;

    pub const IS_TINY: bool = R as u32 * L::DOWN <= LARGEST_TINY;
    pub const CAN_GROW: bool = R as u32 * L::DOWN > LARGEST_WITHOUT_GROWTH;

    /// An odd number of chunks keeps the tables of a warp's teams in different banks.
    pub const SCRATCH: u32 = Chunk::BYTES * ((2 * Self::TABLE_BYTES).div_ceil(Chunk::BYTES) | 1);

    /// Factors the view `a`. If `reread` gives the elements of a square matrix again, then one that
    /// shows itself near the ends of the range, or grows, is factored again. If not, growth fails only one that `solves`.
    pub fn new<const C: usize>(
        a: SharedView,
        [rows, columns]: [u32; 2],
        reread: Option<impl Fn(u32, u32) -> T>,
        solves: bool,
        scratch: u32,
        live: bool,
    ) -> Self {
        let (address, attempt, types) = (a.address, Attempt::Plain, PhantomData);
        let mut factors =
            Self { address, rows, columns, tables: scratch, live, attempt, status: SUCCESS, types };
        loop {
            let Magnitudes { has_large, has_grown } = factors.eliminate::<C>(a);
            let (mut status, has_small) = factors.judge_pivots();
            // Growth can also cause a zero pivot, or overflow.
            if has_grown & (reread.is_some() | solves & (status == SUCCESS)) {
                status = PIVOT_GROWTH;
            }
            factors.status = if factors.attempt == Attempt::Hopeless { NOT_FINITE } else { status };
            let next = factors.attempt.next(status, !has_large & !has_small);
            let Some(source) = &reread else { return factors };
            // A vote even in a whole warp, since it tells ptxas that the warp stays together.
            if !Self::ELIMINATES || warp_vote_ballot(next != factors.attempt) == 0 {
                return factors;
            }
            // With the shape hidden, no address stays in a register from one attempt to the next.
            let n = opaque(factors.rows);
            // The warp's other teams repeat their last attempt, and get the same bits.
            let scales = |n: u32| Equilibration::<L>::new(scratch + Self::TABLE_BYTES, n, next.range::<T>());
            let shuffled = if Self::CAN_GROW && next == Attempt::Shuffled { n } else { 0 };
            let source = |i: u32, j: u32| source(i, shuffled_column(shuffled, j));
            let finite = scales(n).measure(source);
            scales(if live { n } else { 0 }).apply(source, a);
            let attempt = if finite { next } else { Attempt::Hopeless };
            factors = Self { rows: n, columns: n, attempt, ..factors };
        }
    }

    /// The status, and whether any pivot is small.
    ///
    /// Each step passes whatever is not finite in the pivot's row to all the rows, so it reaches the
    /// diagonal or, in a wide matrix, the last row.
    fn judge_pivots(&self) -> (i32, bool) {
        const SMALL_PIVOT: u32 = 1;
        /// Less the step, so that the first is the gravest.
        const ZERO_PIVOT: u32 = 256;
        let gravity = |k: u32| {
            let pivot = self.pivot(k);
            let small = if pivot.size() <= T::Real::SMALL { SMALL_PIVOT } else { 0 };
            let zero = if (pivot == T::ZERO) & (k < self.rows) { ZERO_PIVOT - k } else { 0 };
            small.max(zero).max(if pivot.is_finite() { 0 } else { u32::MAX })
        };
        let own = (0..R).fold(0, |gravest, r| gravity(L::dealt_row(r).min(self.columns - 1)).max(gravest));
        let gravest = L::largest_in_column(own);
        let status = match gravest {
            0..=SMALL_PIVOT => SUCCESS,
            u32::MAX => NOT_FINITE,
            _ => (ZERO_PIVOT - gravest) as i32 + 1,
        };
        (status, gravest != 0)
    }

    /// A copy whose shape is found only now. What follows from it then cannot be worked out before a
    /// loop, to wait in registers that the loop needs.
    pub fn afresh(&self) -> Self {
        Self { rows: warp_reduce_max(self.rows), ..*self }
    }

    /// The address of the element in column `k` that came from row `i` of A.
    pub fn at(&self, i: u32, k: u32) -> u32 {
        self.address + i * T::BYTES + k * (self.rows * T::BYTES)
    }

    pub fn get(&self, i: u32, k: u32) -> T {
        T::load_shared(self.at(i, k))
    }

    /// Element (`k`, `k`) of U or, beyond the last row, that row's element `k`.
    fn pivot(&self, k: u32) -> T {
        self.get(self.order().source(k.min(self.rows - 1)), k)
    }

    pub fn order(&self) -> RowOrder {
        RowOrder(self.tables)
    }

    /// The rows of A behind those that a team `K` deals to this lane. Padding repeats the last.
    pub fn source_rows<K: Team, const H: usize>(&self) -> [u32; H] {
        array::from_fn(|r| self.order().source(K::dealt_row(r).min(self.rows - 1)))
    }

    pub fn is_scaled(&self) -> bool {
        self.attempt != Attempt::Plain
    }

    pub fn is_shuffled(&self) -> bool {
        Self::CAN_GROW && self.attempt == Attempt::Shuffled
    }

    /// The scales that A was given. The whole warp must call this together.
    pub fn scales(&self) -> Equilibration<L> {
        let n = if self.is_scaled() { self.rows } else { 0 };
        Equilibration::new(self.tables + Self::TABLE_BYTES, n, self.attempt.range::<T>())
    }

    /// Of a square matrix.
    pub fn determinant(&self) -> Determinant<T> {
        let mut own = Determinant::ONE;
        for r in 0..R {
            let k = L::dealt_row(r);
            if k < self.rows {
                own.multiply(self.pivot(k));
                own.exchange_rows((self.order().exchanged_with(k) != k).into());
            }
        }
        let mut determinant = own.product_over(L::DOWN);
        if warp_vote_ballot(self.is_scaled()) != 0 {
            determinant.undo_scale(self.scales().total());
            determinant.exchange_rows(if self.is_shuffled() { self.rows - 1 } else { 0 });
        }
        determinant
    }
}
