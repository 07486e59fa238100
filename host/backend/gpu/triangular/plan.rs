//! Chooses the kernel for a triangle, and how right-hand sides are shared out.

use warpmat_kernels::abi::substitution::{STREAMED_ROWS, StreamedArgs, SubstitutionArgs};
use warpmat_kernels::abi::{Format, TriangularArgs, UnstagedArgs};
use warpmat_kernels::catalog::{
    Kernel, NARROW_SUBSTITUTION, PACKED, SPD_SOLVE, STREAMED_SUBSTITUTION, TRIANGULAR, UNSTAGED,
    WIDE_SPD_SOLVE, WIDE_SUBSTITUTION,
};

use super::panels::ByPanels;
use crate::Diagonal;
use crate::backend::TriangularTask;
use crate::backend::gpu::card::{Card, most_bytes, teams};
use crate::backend::gpu::tuning::{
    CHOLESKY_GROUP_WIDTHS, FEW_SIDES, LEAST_COUNTED_ORDER, LEAST_WIDE_CHOLESKY_ORDER, MOST_NARROW_PASSES,
    MOST_SIDES_PER_ORDER, MOST_SIDES_PER_TEAM, MOST_STREAMED_SIDES, TEAMS_PER_GROUP, diagonal_block,
};
use crate::base::region::Region;

/// One launch that factors a triangle, inverts it, or does both.
#[derive(Clone, Copy)]
pub enum TriangleKernel {
    Staged(&'static Kernel<TriangularArgs>),
    /// A Cholesky factor that goes straight between device memory and registers.
    Unstaged(&'static Kernel<UnstagedArgs>),
}

impl TriangleKernel {
    /// If `a` fits on chip.
    pub fn new(card: Card, task: TriangularTask, a: Region) -> Option<Self> {
        let general = card.smallest(TRIANGULAR, a.format, a.shape.rows)?;
        let class = general.geometry.rows;
        let special = if a.packed {
            let holds = |kernel: &&Kernel<_>| (a.shape.rows as u32..=class).contains(&kernel.geometry.rows);
            card.candidates(PACKED, a.format).find(holds).map(Self::Staged)
        } else {
            let serves =
                |kernel: &&Kernel<_>| task == TriangularTask::Cholesky && kernel.geometry.rows == class;
            card.candidates(UNSTAGED, a.format).find(serves).map(Self::Unstaged)
        };
        special.or(Some(Self::Staged(general)))
    }
}

/// The inverse of a triangle that does not fit on chip.
#[derive(Clone, Copy)]
pub struct TriangularInversePlan {
    pub diagonal: Diagonal,
    /// Whether the triangle is first widened or unpacked, to a second square of the workspace.
    pub copies: bool,
}

impl TriangularInversePlan {
    pub fn new(card: Card, a: Region, diagonal: Diagonal) -> Self {
        let is_halved = ByPanels::unless_halved(card, a).is_none();
        Self { diagonal, copies: a.format != a.format.widened() || a.packed && is_halved }
    }
}

/// Where the kernel gets its triangles.
#[derive(Clone, Copy, PartialEq)]
pub enum Triangles {
    Given,
    /// It makes the Cholesky factor of its input.
    Factored,
}

type SubstitutionKernel = &'static Kernel<SubstitutionArgs>;

/// Substitution with the triangle in shared memory.
#[derive(Clone, Copy)]
pub struct OnChipSubstitution {
    pub triangles: Triangles,
    pub kernel: SubstitutionKernel,
    /// If the right-hand sides are too many for one team: how many each takes, and the kernel for the rest.
    pub groups: Option<(usize, SubstitutionKernel)>,
}

impl OnChipSubstitution {
    /// If `a` fits on chip, which does not depend on the `columns` of B.
    pub fn new(card: Card, triangles: Triangles, a: Region, columns: usize) -> Option<Self> {
        let choose = |columns| choose(card, triangles, a.format, a.shape.rows, columns);
        let (kernel, most_columns, group) = choose(usize::MAX).and(choose(columns))?;
        let groups = if columns > most_columns && !card.has_one_warp {
            Some((group, choose(columns % group)?.0))
        } else {
            None
        };
        Some(Self { triangles, kernel, groups })
    }
}

/// A kernel, the most right-hand sides that one team takes, and the width of a group beyond that.
fn choose(
    card: Card,
    triangles: Triangles,
    format: Format,
    n: usize,
    columns: usize,
) -> Option<(SubstitutionKernel, usize, usize)> {
    let list = match triangles {
        Triangles::Given if columns <= FEW_SIDES => NARROW_SUBSTITUTION,
        Triangles::Given => WIDE_SUBSTITUTION,
        Triangles::Factored => SPD_SOLVE,
    };
    let mut kernel = card.smallest(list, format, n)?;
    let passes = columns.div_ceil(kernel.geometry.columns as usize);
    if triangles == Triangles::Factored
        && passes > MOST_NARROW_PASSES
        && n >= LEAST_WIDE_CHOLESKY_ORDER
        && !card.has_one_warp
    {
        kernel = card.smallest(WIDE_SPD_SOLVE, format, n).unwrap_or(kernel);
    }
    let fixed = teams(kernel) * kernel.geometry.scratch as usize
        + most_bytes(format, n, n)
        + most_bytes(Format::F32, 1, 2 * n);
    let fits = |&columns: &usize| fixed + 2 * most_bytes(format, n, columns) <= card.shared_bytes;
    let group = kernel.geometry.columns as usize;
    let order = n.max(LEAST_COUNTED_ORDER);
    let too_few_for = |group: usize| group.max(teams(kernel) * group / TEAMS_PER_GROUP);
    let (most_columns, group) = match triangles {
        Triangles::Given => {
            (Some(too_few_for(group).max(FEW_SIDES).min(MOST_SIDES_PER_ORDER * order)).filter(fits)?, group)
        }
        Triangles::Factored => {
            let widest = CHOLESKY_GROUP_WIDTHS.into_iter().filter(|&width| width < 2 * order).find(fits)?;
            let most = too_few_for(widest).min(MOST_SIDES_PER_TEAM);
            (if fits(&most) { most } else { widest }, widest)
        }
    };
    Some((kernel, most_columns, group))
}

/// Substitution with a triangle that is given, or with a diagonal block of one.
///
/// Unless it is on chip, launches of their own find the status and fill in failures.
#[derive(Clone, Copy)]
pub enum SubstitutionPlan {
    Streamed(&'static Kernel<StreamedArgs>),
    OnChip(OnChipSubstitution),
    ByPanels(ByPanels),
    Recursive,
}

impl SubstitutionPlan {
    pub fn new(card: Card, a: Region, x: Region) -> Self {
        if is_faster_streamed(card, a, x) {
            if a.shape.rows > STREAMED_ROWS {
                return Self::Recursive;
            }
            let suits = |kernel: &&Kernel<_>| (kernel.geometry.columns == 1) == (x.shape.columns == 1);
            return Self::Streamed(
                card.candidates(STREAMED_SUBSTITUTION, a.format).find(suits).expect("there are both"),
            );
        }
        let has_few = x.shape.columns <= FEW_SIDES;
        // A wide kernel would have one team at work on such an SM, until there are groups to fill its block.
        let on_chip = OnChipSubstitution::new(card, Triangles::Given, a, x.shape.columns)
            .filter(|plan| has_few || plan.groups.is_some() || !is_alone(card, a));
        let by_panels = || match a.packed {
            true => ByPanels::if_it_fits(card, a),
            // A recursion ends in the narrow kernels, which suit few right-hand sides better.
            false if has_few && a.shape.rows > diagonal_block(a.format) => None,
            false => ByPanels::unless_halved(card, a),
        };
        on_chip.map(Self::OnChip).or_else(|| by_panels().map(Self::ByPanels)).unwrap_or(Self::Recursive)
    }

    /// Whether the triangle first goes to the workspace, as a packed one has no blocks.
    pub fn unpacks(self, a: Region) -> bool {
        a.packed && matches!(self, Self::Recursive)
    }
}

/// Whether a triangle leaves no room for a second in an SM's shared memory.
fn is_alone(card: Card, a: Region) -> bool {
    2 * most_bytes(a.format, a.shape.rows, a.shape.rows) > card.shared_bytes
}

fn is_faster_streamed(card: Card, a: Region, x: Region) -> bool {
    // A lane that reads along its row gets too little from each load in `f32`.
    let is_wasteful = a.format == Format::F32 && !a.is_column_major() && x.shape.columns == 1;
    is_alone(card, a) && x.shape.columns <= MOST_STREAMED_SIDES && !a.packed && !is_wasteful
}
