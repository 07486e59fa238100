//! The exponential, by scaling and squaring of a Taylor series, which is summed as by Paterson and Stockmeyer.
//!
//! The result is kept as D + X. D starts as the identity, and gives up each of its ones once that
//! element of X is no longer small. So a small part of A keeps its digits however often a large part is halved.
//!
//! For the Fréchet derivative each matrix has a second *part*, its derivative along the direction.

use core::array;

use super::spectrum::status;
use crate::abi::Strided;
use crate::abi::decomposition::LEVEL;
use crate::abi::exponential::{ExpArgs, TILE_COLUMNS, factorial, halvings, terms};
use crate::arch::stay_rolled;
use crate::arch::thread::{sync_threads, sync_threads_or};
use crate::layout::pack::Pack;
use crate::layout::work_area::{Address, List, Results, WorkArea, WorkMatrix};
use crate::number::scale::Scale;
use crate::number::{Divisor, Number, Real};

/// The matrices. A^(k + 1) is number k, and the result is followed by its spare.
pub const A: u32 = 0;
pub const SQUARE: u32 = 1;
pub const CUBE: u32 = 2;
pub const RESULT: u32 = 3;

/// Each step of the series, and each squaring, goes from one of the last two matrices to the other, and the last to the result.
pub fn place(steps_left: u32) -> u32 {
    RESULT + steps_left % 2
}

/// Whether an element of X's diagonal is no longer small.
pub fn is_released<T: Number>(x: T) -> bool {
    x.size() > T::Real::of(0.5)
}

/// What loading has found.
#[derive(Clone, Copy)]
pub struct Loaded {
    pub scale_exponent: i32,
    /// The exponent that a derivative still needs, as it is along the direction over 2^`LEVEL`.
    pub restoring: i32,
    pub is_finite: bool,
}

#[derive(Clone, Copy)]
pub struct Exponential<'a, T, Memory> {
    area: WorkArea<'a, T, Memory>,
    parts: u32,
}

impl<'a, T: Number, Memory: Address> Exponential<'a, T, Memory> {
    const TERMS: u32 = terms(T::FORMAT);

    pub fn of(area: WorkArea<'a, T, Memory>, args: &ExpArgs) -> Self {
        Self { area, parts: 1 + u32::from(args.direction.is_given()) }
    }

    fn width(self) -> u32 {
        self.area.order().next_multiple_of(TILE_COLUMNS)
    }

    fn matrix(self, number: u32, part: u32) -> WorkMatrix<T, Memory> {
        self.area.main().after((number * self.parts + part) * self.width())
    }

    /// D's diagonal.
    fn ones(self) -> List<T> {
        self.area.list(0)
    }

    /// Loads A and any direction, scaled and padded with zeros.
    ///
    /// # Safety
    ///
    /// `args` must be the launch's.
    pub unsafe fn load(self, args: &ExpArgs) -> Loaded {
        // SAFETY: these are operands, with the shape of each of the matrices.
        let load = |operand, part| unsafe {
            self.area.load(operand, false, |area| Self { area, ..self }.matrix(A, part))
        };
        let of_a = load(&args.a, 0);
        let of_direction = if self.parts == 2 { load(&args.direction, 1) } else { Some(LEVEL) };
        for index in self.area.group().share(0, self.area.main().packs()) {
            stay_rolled();
            for part in 0..self.parts {
                (self.area.order()..self.width())
                    .for_each(|j| self.matrix(A, part).column(j).set_pack(index, Pack::zero()));
            }
        }
        let (restoring, is_finite) = (LEVEL - of_direction.unwrap_or(0), of_a.and(of_direction).is_some());
        Loaded { scale_exponent: of_a.unwrap_or(0), restoring, is_finite }
    }

    /// For an A that has been loaded, and so multiplied by 2^`scale_exponent`.
    pub fn compute(self, scale_exponent: i32) {
        self.set_ones(|_| T::ONE);
        for power in SQUARE..=CUBE {
            stay_rolled();
            self.multiply(power, [power - 1, A], T::Real::ONE, |_, _, _| Pack::zero());
            sync_threads();
        }
        let squarings = self.start(scale_exponent);
        for term in (0..Self::TERMS - 1).rev() {
            stay_rolled();
            let (left, coefficients) = (squarings + term, coefficients::<T, 3>(3 * term));
            let lower = |part, j, index| self.polynomial(coefficients, part, j, index);
            self.multiply(place(left), [CUBE, place(left + 1)], T::Real::ONE, lower);
            sync_threads();
        }
        self.square_repeatedly(squarings);
    }

    /// From the powers of A, starts the series. It gives the squarings that must follow that.
    pub fn start(self, scale_exponent: i32) -> u32 {
        let halvings = halvings(T::FORMAT, self.norm(SQUARE), self.norm(CUBE)).max(scale_exponent);
        let squarings = (halvings - scale_exponent) as u32;
        self.start_series(halvings, place(squarings + Self::TERMS - 1));
        squarings
    }

    pub fn square_repeatedly(self, mut left: u32) {
        while sync_threads_or(left > 0) {
            stay_rolled();
            if left > 0 {
                self.release_ones(place(left));
            }
            sync_threads();
            if left > 0 {
                self.square(place(left - 1), place(left));
                left -= 1;
            }
        }
    }

    /// Writes the last part of the result, and the status.
    ///
    /// # Safety
    ///
    /// `args` must be the launch's.
    pub unsafe fn store(self, args: &ExpArgs, loaded: Loaded) {
        let element = |area: WorkArea<'a, T, Memory>, i, j| {
            let own = Self { area, ..self };
            let x = own.matrix(RESULT, self.parts - 1).get(i, j);
            area.unscaled(if i == j && self.parts == 1 { x + own.ones().get(i) } else { x })
        };
        self.area.publish(loaded.restoring);
        let mut results = Results::new(self.area);
        // SAFETY: these are the outputs.
        unsafe {
            results.store(&args.y, element);
            results.finish((&args.status, status(loaded.is_finite, true)), (&Strided::ABSENT, 0), [&args.y]);
        }
    }

    /// Gives D this diagonal.
    pub fn set_ones(self, one: impl Fn(u32) -> T) {
        for index in self.area.group().share(0, self.area.main().packs()) {
            stay_rolled();
            let element = |i| if i < self.area.order() { one(i) } else { T::ZERO };
            self.ones().set_pack(index, Pack::from_fn(|place| element(index * Pack::<T>::LEN + place)));
        }
        sync_threads();
    }

    /// The 1-norm.
    fn norm(self, number: u32) -> f64 {
        let matrix = self.matrix(number, 0);
        let add =
            |sum, pack: Pack<T>| (0..Pack::<T>::LEN).fold(sum, |sum, place| sum + pack.get(place).size());
        let column =
            |j| (0..matrix.packs()).map(|index| matrix.column(j).pack(index)).fold(T::Real::ZERO, add);
        self.area.largest(column).to_f64()
    }

    /// Halves A so often, in all its powers, and puts the series' highest coefficient of A³ in `target`.
    fn start_series(self, halvings: i32, target: u32) {
        sync_threads(); // other lanes may still be measuring
        let coefficients = coefficients::<T, 4>(3 * (Self::TERMS - 1));
        for part in 0..self.parts {
            stay_rolled();
            let first = if part == 0 { halvings } else { LEVEL };
            let scales: [_; 3] = array::from_fn(|k| Scale::new(-first - k as i32 * halvings));
            self.for_each_tile(|index, columns| {
                for j in (0..columns.len()).map(|c| columns[c]) {
                    for power in A..RESULT {
                        let column = self.matrix(power, part).column(j);
                        let pack = column.pack(index);
                        column.set_pack(
                            index,
                            Pack::from_fn(|place| scales[power as usize].apply(pack.get(place))),
                        );
                    }
                    self.matrix(target, part)
                        .column(j)
                        .set_pack(index, self.polynomial(coefficients, part, j, index));
                }
            });
        }
        sync_threads();
    }

    /// Pack `index` of column `j` of c₀ I + c₁ A + ...
    fn polynomial<const N: usize>(self, c: [T::Real; N], part: u32, j: u32, index: u32) -> Pack<T> {
        let is_diagonal =
            |place| (index * Pack::<T>::LEN + place == j) & (j < self.area.order()) & (part == 0);
        let constant = Pack::from_fn(|place| if is_diagonal(place) { T::real(c[0]) } else { T::ZERO });
        (1..N).fold(constant, |sum, k| {
            let power = self.matrix(k as u32 - 1, part).column(j).pack(index);
            Pack::from_fn(|place| power.get(place).times_plus(c[k], sum.get(place)))
        })
    }

    fn release_ones(self, number: u32) {
        let x = self.matrix(number, 0);
        for i in self.area.group().share(0, self.area.order()) {
            stay_rolled();
            if is_released(x.get(i, i)) {
                x.column(i).set(i, x.get(i, i) + self.ones().get(i));
                self.ones().set(i, T::ZERO);
            }
        }
    }

    /// (D + X)² = D + (D X + X D + X²). The derivative is halved, as its direction never was.
    fn square(self, target: u32, source: u32) {
        self.multiply(target, [source, source], T::Real::of(0.5), |part, j, index| {
            let (x, ones) = (self.matrix(source, part).column(j).pack(index), self.ones().pack(index));
            let own = self.ones().get(j.min(self.area.order() - 1));
            Pack::from_fn(|place| x.get(place).times((ones.get(place) + own).re()))
        });
    }

    /// `target` = `start` + `left` `right`, where the derivative is then multiplied by `weight`.
    fn multiply(
        self,
        target: u32,
        [left, right]: [u32; 2],
        weight: T::Real,
        start: impl Fn(u32, u32, u32) -> Pack<T>,
    ) {
        for part in 0..self.parts {
            stay_rolled();
            self.for_each_tile(|index, columns| {
                let mut sums = columns.map(|j| start(part, j, index));
                for left_part in 0..=part {
                    stay_rolled();
                    let (left, right) = (self.matrix(left, left_part), self.matrix(right, part - left_part));
                    for inner in 0..right.packs() {
                        stay_rolled();
                        let factors = columns.map(|j| right.column(j).pack(inner));
                        for place in 0..Pack::<T>::LEN {
                            let column = left.column(inner * Pack::<T>::LEN + place).pack(index);
                            sums = array::from_fn(|c| sums[c].plus(column, factors[c].get(place)));
                        }
                    }
                }
                let weight = if part == 0 { T::Real::ONE } else { weight };
                for c in 0..columns.len() {
                    let weighted = Pack::from_fn(|place| sums[c].get(place).times(weight));
                    self.matrix(target, part).column(columns[c]).set_pack(index, weighted);
                }
            });
        }
    }

    /// Visits this lane's tiles: one pack of each of a few columns. Neighbouring lanes have neighbouring columns.
    fn for_each_tile(self, mut visit: impl FnMut(u32, [u32; TILE_COLUMNS as usize])) {
        let (packs, apart) = (self.area.main().packs().max(1), self.width() / TILE_COLUMNS);
        for tile in self.area.group().share(0, packs * apart) {
            stay_rolled();
            visit(tile % packs, array::from_fn(|c| tile / packs + c as u32 * apart));
        }
    }
}

/// Of exp x − 1, from that of x^`first` on.
pub fn coefficients<T: Number, const N: usize>(first: u32) -> [T::Real; N] {
    array::from_fn(|k| match first + k as u32 {
        0 => T::Real::ZERO,
        k => Divisor::moderate(T::Real::of(factorial(k) as f64)).divide(T::Real::ONE),
    })
}
