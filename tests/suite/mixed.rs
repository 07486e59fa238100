//! The inverse of batches whose matrices differ in size.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use warpmat::untyped::Task;
use warpmat::{Device, Shape, bf16, f16};

use crate::harness::{Call, Form, Image, Layout, Operand, Problem, Real, Rig, each};
use crate::inverse::SUITE;
use crate::reference::{Matrix, Type, Verdict};

on_every_device!(any_sizes, every_size_in_one_batch, many_of_each_size, the_sizes_are_reusable);

fn invert<T: Real>(
    device: &Device,
    sizes: &[usize],
    form: Form,
    images: [Image; 3],
) -> Result<[Image; 2], String> {
    let [a, y, status] = images;
    let (a, mut y, mut status) =
        (Operand::<T>::new(device, a), Operand::new(device, y), Operand::new(device, status));
    let sizes = device.mixed_sizes(sizes).unwrap();
    let outcome = status.with_status(|status| match form {
        Form::Into => device.inverse_mixed_into(&sizes, a.view(), y.view_mut(), status),
        Form::InPlace => device.inverse_mixed_in_place(&sizes, y.view_mut(), status),
    });
    outcome.map_err(|error| error.to_string())?;
    a.check_unchanged("the input")?;
    Ok([y.download()?, status.download()?])
}

/// Each matrix, failed or not, gets the bits and the status that `inverse` gives it.
fn check(rig: &Rig, ty: Type, sizes: &[usize], form: Form, offset: usize) -> Verdict {
    let rng = &mut Rng::with_seed(sizes.len() as u64);
    let call = |n| Call::new(Task::Inverse, ty, n);
    let mut problem = |n| {
        if n > 0 && rng.u8(..8) == 0 {
            SUITE.spoilt(rng, call(n))
        } else {
            SUITE.benign(rng, call(n), 1).remove(0)
        }
    };
    let problems: Vec<Problem> = sizes.iter().map(|&n| problem(n)).collect();

    let values: Vec<_> = problems.iter().flat_map(|problem| problem.a.transposed().values).collect();
    let (shape, layout) = (Shape::new(1, 1, values.len()), Layout::ROW_MAJOR.offset(offset));
    let a = Image::of(ty, shape, layout, &[Matrix { rows: 1, columns: values.len(), values }]);
    let y = if form == Form::InPlace { a.clone() } else { Image::blank(ty, shape, Layout::ROW_MAJOR) };
    let invert = match ty {
        Type::F32 => invert::<f32>,
        Type::F64 => invert::<f64>,
        Type::F16 => invert::<f16>,
        Type::Bf16 => invert::<bf16>,
    };
    let status = Image::blank(Type::F32, Shape::new(sizes.len(), 1, 1), layout);
    let [y, status] = invert(&rig.device, sizes, form, [a, y, status])?;
    y.check_written("the result")?;
    status.check_written("the status")?;

    let flat = y.matrix(0).values;
    let starts: Vec<_> = sizes.iter().scan(0, |end, n| Some(std::mem::replace(end, *end + n * n))).collect();
    for n in (0..=128).filter(|n| sizes.contains(n)) {
        let members: Vec<_> = (0..sizes.len()).filter(|&m| sizes[m] == n).collect();
        let alike: Vec<_> = members.iter().map(|&m| problems[m].clone()).collect();
        call(n).check(&rig.device, &alike, |i, answer| {
            let (m, mut found) = (members[i], answer.clone());
            found.value = Matrix::from_fn(n, n, |i, j| flat[starts[m] + i * n + j]);
            found.status = Some(status.get(m, (0, 0)) as i32);
            match found.same_bits(answer) {
                true => Ok(()),
                false => Err(format!(
                    "it differs as matrix {m} of the mixed batch, with status {:?}",
                    found.status
                )),
            }
        })?;
    }
    Ok(())
}

fn any_sizes(rig: &Rig) {
    let sizes =
        prop::collection::vec(prop_oneof![20 => 0..=8usize, 10 => 9..=32usize, 1 => 33..=128usize], 0..16);
    let form = select(&[Form::Into, Form::InPlace][..]);
    rig.for_any((select(Type::ALL), sizes, form, 0..4usize), |(ty, sizes, form, offset)| {
        check(rig, ty, &sizes, form, offset)
    });
}

fn every_size_in_one_batch(rig: &Rig) {
    let mut sizes: Vec<_> = rig.all_sizes().into_iter().filter(|&n| n <= 128).chain([0]).collect();
    Rng::with_seed(0).shuffle(&mut sizes);
    each(Type::FULL, |&ty| check(rig, ty, &sizes, Form::Into, 0));
}

fn many_of_each_size(rig: &Rig) {
    let rng = &mut Rng::with_seed(0);
    each([(Type::F32, 4), (Type::F64, 12), (Type::F32, 32)], |(ty, largest)| {
        let sizes: Vec<_> =
            (0..rig.by_effort(2_000, 10_000, 70_000) / largest).map(|_| rng.usize(1..=largest)).collect();
        check(rig, ty, &sizes, Form::InPlace, 1)
    });
}

fn the_sizes_are_reusable(rig: &Rig) {
    let sizes = rig.device.mixed_sizes(&[2, 0, 1]).unwrap();
    assert_eq!((sizes.count(), sizes.elements()), (3, 5));
    let values = [0.0f32, 2.0, 4.0, 1.0, 8.0];
    let a = rig.device.upload(&values, Shape::new(1, 1, 5)).unwrap();
    let y = rig.device.inverse_mixed(&sizes, &a).unwrap().check().unwrap();
    assert_eq!(y.to_vec().unwrap(), [-0.125, 0.25, 0.5, 0.0, 0.125]);
    assert_eq!(rig.device.inverse_mixed(&sizes, &y).unwrap().check().unwrap().to_vec().unwrap(), values);
}
