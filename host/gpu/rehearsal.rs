//! Finds the many kernels of a blocked operation before its first run, so that they compile together.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use warpmat_kernels::abi::Format;

use super::{Gpu, Module, Queue};
use crate::region::Region;
use crate::{Operation, Result};

pub(super) enum Mode {
    /// Work goes to the queue. These operations, formats and orders have had their rehearsal.
    Live(Mutex<HashSet<(Operation, Format, usize)>>),
    /// Nothing goes to the queue. These modules would have run.
    Rehearsal(Mutex<BTreeSet<Module>>),
}

impl Mode {
    /// Notes a launch, and says whether it is to happen.
    pub fn admits(&self, module: Module) -> bool {
        if let Self::Rehearsal(modules) = self {
            lock(modules).insert(module);
        }
        self.is_live()
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live(_))
    }
}

impl<Q: Queue> Gpu<Q> {
    /// Runs `steps`, which do `operation` to matrices like `a`.
    pub(super) fn rehearsed(
        &self,
        operation: Operation,
        a: Region,
        steps: impl Fn(&Self) -> Result<()>,
    ) -> Result<()> {
        if let Mode::Live(seen) = &self.mode
            && lock(seen).insert((operation, a.format, a.shape.rows))
        {
            let stand_in =
                Self { queue: self.queue.clone(), mode: Mode::Rehearsal(Mutex::default()), ..*self };
            steps(&stand_in)?;
            if let Mode::Rehearsal(modules) = &stand_in.mode {
                self.queue.preload(&lock(modules));
            }
        }
        steps(self)
    }
}

fn lock<T>(set: &Mutex<T>) -> MutexGuard<'_, T> {
    set.lock().unwrap_or_else(PoisonError::into_inner)
}
