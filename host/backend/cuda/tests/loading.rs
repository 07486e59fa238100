//! Which code a kernel is loaded from.

use super::gpu;
use super::mock::{Mock, device};
use super::model::{Model, Object};
use crate::backend::cuda::context::Context;
use crate::backend::cuda::driver::Code;
use crate::backend::gpu::Card;
use crate::{Error, Result, Shape};

const PTX: &str = ".target sm_80\n";
const TURING_PTX: &str = ".target sm_75\n";

/// Launches one kernel twice.
fn launch(context: &'static Context) -> Result<()> {
    let device = device(context, None)?;
    let a = device.zeros::<f32>(Shape::new(1, 2, 2))?;
    device.inverse(&a).and_then(|_| device.inverse(&a)).map(drop)
}

/// The number of modules that were tried, and those that are loaded.
fn modules(mock: &Mock) -> (usize, Vec<String>) {
    let model = mock.model();
    let code = |object: &Object| if let Object::Module(code) = object { Some(code.clone()) } else { None };
    let tried = model.calls.iter().filter(|&&call| call == "cuModuleLoadDataEx").count();
    (tried, model.objects.values().filter_map(code).collect())
}

#[test]
fn a_kernel_is_loaded_once_from_its_cubin_or_else_its_ptx() {
    for (capability, code) in [(75, TURING_PTX), (80, "sm_80"), (90, "sm_90"), (120, PTX)] {
        let mock = Mock::new(Model { capability, ..Model::default() });
        launch(mock.context().unwrap()).unwrap();
        assert_eq!(modules(&mock), (1, vec![code.to_owned()]));
    }
}

#[test]
fn as_a_small_card_an_h100_refuses_the_cubin_and_takes_the_ptx() {
    let mock = Mock::new(Model::default());
    launch(mock.context_of(mock.hardware().unwrap().acting_as(Card::RTX_30)).unwrap()).unwrap();
    assert_eq!(modules(&mock), (2, vec![PTX.to_owned()]));
    assert_eq!(mock.model().shared_limit, 99 << 10);
    assert!(!mock.model().calls.iter().any(|call| call.contains("Pool")));
    mock.assert_clean();
}

#[test]
fn a_failed_load_names_the_cure_leaves_nothing_and_is_tried_again() {
    let without_cubins = |failure| Mock::new(Model { capability: 120, failure, ..Model::default() });
    let mock = without_cubins(None);
    launch(mock.context().unwrap()).unwrap();
    let load = mock.model().calls.iter().position(|&call| call == "cuModuleLoadDataEx").unwrap();
    for index in load..load + 3 {
        let mock = without_cubins(Some((index, Code::JIT_COMPILATION_DISABLED)));
        let context = mock.context().unwrap();
        let error = launch(context).unwrap_err().to_string();
        assert!(error.ends_with("; unset CUDA_DISABLE_PTX_JIT"), "{error}");
        assert_eq!(modules(&mock), (1, vec![]));
        launch(context).unwrap();
        assert_eq!(modules(&mock), (2, vec![PTX.to_owned()]));
    }
}

#[test]
fn when_cubin_and_ptx_fail_the_error_tells_of_both() {
    let small_card = |failure| {
        let mock = Mock::new(Model { failure, ..Model::default() });
        let outcome = launch(mock.context_of(mock.hardware().unwrap().acting_as(Card::RTX_30)).unwrap());
        (outcome, mock.model().calls.iter().rposition(|&call| call == "cuModuleLoadDataEx").unwrap())
    };
    let of_ptx = small_card(None).1;
    let error = small_card(Some((of_ptx, Code::JIT_COMPILATION_DISABLED))).0.unwrap_err().to_string();
    assert!(error.contains("CUDA_DISABLE_PTX_JIT") && error.contains("CUDA error 209"), "{error}");
}

#[test]
fn a_context_knows_that_a_reset_has_taken_its_kernels() {
    let mock = Mock::new(Model::default());
    let context = mock.context().unwrap();
    launch(context).unwrap();
    assert!(context.is_intact());
    mock.model().reset();
    assert!(!context.is_intact());
    launch(mock.context().unwrap()).unwrap();
    assert!(!context.is_intact());
    mock.assert_clean();
}

#[test]
#[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
fn a_real_gpu_keeps_its_context() {
    let gpu = gpu();
    assert!(std::ptr::eq(gpu.context, Context::of(0).unwrap()));
}

#[test]
#[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
fn a_failed_compilation_carries_the_real_drivers_name_and_log() {
    let gpu = gpu();
    let ptx = b".version 7.8\n.target sm_80\n.address_size 64\n.visible .entry faulty() { nonsense; }\n\0";
    let outcome = gpu.context.within(|| gpu.context.kernels.function_in(ptx, "faulty"));
    let Err(Error::Driver { name, log, .. }) = outcome else { panic!("it compiled") };
    assert_eq!(name, "CUDA_ERROR_INVALID_PTX");
    assert!(log.contains("nonsense"), "{log}");
    launch(gpu.context).unwrap();
}
