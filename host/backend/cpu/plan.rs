//! How a batch is shared among vector lanes and threads.

use std::marker::PhantomData;
use std::ops::Range;

use pulp::Arch;
use rayon::prelude::*;

use super::lanes::{Kernel, Lanes, dispatch};
use super::number::Number;
use super::subnormals;
use crate::Result;
use crate::base::threads::pool_size;

/// The most lanes that a vector has: `f32` in 512 bits.
pub(super) const MAX_WIDTH: usize = 16;

/// Factorisations up to this n go across the lanes. Above it a group outgrows the L2 cache.
pub(super) const LARGEST_IN_LANES: usize = 48;
const _: () = assert!(LARGEST_IN_LANES <= u64::BITS as usize, "`lu::partners` keeps a bit for each row");

/// Above this n, the threads share one matrix at a time, so that memory does not grow with their number.
const LARGEST_A_THREAD: usize = 1024;

/// The multiply-adds that repay waking a thread: some tens of microseconds.
const WORK_PER_TASK: usize = 1 << 18;

/// Moving an element in or out costs about as much as so many multiply-adds in a vector.
const WORK_PER_ELEMENT: usize = 16;

/// How one operation treats matrices of one size, computed in `T`.
#[derive(Clone, Copy)]
pub(super) struct Plan<T> {
    /// The instructions for [`Kernel`]s.
    arch: Arch,
    /// Whether the matrices go one by one through [`blocked`](super::blocked).
    pub blocked: bool,
    one_at_a_time: bool,
    work_per_matrix: usize,
    real: PhantomData<T>,
}

impl<T: Number> Plan<T> {
    /// For a factorisation of order `n`.
    pub fn square(n: usize) -> Self {
        Self::new([n; 3], LARGEST_IN_LANES)
    }

    /// For work like an m by k by n product, across the lanes if no extent is above `largest_in_lanes`.
    pub fn new(extents: [usize; 3], largest_in_lanes: usize) -> Self {
        let one_by_one = Self::one_by_one(extents);
        if extents.iter().all(|&extent| extent <= largest_in_lanes) {
            return Self { arch: Arch::new(), ..one_by_one };
        }
        let one_at_a_time = extents.iter().all(|&extent| extent > LARGEST_A_THREAD);
        Self { blocked: true, one_at_a_time, ..one_by_one }
    }

    /// With neither lanes nor blocks.
    pub fn one_by_one([m, k, n]: [usize; 3]) -> Self {
        let elements = (m * k).saturating_add(k * n).saturating_add(m * n);
        let work_per_matrix =
            (m * n).saturating_mul(k).saturating_add(elements.saturating_mul(WORK_PER_ELEMENT));
        Self { arch: Arch::Scalar, blocked: false, one_at_a_time: false, work_per_matrix, real: PhantomData }
    }

    /// The matrices in a group.
    pub fn width(&self) -> usize {
        struct Width<'a>(&'a mut usize);
        impl<T: Number> Kernel<T> for Width<'_> {
            #[inline(always)]
            fn run<L: Lanes<Number = T>>(self, _: L) {
                *self.0 = L::WIDTH;
            }
        }
        let mut width = 1;
        self.run(Width(&mut width));
        width
    }

    /// Runs `kernel` on vectors of [`width`](Self::width) lanes.
    pub fn run(&self, kernel: impl Kernel<T>) {
        dispatch(self.arch, kernel);
    }

    /// Shares `count` matrices among tasks. Each task makes its tiles once, and goes through its groups.
    pub fn share(&self, count: usize, task: &(dyn Fn(Groups) -> Result<()> + Sync)) -> Result<()> {
        let width = self.width();
        let task = |matrices| task(Groups { matrices, width });
        if self.one_at_a_time { task(0..count) } else { share(count, width, self.work_per_matrix, &task) }
    }
}

/// Runs `task` on pieces of `0..count` that start at multiples of `step`, in parallel if that pays.
pub(super) fn share(
    count: usize,
    step: usize,
    work_each: usize,
    task: &(dyn Fn(Range<usize>) -> Result<()> + Sync),
) -> Result<()> {
    let smallest = WORK_PER_TASK.div_ceil(work_each).next_multiple_of(step);
    if count < 2 * smallest {
        return task(0..count);
    }
    let Ok(threads) = pool_size() else { return task(0..count) };
    // Several pieces a thread, so that one slow thread does not hold up the rest.
    let piece = count.div_ceil(4 * threads).next_multiple_of(step).max(smallest);
    let run = |i| subnormals::kept(|| task(i * piece..count.min((i + 1) * piece)));
    (0..count.div_ceil(piece)).into_par_iter().try_for_each(run)
}

/// One task's matrices, as many at a time as a tile holds.
pub(super) struct Groups {
    matrices: Range<usize>,
    width: usize,
}

impl Iterator for Groups {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let group = self.matrices.start..self.matrices.end.min(self.matrices.start + self.width);
        self.matrices.start = group.end;
        (!group.is_empty()).then_some(group)
    }
}
