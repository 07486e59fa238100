//! C = alpha A B + beta C.

pub mod blocked;

use crate::backend::cpu::lanes::{Kernel, Lanes};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::stored::round_to;
use crate::backend::cpu::layout::tile::{Tile, Vectors};
use crate::backend::cpu::matmul::blocked::{Sign, accumulate};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::{Algorithm, Compute, MatmulOptions, Result, Shape};

/// Products with no extent above this go across the lanes. Larger ones fill vectors on their own.
pub const LARGEST_IN_LANES: usize = 32;

pub fn matmul<T: Number>(
    a: Matrices<'_>,
    b: Matrices<'_>,
    c: Matrices<'_>,
    options: MatmulOptions,
) -> Result<()> {
    let (Shape { count, rows: m, columns: n }, k) = (c.shape(), a.shape().columns);
    let [alpha, beta] = [options.alpha, options.beta].map(|scalar| T::new(scalar.re, scalar.im));
    let plan = match options.algorithm {
        Algorithm::Tuned => Plan::<T>::new([m, k, n], LARGEST_IN_LANES),
        Algorithm::Naive => Plan::one_by_one([m, k, n]),
    };
    plan.share(count, &|groups| {
        let (mut left, mut right) = (Tile::new(&plan, m, k)?, Tile::new(&plan, k, n)?);
        let mut product = Tile::new(&plan, m, n)?;
        let mut old = (beta.size() != 0.0).then(|| Tile::new(&plan, m, n)).transpose()?;
        for group in groups {
            a.load(&group, &mut left);
            b.load(&group, &mut right);
            match (options.algorithm, options.compute) {
                (Algorithm::Tuned, _) => multiply(&plan, &mut left, &mut right, &mut product),
                (_, Compute::Widened) => multiply_naively(&left, &right, &mut product, |sum| sum),
                (_, Compute::Native) => {
                    multiply_naively(&left, &right, &mut product, |sum| round_to(a.format(), sum));
                }
            }
            if alpha != T::real(1.0) {
                product.values_mut().iter_mut().for_each(|sum| *sum = alpha * *sum);
            }
            if let Some(old) = &mut old {
                c.load(&group, old);
                for (new, &old) in product.values_mut().iter_mut().zip(old.values()) {
                    *new += beta * old;
                }
            }
            c.store(&group, &mut product);
        }
        Ok(())
    })
}

/// C = A B, in whichever order is fastest.
pub fn multiply<T: Number>(plan: &Plan<T>, a: &mut Tile<T>, b: &mut Tile<T>, c: &mut Tile<T>) {
    if !plan.blocked {
        return plan.run(Multiply { a, b, c });
    }
    bytemuck::fill_zeroes(c.values_mut());
    accumulate(c.matrix_mut(), Sign::Plus, a.matrix(), b.matrix());
}

/// C = A B on tiles of one lane, in ascending k, with nothing fused and `round` applied to each sum.
fn multiply_naively<T: Number>(a: &Tile<T>, b: &Tile<T>, c: &mut Tile<T>, round: impl Fn(T) -> T) {
    let Tile { rows, stride, .. } = *c;
    for (j, column) in c.values_mut().chunks_mut(stride).enumerate() {
        let sums = &mut column[..rows];
        bytemuck::fill_zeroes(sums);
        for (k, terms) in a.values().chunks(a.stride).enumerate() {
            let factor = b.get(0, k, j);
            for (sum, &term) in sums.iter_mut().zip(terms) {
                *sum = round(*sum + term * factor);
            }
        }
    }
}

struct Multiply<'a, T> {
    a: &'a mut Tile<T>,
    b: &'a mut Tile<T>,
    c: &'a mut Tile<T>,
}

impl<T: Number> Kernel<T> for Multiply<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<Number = T>>(self, lanes: L) {
        let (mut a, mut b, mut c) = (self.a.vectors(lanes), self.b.vectors(lanes), self.c.vectors(lanes));
        for j in 0..c.columns {
            let (fours, rest) = c.column(j).as_chunks_mut::<4>();
            for (i, sums) in fours.iter_mut().enumerate() {
                *sums = rows_times_column(lanes, &mut a, 4 * i, b.column(j));
            }
            for (i, sum) in rest.iter_mut().enumerate() {
                [*sum] = rows_times_column(lanes, &mut a, 4 * fours.len() + i, b.column(j));
            }
        }
    }
}

/// The products of `N` rows, from row `first` on. Their sums stay in registers.
#[inline(always)]
fn rows_times_column<L: Lanes, const N: usize>(
    lanes: L,
    a: &mut Vectors<'_, L::Vector>,
    first: usize,
    column: &[L::Vector],
) -> [L::Vector; N] {
    let mut sums = [lanes.splat(0.0); N];
    for (k, &factor) in column.iter().enumerate() {
        lanes.add_scaled(&mut sums, &a.column(k)[first..first + N], factor);
    }
    sums
}
