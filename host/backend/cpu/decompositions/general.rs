//! The general eigenproblem, by the kernels' own algorithm, a matrix at a time.

use std::cell::RefCell;

use warpmat_kernels::abi::general::EigLayout;
use warpmat_kernels::{HostOperands, eig_on_host};

use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::verdicts::Statuses;
use crate::{Result, Shape};

/// About so many multiply-adds for each n³.
const WORK: usize = 25;

/// For an A of `T`, with results of the complex type `C`.
pub fn eig<T: Number, C: Number>(
    a: Matrices<'_>,
    values: Matrices<'_>,
    vectors: Option<Matrices<'_>>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = a.shape();
    let (plan, layout) =
        (&Plan::<C>::one_by_one([n, WORK * n, n]), EigLayout::new(T::FORMAT, n as u32, vectors.is_some()));
    plan.share(count, &|groups| {
        let (w, v) = (RefCell::new(Tile::new(plan, 1, n)?), RefCell::new(Tile::new(plan, n, n)?));
        for group in groups {
            let operands = HostOperands {
                element: &|i, j| {
                    let element = a.get::<T>(group.start, i, j);
                    [element.re(), element.im()]
                },
                set_value: &|j, [re, im]| w.borrow_mut().set(0, 0, j, C::new(re, im)),
                set_vector: &|i, j, [re, im]| v.borrow_mut().set(0, i, j, C::new(re, im)),
            };
            statuses.set(group.start, eig_on_host(T::FORMAT, layout, &operands));
            values.store(&group, &mut w.borrow_mut());
            if let Some(vectors) = vectors {
                vectors.store(&group, &mut v.borrow_mut());
            }
        }
        Ok(())
    })
}
