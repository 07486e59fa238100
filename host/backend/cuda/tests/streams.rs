//! Two queues of a real GPU.

use cudarc::driver::{CudaContext, sys};

use crate::{BatchRef, Device, Shape, Strides};

#[test]
#[ignore = "needs a GPU, and WARPMAT_REQUIRE_GPU=1"]
fn one_waits_for_the_other_and_the_host_for_neither() {
    let producer = Device::cuda(0).unwrap();
    let (consumer, shape) = (producer.fork().unwrap(), Shape::new(1, 1, 1));
    let (a, mut y) = (producer.upload(&[4.0f32], shape).unwrap(), producer.upload(&[7.0f32], shape).unwrap());
    let mut copy = consumer.copy(&consumer.upload(&[7.0f32], shape).unwrap()).unwrap();
    let ballast = Shape::new(4 << 20, 4, 4);
    let (mut ballast, mut status) =
        (producer.zeros::<f32>(ballast).unwrap(), producer.status(ballast.count).unwrap());
    let _context = CudaContext::new(0).unwrap();
    // SAFETY: the stream is alive.
    let is_busy = || unsafe { sys::cuStreamQuery(consumer.raw_stream().unwrap().cast()) } == sys::CUresult::CUDA_ERROR_NOT_READY;
    consumer.synchronize().unwrap();
    assert!(!is_busy());

    (0..800).for_each(|_| producer.inverse_in_place(&mut ballast, &mut status).unwrap());
    producer.copy_into(&a, &mut y).unwrap();
    consumer.backend.wait_for(&*producer.backend).unwrap();
    // SAFETY: `y` outlives the copy, which is ordered after its last write.
    let lent =
        unsafe { BatchRef::from_raw_parts(&consumer, y.view().as_ptr(), shape, Strides::row_major(shape)) };
    consumer.copy_into(lent.unwrap(), &mut copy).unwrap();
    assert!(is_busy());
    assert_eq!(copy.to_vec().unwrap(), [4.0]);
}
