//! Finding and reporting the matrices that failed.

use std::ops::Range;
use std::ptr;

use pulp::Arch;
use warpmat_kernels::abi::mixed::Place;
use warpmat_kernels::abi::scaling::{moderate_limit, overflow_limit};
use warpmat_kernels::abi::{Format, NOT_FINITE, SUCCESS};

use super::lanes::{Kernel, Lanes, dispatch};
use super::number::Number;
use super::plan::MAX_WIDTH;
use crate::backend::cpu::layout::matrices::Matrices;
use crate::backend::cpu::layout::tile::Tile;

/// The caller's status: one `i32` a matrix.
#[derive(Clone, Copy)]
pub(super) struct Statuses<'a> {
    address: usize,
    places: Option<&'a [Place]>,
}

impl<'a> Statuses<'a> {
    /// # Safety
    ///
    /// As for [`Matrices::new`], with one `i32` at `address` for each matrix of the operands.
    pub unsafe fn new(address: usize) -> Self {
        Self { address, places: None }
    }

    /// # Safety
    ///
    /// As for [`Matrices::placed`].
    pub unsafe fn placed(self, places: &'a [Place]) -> Self {
        Self { places: Some(places), ..self }
    }

    pub fn get(&self, matrix: usize) -> i32 {
        // SAFETY: the matrix has a status.
        unsafe { self.pointer(matrix).read() }
    }

    pub fn set(&self, matrix: usize, status: i32) {
        // SAFETY: the matrix has a status, which is this thread's to write.
        unsafe { self.pointer(matrix).write(status) }
    }

    #[inline(always)]
    pub fn succeed(&self, group: &Range<usize>) {
        group.clone().for_each(|matrix| self.set(matrix, SUCCESS));
    }

    #[inline(always)]
    fn pointer(&self, matrix: usize) -> *mut i32 {
        let index = self.places.map_or(matrix, |places| places[matrix].index as usize);
        ptr::with_exposed_provenance_mut::<i32>(self.address).wrapping_add(index)
    }
}

/// The status so far of each matrix of a group. Its first failure stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Verdicts {
    statuses: [i32; MAX_WIDTH],
    len: usize,
}

impl Verdicts {
    pub fn new(group: &Range<usize>) -> Self {
        Self { statuses: [SUCCESS; MAX_WIDTH], len: group.len() }
    }

    pub fn status(&self, lane: usize) -> i32 {
        self.statuses[lane]
    }

    #[inline(always)]
    pub fn any_failed(&self) -> bool {
        self.statuses.iter().fold(false, |any, &status| any | (status != SUCCESS))
    }

    pub fn any_failed_with(&self, status: i32) -> bool {
        self.statuses.contains(&status)
    }

    /// The lanes that have not failed.
    pub fn succeeding(&self) -> impl Iterator<Item = usize> {
        (0..self.len).filter(|&lane| self.statuses[lane] == SUCCESS)
    }

    /// Fails each lane at the first of its pivots whose magnitude `refused` holds for, or that is not finite.
    ///
    /// Each of `pivots` holds one step's for every lane. No [moderate](are_moderate) pivot may be refused.
    pub fn check_pivots<'a, T: Number>(
        &mut self,
        pivots: impl Iterator<Item = &'a [T]> + Clone,
        refused: impl Fn(f64) -> bool,
    ) {
        if are_moderate(pivots.clone()) {
            return;
        }
        let fails = |pivot: &T| refused(pivot.larger_part()) | !pivot.is_finite();
        self.judge(|lane| match pivots.clone().enumerate().find(|(_, step)| fails(&step[lane])) {
            None => SUCCESS,
            Some((k, step)) if refused(step[lane].larger_part()) => k as i32 + 1,
            Some(_) => NOT_FINITE,
        });
    }

    pub fn check_finite<T: Number>(&mut self, tile: &Tile<T>) {
        self.check_below(tile, f64::INFINITY);
    }

    pub fn check_below<T: Number>(&mut self, tile: &Tile<T>, limit: f64) {
        let below = tile.lanes_below(limit);
        if below != [true; MAX_WIDTH] {
            self.judge(|lane| if below[lane] { SUCCESS } else { NOT_FINITE });
        }
    }

    /// Fails the lanes of a result that would not be finite in `format`.
    pub fn check_fits<T: Number>(&mut self, tile: &Tile<T>, format: Format) {
        self.check_below(tile, overflow_limit(format).into());
    }

    /// Gives each lane that has not failed yet the status that `status_of` finds.
    pub fn judge(&mut self, status_of: impl Fn(usize) -> i32) {
        for (lane, status) in self.statuses[..self.len].iter_mut().enumerate() {
            if *status == SUCCESS {
                *status = status_of(lane);
            }
        }
    }

    /// Writes the statuses, and NaN over the failed matrices of a result that has been stored.
    pub fn report(&self, group: &Range<usize>, result: Matrices<'_>, statuses: Statuses<'_>) {
        if !self.any_failed() {
            return statuses.succeed(group);
        }
        for (matrix, status) in group.clone().zip(self.statuses) {
            if status != SUCCESS {
                result.fill(matrix, f32::NAN);
            }
            statuses.set(matrix, status);
        }
    }
}

/// Whether the `pivots` fill their vectors, and are all finite and far from zero. Nearly always they are.
pub(super) fn are_moderate<'a, T: Number>(pivots: impl Iterator<Item = &'a [T]>) -> bool {
    struct Check<'a, I>(I, &'a mut bool);
    impl<'a, T: Number, I: Iterator<Item = &'a [T]>> Kernel<T> for Check<'_, I> {
        #[inline(always)]
        fn run<L: Lanes<Number = T>>(self, lanes: L) {
            // A complex number's size is up to twice its larger part.
            let (least, one) = (lanes.splat(2.0 / moderate_limit(T::FORMAT)), lanes.splat(1.0));
            let mut doubts = lanes.splat(0.0);
            for step in self.0 {
                let size = lanes.abs(lanes.load(step));
                doubts = lanes.select(lanes.greater(size, least), doubts, one);
                doubts = lanes.select(lanes.greater(lanes.splat(f64::INFINITY), size), doubts, one);
            }
            *self.1 = lanes.is_clear(doubts);
        }
    }
    let mut moderate = false;
    dispatch(Arch::new(), Check(pivots, &mut moderate));
    moderate
}
