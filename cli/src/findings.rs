//! The matrices that failed or are doubtful, in words.

use warpmat::untyped::{Holds, NOT_FINITE, explain};

use crate::input::unravel;
use crate::number::Number;
use crate::operands::Extents;
use crate::report::Tuple;
use crate::request::{BadPivot, Request};

pub struct Findings<'a> {
    extents: &'a Extents,
    failed: Tally,
    doubtful: Tally,
}

/// Some matrices: how many, and the place and the status of the first.
#[derive(Default)]
struct Tally {
    count: usize,
    first: Option<(usize, i32)>,
}

impl Tally {
    fn add(&mut self, place: usize, status: i32) {
        self.count += 1;
        self.first.get_or_insert((place, status));
    }
}

impl<'a> Findings<'a> {
    pub fn new(extents: &'a Extents) -> Self {
        Self { extents, failed: Tally::default(), doubtful: Tally::default() }
    }

    /// Takes note of the matrices from number `first` on. `rconds` is empty for a task that gives none.
    pub fn add(&mut self, first: usize, statuses: &[i32], rconds: &[u8]) {
        let element = self.extents.element.real();
        let (load, epsilon) = (Number::of(element).load, Number::of(element.widened()).epsilon);
        let mut rconds = rconds.chunks_exact(element.bytes()).map(load);
        for (place, &status) in (first..).zip(statuses) {
            match (status, rconds.next()) {
                (0, Some(rcond)) if rcond < epsilon => self.doubtful.add(place, status),
                (0, _) => {}
                _ => self.failed.add(place, status),
            }
        }
    }

    pub fn warning(&self) -> Option<String> {
        let (first, _) = self.doubtful.first?;
        let Number { name, epsilon, .. } = Number::of(self.extents.element.widened());
        Some(format!(
            "warning: {} of {} matrices have rcond below the epsilon of {name}, {epsilon:.1e}, so their \
             results may have no correct digit; the first is {}",
            self.doubtful.count,
            self.extents.sizes.count,
            self.name_matrix(first)
        ))
    }

    pub fn failures(&self, request: &Request<'_>) -> Option<String> {
        let ((first, status), bad_pivot) = (self.failed.first?, request.status.map(|(_, meaning)| meaning));
        let has_pivots = request.task.description().inputs.iter().any(|input| input.holds == Holds::Indices);
        let cause = match bad_pivot.filter(|_| status > 0) {
            Some(BadPivot::Singular | BadPivot::InFactors) => {
                format!("it is singular (pivot {status} is zero)")
            }
            Some(BadPivot::NotPositiveDefinite) => {
                format!("it is not positive definite (pivot {status} is not positive)")
            }
            Some(BadPivot::Dependent) => {
                format!("its rank is deficient (R's diagonal element {status} is negligible)")
            }
            None if has_pivots && status == NOT_FINITE => {
                format!("a row swap is not from 1 to {}, or {}", self.extents.sizes.n, explain(status))
            }
            None => explain(status),
        };
        let written = match bad_pivot {
            Some(BadPivot::InFactors) => ", of which the singular ones have their factors and the rest NaN",
            Some(BadPivot::Singular | BadPivot::NotPositiveDefinite | BadPivot::Dependent) | None => {
                " and are written as NaN"
            }
        };
        let (failures, count, first) = (self.failed.count, self.extents.sizes.count, self.name_matrix(first));
        Some(format!("{failures} of {count} matrices failed{written}; the first is {first}: {cause}"))
    }

    /// Names a matrix by its place in the batch, and by its index in the array if that differs.
    fn name_matrix(&self, place: usize) -> String {
        match &unravel(place, &self.extents.leading)[..] {
            [] | [_] => format!("matrix {place}"),
            index => format!("matrix {place}, at index {}", Tuple(index)),
        }
    }
}
