//! Each reason for having no GPU has its own message, which names the cure.

use super::mock::{DRIVER, Mock};
use super::model::Model;
use crate::Error;
use crate::backend::cuda::driver::Code;
use crate::backend::cuda::hardware::Hardware;

/// The error must be the one on which `Device::auto` takes the CPU.
#[track_caller]
fn refusal(model: Model) -> String {
    match Mock::new(model).hardware().err() {
        Some(Error::Unavailable { device, reason }) if device == "cuda:0" => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn no_gpu_is_told_from_a_broken_driver() {
    for (code, fault, cure) in [
        (Code::NO_DEVICE, "sees no GPU", "CUDA_VISIBLE_DEVICES"),
        (Code::STUB_LIBRARY, "no NVIDIA driver", "install NVIDIA's driver"),
        (Code::SYSTEM_DRIVER_MISMATCH, "does not start", "reboot if the driver was updated"),
        (Code::SYSTEM_NOT_READY, "does not start", "nvidia-fabricmanager"),
        (Code::COMPAT_NOT_SUPPORTED_ON_DEVICE, "does not start", "cuda-compat"),
        (Code(999), "does not start", "reinstall the driver"),
    ] {
        let reason = refusal(Model { failure: Some((0, code)), ..Model::default() });
        assert!(reason.contains(fault) && reason.contains(cure), "{reason}");
    }
}

#[test]
fn a_driver_that_cannot_read_the_kernels_is_refused() {
    assert_eq!(
        refusal(Model { version: 11_070, ..Model::default() }),
        "the NVIDIA driver is too old (it is for CUDA 11.7); update the driver to version 520 (CUDA 11.8) or later"
    );
    Mock::new(Model { version: 11_080, ..Model::default() }).context().unwrap();
}

#[test]
fn a_card_before_turing_is_refused_by_name() {
    assert_eq!(
        refusal(Model { capability: 70, ..Model::default() }),
        "Mock has compute capability 7.0, and warpmat needs 7.5 (Turing) or later; use a newer GPU, or the CPU"
    );
    Mock::new(Model { capability: 75, ..Model::default() }).context().unwrap();
}

#[test]
fn an_ordinal_beyond_the_gpus_is_refused() {
    let _mock = Mock::new(Model::default());
    let error = Hardware::find(&DRIVER, 1).err().unwrap();
    assert_eq!(error.to_string(), "cuda:1 is not available: the number of GPUs is 1");
}

#[cfg(all(feature = "cuda-dynamic", target_os = "linux"))]
mod library {
    use crate::backend::cuda::driver::Driver;

    #[test]
    fn one_that_is_missing_or_lacks_a_call_is_refused() {
        let missing = Driver::load("libwarpmat-absent.so").err().unwrap();
        assert!(missing.starts_with("no NVIDIA driver was found (libwarpmat-absent.so: "), "{missing}");
        assert!(missing.contains("install NVIDIA's driver"), "{missing}");
        let lacking = Driver::load("libc.so.6").err().unwrap();
        assert!(lacking.starts_with("the NVIDIA driver is too old (it lacks cuInit); update"), "{lacking}");
    }

    /// A program that is linked to the driver has it, or the toolkit's stub, wherever it starts.
    #[cfg(feature = "cuda")]
    #[test]
    fn the_loaded_one_answers_as_the_linked_one() {
        let (loaded, linked) = (Driver::load("libcuda.so.1").unwrap(), Driver::installed().unwrap());
        // SAFETY: the flags must be 0.
        unsafe { assert_eq!(loaded.cuInit(0).code, linked.cuInit(0).code) };
    }
}
