//! Devices, batches, views and foreign memory.

use warpmat::*;

const SHAPE: Shape = Shape::new(1, 2, 2);
static DATA: [f64; 4] = [1.0, 2.0, 3.0, 4.0];

#[test]
fn devices_and_workspaces() -> Result<()> {
    let _: [fn() -> Result<Device>; 2] = [Device::auto, Device::emulator];
    let _: (fn(usize) -> Result<Device>, fn() -> Result<usize>) = (Device::cuda, Device::cuda_count);
    let _: unsafe fn(usize, *mut std::ffi::c_void) -> Result<Device> = Device::from_raw_stream;
    let device = Device::cpu().fork()?;
    assert_eq!((device.kind(), device.name()), (DeviceKind::Cpu, "CPU"));
    let bytes: usize = device.workspace_size::<f32>(Operation::Inverse, SHAPE)?;
    let device = device.with_workspace(device.workspace(bytes)?)?;
    // SAFETY: it is empty.
    let device =
        device.with_workspace(unsafe { Workspace::from_raw_parts(&device, std::ptr::null_mut(), 0)? })?;
    let sizes = device.mixed_sizes(&[1, 2])?;
    assert_eq!((sizes.count(), sizes.elements()), (2, 5));
    // A batch outlives the handle that it was made with, and goes to another thread.
    let batch = device.clone().upload(&DATA, SHAPE)?;
    assert_eq!((batch.shape(), batch.device().kind()), (SHAPE, DeviceKind::Cpu));
    assert_eq!(std::thread::spawn(move || batch.to_vec()).join().unwrap()?, DATA);
    device.synchronize()
}

#[test]
fn views_to_read() -> Result<()> {
    let device = Device::cpu();
    let a = BatchRef::from_slice(&device, &DATA, SHAPE)?;
    assert_eq!((a.shape(), a.strides(), a.as_ptr()), (SHAPE, Strides::row_major(SHAPE), DATA.as_ptr()));
    assert_eq!(a.transposed().block(..1, 0..=1)?.to_vec()?, [1.0, 3.0]);
    assert_eq!(a.block(1.., ..)?.broadcast(3)?.matrices(1..3)?.to_vec()?, [3.0, 4.0, 3.0, 4.0]);
    let mut reversed = [0.0; 4];
    a.strided(3, SHAPE, Strides::new(0, -2, -1))?.copy_to_slice(&mut reversed)?;
    // SAFETY: the array holds the four elements, and outlives the view.
    let raw = unsafe { BatchRef::from_raw_parts(&device, reversed.as_ptr(), SHAPE, a.strides())? };
    assert_eq!(raw.to_vec()?, [4.0, 3.0, 2.0, 1.0]);
    Ok(())
}

#[test]
fn views_to_write() -> Result<()> {
    let (device, mut data, mut code) = (Device::cpu(), [0.0f64; 4], 7);
    let mut y = BatchMut::from_slice(&device, &mut data, SHAPE)?;
    y.view_mut().transposed().matrices(..)?.block(..1, ..)?.copy_from_slice(&[1.0, 3.0])?;
    y.view_mut().strided(1, Shape::new(2, 1, 1), Strides::new(2, 1, 1))?.copy_from_slice(&[2.0, 4.0])?;
    assert_eq!((y.shape(), y.view().to_vec()?), (SHAPE, DATA.to_vec()));
    // SAFETY: `y` and `code` are not used until these are done with.
    let (raw, mut status) = unsafe {
        let raw = BatchMut::from_raw_parts(&device, y.as_mut_ptr(), SHAPE, Strides::row_major(SHAPE))?;
        (raw, Status::from_raw_parts(&device, &mut code, 1)?)
    };
    device.cholesky_in_place(raw, Triangle::Lower, &mut status)?;
    assert_eq!((status.count(), status.to_vec()?), (1, vec![2]));
    Ok(())
}

#[test]
fn packed_triangles() -> Result<()> {
    let device = Device::cpu();
    let mut packed = device.upload_packed(&DATA[..3], 1, 2)?.try_clone()?;
    assert_eq!((packed.shape(), packed.view().shape()), (SHAPE, SHAPE));
    let mut rows = device.copy(packed.view().elements())?;
    assert_eq!(device.unpack(PackedRef::new(&rows, 2)?, Fill::Zero)?.to_vec()?, [1.0, 0.0, 2.0, 3.0]);
    PackedMut::new(&mut rows, 2)?.elements().copy_from_slice(&DATA[1..])?;
    device.copy_into(&rows, packed.view_mut().elements())?;
    assert_eq!(packed.to_vec()?, DATA[1..]);
    Ok(())
}
