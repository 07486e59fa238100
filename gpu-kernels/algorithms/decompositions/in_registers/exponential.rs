//! The exponential of a matrix that fits in registers, by the series and the squarings of [the one in memory](super::super::exponential).
//!
//! A lane holds whole rows of the left factor and of the product. The right factor lies in shared memory.

use core::array;
use core::marker::PhantomData;

use crate::abi::exponential::{factorial, halvings, terms};
use crate::algorithms::decompositions::exponential::is_released;
use crate::arch::memory::{Chunk, Word};
use crate::arch::stay_rolled;
use crate::arch::warp::{warp_reduce, warp_vote_ballot};
use crate::layout::pack::Pack;
use crate::layout::team::Team;
use crate::layout::tile::RowTile;
use crate::layout::work_area::{List, Shared};
use crate::number::scale::Scale;
use crate::number::{Divisor, Number, Real};

/// The address of a team's right factor.
pub struct TileExp<T, L, const R: usize, const N: usize>(u32, PhantomData<(T, L)>);

impl<T: Number, L: Team, const R: usize, const N: usize> TileExp<T, L, R, N> {
    /// Odd numbers of chunks put neighbouring rows, and neighbouring teams, in different banks.
    const PITCH: u32 = ((N as u32 * T::BYTES / Chunk::BYTES) | 1) * Chunk::BYTES;
    pub const BYTES: u32 = ((N as u32 * Self::PITCH / Chunk::BYTES) | 1) * Chunk::BYTES;

    pub fn new(scratch: u32) -> Self {
        Self(scratch, PhantomData)
    }

    /// Replaces an A that has been multiplied by 2^`scale_exponent`, or that is not finite and has none.
    pub fn compute(&self, a: &mut RowTile<T, L, R, N>, scale_exponent: Option<i32>) {
        let zero = || RowTile::from_fn(|_, _| T::ZERO);
        self.publish(a);
        let mut square = self.product(zero(), a);
        let mut x = self.product(zero(), &square);
        let needed = halvings(T::FORMAT, Self::norm(&square), Self::norm(&x));
        let (halvings, mut squarings) = scale_exponent.map_or((0, 0), |own| (needed.max(own), needed - own));
        a.for_each(|value| *value = Scale::new(-halvings).apply(*value));
        square.for_each(|value| *value = Scale::new(-2 * halvings).apply(*value));
        x.for_each(|value| *value = Scale::new(-3 * halvings).apply(*value));
        self.publish(&x);

        // Horner's rule in A³. A coefficient is a whole number over the highest factorial.
        let degree = 3 * terms(T::FORMAT);
        let (highest, mut whole) = (Divisor::moderate(T::Real::of(factorial(degree) as f64)), T::Real::ONE);
        let mut lower_terms = |first: u32| {
            let [c2, c1, c0] = [3, 2, 1].map(|k| {
                whole = whole * T::Real::of_f32((first + k) as f32);
                highest.divide(whole)
            });
            let mut sum = zero();
            sum.rows = array::from_fn(|r| {
                array::from_fn(|j| a.rows[r][j].times_plus(c1, square.rows[r][j].times(c2)))
            });
            Self::add_to_diagonal(&mut sum, [if first == 0 { T::Real::ZERO } else { c0 }; R]);
            sum
        };
        let (top, last) = (lower_terms(degree - 3), highest.divide(T::Real::ONE));
        x.rows = array::from_fn(|r| array::from_fn(|j| x.rows[r][j].times_plus(last, top.rows[r][j])));
        for term in (0..terms(T::FORMAT) - 1).rev() {
            stay_rolled();
            x = self.product(lower_terms(3 * term), &x);
        }

        let mut ones = [T::Real::ONE; R];
        while warp_vote_ballot(squarings > 0) != 0 {
            stay_rolled();
            let mut whole = zero();
            whole.rows = x.rows;
            Self::add_to_diagonal(&mut whole, ones);
            self.publish(&whole);
            // (D + X)² = D + D X + X (D + X)
            let diagonal = x.diagonal();
            let released = array::from_fn(|r| if is_released(diagonal[r]) { ones[r] } else { T::Real::ZERO });
            whole.rows = array::from_fn(|r| x.rows[r].map(|value| value.times(ones[r])));
            Self::add_to_diagonal(&mut whole, released);
            whole = self.product(whole, &x);
            if squarings > 0 {
                (x, ones, squarings) = (whole, array::from_fn(|r| ones[r] - released[r]), squarings - 1);
            }
        }
        Self::add_to_diagonal(&mut x, ones);
        *a = x;
    }

    /// The largest sum of a row's sizes.
    fn norm(a: &RowTile<T, L, R, N>) -> f64 {
        let row = |r: usize| (0..N).fold(T::Real::ZERO, |sum, j| sum + a.rows[r][j].size());
        warp_reduce((1..R).fold(row(0), |largest, r| largest.larger(row(r))), L::DOWN, T::Real::larger)
            .to_f64()
    }

    fn add_to_diagonal(a: &mut RowTile<T, L, R, N>, terms: [T::Real; R]) {
        for j in 0..N {
            let (r, is_own) = (j / L::DOWN as usize, L::row() == j as u32 % L::DOWN);
            a.rows[r][j] = if is_own { a.rows[r][j] + T::real(terms[r]) } else { a.rows[r][j] };
        }
    }

    fn row(&self, i: u32) -> List<T> {
        List::new(Shared(self.0 + i * Self::PITCH))
    }

    fn publish(&self, right: &RowTile<T, L, R, N>) {
        L::sync();
        for (r, index) in (0..R * N / T::IN_A_CHUNK).map(|pack| (pack % R, pack / R)) {
            let pack = Pack::from_fn(|place| right.rows[r][index * T::IN_A_CHUNK + place as usize]);
            self.row(L::dealt_row(r)).set_pack(index as u32, pack);
        }
        L::sync();
    }

    /// `sum` plus `left` times the right factor.
    fn product(&self, mut sum: RowTile<T, L, R, N>, left: &RowTile<T, L, R, N>) -> RowTile<T, L, R, N> {
        // Otherwise ptxas keeps the whole factor in registers from one product to the next.
        L::sync();
        for l in 0..N {
            sum.add_row(array::from_fn(|r| left.rows[r][l]), self.row(l as u32));
        }
        sum
    }
}
