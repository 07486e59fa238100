//! The contract, and LAPACK's test matrices, for any decomposition.

use fastrand::Rng;
use warpmat::untyped::Dimension;

use super::specimens::Specimen;
use crate::generators;
use crate::harness::{Budget, Call, Effort, Expected, Extent, Layout, Op, Problem, Rig, Suite, each};
use crate::reference::{Type, Verdict};

/// Makes the module's `SUITE` of its `VARIANTS`, `problem` and `verify`, and puts it through the contract.
macro_rules! decomposition_tests {
    ($corrupt:path) => {
        pub const SUITE: $crate::harness::Suite = $crate::harness::Suite {
            variants: VARIANTS,
            types: $crate::reference::Type::FULL,
            generate: |rng, call, kind| $crate::harness::Problem { kind, ..problem(rng, call, kind.into()) },
            corrupt: $corrupt,
            verify,
        };

        /// For the tests that go through every operation.
        pub const SAMPLE: $crate::harness::Suite =
            $crate::harness::Suite { variants: VARIANTS.split_at(2).0, ..SUITE };

        const TRIAL: super::contract::Trial = super::contract::Trial { suite: &SUITE, problem };

        fn every_size_f32(rig: &$crate::harness::Rig) {
            TRIAL.every_size(rig, $crate::reference::Type::F32);
        }

        fn every_size_f64(rig: &$crate::harness::Rig) {
            TRIAL.every_size(rig, $crate::reference::Type::F64);
        }

        fn large_and_long(rig: &$crate::harness::Rig) {
            TRIAL.large_and_long(rig);
        }

        fn any_layout(rig: &$crate::harness::Rig) {
            SUITE.any_layout(&super::contract::on_a_budget(rig));
        }

        fn failures_spare_their_neighbours(rig: &$crate::harness::Rig) {
            SUITE.failures_spare_their_neighbours(&super::contract::on_a_budget(rig));
        }

        fn bits_are_repeatable(rig: &$crate::harness::Rig) {
            SUITE.bits_are_repeatable(&super::contract::on_a_budget(rig));
        }

        on_every_device!(
            every_size_f32,
            every_size_f64,
            large_and_long,
            any_layout,
            failures_spare_their_neighbours,
            bits_are_repeatable
        );
    };
}

const EMULATED: Budget = Budget {
    all_sizes: &[1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 32, 33],
    some_sizes: &[2, 3, 8, 13, 33],
    largest_random: 20,
    thinning: 4,
};

/// Both sides of each boundary between lanes and whole matrices.
const ON_THE_CPU: Budget = Budget {
    all_sizes: &[1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 17, 24, 25, 32, 33, 48, 49, 65],
    some_sizes: &[1, 2, 3, 4, 8, 15, 31, 50],
    largest_random: 52,
    thinning: 4,
};

/// Each size class, and both sides of its boundary.
const ON_A_GPU: Budget = Budget {
    all_sizes: &[
        1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 16, 17, 20, 21, 23, 24, 25, 31, 32, 33, 40, 47, 48,
        49, 63, 64, 65, 80, 96, 97, 127, 128, 129,
    ],
    some_sizes: &[1, 2, 3, 4, 5, 7, 8, 11, 16, 19, 24, 31, 32, 33, 48, 64, 65, 100, 128, 131],
    largest_random: 170,
    thinning: 2,
};

/// For the sanitizers, which must see every kernel.
const LIGHT: Budget = Budget {
    all_sizes: &[1, 2, 3, 4, 7, 8, 13, 16, 23, 32, 33, 64, 65, 128],
    some_sizes: &[3, 7, 16, 29, 50],
    largest_random: 40,
    thinning: 2,
};

pub fn on_a_budget(rig: &Rig) -> Rig {
    let budget = rig.by_effort(LIGHT, EMULATED, if rig.is_cpu() { ON_THE_CPU } else { ON_A_GPU });
    Rig { device: rig.device.clone(), budget: Some(budget), ..*rig }
}

/// Puts NaN or infinity where it is read.
pub fn corrupt(rng: &mut Rng, call: Call, problem: &mut Problem) -> Expected {
    let (i, j) = (generators::index(rng, problem.a.rows), generators::index(rng, problem.a.columns));
    problem.a[if call.op.reads((i, j)) { (i, j) } else { (j, i) }] = generators::non_finite(rng);
    Expected::NonFinite
}

/// A suite, and how it makes a problem of a specimen.
pub struct Trial {
    pub suite: &'static Suite,
    pub problem: fn(&mut Rng, Call, Specimen) -> Problem,
}

impl Trial {
    /// Every specimen where that is cheap. Elsewhere the sizes share out the specimens and the variants.
    pub fn every_size(&self, rig: &Rig, ty: Type) {
        let (variants, all) = (self.suite.variants, Specimen::all().len());
        let mut turn = ty.bytes();
        each(on_a_budget(rig).all_sizes(), |n| {
            let (ops, specimens) = match (rig.effort, n) {
                (Effort::Full, ..=17) => (variants.len(), all),
                (Effort::Full, ..=65) if !rig.is_cpu() => (variants.len(), all),
                (Effort::Full, _) if !rig.is_cpu() => (3, all / 2),
                (Effort::Full, _) => (3, all / 3),
                (Effort::Moderate, ..=4) => (variants.len(), all),
                (Effort::Moderate, ..=9) => (3, all / 2),
                (Effort::Light | Effort::Moderate, _) => (2, 3),
            };
            (0..ops).try_for_each(|_| {
                turn += 1;
                self.check(
                    rig,
                    Call::new(variants[turn % variants.len()], ty, n),
                    turn * specimens,
                    specimens,
                )
            })
        });
    }

    /// Matrices that do not fit on chip, up to the limit.
    pub fn large_and_long(&self, rig: &Rig) {
        let shapes: &[(usize, usize)] = match rig.effort {
            Effort::Light => &[(1000, 3), (3, 300), (256, 32), (130, 130), (197, 197)],
            Effort::Moderate => &[(1000, 3), (3, 300), (150, 9), (66, 66)],
            Effort::Full if rig.is_cpu() => {
                &[(1000, 3), (3, 1000), (700, 1), (256, 32), (32, 256), (130, 130), (200, 140)]
            }
            Effort::Full => &[
                (1000, 3),
                (3, 1000),
                (700, 1),
                (1, 700),
                (256, 32),
                (32, 256),
                (4096, 32),
                (1000, 128),
                (193, 193),
                (257, 257),
                (300, 600),
                (700, 512),
                (512, 512),
                (1024, 1024),
                (1030, 40),
            ],
        };
        let takes = |op: &&Op, m, n| m == n || op.task.description().inputs[0].rows == Dimension::M;
        let mut turn = 0;
        each(shapes, |&(m, n)| {
            let mut ops: Vec<_> = self.suite.variants.iter().filter(|op| takes(op, m, n)).collect();
            ops.dedup_by_key(|op| op.task);
            let (tried, specimens) = rig.by_effort((1, 1), (1, 1), (ops.len(), 3));
            (0..ops.len().min(tried)).try_for_each(|_| {
                turn += 1;
                let op = ops[turn % ops.len()].m(Extent::Fixed(m)).k(Extent::Fixed(3));
                self.check(rig, Call::new(op, Type::FULL[(turn + m / 2) % 2], n), turn * specimens, specimens)
            })
        });
    }

    /// One batch, of `count` specimens from number `first` on.
    fn check(&self, rig: &Rig, call: Call, first: usize, count: usize) -> Verdict {
        let rng = &mut Rng::with_seed((call.n + first) as u64);
        let specimens: Vec<_> = Specimen::all().into_iter().cycle().skip(first).take(count).collect();
        let problems: Vec<_> =
            specimens.iter().map(|&specimen| (self.problem)(rng, call, specimen)).collect();
        let call =
            Call { layouts: [[Layout::ROW_MAJOR, Layout::COLUMN_MAJOR][rng.usize(..4) / 3]; 4], ..call };
        let answers = call.run(&rig.device, &problems)?;
        problems.iter().zip(&answers).zip(specimens).try_for_each(|((problem, answer), specimen)| {
            let status = problem.expected.check(answer.status.expect("a status"));
            let verdict = status.and_then(|()| (self.suite.verify)(call, problem, answer));
            verdict.map_err(|message| format!("{:?}, {:?}, {specimen:?}: {message}", call.op, call.ty))
        })
    }
}
