//! The device under test, and how much work it is given.

use std::fmt::Debug;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{LazyLock, PoisonError, RwLock};
use std::{env, thread};

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestRunner};
use warpmat::untyped::{self, Sizes, Task};
use warpmat::{Device, DeviceKind};

use crate::reference::{Type, Verdict};

/// Makes `name::cpu`, `name::emulator` and `name::cuda` of each `fn name(&Rig)`.
macro_rules! on_every_device {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use $crate::harness::{Access, Target, run};

            #[test]
            fn cpu() {
                run(Target::Cpu, Access::Shared, super::$name);
            }

            #[cfg(feature = "emulator")]
            #[test]
            fn emulator() {
                run(Target::Emulator, Access::Shared, super::$name);
            }

            #[test]
            #[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
            fn cuda() {
                run(Target::Cuda, Access::Shared, super::$name);
            }
        }
    )+};
}

/// Makes only `name::cuda` of each `fn name(&Rig)`.
macro_rules! on_the_gpu {
    ($access:ident: $($name:ident),+ $(,)?) => {$(
        mod $name {
            use $crate::harness::{Access, Target, run};

            #[test]
            #[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
            fn cuda() {
                run(Target::Cuda, Access::$access, super::$name);
            }
        }
    )+};
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Cpu,
    #[cfg_attr(not(feature = "emulator"), expect(dead_code))]
    Emulator,
    Cuda,
}

/// What a test needs of the machine.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Shared,
    /// Too much work for a light run.
    Heavy,
    /// Heavy, and it fills or measures memory, so no other test runs meanwhile.
    Alone,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Effort {
    /// Each size once, with few matrices: `WARPMAT_LIGHT=1`, for compute-sanitizer and valgrind.
    Light,
    /// Every size, with the variants and layouts spread over them: the emulator.
    Moderate,
    Full,
}

pub struct Rig {
    pub device: Device,
    pub effort: Effort,
    pub budget: Option<Budget>,
}

/// Less work than the effort allows, for operations that take many times an inverse's.
#[derive(Clone, Copy)]
pub struct Budget {
    pub all_sizes: &'static [usize],
    pub some_sizes: &'static [usize],
    /// The largest n in a property test.
    pub largest_random: usize,
    /// Batches and lists of cases are shorter by this factor.
    pub thinning: usize,
}

static MACHINE: RwLock<()> = RwLock::new(());

/// The tests fork this, to load each kernel once.
static GPU: LazyLock<warpmat::Result<Device>> = LazyLock::new(|| Device::cuda(0));

fn flag(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| value == "1")
}

pub fn run(target: Target, access: Access, body: fn(&Rig)) {
    let effort = match target {
        _ if flag("WARPMAT_LIGHT") => Effort::Light,
        Target::Emulator => Effort::Moderate,
        Target::Cpu | Target::Cuda => Effort::Full,
    };
    if effort == Effort::Light && access != Access::Shared {
        return skip("too heavy for WARPMAT_LIGHT=1");
    }
    let _alone = (access == Access::Alone).then(|| MACHINE.write().unwrap_or_else(PoisonError::into_inner));
    let _shared = (access != Access::Alone).then(|| MACHINE.read().unwrap_or_else(PoisonError::into_inner));
    let device = match target {
        Target::Cpu => Device::cpu(),
        Target::Emulator => Device::deferred_emulator().unwrap(),
        Target::Cuda => GPU.as_ref().expect("this test needs a GPU").fork().unwrap(),
    };
    body(&Rig { device, effort, budget: None });
}

/// Writes past the test runner's capture, which would hide it.
pub fn skip(reason: &str) {
    let _ = writeln!(io::stderr(), "SKIPPED {}: {reason}", thread::current().name().unwrap_or_default());
}

/// Checks every case, and goes on after a failure, so that one run shows the fault's extent.
pub fn each<C: Copy + Debug>(cases: impl IntoIterator<Item = C>, mut check: impl FnMut(C) -> Verdict) {
    const SHOWN: usize = 6;
    const MOST_PANICS: usize = 3;
    let (mut failed, mut panics) = (Vec::new(), 0);
    for case in cases {
        match panic::catch_unwind(AssertUnwindSafe(|| check(case))) {
            Ok(Ok(())) => continue,
            Ok(Err(message)) if failed.len() < SHOWN => eprintln!("{case:?}: {message}"),
            Ok(Err(_)) => {}
            Err(_) => panics += 1,
        }
        failed.push(case);
        assert!(panics < MOST_PANICS, "gave up after the failures of {failed:?}");
    }
    assert!(failed.is_empty(), "failed: {failed:?}");
}

impl Rig {
    pub fn by_effort<T>(&self, light: T, moderate: T, full: T) -> T {
        match self.effort {
            Effort::Light => light,
            Effort::Moderate => moderate,
            Effort::Full => full,
        }
    }

    fn thinning(&self) -> usize {
        self.budget.map_or(1, |budget| budget.thinning)
    }

    pub fn is_cpu(&self) -> bool {
        self.device.kind() == DeviceKind::Cpu
    }

    /// Such a card has less on chip, and so other routes.
    pub fn is_t4(&self) -> bool {
        !self.is_cpu() && flag("WARPMAT_SMALL_CARD")
    }

    pub fn workspace_size(&self, task: Task, ty: Type, sizes: Sizes) -> usize {
        untyped::workspace_size(&self.device, task, ty.element(), sizes).unwrap()
    }

    /// Checks that a GPU's plan has these `words`, so that a test of a route notices when it takes another.
    ///
    /// A T4 need only have a plan.
    pub fn check_plan(&self, task: Task, ty: Type, sizes: Sizes, words: &str) -> Verdict {
        let plan = untyped::plan(&self.device, task, ty.element(), sizes).unwrap().expect("it has work");
        let expected = if self.is_cpu() { "route: on the CPU" } else { words };
        let holds = self.is_t4() || plan.to_string().contains(expected);
        holds.then_some(()).ok_or_else(|| format!("no {expected:?} in {plan}"))
    }

    /// Every small n, and both sides of each boundary between this device's kernels.
    pub fn all_sizes(&self) -> Vec<usize> {
        if let Some(budget) = self.budget {
            return chosen(budget.all_sizes.iter().copied());
        }
        let around = |sizes: &'static [usize]| sizes.iter().flat_map(|n| n - 1..=n + 1);
        if self.is_cpu() {
            return chosen((1..=33).chain(around(&[48, 64])).chain([100, 129, 257]));
        }
        let on_chip = (1..=33).chain(around(&[40, 48, 56, 64, 80, 96, 112, 128]));
        let blocked = [160, 161].into_iter().chain(around(&[192, 256])).chain([300]);
        chosen(on_chip.chain(blocked.filter(|&n| self.effort > Effort::Light || n == 193 || n == 257)))
    }

    /// `sizes`, unless `WARPMAT_SIZES` names others.
    pub fn chosen(&self, sizes: &[usize]) -> Vec<usize> {
        chosen(sizes.iter().copied())
    }

    /// A size or two for each family of kernels.
    pub fn some_sizes(&self) -> Vec<usize> {
        let sizes: &[usize] = match self.effort {
            _ if let Some(budget) = self.budget => budget.some_sizes,
            Effort::Light => &[2, 7, 16, 29, 50, 100, 130],
            Effort::Full if self.is_cpu() => {
                &[1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17, 24, 32, 33, 48, 49, 65, 131]
            }
            Effort::Moderate => &[1, 2, 3, 4, 7, 8, 11, 16, 19, 24, 31, 32, 33, 48, 64, 65, 128, 131],
            Effort::Full => return self.all_sizes(),
        };
        chosen(sizes.iter().copied())
    }

    /// Enough matrices of `elements` each for several blocks and a ragged tail.
    pub fn count(&self, ty: Type, elements: usize) -> usize {
        let bytes = self.by_effort(6_000, 20_000, 50_000) / self.thinning();
        let least = match elements {
            ..=4225 => self.by_effort(2, 3, 9),
            4226..=16641 => self.by_effort(1, 2, 5),
            _ => self.by_effort(1, 1, 3),
        };
        ((bytes / (elements.max(4) * ty.widened().bytes())) | 1).max(least)
    }

    pub fn seed(&self) -> u64 {
        env::var("WARPMAT_SEED").map_or(0, |seed| seed.parse().expect("WARPMAT_SEED is a number"))
    }

    /// Checks a property on seeded random values, and shrinks the first that fails.
    pub fn for_any<S: Strategy>(&self, strategy: S, property: impl Fn(S::Value) -> Verdict) {
        let config = Config {
            cases: self.by_effort(12u32, 64, 256).div_ceil(self.thinning() as u32),
            rng_seed: RngSeed::Fixed(self.seed()),
            failure_persistence: None,
            max_shrink_iters: 48,
            ..Config::default()
        };
        let outcome =
            TestRunner::new(config).run(&strategy, |value| property(value).map_err(TestCaseError::fail));
        outcome.unwrap_or_else(|failure| panic!("{failure}"));
    }
}

/// `sizes`, unless `WARPMAT_SIZES=5,17` names others.
fn chosen(sizes: impl Iterator<Item = usize>) -> Vec<usize> {
    match env::var("WARPMAT_SIZES") {
        Ok(list) => list.split(',').map(|n| n.parse().expect("WARPMAT_SIZES is a list of numbers")).collect(),
        Err(_) => sizes.collect(),
    }
}
