//! One stream's device memory, freed after the work queued on it: with a pool or without, and
//! also while the stream is captured into a graph.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::context::Context;
use super::driver::types::{self, Address, Handle};
use crate::{Error, Result};

pub(super) struct Allocator {
    context: &'static Context,
    stream: Handle,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    /// Memory that is no longer used, but that could not be freed yet.
    postponed: Vec<Address>,
    /// Memory that belongs to a graph, with the id of the capture that allocated it.
    of_graphs: BTreeMap<Address, u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Capture {
    None,
    Active(u64),
    /// The capture is spoilt, or it is another stream's and blocks this one.
    Unusable,
}

impl Allocator {
    pub fn new(context: &'static Context, stream: Handle) -> Self {
        Self { context, stream, records: Mutex::default() }
    }

    pub fn allocate(&self, bytes: usize) -> Result<Address> {
        let (driver, mut address) = (self.context.driver, 0);
        self.context.within(|| {
            let capture = self.capture();
            if capture == Capture::None {
                self.free_postponed(&mut self.records());
            }
            // SAFETY: the pool and the stream are live, and each call writes one address.
            let answer = unsafe {
                match (self.context.pool, capture) {
                    (Some(pool), _) => driver.cuMemAllocFromPoolAsync(&mut address, bytes, pool, self.stream),
                    (None, Capture::None | Capture::Unusable) => driver.cuMemAlloc_v2(&mut address, bytes),
                    // The graph could not own the memory, and would be replayed after it is freed.
                    (None, Capture::Active(_)) => return Err(not_in_a_graph()),
                }
            };
            answer.check_allocation(bytes)?;
            if let Capture::Active(id) = capture {
                self.records().of_graphs.insert(address, id);
            }
            Ok(address)
        })
    }

    /// # Safety
    ///
    /// It must be a live allocation of this context, whose last use is ordered before this on the stream.
    pub unsafe fn free(&self, address: Address) {
        let records = &mut *self.records();
        records.postponed.push(address);
        // After a failure, the next call reports the cause.
        let _ = self.context.within(|| {
            match (self.capture(), records.of_graphs.get(&address)) {
                (Capture::None, _) => self.free_postponed(records),
                // A graph can free only what it allocates.
                (Capture::Active(id), Some(&owner)) if id != owner => {}
                (Capture::Active(_) | Capture::Unusable, None) => {}
                (Capture::Active(_) | Capture::Unusable, Some(_)) => {
                    records.postponed.pop();
                    self.try_to_free(records, address);
                }
            }
            Ok(())
        });
    }

    /// Frees what was dropped during a capture, if that has ended. The context must be current.
    pub fn catch_up(&self) {
        let records = &mut *self.records();
        if !records.postponed.is_empty() && self.capture() == Capture::None {
            self.free_postponed(records);
        }
    }

    /// Frees all that is postponed, because a borrowed stream may be gone by the next call.
    pub fn close(&self) {
        if self.records().postponed.is_empty() {
            return;
        }
        let driver = self.context.driver;
        let _ = self.context.within(|| {
            self.catch_up();
            let left = mem::take(&mut self.records().postponed);
            if left.is_empty() {
                return Ok(());
            }
            self.context.wait_for_the_gpu()?;
            // A pool does not get its memory back from `cuMemFree` during a capture, but does from another stream.
            let mut aside = Handle::default();
            // SAFETY: the owners gave the memory up, and the work on it has finished. The stream is ours.
            unsafe {
                let has_stream = self.context.pool.is_some()
                    && driver.cuStreamCreate(&mut aside, types::STREAM_NON_BLOCKING).check().is_ok();
                for address in left {
                    if !has_stream || driver.cuMemFreeAsync(address, aside).check().is_err() {
                        let _ = driver.cuMemFree_v2(address);
                    }
                }
                if has_stream { driver.cuStreamDestroy_v2(aside).check() } else { Ok(()) }
            }
        });
    }

    fn free_postponed(&self, records: &mut Records) {
        let mut postponed = mem::take(&mut records.postponed);
        postponed.retain(|&address| !self.try_to_free(records, address));
        records.postponed = postponed;
    }

    /// Says whether that is the end of it. A graph's memory exists only once the graph has been
    /// launched, so a refusal to free it is final.
    fn try_to_free(&self, records: &mut Records, address: Address) -> bool {
        let driver = self.context.driver;
        // SAFETY: it came to `free`, and both ways come after the stream's work.
        let freed = unsafe {
            match self.context.pool {
                Some(_) => driver.cuMemFreeAsync(address, self.stream).check(),
                None => (driver.cuStreamSynchronize(self.stream).check())
                    .and_then(|()| driver.cuMemFree_v2(address).check()),
            }
        };
        records.of_graphs.remove(&address).is_some() || freed.is_ok()
    }

    pub fn may_be_capturing(&self) -> bool {
        !matches!(self.capture(), Capture::None)
    }

    fn capture(&self) -> Capture {
        let (mut status, mut id) = (0, 0);
        // SAFETY: the stream is live, and it writes one value of each type.
        let answer = unsafe { self.context.driver.cuStreamGetCaptureInfo(self.stream, &mut status, &mut id) };
        match answer.check().map(|()| status) {
            Ok(types::STREAM_CAPTURE_STATUS_NONE) => Capture::None,
            Ok(types::STREAM_CAPTURE_STATUS_ACTIVE) => Capture::Active(id),
            _ => Capture::Unusable,
        }
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_in_a_graph() -> Error {
    let what = "on a GPU without memory pools, allocating during a graph capture \
                (use the `_into` forms and `with_workspace`)";
    Error::Unsupported { operation: "allocate", what: what.to_owned() }
}
