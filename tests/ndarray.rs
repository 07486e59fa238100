//! Arrays of any rank and strides go in, and come out with their leading dimensions.

#[path = "common/skip.rs"]
mod skip;

use ndarray::{
    Array, Array2, Array3, Array4, ArrayD, ArrayViewD, Axis, Dimension, IxDyn, ShapeBuilder, array, s,
};
use warpmat::{BatchMut, Device, DeviceKind, Error, Shape};

/// The GPU if there is one, which a GPU run insists on.
fn best_device() -> Device {
    skip::without_gpu(Device::cuda(0)).unwrap_or_else(Device::cpu)
}

/// Distinct, well-conditioned matrices.
fn sample(shape: &[usize]) -> ArrayD<f64> {
    let mut rng = fastrand::Rng::with_seed(7);
    Array::from_shape_fn(IxDyn(shape), |index| match *index.slice() {
        [.., i, j] if i == j => 8.0 + rng.f64(),
        _ => rng.f64(),
    })
}

/// Inverts `array` on the CPU and on the GPU if there is one, and says whether the CPU borrowed it.
fn inverts_and_is_borrowed(array: ArrayViewD<'_, f64>) -> bool {
    let n = *array.shape().last().unwrap();
    let matrices = |array: &ArrayViewD<'_, f64>| {
        Array3::from_shape_vec((array.len() / (n * n), n, n), array.iter().copied().collect()).unwrap()
    };
    let mut borrowed = false;
    for device in [Device::cpu(), best_device()] {
        let a = device.load_array(array.view()).unwrap();
        let y = a.to_array(&device.inverse(&a).unwrap().check().unwrap()).unwrap();
        assert_eq!(y.shape(), array.shape());
        for (a, y) in matrices(&array).outer_iter().zip(matrices(&y.view()).outer_iter()) {
            let residual = y.dot(&a) - Array2::<f64>::eye(n);
            assert!(residual.iter().all(|error| error.abs() < 1e-14), "on {device:?}: {residual}");
        }
        if device.kind() == DeviceKind::Cpu {
            borrowed = a.view().as_ptr() == array.as_ptr();
        }
    }
    borrowed
}

#[test]
fn standard_arrays_of_any_rank_are_borrowed() {
    for shape in [&[3, 3][..], &[5, 3, 3], &[2, 5, 3, 3], &[2, 1, 3, 1, 2, 1, 4, 4]] {
        assert!(inverts_and_is_borrowed(sample(shape).view()), "{shape:?}");
    }
}

#[test]
fn evenly_spaced_matrices_are_borrowed_whatever_their_strides() {
    let array = sample(&[3, 4, 6, 6]);
    let one = sample(&[3, 3]);
    let mut column_major = ArrayD::zeros(IxDyn(&[5, 3, 3]).f());
    column_major.assign(&sample(&[5, 3, 3]));
    for view in [
        array.view().permuted_axes(IxDyn(&[0, 1, 3, 2])),
        array.slice(s![..;-1, ..;-1, ..;-2, ..;-2]).into_dyn(),
        array.slice(s![.., ..;2, 1..4, 1..4]).into_dyn(),
        array.slice(s![.., 2..3, .., ..]).into_dyn(),
        one.broadcast(IxDyn(&[2, 5, 3, 3])).unwrap(),
        column_major.view(),
    ] {
        assert!(inverts_and_is_borrowed(view.view()), "{:?} {:?}", view.shape(), view.strides());
    }
}

#[test]
fn unevenly_spaced_matrices_are_copied_in_order() {
    let array = sample(&[3, 4, 2, 2]);
    for view in [
        array.view().permuted_axes(IxDyn(&[1, 0, 2, 3])),
        array.slice(s![.., ..3, .., ..]).into_dyn(),
        array.slice(s![..;-1, .., .., ..]).into_dyn(),
    ] {
        assert!(!inverts_and_is_borrowed(view));
    }
}

#[test]
fn results_and_statuses_keep_the_leading_dimensions() {
    let array = Array4::from_shape_vec((2, 3, 1, 1), vec![1.0f32, 2.0, 0.0, 4.0, f32::NAN, 8.0]).unwrap();
    let device = best_device();
    let a = device.load_array(&array).unwrap();
    let (y, status) = device.inverse(&a).unwrap().into_parts();
    assert_eq!(a.to_status_array(&status).unwrap(), array![[0, 0, 1], [0, -1, 0]]);
    assert_eq!(a.to_array(&y).unwrap()[(1, 2, 0, 0)], 0.125);
    assert_eq!(a.to_array(&device.slogdet(&a).unwrap()).unwrap().dim(), (2, 3, 1, 2));
}

#[test]
fn empty_arrays_keep_their_shape() {
    let device = best_device();
    for shape in [[0, 3, 2, 2], [3, 0, 2, 2], [2, 3, 0, 0]] {
        let array = sample(&shape);
        let a = device.load_array(&array).unwrap();
        let (y, status) = device.inverse(&a).unwrap().into_parts();
        assert_eq!(a.to_array(&y).unwrap().shape(), shape);
        assert_eq!(a.to_status_array(&status).unwrap(), ArrayD::zeros(&shape[..2]));
    }
}

#[test]
fn writing_an_array_leaves_what_lies_between_its_elements() {
    let mut array = Array4::from_elem((2, 3, 1, 2), 4.0f32);
    let (ours, theirs) = array.view_mut().split_at(Axis(3), 1);
    let device = Device::cpu();
    let mut status = device.status(6).unwrap();
    device.inverse_in_place(BatchMut::from_array(&device, ours).unwrap(), &mut status).unwrap();
    assert!(theirs.iter().all(|&element| element == 4.0));
    assert!(array.index_axis(Axis(3), 0).iter().all(|&element| element == 0.25));
}

#[test]
fn bad_arrays_give_errors_that_quote_them() {
    let device = Device::cpu();
    let message = device.load_array(&array![1.0f32, 2.0]).unwrap_err().to_string();
    assert!(message.contains("shape [2]"), "{message}");

    let mut array = sample(&[3, 4, 2, 2]);
    let message =
        BatchMut::from_array(&device, array.slice_mut(s![.., ..3, .., ..])).unwrap_err().to_string();
    assert!(message.contains("shape [3, 3, 2, 2], strides [16, 4, 2, 1]"), "{message}");

    let a = device.load_array(&array).unwrap();
    let too_few = device.zeros::<f64>(Shape::new(11, 2, 2)).unwrap();
    assert!(matches!(a.to_array(&too_few), Err(Error::ShapeMismatch { .. })));
    let too_many = device.status(13).unwrap();
    assert!(matches!(
        a.to_status_array(&too_many),
        Err(Error::LengthMismatch { expected: 12, found: 13, .. })
    ));
}

#[cfg(feature = "complex")]
#[test]
fn complex_arrays_go_in_and_come_out() -> warpmat::Result<()> {
    let array = sample(&[2, 3, 4, 4]).mapv(|value| warpmat::Complex::from_polar(value, 40.0 * value));
    for device in [Device::cpu(), best_device()] {
        let a = device.load_array(array.view())?;
        let y: ArrayD<_> = a.to_array(&device.inverse(a.view().adjoint())?.check()?)?;
        let y: Array2<_> = y.slice(s![1, 2, .., ..]).to_owned();
        let adjoint: Array2<_> = array.slice(s![1, 2, .., ..]).t().mapv(|z| z.conj());
        let residual = y.dot(&adjoint) - Array2::<warpmat::Complex<f64>>::eye(4);
        assert!(residual.iter().all(|error| error.norm() < 1e-14), "on {device:?}: {residual}");
    }
    Ok(())
}
