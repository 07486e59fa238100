//! As in LAPACK's tests of `gelsd`, the singular values are either close together or zero.

use fastrand::Rng;
use warpmat::untyped::Decomposition::{Lstsq, Pinv};
use warpmat::untyped::Task;
use warpmat::{Cutoff, Rank};

use super::checks::{normaliser, within};
use super::specimens::{Pattern, Specimen, Spectrum};
use super::{TALL, WIDE, contract, op};
use crate::generators;
use crate::harness::{Answer, Call, Expected, Extent, Op, Problem};
use crate::reference::{Matrix, Type, Verdict};

/// Far from both the rounding errors and the singular values that are not zero.
pub const COARSE: Cutoff = Cutoff::Relative(1e-3);

const ONE: Extent = Extent::Fixed(1);

const VARIANTS: &[Op] = &[
    op(Lstsq(Rank::Revealed(COARSE))).k(ONE),
    op(Lstsq(Rank::Full)).m(TALL).k(Extent::Fixed(3)),
    op(Lstsq(Rank::Full)).m(WIDE).k(Extent::Fixed(2)),
    op(Lstsq(Rank::Full)),
    op(Lstsq(Rank::Full)).m(TALL).k(ONE),
    op(Lstsq(Rank::Revealed(COARSE))).m(TALL).k(Extent::Halves(5)),
    op(Lstsq(Rank::Revealed(COARSE))).m(WIDE).k(Extent::Fixed(5)),
    op(Lstsq(Rank::Revealed(Cutoff::Rounding))).m(TALL).k(ONE),
];

decomposition_tests!(corrupt);

fn problem(rng: &mut Rng, call: Call, specimen: Specimen) -> Problem {
    let sizes = call.op.sizes(1, call.n);
    let b = generators::uniform(rng, call.ty, sizes.m, sizes.k).scaled(specimen.scale.factor(call.ty));
    of_clear_rank(rng, call, specimen).with(b.rounded(call.ty))
}

/// A matrix whose rank does not depend on rounding.
pub fn of_clear_rank(rng: &mut Rng, call: Call, specimen: Specimen) -> Problem {
    let is_coarse = [Lstsq(Rank::Revealed(COARSE)), Pinv(COARSE)].map(Task::from).contains(&call.op.task);
    let is_exact = matches!(specimen.pattern, Pattern::Diagonal(_));
    let may_be_deficient =
        call.op.task != Lstsq(Rank::Full).into() && (is_coarse || is_exact || call.n >= 16);
    let clear = |spectrum| match spectrum {
        Spectrum::Zero | Spectrum::Deficient if may_be_deficient => spectrum,
        Spectrum::Geometric | Spectrum::Clustered if may_be_deficient => Spectrum::Deficient,
        Spectrum::One => spectrum,
        Spectrum::Zero | Spectrum::Deficient | Spectrum::Geometric | Spectrum::Clustered => Spectrum::Mild,
        Spectrum::Mild | Spectrum::Even => Spectrum::Mild,
    };
    specimen.with_spectrum(clear).general(rng, call)
}

fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    let Problem { a, b, .. } = problem;
    match rng.u8(..3) {
        0 => {
            let at = (generators::index(rng, b.rows), generators::index(rng, b.columns));
            b[at] = generators::non_finite(rng);
            Expected::NonFinite
        }
        1 if call.op.task == Lstsq(Rank::Full).into() => {
            let (line, is_wide) = (generators::index(rng, a.rows.min(a.columns)), a.rows < a.columns);
            a.positions().filter(|&(i, j)| line == if is_wide { i } else { j }).for_each(|at| a[at] = 0.0);
            Expected::Pivot(line + 1)
        }
        _ => contract::corrupt(rng, call, problem),
    }
}

fn verify(call: Call, problem: &Problem, answer: &Answer) -> Verdict {
    is_least(problem, &problem.b, &answer.value, answer, call.ty)
}

/// The rank is right, and `x` passes LAPACK's `dqrt16`, `dqrt17` and `dqrt14`.
pub fn is_least(problem: &Problem, b: &Matrix, x: &Matrix, answer: &Answer, ty: Type) -> Verdict {
    let rank = problem.spectrum.iter().flatten().filter(|&&value| value != 0.0).count();
    let found = answer.other("ranks").expect("a rank")[(0, 0)];
    if found != rank as f64 {
        return Err(format!("the rank is {found}, not {rank}"));
    }
    let [of_a, of_b] = [&problem.a, b].map(normaliser);
    let (a, b, x) = (problem.a.scaled(of_a), b.scaled(of_b), x.scaled(of_b / of_a));
    let steps = a.rows.max(a.columns);

    let misfit = a.times_plus(&x, b.scaled(-1.0));
    if rank == a.rows {
        within("A X - B", misfit.norm(), a.norm() * x.norm(), steps, ty)?;
    }
    let steps = steps.max(b.columns);
    within("(A X - B)ᵀ A", misfit.transposed().times(&a).norm(), a.norm() * b.norm(), steps, ty)?;
    if rank == a.columns {
        return Ok(());
    }
    let rows = row_space(&a, rank);
    let outside = rows.times_plus(&rows.transposed().times(&x), x.scaled(-1.0));
    // X is tiny where B is nearly orthogonal to A's range, and rounding B moves it by more.
    within("X outside the row space", outside.norm(), x.norm().max(b.norm() / a.norm()), steps, ty)
}

/// Orthonormal columns that span the rows of `a`, by Gram-Schmidt on the longest row that is left.
fn row_space(a: &Matrix, rank: usize) -> Matrix {
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    let (mut rest, mut values) = (a.transposed(), Vec::new());
    for _ in 0..rank {
        let lengths = (0..rest.columns).map(|j| (dot(rest.column(j), rest.column(j)).sqrt(), j));
        let (length, longest) = lengths.max_by(|x, y| x.0.total_cmp(&y.0)).expect("a row");
        let unit: Vec<_> = rest.column(longest).iter().map(|value| value / length).collect();
        for j in 0..rest.columns {
            let share = dot(&unit, rest.column(j));
            rest.column_mut(j).iter_mut().zip(&unit).for_each(|(value, unit)| *value -= share * unit);
        }
        values.extend(unit);
    }
    Matrix { rows: a.columns, columns: rank, values }
}
