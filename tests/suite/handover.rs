//! Handing memory to another queue, or to a kernel of the caller's.

use cudarc::driver::{CudaContext, result};
use warpmat::{BatchMut, Device, DeviceKind, Error, Shape, Strides};

use crate::harness::Rig;

on_every_device!(
    a_moved_batch_has_what_its_old_queue_wrote,
    a_moved_batch_outlasts_what_its_old_queue_reads,
    other_hardware_is_refused,
    a_status_gives_its_address,
);
on_the_gpu!(Shared: a_kernel_of_ones_own_runs_between_two_calls);

/// Nothing waits for the old queue but the move, and a GPU has a backlog there.
fn a_moved_batch_has_what_its_old_queue_wrote(rig: &Rig) {
    let (first, second) = (&rig.device, &rig.device.fork().unwrap());
    let (count, rounds) = rig.by_effort((3, 4), (3, 4), (1 << 18, 64));
    let (ones, mut a) = (first.identity::<f32>(1, 2).unwrap(), first.zeros(Shape::new(count, 2, 2)).unwrap());
    let address = a.view().as_ptr();
    (0..rounds).for_each(|_| first.axpby(1.0, &ones, 1.0, &mut a).unwrap());
    a.move_to(second).unwrap();
    assert_eq!(a.view().as_ptr(), address);
    assert!(matches!(first.copy(&a), Err(Error::WrongDevice { .. })));

    let mut packed = second.pack(&a).unwrap();
    packed.move_to(first).unwrap();
    let (factor, mut status) = first.cholesky_packed(&packed).unwrap().into_parts();
    status.move_to(second).unwrap();
    assert!(status.to_vec().unwrap() == vec![0; count]);
    let root = (rounds as f32).sqrt();
    assert!(factor.to_vec().unwrap() == [root, 0.0, root].repeat(count));
}

fn a_moved_batch_outlasts_what_its_old_queue_reads(rig: &Rig) {
    let (first, second) = (&rig.device, &rig.device.fork().unwrap());
    let count = rig.by_effort(3, 3, 1 << 20);
    let mut a = first.identity::<f32>(count, 2).unwrap();
    let copy = first.copy(&a).unwrap();
    a.move_to(second).unwrap();
    second.elementwise_product_in_place(&mut a, &second.zeros(Shape::new(1, 1, 1)).unwrap()).unwrap();
    drop(a);
    second.synchronize().unwrap();
    assert!(copy.to_vec().unwrap() == [1.0, 0.0, 0.0, 1.0].repeat(count));
}

fn other_hardware_is_refused(rig: &Rig) {
    let mut a = rig.device.identity::<f64>(1, 1).unwrap();
    let others = [Ok(Device::cpu()), Device::emulator()].into_iter().flatten();
    for other in others.filter(|other| other.kind() != rig.device.kind()) {
        let (ours, theirs) = (rig.device.kind(), other.kind());
        let message = a.move_to(&other).unwrap_err().to_string();
        assert_eq!(message, format!("move_to: `self` belongs to {ours}, not to {theirs}"));
    }
    a.move_to(&rig.device).unwrap();
    assert_eq!(rig.device.copy(&a).unwrap().to_vec().unwrap(), [1.0]);
}

fn a_status_gives_its_address(rig: &Rig) {
    let (device, shape) = (&rig.device, Shape::new(2, 1, 1));
    let (_, mut status) =
        device.inverse(&device.upload(&[1.0f32, 0.0], shape).unwrap()).unwrap().into_parts();
    let pointer = status.as_mut_ptr();
    assert_eq!(status.as_ptr(), pointer);
    // SAFETY: the status has two values of this size, and is not used while the view is.
    let mut values =
        unsafe { BatchMut::<f32>::from_raw_parts(device, pointer.cast(), shape, Strides::row_major(shape)) }
            .unwrap();
    assert_eq!(values.view().to_vec().unwrap(), [0, 1].map(f32::from_bits));
    values.copy_from_slice(&[7, 0].map(f32::from_bits)).unwrap();
    assert_eq!(status.to_vec().unwrap(), [7, 0]);
}

/// Sets each element to the status with the same index.
const OWN_KERNEL: &std::ffi::CStr = c"
.version 7.0
.target sm_80
.address_size 64
.visible .entry own(.param .u64 status, .param .u64 elements) {
    .reg .u32 %index, %code;
    .reg .u64 %from, %to;
    .reg .f32 %value;
    mov.u32 %index, %ctaid.x;
    ld.param.u64 %from, [status];
    ld.param.u64 %to, [elements];
    mad.wide.u32 %from, %index, 4, %from;
    mad.wide.u32 %to, %index, 4, %to;
    ld.global.u32 %code, [%from];
    cvt.rn.f32.s32 %value, %code;
    st.global.f32 [%to], %value;
    ret;
}";

fn a_kernel_of_ones_own_runs_between_two_calls(rig: &Rig) {
    let device = &rig.device;
    let DeviceKind::Cuda(ordinal) = device.kind() else { panic!("it needs a GPU") };
    let context = CudaContext::new(ordinal).unwrap();
    context.bind_to_thread().unwrap();
    let a = device.upload(&[2.0f32, 0.0, f32::NAN], Shape::new(3, 1, 1)).unwrap();
    // SAFETY: the text is a module.
    let module = unsafe { result::module::load_data(OWN_KERNEL.as_ptr().cast()) }.unwrap();

    let (mut y, status) = device.inverse(&a).unwrap().into_parts();
    let (mut from, mut to) = (status.as_ptr(), y.view_mut().as_mut_ptr());
    // SAFETY: the kernel takes these two pointers, and each of its three blocks one value at each.
    unsafe {
        let kernel = result::module::get_function(module, c"own".into()).unwrap();
        let parameters = &mut [(&raw mut from).cast(), (&raw mut to).cast()];
        result::launch_kernel(
            kernel,
            (3, 1, 1),
            (1, 1, 1),
            0,
            device.raw_stream().unwrap().cast(),
            parameters,
        )
        .unwrap();
    }
    assert_eq!(device.convert::<_, f64>(&y).unwrap().to_vec().unwrap(), [0.0, 1.0, -1.0]);
    // SAFETY: its one launch has finished.
    unsafe { result::module::unload(module) }.unwrap();
}
