//! Programs with deliberate faults of order, each beside its mended form.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{panic, ptr};

use crate::{Batch, BatchRef, Device, Error, Result, Shape, Strides};

/// The middle of so many bytes is used, where no small allocation of another test can take its place.
const BYTES: usize = 64 << 20;

/// These tests take turns, or one could be given the address that another has just freed.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `program` gives 0.25 when it is mended. Its fault must show only when the queue is deferred.
#[track_caller]
fn outcome_of_the_fault(program: fn(&Device, bool) -> Result<f32>) -> Result<f32> {
    let _turn = turn();
    let (prompt, deferred) = (Device::emulator().unwrap(), Device::deferred_emulator().unwrap());
    assert_eq!(program(&prompt, true), Ok(0.25));
    assert_eq!(program(&deferred, false), Ok(0.25));
    program(&deferred, true)
}

#[track_caller]
fn catches(expected: &str, program: fn(&Device, bool) -> Result<f32>) {
    let outcome = outcome_of_the_fault(program);
    assert!(matches!(&outcome, Err(Error::Driver { name, .. }) if name == expected), "{outcome:?}");
}

fn number(device: &Device, value: f32) -> Batch<f32> {
    device.upload(&[value], Shape::new(1, 1, 1)).unwrap()
}

/// The middle number of a batch of another queue.
fn lent<'a>(borrower: &'a Device, batch: &Batch<f32>) -> BatchRef<'a, f32> {
    let (shape, middle) =
        (Shape::new(1, 1, 1), batch.view().as_ptr().wrapping_add(batch.shape().columns / 2));
    // SAFETY: the emulator checks each access.
    unsafe { BatchRef::from_raw_parts(borrower, middle, shape, Strides::row_major(shape)) }.unwrap()
}

/// Staging memory, of which one number is used.
struct Staged<'a>(&'a Device, *mut f32);

impl<'a> Staged<'a> {
    fn new(device: &'a Device, value: f32) -> Self {
        let address = device.backend.memory().allocate_staging(BYTES).unwrap();
        let staged = Self(device, ptr::with_exposed_provenance_mut(address + BYTES / 2));
        staged.set(value);
        staged
    }

    fn set(&self, value: f32) {
        // SAFETY: it is allocated, and a deferred copy runs only within a wait.
        unsafe { self.1.write(value) }
    }

    fn get(&self) -> f32 {
        // SAFETY: as in `set`.
        unsafe { self.1.read() }
    }

    fn start_upload(&self, target: &Batch<f32>) -> Result<()> {
        // SAFETY: the emulator checks both ranges when it copies.
        unsafe {
            self.0.backend.memory().start_write(target.view().as_ptr().addr(), self.1.cast::<[u8; 4]>())
        }
    }

    fn start_download(&self, source: &Batch<f32>) -> Result<()> {
        // SAFETY: as in `start_upload`.
        unsafe { self.0.backend.memory().start_read(source.view().as_ptr().addr(), self.1.cast::<[u8; 4]>()) }
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it.
        unsafe { self.0.backend.memory().free_staging(self.1.addr() - BYTES / 2, BYTES) }
    }
}

fn wait_unless(is_faulty: bool, device: &Device) -> Result<()> {
    if is_faulty { Ok(()) } else { device.synchronize() }
}

#[test]
fn memory_freed_before_another_queue_has_used_it() {
    catches("out of bounds", |device, is_faulty| {
        let owner = device.fork()?;
        let a = owner.zeros::<f32>(Shape::new(1, 1, BYTES / 4))?;
        owner.synchronize()?;
        let y = device.copy(lent(device, &a))?;
        wait_unless(is_faulty, device)?;
        drop((a, owner));
        Ok(y.to_vec()?[0] + 0.25)
    });
}

#[test]
fn staging_memory_changed_before_its_copy() {
    catches("changed staging memory", |device, is_faulty| {
        let (staged, a) = (Staged::new(device, 0.25), number(device, 0.0));
        staged.start_upload(&a)?;
        wait_unless(is_faulty, device)?;
        staged.set(7.0);
        Ok(a.to_vec()?[0])
    });
}

#[test]
fn staging_memory_read_before_its_copy() {
    let outcome = outcome_of_the_fault(|device, is_faulty| {
        let staged = Staged::new(device, 7.0);
        staged.start_download(&number(device, 0.25))?;
        wait_unless(is_faulty, device)?;
        let value = staged.get();
        device.synchronize().map(|()| value)
    });
    assert_eq!(outcome, Ok(7.0));
}

#[test]
fn a_missing_wait_between_queues() {
    let outcome = outcome_of_the_fault(|device, is_faulty| {
        let producer = device.fork()?;
        let (y, _) = producer.inverse(&number(&producer, 4.0))?.into_parts();
        wait_unless(is_faulty, &producer)?;
        Ok(device.copy(lent(device, &y))?.to_vec()?[0])
    });
    assert!(outcome.unwrap().is_nan());
}

#[test]
fn queues_can_wait_for_each_other_without_running() {
    let _turn = turn();
    let first = Device::deferred_emulator().unwrap();
    let second = first.fork().unwrap();
    let (staged, mut a) = (Staged::new(&first, 7.0), number(&first, 4.0));
    first.inverse_in_place(&mut a, &mut first.status(1).unwrap()).unwrap();
    staged.start_download(&a).unwrap();
    second.backend.wait_for(&*first.backend).unwrap();
    let copy = second.copy(lent(&second, &a)).unwrap();
    first.backend.wait_for(&*second.backend).unwrap();
    first.inverse_in_place(&mut a, &mut first.status(1).unwrap()).unwrap();
    assert_eq!(staged.get(), 7.0);
    assert_eq!([a, copy].map(|batch| batch.to_vec().unwrap()[0]), [4.0, 0.25]);
}

#[test]
fn a_fault_that_nothing_waits_for_is_a_panic() {
    let _turn = turn();
    let abandon = || {
        let device = Device::deferred_emulator().unwrap();
        let (staged, a) = (Staged::new(&device, 0.25), number(&device, 0.0));
        staged.start_download(&a).unwrap();
    };
    let message = panic::catch_unwind(abandon).unwrap_err().downcast::<String>().unwrap();
    assert!(message.contains("read failed with out of bounds: 4 bytes at staging address"), "{message}");
}
