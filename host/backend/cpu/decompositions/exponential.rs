//! The exponential and its Fréchet derivative, by the method that the kernels' `exponential.rs` explains.

use std::array::from_fn;
use std::ops::Range;

use warpmat_kernels::abi::decomposition::LEVEL;
use warpmat_kernels::abi::exponential::{factorial, halvings, terms};

use super::Field;
use super::scaling::Scale;
use super::tiles::{self, Adjoint};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::{MAX_WIDTH, Plan};
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Result, Shape};

/// A matrix, and then its derivative if that is wanted.
type Parts<T> = Vec<Tile<T>>;

struct Exponential<T> {
    plan: Plan<T>,
    /// A, A² and A³.
    powers: [Parts<T>; 3],
    /// The result is D + X, and `ones` is a row with D's diagonal.
    x: Parts<T>,
    ones: Tile<T>,
    next: Parts<T>,
    copy: Parts<T>,
}

/// Of `inputs`, which are A and then any direction.
pub(super) fn exp<T: Field>(
    plan: &Plan<T>,
    inputs: &[Matrices<'_>],
    y: Matrices<'_>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = y.shape();
    plan.share(count, &|groups| {
        let parts = || inputs.iter().map(|_| Tile::new(plan, n, n)).collect::<Result<Parts<T>>>();
        let (powers, ones) = ([parts()?, parts()?, parts()?], Tile::new(plan, 1, n)?);
        let mut work = Exponential { plan: *plan, powers, x: parts()?, ones, next: parts()?, copy: parts()? };
        for group in groups {
            let mut verdicts = Verdicts::new(&group);
            let scale = work.compute(inputs, &group, &mut verdicts);
            tiles::deliver(&mut work.x[inputs.len() - 1], scale, y, &group, &mut verdicts);
            verdicts.report(&group, y, statuses);
        }
        Ok(())
    })
}

impl<T: Field> Exponential<T> {
    /// Leaves the result in X's last part, and gives its scale.
    fn compute(&mut self, inputs: &[Matrices<'_>], group: &Range<usize>, verdicts: &mut Verdicts) -> Scale {
        let [a, square, cube] = &mut self.powers;
        let mut scales = [Scale([-LEVEL; MAX_WIDTH]); 2];
        for ((&input, part), scale) in inputs.iter().zip(&mut *a).zip(&mut scales) {
            *scale = tiles::receive(input, group, part, verdicts);
        }
        assign(&mut self.copy, a);
        for power in [&mut *square, &mut *cube] {
            power.iter_mut().for_each(|part| bytemuck::fill_zeroes(part.values_mut()));
            add_product(&self.plan, &mut self.copy, a, power);
            assign(&mut self.copy, power);
        }
        let (mut halved, mut squarings) = ([0; MAX_WIDTH], [0; MAX_WIDTH]);
        let (of_square, of_cube) = (norms(&square[0]), norms(&cube[0]));
        for lane in verdicts.succeeding() {
            halved[lane] = halvings(T::FORMAT, of_square[lane], of_cube[lane]).max(-scales[0].0[lane]);
            squarings[lane] = halved[lane] + scales[0].0[lane];
        }
        for (k, power) in (0..).zip(&mut self.powers) {
            for (part, first) in power.iter_mut().zip([halved, [LEVEL; MAX_WIDTH]]) {
                Scale(from_fn(|lane| -first[lane] - k * halved[lane])).apply(part);
            }
        }
        self.sum_series();
        self.ones.values_mut().fill(T::real(1.0));
        for done in 0..squarings.into_iter().max().unwrap_or(0) {
            self.square(squarings.map(|wanted| done < wanted));
        }
        if let [x] = &mut self.x[..] {
            (0..x.rows).for_each(|i| add(x.across_mut(i, i), self.ones.across(0, i), 1.0));
        }
        Scale(scales[1].0.map(|exponent| exponent + LEVEL))
    }

    /// X = exp A − I, by Horner's rule in A³.
    fn sum_series(&mut self) {
        let (terms, coefficient) = (terms(T::FORMAT), |k| 1.0 / factorial(k) as f64);
        for term in (0..terms).rev() {
            let is_highest = term + 1 == terms;
            for (index, part) in self.next.iter_mut().enumerate() {
                bytemuck::fill_zeroes(part.values_mut());
                for i in (0..part.rows).filter(|_| index == 0 && term > 0) {
                    part.across_mut(i, i).fill(T::real(coefficient(3 * term)));
                }
                for (k, power) in (1..3 + u32::from(is_highest)).zip(&self.powers) {
                    add(part.values_mut(), power[index].values(), coefficient(3 * term + k));
                }
            }
            if !is_highest {
                add_product(&self.plan, &mut self.powers[2], &mut self.x, &mut self.next);
            }
            std::mem::swap(&mut self.x, &mut self.next);
        }
    }

    /// In the lanes that are `wanted`.
    fn square(&mut self, wanted: [bool; MAX_WIDTH]) {
        let Self { plan, x, ones, next, copy, .. } = self;
        let Tile { rows: n, width, .. } = x[0];
        for (i, lane) in (0..n).flat_map(|i| (0..width).map(move |lane| (i, lane))) {
            let element = x[0].get(lane, i, i);
            if wanted[lane] && element.size() > 0.5 {
                x[0].set(lane, i, i, element + ones.get(lane, 0, i));
                ones.set(lane, 0, i, T::real(0.0));
            }
        }
        for (next, x) in next.iter_mut().zip(&*x) {
            for (i, j) in (0..n).flat_map(|j| (0..n).map(move |i| (i, j))) {
                let weights = ones.across(0, i).iter().zip(ones.across(0, j));
                for ((next, &x), (&left, &right)) in
                    next.across_mut(i, j).iter_mut().zip(x.across(i, j)).zip(weights)
                {
                    *next = x * (left + right);
                }
            }
        }
        assign(copy, x);
        add_product(plan, copy, x, next);
        for ((x, next), weight) in x.iter_mut().zip(&*next).zip([1.0, 0.5].map(T::Part::real)) {
            for (old, new) in x.values_mut().chunks_exact_mut(width).zip(next.values().chunks_exact(width)) {
                for ((old, new), wanted) in old.iter_mut().zip(new).zip(wanted) {
                    *old = if wanted { new.times(weight) } else { *old };
                }
            }
        }
    }
}

fn assign<T: Number>(target: &mut Parts<T>, source: &Parts<T>) {
    target
        .iter_mut()
        .zip(source)
        .for_each(|(target, source)| target.values_mut().copy_from_slice(source.values()));
}

fn add<T: Number>(target: &mut [T], source: &[T], factor: f64) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += source.times(T::Part::real(factor)));
}

/// `sum` += `left` `right`, with the product rule.
fn add_product<T: Number>(plan: &Plan<T>, left: &mut Parts<T>, right: &mut Parts<T>, sum: &mut Parts<T>) {
    for (part, sum) in sum.iter_mut().enumerate() {
        for first in 0..=part {
            tiles::add_product(plan, [&mut left[first], &mut right[part - first], sum], Adjoint::Neither);
        }
    }
}

/// Each lane's 1-norm.
fn norms<T: Number>(tile: &Tile<T>) -> [f64; MAX_WIDTH] {
    let mut norms = [0.0; MAX_WIDTH];
    for j in 0..tile.columns {
        let mut sums = [0.0; MAX_WIDTH];
        for i in 0..tile.rows {
            sums.iter_mut().zip(tile.across(i, j)).for_each(|(sum, element)| *sum += element.size());
        }
        norms = from_fn(|lane| sums[lane].max(norms[lane]));
    }
    norms
}
