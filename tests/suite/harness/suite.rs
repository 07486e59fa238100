//! The contract, as tests that any operation can be put through.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;

use super::{Answer, Call, Effort, Expected, Layout, Op, Problem, Rig, each};
use crate::generators::Kind;
use crate::reference::{Type, Verdict};

/// Puts the module's `SUITE` through the contract.
macro_rules! contract_tests {
    () => {
        fn every_size_f32(rig: &$crate::harness::Rig) {
            SUITE.every_size(rig, $crate::reference::Type::F32);
        }

        fn every_size_f64(rig: &$crate::harness::Rig) {
            SUITE.every_size(rig, $crate::reference::Type::F64);
        }

        fn any_layout(rig: &$crate::harness::Rig) {
            SUITE.any_layout(rig);
        }

        fn failures_spare_their_neighbours(rig: &$crate::harness::Rig) {
            SUITE.failures_spare_their_neighbours(rig);
        }

        fn bits_are_repeatable(rig: &$crate::harness::Rig) {
            SUITE.bits_are_repeatable(rig);
        }

        fn large(rig: &$crate::harness::Rig) {
            SUITE.large(rig);
        }

        on_every_device!(every_size_f32, every_size_f64, any_layout, failures_spare_their_neighbours, bits_are_repeatable);
        on_the_gpu!(Heavy: large);
    };
    (with half storage) => {
        contract_tests!();

        fn every_size_half(rig: &$crate::harness::Rig) {
            SUITE.every_size_half(rig);
        }

        on_every_device!(every_size_half);
    };
}

/// What the contract tests need to know of an operation.
pub struct Suite {
    pub variants: &'static [Op],
    pub types: &'static [Type],
    /// A problem that must succeed.
    pub generate: fn(&mut Rng, Call, Kind) -> Problem,
    /// Makes a benign problem fail, and says how.
    pub corrupt: fn(&mut Rng, Call, &mut Problem) -> Expected,
    /// Judges an answer, unless its status reports a failure.
    pub verify: fn(Call, &Problem, &Answer) -> Verdict,
}

/// One of `choices`, by a seed. Neighbouring sizes, which share a kernel, get different ones.
fn nth<T: Copy>(choices: &[T], n: usize) -> T {
    choices[n % choices.len()]
}

impl Suite {
    /// `count` problems that go through the kinds, from a start that varies with n.
    pub fn problems(&self, rng: &mut Rng, call: Call, count: usize) -> Vec<Problem> {
        let kind = |m| if m == 0 && count > 2 { Kind::Benign } else { Kind::nth(call.n + m, call.ty) };
        (0..count).map(|m| (self.generate)(rng, call, kind(m))).collect()
    }

    pub fn benign(&self, rng: &mut Rng, call: Call, count: usize) -> Vec<Problem> {
        (0..count).map(|_| (self.generate)(rng, call, Kind::Benign)).collect()
    }

    pub fn corrupted(&self, rng: &mut Rng, call: Call) -> Problem {
        let mut problem = (self.generate)(rng, call, Kind::Benign);
        problem.expected = (self.corrupt)(rng, call, &mut problem);
        problem
    }

    pub fn check(&self, rig: &Rig, call: Call, problems: &[Problem]) -> Verdict {
        self.check_all(rig, &[call], problems)
    }

    /// Checks calls that differ in layout or form. Bits that have passed once are not judged again.
    fn check_all(&self, rig: &Rig, calls: &[Call], problems: &[Problem]) -> Verdict {
        let mut passed: Vec<Answer> = Vec::new();
        for &call in calls {
            let answers = call.check(&rig.device, problems, |m, answer| match answer.status {
                Some(status) if call.op.has_failed(status) => match answer.rcond() {
                    None | Some(0.0) => Ok(()),
                    Some(rcond) => Err(format!("a failed matrix has rcond {rcond:e}")),
                },
                _ if passed.get(m).is_some_and(|known| known.same_bits(answer)) => Ok(()),
                _ => (self.verify)(call, &problems[m], answer),
            })?;
            if passed.is_empty() {
                passed = answers;
            }
        }
        Ok(())
    }

    pub fn every_size(&self, rig: &Rig, ty: Type) {
        each(rig.all_sizes(), |n| self.check_size(rig, ty, n));
    }

    pub fn every_size_half(&self, rig: &Rig) {
        each(rig.some_sizes(), |n| match rig.effort {
            Effort::Full => Type::HALF.iter().try_for_each(|&ty| self.check_size(rig, ty, n)),
            Effort::Light | Effort::Moderate => self.check_size(rig, nth(Type::HALF, n), n),
        });
    }

    fn check_size(&self, rig: &Rig, ty: Type, n: usize) -> Verdict {
        let rng = &mut Rng::with_seed(n as u64);
        let one = [nth(self.variants, n + ty.bytes() / 4)];
        for &op in if rig.effort == Effort::Full && n <= 65 { self.variants } else { &one } {
            let plain = Call::new(op, ty, n);
            let others = [
                Call { layouts: [Layout::COLUMN_MAJOR; 4], ..plain },
                Call { layouts: [Layout::INTERLEAVED; 4], ..plain },
                Call { layouts: [Layout::ROW_MAJOR; 4], ..plain.in_place() },
                Call { layouts: [(); 4].map(|()| Layout::random(rng)), ..plain },
            ];
            let calls = match rig.effort {
                Effort::Full => [&[plain], &others[..]].concat(),
                Effort::Moderate if n <= 65 => vec![plain, nth(&others, n)],
                Effort::Light | Effort::Moderate => vec![plain],
            };
            self.check_all(rig, &calls, &self.problems(rng, plain, rig.count(ty, n * n)))?;
        }
        Ok(())
    }

    pub fn large(&self, rig: &Rig) {
        each([(513, 3, Type::F32), (1024, 2, Type::F64), (2003, 1, Type::F64)], |(n, count, ty)| {
            let call = Call::new(nth(self.variants, n), ty, n);
            self.check(rig, call, &self.problems(&mut Rng::with_seed(0), call, count))
        });
    }

    pub fn any_layout(&self, rig: &Rig) {
        let size = prop_oneof![10 => 1..=16usize, 8 => 17..=32usize, 4 => 33..=64usize, 2 => 65..=128usize, 1 => 129..=170usize];
        let size = size.prop_map(|n| rig.budget.map_or(n, |budget| (n - 1) % budget.largest_random + 1));
        let layouts = (Layout::any_input(), Layout::any_input(), Layout::any_output(), Layout::any_output());
        let call = (select(self.variants), select(self.types), size, layouts, prop::bool::weighted(0.35))
            .prop_map(|(op, ty, n, layouts, in_place)| {
                let call = Call { layouts: layouts.into(), ..Call::new(op, ty, n) };
                if in_place { call.in_place() } else { call }
            });
        rig.for_any((call, 0.0..1.0, any::<u64>().no_shrink()), |(call, share, seed)| {
            let count = 1 + (share * share * rig.count(call.ty, call.n * call.n) as f64) as usize;
            self.check(rig, call, &self.problems_for_layout(&mut Rng::with_seed(seed), call, count))
        });
    }

    fn problems_for_layout(&self, rng: &mut Rng, call: Call, count: usize) -> Vec<Problem> {
        let [a, b, ..] = call.layouts;
        if !a.is_broadcast() && !b.is_broadcast() {
            let mut problems = self.problems(rng, call, count);
            if count > 1 && rng.bool() {
                problems[rng.usize(..count)] = self.corrupted(rng, call);
            }
            return problems;
        }
        let mut problems = self.benign(rng, call, count);
        let first = problems[0].clone();
        for problem in &mut problems {
            if a.is_broadcast() {
                problem.a.clone_from(&first.a);
                problem.spectrum.clone_from(&first.spectrum);
            }
            if b.is_broadcast() {
                problem.b.clone_from(&first.b);
                problem.more.clone_from(&first.more);
            }
        }
        problems
    }

    pub fn failures_spare_their_neighbours(&self, rig: &Rig) {
        self.at_some_sizes(rig, |rng, call| {
            let count = rig.count(call.ty, call.n * call.n).max(3);
            let fails = |rng: &mut Rng, m: usize| m != 1 && (m == 0 || m == count - 1 || rng.bool());
            let problems: Vec<_> = (0..count)
                .map(|m| {
                    if fails(rng, m) {
                        self.corrupted(rng, call)
                    } else {
                        (self.generate)(rng, call, Kind::Benign)
                    }
                })
                .collect();
            self.check(rig, if rng.bool() { call.in_place() } else { call }, &problems)
        });
    }

    /// The same bits in a second run, at other places in a shorter batch, and alone.
    pub fn bits_are_repeatable(&self, rig: &Rig) {
        self.at_some_sizes(rig, |rng, call| {
            let count = rig.count(call.ty, call.n * call.n).max(2);
            let problems = self.problems(rng, call, count);
            let first = call.run(&rig.device, &problems)?;
            let again = (rig.effort == Effort::Full).then(|| (0..count).collect());
            let shorter = (count > 2).then(|| (count / 3..count).rev().collect());
            for places in [again, shorter, Some(vec![count - 1])].into_iter().flatten() {
                let chosen: Vec<_> = places.iter().map(|&m| problems[m].clone()).collect();
                call.check(&rig.device, &chosen, |m, answer| match answer.same_bits(&first[places[m]]) {
                    true => Ok(()),
                    false => Err(format!("its bits differed as matrix {} of {count}", places[m])),
                })?;
            }
            Ok(())
        });
    }

    /// Runs `check` on a spread of sizes, variants and types.
    pub fn at_some_sizes(&self, rig: &Rig, check: impl Fn(&mut Rng, Call) -> Verdict) {
        each(rig.some_sizes(), |n| {
            let rng = &mut Rng::with_seed(n as u64);
            let one = [self.types[rng.usize(..self.types.len())]];
            let types = if rig.effort == Effort::Full && n <= 65 { self.types } else { &one };
            types.iter().try_for_each(|&ty| {
                let op = self.variants[rng.usize(..self.variants.len())];
                check(rng, Call::new(op, ty, n))
            })
        });
    }
}
