//! Each call of a queue's whole life fails in turn.

use super::mock::{Mock, device, with_and_without_pools};
use super::model::{INVALID_VALUE, Model, Object};
use crate::backend::cuda::driver::Code;
use crate::{Device, Error, Result, Shape};

/// Every code that the library tells from the rest, a few of the rest, and one that no driver has yet.
const CODES: [Code; 15] = [
    INVALID_VALUE,
    Code::OUT_OF_MEMORY,
    Code(4),
    Code::STUB_LIBRARY,
    Code::NO_DEVICE,
    Code::JIT_COMPILER_NOT_FOUND,
    Code::UNSUPPORTED_PTX_VERSION,
    Code::JIT_COMPILATION_DISABLED,
    Code(700),
    Code::NOT_SUPPORTED,
    Code::SYSTEM_NOT_READY,
    Code::SYSTEM_DRIVER_MISMATCH,
    Code::COMPAT_NOT_SUPPORTED_ON_DEVICE,
    Code(999),
    Code(123_456),
];

/// Ends with work in flight, and with the batches outliving their devices.
fn life(mock: &Mock) -> Result<()> {
    let root = device(mock.context()?, None)?;
    let fork = root.fork()?;
    let a = fork.upload(&[4.0f32], Shape::new(1, 1, 1))?;
    let y = fork.copy(&a)?;
    y.to_vec()?;
    copy_through_staging(&root)?;
    fork.backend.wait_for(&*root.backend)?;
    let _zeros = fork.zeros::<f32>(a.shape())?;
    drop((root, fork));
    Ok(())
}

fn copy_through_staging(device: &Device) -> Result<()> {
    let (target, memory) = (device.zeros::<f32>(Shape::new(1, 1, 1))?, device.backend.memory());
    let staging = memory.allocate_staging(4)?;
    let source = std::ptr::slice_from_raw_parts(std::ptr::with_exposed_provenance(staging), 4);
    // SAFETY: both are four bytes long, and only one of the two waits can fail.
    unsafe {
        assert_eq!(*source, [0; 4]);
        let copied = memory.start_write(target.view().as_ptr().addr(), source).and(device.synchronize());
        let waited = device.synchronize();
        memory.free_staging(staging, 4);
        copied.and(waited)
    }
}

#[test]
fn a_whole_life_breaks_no_rule_and_leaves_nothing() {
    for model in with_and_without_pools() {
        let mock = Mock::new(model);
        life(&mock).unwrap();
        mock.assert_clean();
        assert!(mock.model().threads_are_as_they_were());
    }
}

#[test]
fn each_failure_of_each_call_is_reported_or_harmless() {
    for model in with_and_without_pools() {
        let (has_pools, mock) = (model.has_pools, Mock::new(model));
        life(&mock).unwrap();
        let calls = mock.model().calls.clone();
        for (index, code) in (0..calls.len()).flat_map(|index| CODES.map(|code| (index, code))) {
            let mock = Mock::new(Model { has_pools, failure: Some((index, code)), ..Model::default() });
            let outcome = life(&mock);
            let case = format!("{code:?} at call {index}, {}: {outcome:?}", calls[index]);
            assert!(is_the_right_outcome(&outcome, &calls[index..], code), "{case}");
            check_what_is_left(&mock.model(), &calls[index..], outcome.is_ok(), &case);
        }
    }
}

/// `calls` are the one that failed and those that would have followed.
fn is_the_right_outcome(outcome: &Result<()>, calls: &[&str], code: Code) -> bool {
    let call = calls[0];
    let is_out_of_memory = code == Code::OUT_OF_MEMORY && call.contains("Alloc");
    let name = match code {
        INVALID_VALUE => "CUDA_ERROR_INVALID_VALUE".to_owned(),
        Code(number) => format!("CUDA error {number}"),
    };
    match outcome {
        Err(Error::Unavailable { reason, .. }) => call == "cuInit" && reason.contains(&name),
        Err(Error::OutOfMemory { .. }) => is_out_of_memory,
        Err(Error::Driver { call: blamed, name: found, .. }) => {
            !is_out_of_memory && call != "cuInit" && call.trim_end_matches("_v2") == *blamed && *found == name
        }
        Err(_) => false,
        // A drop has nobody to tell, a cubin has its PTX, and a pool is not needed.
        Ok(()) => {
            let harmless = [
                "cuCtx",
                "cuThread",
                "cuStreamGetCaptureInfo",
                "cuStreamDestroy",
                "cuMemFree",
                "cuModule",
                "cuFunc",
            ];
            harmless.iter().any(|prefix| call.starts_with(prefix))
                || calls.starts_with(&["cuStreamSynchronize", "cuMemFree_v2"])
                || (call == "cuMemPoolCreate" && code == Code::NOT_SUPPORTED)
        }
    }
}

fn check_what_is_left(model: &Model, calls: &[&str], succeeded: bool, case: &str) {
    // Device memory gets a second try. All else is lost with the call that frees it.
    let is_lost = |object: &Object| {
        let freed_by = |call| calls.iter().take(3).any(|&next| next == call);
        (matches!(object, Object::Stream { .. }) && freed_by("cuStreamDestroy_v2"))
            || (matches!(object, Object::Staging { .. }) && freed_by("cuMemFreeHost"))
            || (matches!(object, Object::Event(_)) && calls[0] == "cuEventDestroy_v2")
    };
    let leaks = model.leaks();
    assert!(leaks.len() <= 1 && leaks.iter().all(is_lost), "{case}: {leaks:?}");
    assert!(model.violations.is_empty(), "{case}: {:?}", model.violations);

    let restores = calls[0] == "cuCtxPopCurrent_v2"
        || calls[1] == "cuCtxPopCurrent_v2" && calls[0].starts_with("cuThread");
    assert!(restores || model.threads_are_as_they_were(), "{case}");
    assert!(model.count(|object| matches!(object, Object::Module(_))) <= 1, "{case}");
    if !succeeded && calls[0].starts_with("cuMemPool") {
        assert!(model.objects.is_empty(), "{case}: {:?}", model.objects);
    }
}

#[test]
fn the_mock_notices_memory_that_is_freed_too_early_or_never() {
    let mock = Mock::new(Model::default());
    let device = device(mock.context().unwrap(), None).unwrap();
    let fork = device.fork().unwrap();
    let address = device.backend.memory().allocate(4).unwrap();
    // SAFETY: the mock has no memory to harm.
    unsafe { fork.backend.memory().free(address, 4) };
    assert_eq!(mock.model().violations, ["cuMemFreeAsync frees memory that is in use, or needs pools"]);
    assert_eq!(mock.model().allocations(), 1);
}

#[test]
fn after_waiting_for_a_queue_another_can_free_its_memory() {
    for model in with_and_without_pools() {
        let mock = Mock::new(model);
        let first = device(mock.context().unwrap(), None).unwrap();
        let (second, address) = (first.fork().unwrap(), first.backend.memory().allocate(4).unwrap());
        // SAFETY: the mock has no memory to harm.
        unsafe {
            first.backend.memory().zero(address, 4).unwrap();
            second.backend.wait_for(&*first.backend).unwrap();
            assert!(!mock.model().calls.contains(&"cuStreamSynchronize"));
            second.backend.memory().free(address, 4);
        }
        drop((first, second));
        mock.assert_clean();
    }
}
