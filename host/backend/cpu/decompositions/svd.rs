//! A = U diag(σ) Vᴴ. A tall matrix is first reduced to the R of its QR, and a wide one is taken as its adjoint.

use std::ops::Range;

use warpmat_kernels::abi::{NOT_CONVERGED, SUCCESS};

use super::bidiagonal::{BidiagonalLanes, LEAST_ORDER};
use super::householder::{Householder, Product};
use super::large::Bidiagonalisation;
use super::scaling::Scale;
use super::small::Orthogonalise;
use super::{Field, report, tiles, upright};
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;
use crate::backend::cpu::plan::{MAX_WIDTH, Plan};
use crate::backend::cpu::verdicts::{Statuses, Verdicts};
use crate::{Result, Shape};

/// A = Q U diag(σ) Vᴴ for a group of matrices that are not wide. U and V are square.
pub(super) struct Singular<T> {
    pub reduction: Reduction<T>,
    /// One row, without A's scale.
    pub values: Tile<T>,
    /// U and V. They have no columns if they are not wanted.
    pub vectors: [Tile<T>; 2],
    /// A square that is free between decompositions.
    pub spare: Tile<T>,
    large: Option<Bidiagonalisation<T>>,
    bidiagonal: Option<BidiagonalLanes<T>>,
    plan: Plan<T>,
}

/// The Q of a tall matrix. That of a square one is the identity.
pub(super) struct Reduction<T>(pub Option<Householder<T>>);

impl<T: Field> Reduction<T> {
    pub fn multiply(&mut self, product: Product, target: &mut Tile<T>) {
        if let Some(qr) = &mut self.0 {
            qr.multiply(product, target);
        }
    }

    /// `target` = Q [`top`; 0]. Any columns beyond those of `top` are Q's own.
    pub fn expand(&mut self, top: &Tile<T>, target: &mut Tile<T>) {
        tiles::copy_corner(top, target);
        tiles::set_ones(target, top.columns);
        self.multiply(Product::Plain, target);
    }
}

impl<T: Field> Singular<T> {
    /// With `most_columns` come the vectors, and Q can multiply matrices of so many.
    pub fn new(plan: &Plan<T>, shape: Shape, most_columns: Option<usize>) -> Result<Self> {
        let (Shape { rows, columns: n, .. }, has_vectors) = (shape, most_columns.is_some());
        let qr = (rows > n).then(|| Householder::new(plan, rows, n, most_columns.unwrap_or(0)));
        let vectors = || Tile::new(plan, n, if has_vectors { n } else { 0 });
        Ok(Self {
            reduction: Reduction(qr.transpose()?),
            values: Tile::new(plan, 1, n)?,
            vectors: [vectors()?, vectors()?],
            spare: Tile::new(plan, n, n)?,
            large: plan.blocked.then(|| Bidiagonalisation::new(plan, n)).transpose()?,
            bidiagonal: (!plan.blocked && n >= LEAST_ORDER)
                .then(|| BidiagonalLanes::new(plan, n))
                .transpose()?,
            plan: *plan,
        })
    }

    pub fn decompose(&mut self, source: Matrices<'_>, group: &Range<usize>) -> (Scale, Verdicts) {
        let (a, values) = (&mut self.spare, &mut self.values);
        let mut vectors = Some(&mut self.vectors).filter(|[u, _]| u.columns > 0);
        let (mut verdicts, mut converged) = (Verdicts::new(group), [false; MAX_WIDTH]);
        let whole = self.reduction.0.as_mut().map_or(&mut *a, |qr| &mut qr.factors);
        let scale = tiles::receive(source, group, whole, &mut verdicts);
        if let Some(qr) = &mut self.reduction.0 {
            qr.factor();
            tiles::copy_upper(&qr.factors, a);
        }
        match &mut self.large {
            None => {
                self.bidiagonal.iter_mut().for_each(|lanes| lanes.set_aside(a, verdicts.succeeding()));
                self.plan.run(Orthogonalise {
                    a,
                    values,
                    vectors: vectors.as_deref_mut(),
                    converged: &mut converged,
                });
                if let Some(lanes) = &mut self.bidiagonal {
                    lanes.redo(values, vectors, &mut converged);
                }
            }
            Some(large) => converged[0] = !verdicts.any_failed() && large.svd(a, values, vectors),
        }
        verdicts.judge(|lane| if converged[lane] { SUCCESS } else { NOT_CONVERGED });
        (scale, verdicts)
    }
}

pub(super) fn svd<T: Field>(
    plan: &Plan<T>,
    a: Matrices<'_>,
    values: Matrices<'_>,
    u_and_vh: Option<(Matrices<'_>, Matrices<'_>)>,
    statuses: Statuses<'_>,
) -> Result<()> {
    let (a, is_wide) = upright(a);
    let bases = u_and_vh.map(|(u, vh)| if is_wide { [vh.adjoint(), u] } else { [u, vh.adjoint()] });
    let long_columns = bases.map(|[long, _]| long.shape().columns);
    plan.share(a.shape().count, &|groups| {
        let mut singular = Singular::new(plan, a.shape(), long_columns)?;
        let mut expanded = Tile::new(plan, a.shape().rows, long_columns.unwrap_or(0))?;
        for group in groups {
            let (scale, mut verdicts) = singular.decompose(a, &group);
            tiles::deliver(&mut singular.values, scale, values, &group, &mut verdicts);
            if let Some([long, short]) = bases {
                let [u, v] = &mut singular.vectors;
                singular.reduction.expand(u, &mut expanded);
                tiles::deliver(&mut expanded, Scale::default(), long, &group, &mut verdicts);
                tiles::deliver(v, Scale::default(), short, &group, &mut verdicts);
            }
            report(verdicts, &group, bases.into_iter().flatten().chain([values]), statuses);
        }
        Ok(())
    })
}
