//! Gu and Eisenstat's divide and conquer, with a thread for each column: LAPACK's `stedc` and `bdsdc`.
//!
//! A node leaves out its middle row, solves the two halves, and joins them by a secular equation. Its weights need only
//! the first and last rows of the halves' vectors. So the merges are recorded, and multiplied out later.
//!
//! No column moves: each keeps its pole, and finds the root above it. A weight deflates only far below the rounding
//! errors of its node's middle row, and poles only where they are equal, so a graded matrix keeps its small vectors.

use super::secular::{Root, Secular, far};
use crate::abi::decomposition::Records;
use crate::arch::stay_rolled;
use crate::arch::thread::sync_threads;
use crate::layout::record::{Listed, Record};
use crate::layout::work_area::List;
use crate::number::real::{root_and_reciprocal, with_sign_of};
use crate::number::scale::{epsilon, power_of_two};
use crate::number::{Divisor, Real};

/// The columns from `start` up to `end`.
///
/// The last is the middle of a node above, and lies past the matrix in the last nodes. It takes no part in a tridiagonal
/// matrix. In a bidiagonal one it holds the null vector, as the node has a row less than it has columns.
#[derive(Clone, Copy)]
pub struct Node {
    pub start: u32,
    pub end: u32,
}

impl Node {
    /// The one that holds column `j`, at a `depth` below the root.
    pub fn holding(j: u32, depth: u32, n: u32) -> Self {
        (0..depth).fold(Self { start: 0, end: n + 1 }, |Self { start, end }, _| {
            stay_rolled();
            let split = (start + end) / 2;
            if j < split { Self { start, end: split } } else { Self { start: split, end } }
        })
    }

    fn is_empty(self) -> bool {
        self.end - self.start < 2
    }

    /// Of one that is not empty.
    pub fn middle(self) -> u32 {
        ((self.start + self.end) / 2).max(1) - 1
    }
}

/// One column of a merge: `factor` times the old columns, each by its weight and its [`Self::term`], plus `own` times one.
///
/// That one is the middle if the column has a root. Otherwise it is the column itself, and the offset is zero.
#[derive(Clone, Copy)]
pub struct Merged<T> {
    /// What the column brings to the merge.
    pub pole: T,
    pub weight: T,
    pub root: Root<T>,
    pub factor: T,
    pub own: T,
}

impl<T: Real> Merged<T> {
    pub fn load(record: Record<T>, depth: u32, j: u32) -> Self {
        let [pole, weight, origin, offset, factor, own] =
            core::array::from_fn(|list| record.merged(depth, list as u32).get(j));
        Self { pole, weight, root: Root { origin, offset }, factor, own }
    }

    fn store(self, record: Record<T>, depth: u32, j: u32) {
        let Self { pole, weight, root: Root { origin, offset }, factor, own } = self;
        let numbers: [T; Records::MERGE_LISTS as usize] = [pole, weight, origin, offset, factor, own];
        (0..numbers.len()).for_each(|list| record.merged(depth, list as u32).set(j, numbers[list]));
    }

    pub fn has_root(self) -> bool {
        self.root.offset != T::ZERO
    }

    pub fn value(self) -> T {
        self.root.origin + self.root.offset
    }

    /// Of equal poles, the first takes the root. Each other one is made orthogonal to the weights up to itself.
    pub fn term(self, pole: T, is_earlier: bool) -> T {
        let (nearness, is_tied) = (self.root.nearness(pole), (pole == self.root.origin) & is_earlier);
        if self.has_root() {
            nearness
        } else if is_tied {
            T::ONE
        } else {
            T::ZERO
        }
    }
}

/// What a column knows of the other poles.
struct Neighbours<T> {
    next: T,
    lowest: T,
    /// The first column with its pole, and the weights of all those.
    leader: u32,
    tied: T,
}

/// Column `j`, which idles if it is past the matrix.
#[derive(Clone, Copy)]
pub struct Column<T, const SYMMETRIC: bool> {
    record: Record<T>,
    /// Pairs for each column: poles with their squared weights, roots, poles with their final weights, and `ends`.
    lists: [List<T>; 4],
    j: u32,
    /// An eigenvalue, or the square of a singular value.
    value: T,
    /// Its vector's elements in the first and the last row of its node. Those are right vectors.
    ends: [T; 2],
    /// Whether the left and the right vectors of the merge that it is the middle of have opposite determinants.
    pub mirrors: bool,
}

impl<T: Real, const SYMMETRIC: bool> Column<T, SYMMETRIC> {
    pub fn new(record: Record<T>, lists: [List<T>; 4], j: u32) -> Self {
        let value = if SYMMETRIC { record.list(Listed::Diagonal).get(j.min(record.n - 1)) } else { T::ZERO };
        Self { record, lists, j, value, ends: [T::ONE; 2], mirrors: false }
    }

    /// Makes and records the merges at a `depth`, and tells whether the column came out finite.
    pub fn merge(&mut self, depth: u32) -> bool {
        let (Self { record, lists: [poles, roots, weights, ends], j, .. }, n) = (*self, self.record.n);
        let node = Node::holding(j.min(n - 1), depth, n);
        let middle = node.middle();
        let takes_part = (j < n) & !node.is_empty() & !(SYMMETRIC & (j + 1 == node.end));
        let (start, end) = (node.start, if takes_part { n.min(node.end - u32::from(SYMMETRIC)) } else { 0 });
        let is_tip = SYMMETRIC & takes_part & (j == middle);

        let above = record.list::<T>(Listed::Above);
        let row = [
            if SYMMETRIC { above.get(middle) } else { T::ZERO },
            record.list(Listed::Diagonal).get(middle),
            above.get(middle + 1),
        ];
        let (pole, z) = self.pole_and_weight(middle, row, takes_part & !is_tip);
        if j < n {
            poles.set_pair(j, [pole, z * z]);
        }
        sync_threads();

        let equation = Secular::<T, SYMMETRIC> { poles, start, end, tip: row[1] };
        let neighbours = Self::survey(equation, pole);
        let has_root =
            if is_tip { neighbours.lowest < far() } else { (z != T::ZERO) & (neighbours.leader == j) };
        let mut root = Root { origin: if z != T::ZERO { pole } else { self.value }, offset: T::ZERO };
        if has_root {
            let (from, next) = if is_tip { (neighbours.lowest, far()) } else { (pole, neighbours.next) };
            root = equation.root(from, next, Self::reach(from, row, is_tip, z));
        }
        if j < n {
            roots.set_pair(j, [root.origin, root.offset]);
        }
        if !SYMMETRIC && takes_part && j == middle {
            self.mirrors = (z < T::ZERO) ^ (node.end <= n && poles.pair(node.end - 1)[1] != T::ZERO);
        }
        sync_threads();

        let weight =
            if z != T::ZERO { z * self.correction(equation, middle, pole, &neighbours) } else { T::ZERO };
        let keeps = if is_tip { [j == start, j + 1 == end] } else { [j <= middle, j > middle] };
        if j < n {
            weights.set_pair(j, [pole, weight]);
            ends.set_pair(j, [0, 1].map(|side| if keeps[side] { self.ends[side] } else { T::ZERO }));
        }
        sync_threads();

        let mut merged = Merged { pole, weight, root, factor: T::ZERO, own: T::ONE };
        if takes_part {
            self.normalise(&mut merged, start..end, middle);
        }
        if j < n {
            merged.store(record, depth, j);
        }
        merged.factor.is_finite() & merged.own.is_finite()
    }

    /// Where its value comes among all of them.
    pub fn place(&self) -> u32 {
        let (values, key) = (self.lists[0], if SYMMETRIC { self.value } else { -self.value });
        if self.j < self.record.n {
            values.set(self.j, key);
        }
        sync_threads();
        let precedes = |i: u32| (values.get(i) < key) | (values.get(i) == key) & (i < self.j);
        (0..self.record.n).map(|i| u32::from(precedes(i))).sum()
    }

    /// From the middle `row`: its elements before, on and after the diagonal.
    ///
    /// Weights, and the gaps between poles, are zero or at least a *quantum*. That keeps every offset from underflow.
    fn pole_and_weight(&self, middle: u32, row: [T; 3], is_pole: bool) -> (T, T) {
        let [precision, floor] = if T::WIDE { [-200, -260] } else { [-36, -26] }.map(power_of_two::<T>);
        let quantum = (row[0].abs() + row[1].abs() + row[2].abs()).fma(precision, floor);
        let z =
            if self.j > middle { row[2] * self.ends[0] } else { row[usize::from(!SYMMETRIC)] * self.ends[1] };
        // The middle's weight keeps the arrow from being singular.
        let z = if !SYMMETRIC && self.j == middle { with_sign_of(z.abs().larger(quantum), z) } else { z };
        let step = if SYMMETRIC { quantum } else { quantum * quantum };
        let coarse = step * (epsilon::<T>() * T::of(0.5)).rough_reciprocal();
        let pole = if self.value.abs() < coarse {
            (self.value + coarse + coarse) - (coarse + coarse)
        } else {
            self.value
        };
        // Only the two null vectors share the pole 0.
        let pole = if !SYMMETRIC && self.value > T::ZERO { pole.larger(step) } else { pole };
        if is_pole & (z.abs() >= quantum) { (pole, z) } else { (far(), T::ZERO) }
    }

    /// A bound on the offset of an outermost root from the pole beside it.
    fn reach(pole: T, row: [T; 3], is_below: bool, z: T) -> T {
        if !SYMMETRIC {
            return row[1].fma(row[1], row[2].fma(row[2], z * z));
        }
        let sign = if is_below { -T::ONE } else { T::ONE };
        sign * ((sign * (row[1] - pole)).larger(T::ZERO) + row[0].abs() + row[2].abs())
    }

    fn survey(equation: Secular<T, SYMMETRIC>, own: T) -> Neighbours<T> {
        let mut found = Neighbours { next: far(), lowest: far(), leader: u32::MAX, tied: T::ZERO };
        for i in equation.start..equation.end {
            let [pole, weight] = equation.poles.pair(i);
            found.next = if (pole > own) & (pole < found.next) { pole } else { found.next };
            found.lowest = if pole < found.lowest { pole } else { found.lowest };
            found.leader = if pole == own { found.leader.min(i) } else { found.leader };
            found.tied = if pole == own { found.tied + weight } else { found.tied };
        }
        found
    }

    /// Löwner's formula gives the weights for which the roots are exact, so that the vectors are orthogonal.
    fn correction(
        &self,
        equation: Secular<T, SYMMETRIC>,
        middle: u32,
        own: T,
        neighbours: &Neighbours<T>,
    ) -> T {
        let root = |i| {
            let [origin, offset] = self.lists[1].pair(i);
            Root { origin, offset }
        };
        let mut product =
            root(neighbours.leader).less(own) * if SYMMETRIC { -root(middle).less(own) } else { T::ONE };
        for i in equation.start..equation.end {
            let (root, pole) = (root(i), equation.poles.get(2 * i));
            let ratio = Divisor::moderate(pole - own).divide(root.less(own));
            product = if (root.offset != T::ZERO) & (pole != own) & (pole < far()) {
                product * ratio
            } else {
                product
            };
        }
        root_and_reciprocal(Divisor::moderate(neighbours.tied).divide(product)).0
    }

    /// Gives `merged` its factors, and the column its new value and ends.
    fn normalise(&mut self, merged: &mut Merged<T>, columns: core::ops::Range<u32>, middle: u32) {
        let ([_, _, weights, ends], mut squares, mut sums) = (self.lists, T::ZERO, [T::ZERO; 2]);
        for i in columns {
            let ([pole, weight], old) = (weights.pair(i), ends.pair(i));
            let element = weight * merged.term(pole, i < self.j);
            (squares, sums) =
                (element.fma(element, squares), [0, 1].map(|side| element.fma(old[side], sums[side])));
        }
        let tip = if SYMMETRIC { merged.root.offset } else { T::ZERO };
        if merged.has_root() {
            merged.factor = root_and_reciprocal(tip.fma(tip, squares)).1;
            merged.own = tip * merged.factor;
        } else if merged.weight != T::ZERO {
            let (length, reciprocal) = root_and_reciprocal(squares);
            let of_all = root_and_reciprocal(merged.weight.fma(merged.weight, squares)).1;
            (merged.factor, merged.own) = (merged.weight * of_all * reciprocal, -length * of_all);
        }
        let old = ends.pair(if merged.has_root() { middle } else { self.j });
        self.ends = [0, 1].map(|side| sums[side].fma(merged.factor, old[side] * merged.own));
        self.value = merged.value();
    }
}
