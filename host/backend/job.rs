//! One call, as a back end gets it.

use warpmat_kernels::abi::Format;

#[cfg(feature = "decompositions")]
use crate::base::decomposition::Decomposition;
use crate::base::description::{Parameter, Sizes, StatusUse};
use crate::base::element::ElementType;
use crate::base::region::Region;
use crate::base::task::Task;
use crate::{Diagonal, Shape, Strides, Triangle};

/// It is aligned like an allocation, and is not null.
pub(crate) const IMAGINED_ADDRESS: usize = 1 << 20;

/// A task and its operands.
///
/// A job is *valid* if its operands and status are live memory of the queue, with the shapes and
/// types of the task's description, and each output has distinct elements and is disjoint from
/// everything else, but for being equal to the input that it may overwrite. Its first input is not
/// empty, except in a product with k = 0. Other operands may have no columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Job<'a> {
    pub task: Task,
    pub sizes: Sizes,
    /// The inputs, and then the outputs.
    pub operands: &'a [Region],
    /// The address of one `i32` a matrix, or 0 for a call that has none.
    pub status: usize,
    /// For one size of a mixed batch, the address of each matrix's `Place` in the operands and the
    /// status, which are then the whole batch's. Otherwise 0.
    pub places: usize,
}

impl Job<'_> {
    /// Runs `body` on a job with row-major operands at made-up addresses, which is only to be planned.
    pub fn imagine<R>(task: Task, format: Format, sizes: Sizes, body: impl FnOnce(&Job<'_>) -> R) -> R {
        let description = task.description();
        let region = |(index, parameter): (usize, &Parameter)| {
            let format = parameter.element(ElementType::stored_as(format)).format();
            let stored = Region::row_major((index + 1) * IMAGINED_ADDRESS, format, parameter.shape(sizes));
            if parameter.packed { stored.as_packed(sizes.n) } else { stored }
        };
        let parameters = description.inputs.iter().chain(description.outputs);
        let operands: arrayvec::ArrayVec<_, 6> = parameters.enumerate().map(region).collect();
        let status = if description.status == StatusUse::Absent { 0 } else { IMAGINED_ADDRESS };
        body(&Job { task, sizes, operands: &operands, status, places: 0 })
    }

    /// Whether it has something to compute, and so can be valid.
    pub fn has_work(&self) -> bool {
        let description = self.task.description();
        let has_result =
            self.operands[description.inputs.len()..].iter().any(|output| !output.shape.is_empty());
        let has_input = !self.operands[0].shape.is_empty() || matches!(self.task, Task::Matmul(_));
        has_input && (has_result || description.status == StatusUse::Written)
    }

    /// The format of the first input.
    pub fn format(&self) -> Format {
        self.operands[0].format
    }

    /// The first `N` operands.
    pub fn operands<const N: usize>(&self) -> [Region; N] {
        std::array::from_fn(|index| self.operands[index])
    }

    /// Runs `body` on the job for some of the matrices.
    #[cfg(any(feature = "_cuda", feature = "emulator", feature = "decompositions"))]
    pub fn with_matrices<R>(&self, matrices: std::ops::Range<usize>, body: impl FnOnce(&Job<'_>) -> R) -> R {
        let (first, sizes) = (matrices.start, Sizes { count: matrices.len(), ..self.sizes });
        let is_placed = self.places != 0;
        let own = if is_placed { 0..sizes.count } else { matrices };
        let operands: smallvec::SmallVec<[_; 6]> =
            self.operands.iter().map(|all| all.matrices(own.clone())).collect();
        let status = self.optional_status().map_or(0, |status| status + own.start * size_of::<i32>());
        let places =
            if is_placed { self.places + first * size_of::<warpmat_kernels::abi::mixed::Place>() } else { 0 };
        body(&Job { task: self.task, sizes, operands: &operands, status, places })
    }

    /// The operands of a determinant from factors: those, an LU's pivots, and the result.
    pub fn factor_and_result(&self) -> (Region, Option<Region>, Region) {
        let [factor, pivots @ .., result] = self.operands else { unreachable!("a valid job") };
        (*factor, pivots.first().copied(), *result)
    }

    pub fn optional_status(&self) -> Option<usize> {
        (self.status != 0).then_some(self.status)
    }

    /// The first `N` operands, which are triangles. An upper one is a lower one, transposed.
    pub fn lower_triangles<const N: usize>(&self) -> [Region; N] {
        self.operands().map(|region| if self.reads_upper() { region.transposed() } else { region })
    }

    /// The first `N` operands as lower triangles, where an upper one is its adjoint: Hermitian matrices, or factors.
    pub fn hermitian_halves<const N: usize>(&self) -> [Region; N] {
        self.operands().map(|region| if self.reads_upper() { region.adjoint() } else { region })
    }

    /// The operands of a decomposition, with a triangle as a lower one.
    ///
    /// LAPACK reduces an upper triangle from its last column, which suits matrices that grow towards it. So that is
    /// the lower triangle of the matrix in reverse order, whose vectors and powers are reversed too.
    #[cfg(feature = "decompositions")]
    pub fn reversed_if_upper(&self) -> smallvec::SmallVec<[Region; 4]> {
        let upside_down = |region: Region| Region {
            address: region.at(0, region.shape.rows - 1, 0),
            strides: Strides { row: region.strides.row.wrapping_neg(), ..region.strides },
            ..region
        };
        let reversed = |region| upside_down(upside_down(region).transposed()).transposed();
        let mut operands = smallvec::SmallVec::from_slice(self.operands);
        match &mut operands[..] {
            _ if !self.reads_upper() => {}
            [a, power]
                if matches!(
                    self.task,
                    Task::Decomposition(Decomposition::Power { .. } | Decomposition::Log(_))
                ) =>
            {
                (*a, *power) = (reversed(*a), reversed(*power));
            }
            [a, _values, vectors] => (*a, *vectors) = (reversed(*a), upside_down(*vectors)),
            [a, ..] => *a = reversed(*a),
            [] => {}
        }
        operands
    }

    fn reads_upper(&self) -> bool {
        matches!(self.task.description().triangle, Some((Triangle::Upper, _)))
    }
}

/// The matrices of one size in a mixed batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SizeClass {
    pub n: usize,
    pub count: usize,
    /// The device address of `count` places.
    pub places: usize,
}

impl SizeClass {
    /// Runs `body` on the job that inverts them, from and to the `flat` operands.
    pub fn with_inverse<R>(self, flat: [Region; 2], status: usize, body: impl FnOnce(&Job<'_>) -> R) -> R {
        let Self { n, count, places } = self;
        let shape = Shape::new(count, n, n);
        let operands = &flat.map(|flat| Region { shape, strides: Strides::row_major(shape), ..flat });
        body(&Job { task: Task::Inverse, sizes: Sizes::square(count, n), operands, status, places })
    }
}

/// What to compute from a lower triangle, full or packed.
///
/// In place, the elements that were not read are kept, except by `SpdInverse`. Otherwise the upper
/// triangle is zeroed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TriangularTask {
    Inverse(Diagonal),
    Cholesky,
    /// The whole symmetric inverse.
    SpdInverse,
}
