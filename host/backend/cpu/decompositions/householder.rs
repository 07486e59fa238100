//! A = Q R for a group, with Q kept as reflections.

use super::small::{Factor, Reflect};
use super::{Field, large, tiles};
use crate::Result;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::plan::Plan;

/// What to do with Q.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Product {
    /// Multiply by it, from the left.
    Plain,
    /// The same for the identity, whose first columns the later reflections leave alone.
    OfIdentity,
    /// Multiply by Qᴴ.
    Adjoint,
}

impl Product {
    /// Of `len` reflections, in the order in which they act.
    #[inline(always)]
    pub fn order(self, len: usize) -> impl Iterator<Item = usize> {
        (0..len).map(move |step| if self == Self::Adjoint { step } else { len - 1 - step })
    }

    /// The first column that reflection `k` changes.
    #[inline(always)]
    pub fn first_column(self, k: usize) -> usize {
        if self == Self::OfIdentity { k } else { 0 }
    }
}

pub(super) struct Householder<T> {
    /// A, and then R. In lanes, the reflections' vectors lie below its diagonal.
    pub factors: Tile<T>,
    coefficients: Coefficients<T>,
    plan: Plan<T>,
}

#[expect(clippy::large_enum_variant, reason = "a task has one")]
enum Coefficients<T> {
    /// One row.
    InLanes(Tile<T>),
    InBlocks(large::Reflections<T>),
}

impl<T: Field> Householder<T> {
    /// Q can then multiply matrices of up to `most_columns`.
    pub fn new(plan: &Plan<T>, rows: usize, columns: usize, most_columns: usize) -> Result<Self> {
        let coefficients = match plan.blocked {
            true => Coefficients::InBlocks(large::Reflections::new(
                plan,
                rows,
                rows.min(columns),
                columns.max(most_columns),
            )?),
            false => Coefficients::InLanes(Tile::new(plan, 1, rows.min(columns))?),
        };
        Ok(Self { factors: Tile::new(plan, rows, columns)?, coefficients, plan: *plan })
    }

    pub fn factor(&mut self) {
        match &mut self.coefficients {
            Coefficients::InLanes(taus) => self.plan.run(Factor { a: &mut self.factors, taus }),
            Coefficients::InBlocks(reflections) => reflections.factor(&mut self.factors),
        }
    }

    pub fn multiply(&mut self, product: Product, target: &mut Tile<T>) {
        let factors = &mut self.factors;
        match &mut self.coefficients {
            Coefficients::InLanes(taus) => self.plan.run(Reflect { factors, taus, product, target }),
            Coefficients::InBlocks(reflections) => reflections.multiply(product, target),
        }
    }

    /// Writes the first columns of Q.
    pub fn form(&mut self, q: &mut Tile<T>) {
        tiles::set_identity(q);
        self.multiply(Product::OfIdentity, q);
    }
}
