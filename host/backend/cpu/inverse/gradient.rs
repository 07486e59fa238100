//! dA = −Yᴴ G Yᴴ.

use warpmat_kernels::abi::SUCCESS;

use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::matmul::{LARGEST_IN_LANES, multiply};
use crate::backend::cpu::number::Number;
use crate::backend::cpu::plan::Plan;
use crate::backend::cpu::verdicts::Statuses;
use crate::{Result, Shape};

pub fn inverse_gradient<T: Number>(
    y_adjoint: Matrices<'_>,
    g: Matrices<'_>,
    statuses: Option<Statuses<'_>>,
    d: Matrices<'_>,
) -> Result<()> {
    let Shape { count, rows: n, .. } = d.shape();
    let plan = Plan::<T>::new([n; 3], LARGEST_IN_LANES);
    plan.share(count, &|groups| {
        let square = || Tile::new(&plan, n, n);
        let (mut outer, mut middle, mut left_product) = (square()?, square()?, square()?);
        for group in groups {
            y_adjoint.load(&group, &mut outer);
            g.load(&group, &mut middle);
            multiply(&plan, &mut outer, &mut middle, &mut left_product);
            multiply(&plan, &mut left_product, &mut outer, &mut middle);
            middle.values_mut().iter_mut().for_each(|value| *value = -*value);
            d.store(&group, &mut middle);
            let failed = |&matrix: &usize| statuses.is_some_and(|statuses| statuses.get(matrix) != SUCCESS);
            group.filter(failed).for_each(|matrix| d.fill(matrix, 0.0));
        }
        Ok(())
    })
}
