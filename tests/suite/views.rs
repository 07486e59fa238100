//! Views, which are where the host does pointer arithmetic. These also run under valgrind.

use fastrand::Rng;
use warpmat::{BatchMut, BatchRef, Device, Shape, Strides};

use crate::harness::{Call, Layout, Rig, each};
use crate::reference::Type;

on_every_device!(
    slicing_moves_no_data,
    writes_reach_only_the_view,
    any_strides_are_refused_or_in_bounds,
    every_operation_stays_in_its_views
);

fn counting(len: usize) -> Vec<f32> {
    (0..len).map(|i| i as f32).collect()
}

fn slicing_moves_no_data(rig: &Rig) {
    let a = rig.device.upload(&counting(24), Shape::new(2, 3, 4)).unwrap();
    let block = a.view().matrices(1..).unwrap().block(1.., 1..=2).unwrap();
    assert_eq!(block.as_ptr(), a.view().as_ptr().wrapping_add(17));
    assert_eq!(block.to_vec().unwrap(), [17., 18., 21., 22.]);
    assert_eq!(block.transposed().broadcast(2).unwrap().to_vec().unwrap(), [17., 21., 18., 22.].repeat(2));
    assert_eq!(a.view().matrices(2..).unwrap().to_vec().unwrap(), []);
}

fn writes_reach_only_the_view(rig: &Rig) {
    let mut a = rig.device.zeros::<f32>(Shape::new(2, 2, 3)).unwrap();
    let view = a.view_mut().matrices(1..2).unwrap().block(.., 1..).unwrap();
    view.transposed().copy_from_slice(&[1., 2., 3., 4.]).unwrap();
    a.view_mut().matrices(..1).unwrap().block(1.., ..).unwrap().copy_from_slice(&[7., 8., 9.]).unwrap();
    assert_eq!(a.to_vec().unwrap(), [0., 0., 0., 7., 8., 9., 0., 1., 3., 0., 2., 4.]);
}

fn any_strides_are_refused_or_in_bounds(rig: &Rig) {
    const LEN: isize = 60;
    let views = ([1..4usize, 1..4, 1..4], [-12..12isize, -12..12, -12..12], 0..70isize);
    rig.for_any(views, |([count, rows, columns], [matrix, row, column], offset)| {
        let (shape, strides) = (Shape::new(count, rows, columns), Strides::new(matrix, row, column));
        let place = |at: usize| {
            let [m, i, j] =
                [at / columns / rows, at / columns % rows, at % columns].map(|index| index as isize);
            offset + m * matrix + i * row + j * column
        };
        let mut places: Vec<_> = (0..count * rows * columns).map(place).collect();
        let expected = places.iter().map(|&at| (0..LEN).contains(&at).then_some(at as f32)).collect();

        let mut a = rig.device.upload(&counting(LEN as usize), Shape::new(1, 1, LEN as usize)).unwrap();
        let found = a.view().strided(offset as usize, shape, strides).ok().map(|view| view.to_vec().unwrap());
        assert_eq!(found, expected);
        if a.view_mut().strided(offset as usize, shape, strides).is_ok() {
            places.sort_unstable();
            assert!(found.is_some() && places.windows(2).all(|pair| pair[0] != pair[1]));
        }
        Ok(())
    });
}

fn every_operation_stays_in_its_views(rig: &Rig) {
    let rng = &mut Rng::with_seed(0);
    for (suite, op) in crate::every_operation() {
        each([3, 18], |n| {
            let call = Call { layouts: [(); 4].map(|()| Layout::random(rng)), ..Call::new(op, Type::F32, n) };
            let problems = suite.benign(rng, call, 19);
            suite.check(rig, call, &problems).and_then(|()| suite.check(rig, call.in_place(), &problems))
        });
    }
}

#[test]
fn the_cpu_works_in_borrowed_slices() {
    let (device, shape) = (Device::cpu(), Shape::new(1, 2, 2));
    let (a, mut y) = ([0.0f32, 2.0, 4.0, 1.0], [0.0; 4]);
    let view = BatchRef::from_slice(&device, &a, shape).unwrap();
    assert_eq!(view.as_ptr(), a.as_ptr());
    let target = BatchMut::from_slice(&device, &mut y, shape).unwrap();
    device.inverse_into(view, target, &mut device.status(1).unwrap()).unwrap();
    assert_eq!(y, [-0.125, 0.25, 0.5, 0.0]);
}

on_every_device!(strides_that_are_never_taken_do_not_count);

/// A dimension of one element, and every dimension of an empty view, may have any stride.
fn strides_that_are_never_taken_do_not_count(rig: &Rig) {
    let (device, huge) = (&rig.device, isize::MAX - 2);
    let a = device.upload(&[4.0f32, 2.0, 10.0], Shape::new(1, 1, 3)).unwrap();
    let row = a.view().strided(0, a.shape(), Strides::new(huge, huge, 1)).unwrap();
    let factor = device.cholesky_packed(warpmat::PackedRef::new(row, 2).unwrap()).unwrap().check().unwrap();
    assert_eq!(factor.to_vec().unwrap(), [2.0, 1.0, 3.0]);

    let square = a.view().strided(0, Shape::new(1, 2, 2), Strides::new(huge, 1, 1)).unwrap();
    let nothing = a.view().strided(0, Shape::new(1, 2, 0), Strides::new(huge, huge, huge)).unwrap();
    assert_eq!(device.solve(square, nothing).unwrap().check().unwrap().shape(), nothing.shape());
}
