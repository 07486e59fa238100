//! A decomposition that runs out of memory gives an error, wherever that happens.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use warpmat::{Basis, Device, Error, Isometry, Rank, Shape, Triangle};

/// Smaller allocations are always granted.
const LARGE: usize = 64 << 10;

/// How many large allocations are still granted.
static ALLOWANCE: AtomicUsize = AtomicUsize::new(usize::MAX);

struct Capped;

// SAFETY: it hands on to the system's allocator, or else reports failure.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let spend = || ALLOWANCE.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        // SAFETY: the layout is the caller's.
        if layout.size() < LARGE || spend() { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: it came from the system's allocator.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Capped = Capped;

#[test]
fn every_refused_allocation_is_an_error() {
    let (device, n, mut rng) = (Device::cpu(), 130, fastrand::Rng::with_seed(0));
    let values: Vec<_> = (0..n * n).map(|_| rng.f64()).collect();
    let a = device.upload(&values, Shape::new(1, n, n)).unwrap();
    let calls: [&(dyn Fn() -> warpmat::Result<()> + Sync); 5] = [
        &|| device.qr(&a, Basis::Reduced)?.check().map(drop),
        &|| device.eigh(&a, Triangle::Lower)?.check().map(drop),
        &|| device.svd(&a, Basis::Reduced)?.check().map(drop),
        &|| device.lstsq(&a, &a, Rank::default())?.check().map(drop),
        &|| device.polar(&a, Isometry::Rotation)?.check().map(drop),
    ];
    for call in calls {
        let succeeds = |&allowance: &usize| {
            ALLOWANCE.store(allowance, Relaxed);
            // A new thread has kept no memory from earlier calls.
            let result = std::thread::scope(|scope| scope.spawn(call).join().unwrap());
            ALLOWANCE.store(usize::MAX, Relaxed);
            assert!(matches!(result, Ok(()) | Err(Error::OutOfMemory { .. })), "{result:?}");
            result.is_ok()
        };
        assert!((0..100).find(succeeds).is_some_and(|needed| needed > 0));
    }
}
