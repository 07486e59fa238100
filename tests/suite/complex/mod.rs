//! Complex elements, on matrices that are neither real nor Hermitian unless a task needs that.
//!
//! Every operand has a layout of its own, and is often conjugated, or aligned only to its real part.

mod checks;
#[cfg(feature = "decompositions")]
mod four_types;
mod hard;
mod matrix;
mod problems;
mod trial;
mod typed;

use proptest::prelude::*;
use proptest::sample::select;
use warpmat::Diagonal::{NonUnit, Unit};
use warpmat::Triangle::{Lower, Upper};
use warpmat::untyped::Determinant::{Logarithm, Value};
use warpmat::untyped::ElementType::{self, C64, C128};
use warpmat::untyped::Storage::{Full, Packed};
use warpmat::untyped::{Sizes, Storage, Task};
use warpmat::{Algorithm, Complex, Diagonal, Fill, MatmulOptions, Side};

use self::trial::Trial;
use crate::harness::{Effort, Rig, each};

const TYPES: [ElementType; 2] = [C64, C128];

/// Both sides of each boundary between the kernels, and between the CPU's methods.
const ORDERS: &[usize] = &[1, 2, 3, 4, 5, 8, 9, 16, 17, 24, 25, 32, 33, 48, 49, 64, 65, 128, 129];

const fn by_triangle(storage: Storage, diagonal: Diagonal, transposed: bool, side: Side) -> Task {
    Task::TriangularSolve { storage, diagonal, transposed, side }
}

const WEIGHTED: MatmulOptions =
    MatmulOptions::new().complex_alpha(Complex::new(0.5, -2.0)).complex_beta(Complex::new(0.0, 1.5));

/// The tasks in families, each of which shares its kernels.
const DIRECT: &[&[Task]] = &[
    &[Task::Inverse, Task::InverseWithRcond],
    &[Task::Solve, Task::SolveWithRcond, Task::SolveWithFactors],
    &[Task::Lu, Task::Det, Task::Slogdet],
    &[Task::Cholesky(Full(Lower)), Task::Cholesky(Full(Upper)), Task::Cholesky(Packed)],
    &[Task::SpdInverse, Task::SpdSolve],
    &[
        Task::TriangularInverse(Full(Lower), NonUnit),
        Task::TriangularInverse(Full(Upper), Unit),
        Task::TriangularInverse(Packed, NonUnit),
    ],
    &[
        Task::LuSolve { transposed: false },
        Task::CholeskySolve(Full(Upper)),
        by_triangle(Full(Lower), NonUnit, true, Side::Left),
        Task::CholeskySolve(Packed),
        Task::LuSolve { transposed: true },
        by_triangle(Full(Upper), Unit, false, Side::Right),
        Task::CholeskySolve(Full(Lower)),
        by_triangle(Packed, NonUnit, false, Side::Right),
    ],
    &[
        Task::LuDeterminant(Value),
        Task::CholeskyDeterminant(Packed, Logarithm),
        Task::LuDeterminant(Logarithm),
    ],
    &[Task::Matmul(MatmulOptions::new()), Task::Matmul(WEIGHTED), Task::InverseGradient],
    &[
        Task::Copy,
        Task::Pack,
        Task::Unpack(Fill::Mirror),
        Task::Unpack(Fill::Zero),
        Task::Identity,
        Task::Convert,
        Task::Axpby { alpha: 0.5, beta: -3.0 },
        Task::ElementwiseProduct,
        Task::Matmul(WEIGHTED.algorithm(Algorithm::Naive)),
    ],
];

/// Each family at each order. Below the full effort, its tasks take turns.
fn at_every_order(rig: &Rig, families: &[&[Task]], element: ElementType, orders: &[usize]) {
    let trials = families.iter().flat_map(|tasks| {
        rig.chosen(orders).into_iter().enumerate().flat_map(move |(turn, n)| {
            let turn = turn + usize::from(element == C64);
            let is_taken =
                move |&(index, _): &(usize, _)| rig.effort == Effort::Full || index == turn % tasks.len();
            tasks.iter().enumerate().filter(is_taken).map(move |(index, &task)| {
                let count = if n > 33 { rig.by_effort(1, 1, 3) } else { (300 / (n * n)).clamp(3, 35) };
                let sizes = Sizes { k: [1, n, 2, n + 3][(turn + index) % 4], ..Sizes::square(count, n) };
                Trial { task, element, sizes, seed: (n * 16 + index) as u64 }
            })
        })
    });
    each(trials, |trial| trial.check(&rig.device));
}

/// Small random shapes. The last matrix must also give the same bits on its own.
fn in_any_shape(rig: &Rig, families: &[&[Task]], largest: usize) {
    let sizes = (1..20usize, 1..=largest, 1..=largest, 1..=largest);
    let trials = (select(families.concat()), select(&TYPES[..]), sizes, any::<u64>().no_shrink());
    rig.for_any(trials, |(task, element, (count, m, n, k), seed)| {
        let trial = Trial { task, element, sizes: Sizes { count, m, n, k }, seed };
        trial.check(&rig.device).and_then(|()| trial.check_alone(&rig.device))
    });
}

fn in_these_shapes(rig: &Rig, tasks: &[Task], shapes: &[[usize; 3]]) {
    let trials = tasks.iter().flat_map(|&task| {
        shapes.iter().flat_map(move |&[m, n, k]| {
            TYPES.map(|element| Trial {
                task,
                element,
                sizes: Sizes { count: 1, m, n, k },
                seed: (m + k) as u64,
            })
        })
    });
    each(trials, |trial| trial.check(&rig.device));
}

fn every_size_c64(rig: &Rig) {
    at_every_order(rig, DIRECT, C64, ORDERS);
}

fn every_size_c128(rig: &Rig) {
    at_every_order(rig, DIRECT, C128, ORDERS);
}

fn any_shape(rig: &Rig) {
    in_any_shape(rig, DIRECT, 14);
}

/// Thin results, long sums, blocks, rectangles and squares in blocks, and very many right-hand sides.
fn odd_shapes(rig: &Rig) {
    in_these_shapes(
        rig,
        &[Task::Matmul(WEIGHTED)],
        &[[13, 1, 9], [70, 3, 40], [5, 7, 300], [3, 2, 1100], [20, 14, 1100]],
    );
    in_these_shapes(rig, &[Task::Lu], &[[135, 20, 1], [20, 135, 1]]);
    in_these_shapes(rig, &[Task::Inverse, Task::Lu], rig.by_effort(&[], &[[257; 3]], &[[256; 3], [257; 3]]));
    let solves = [Task::Solve, Task::SolveWithFactors, Task::SpdSolve, Task::CholeskySolve(Full(Upper))];
    in_these_shapes(rig, &solves, &[[6, 6, 300], [2, 2, 50]]);
}

on_every_device!(every_size_c64, every_size_c128, any_shape, odd_shapes);

#[cfg(feature = "decompositions")]
mod decompositions {
    use warpmat::Basis::{Complete, Reduced};
    use warpmat::untyped::Decomposition::{Eigh, Lstsq, Pinv, Polar, Power, Qr, Svd};
    use warpmat::untyped::Task::Decomposition as Of;
    use warpmat::{Cutoff, Isometry, Rank};

    use super::*;

    const QR: &[Task] = &[Of(Qr(Some(Reduced))), Of(Qr(None)), Of(Qr(Some(Complete)))];
    const EIGH: &[Task] = &[
        Of(Eigh { triangle: Lower, vectors: true }),
        Of(Eigh { triangle: Upper, vectors: true }),
        Of(Eigh { triangle: Upper, vectors: false }),
    ];
    const SVD: &[Task] = &[Of(Svd(Some(Reduced))), Of(Svd(None)), Of(Svd(Some(Complete)))];
    const DERIVED: &[Task] = &[
        Of(Lstsq(Rank::Full)),
        Of(Lstsq(Rank::Revealed(Cutoff::Rounding))),
        Of(Pinv(Cutoff::Relative(1e-3))),
        Of(Power { triangle: Upper, exponent: 0.5, floor: 0.0 }),
        Of(Polar(Isometry::Any)),
    ];
    const ALL: &[&[Task]] = &[QR, EIGH, SVD, DERIVED];

    fn every_size(rig: &Rig) {
        let orders = rig.by_effort(&ORDERS[..9], &[1, 2, 4, 5, 8, 9, 16, 17, 32, 33], ORDERS);
        TYPES.into_iter().for_each(|element| at_every_order(rig, ALL, element, orders));
    }

    fn any_shape(rig: &Rig) {
        in_any_shape(rig, ALL, 9);
    }

    /// The long ones do not fit on chip, and the others meet each tall tile.
    fn odd_shapes(rig: &Rig) {
        let tasks = [QR[0], SVD[0], DERIVED[0], DERIVED[1], DERIVED[2]];
        in_these_shapes(rig, &tasks, &[[50, 3, 2], [3, 50, 2], [8000, 2, 1], [8000, 2, 3], [2, 8000, 1]]);
        in_these_shapes(rig, &tasks, &[[500, 10, 3], [10, 500, 1]]);
        in_these_shapes(rig, &[DERIVED[0]], &[[40, 9, 1], [1500, 10, 3]]);
        in_these_shapes(rig, &[QR[0]], &[[64, 40, 1], [100, 12, 1], [400, 20, 1], [100, 40, 1]]);
        // Only a narrow panel holds these rows in `c128`.
        in_these_shapes(rig, &[SVD[2]], rig.by_effort(&[], &[], &[[600, 34, 1]]));
        // These meet each height of a panel.
        in_these_shapes(rig, &[QR[0], DERIVED[0]], &[[70, 67, 1], [270, 35, 1], [530, 34, 1]]);
    }

    on_every_device!(every_size, any_shape, odd_shapes);
}
