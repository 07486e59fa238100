//! Work that runs as late as a GPU might run it: when something waits for it.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

pub(super) type Work = Box<dyn FnOnce() -> Result<()> + Send>;

#[derive(Default)]
pub(super) struct Deferred {
    state: Mutex<State>,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Work>,
    queued: usize,
    finished: usize,
    is_running: bool,
    /// The first since the last wait.
    fault: Option<Error>,
}

impl Deferred {
    pub fn push(&self, work: Work) {
        let mut state = self.state();
        state.waiting.push_back(work);
        state.queued += 1;
    }

    /// How much work has been queued so far.
    pub fn queued(&self) -> usize {
        self.state().queued
    }

    /// Runs the work queued so far, and gives its first fault.
    pub fn wait(&self) -> Result<()> {
        self.run_until(self.queued());
        self.state().fault.take().map_or(Ok(()), Err)
    }

    /// Runs work, in order, until that much has finished. The lock is not held meanwhile, as the
    /// work may be to wait for another queue, which may in turn wait for earlier work of this one.
    pub fn run_until(&self, finished: usize) {
        loop {
            let is_others_turn = |state: &mut State| state.finished < finished && state.is_running;
            let state = self.progress.wait_while(self.state(), is_others_turn);
            let mut state = state.unwrap_or_else(PoisonError::into_inner);
            if state.finished >= finished {
                return;
            }
            let work = state.waiting.pop_front().expect("that much was queued");
            state.is_running = true;
            drop(state);

            let outcome = panic::catch_unwind(AssertUnwindSafe(work));
            let mut state = self.state();
            (state.is_running, state.finished) = (false, state.finished + 1);
            self.progress.notify_all();
            if let Err(fault) = outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)) {
                state.fault.get_or_insert(fault);
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
