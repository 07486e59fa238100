//! The feature `ndarray`.

use ndarray::{Array1, Array3, Ix3, array};
use warpmat::*;

#[test]
fn arrays_go_in_and_come_out() -> Result<()> {
    let (device, a) = (Device::cpu(), array![[[2.0f32]], [[4.0]]]);
    let loaded: ArrayBatch<'_, f32, Ix3> = device.load_array(&a)?;
    let (y, status) = device.inverse(&loaded)?.into_parts();
    let (y, status): (Array3<f32>, Array1<i32>) = (loaded.to_array(&y)?, loaded.to_status_array(&status)?);
    assert_eq!((y, status), (array![[[0.5]], [[0.25]]], array![0, 0]));

    let mut copies = [Array3::zeros((2, 1, 1)), Array3::zeros((2, 1, 1))];
    device.copy_into(loaded.view(), BatchMut::from_array(&device, &mut copies[0])?)?;
    device.copy_into(
        &device.load_array(a.view().into_dyn())?,
        BatchMut::from_array(&device, copies[1].view_mut())?,
    )?;
    assert_eq!(copies, [a.clone(), a.clone()]);
    Ok(())
}
