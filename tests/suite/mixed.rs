//! Batches whose matrices differ in size.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;
use warpmat::untyped::Task;
use warpmat::{Device, Shape, bf16, f16};

use crate::generators;
use crate::harness::{Buffer, Call, Form, Layout, Operand, Problem, Real, Rig, each};
use crate::inverse::SUITE;
use crate::reference::{Matrix, Type, Verdict, close, equal, power_of_two};

on_every_device!(
    any_sizes,
    every_size_in_one_batch,
    many_of_each_size,
    huge_inverses_keep_their_bits,
    large_elements_keep_their_bits,
    any_product,
    a_product_of_every_size,
    the_sizes_are_reusable
);

fn invert<T: Real>(
    device: &Device,
    sizes: &[usize],
    form: Form,
    buffers: [Buffer; 3],
) -> Result<[Buffer; 2], String> {
    let [a, y, status] = buffers;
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

/// Some of the matrices fail.
fn check(rig: &Rig, ty: Type, sizes: &[usize], form: Form, offset: usize) -> Verdict {
    let rng = &mut Rng::with_seed(sizes.len() as u64);
    let call = |n| Call::new(Task::Inverse, ty, n);
    let mut problem = |n| {
        if n > 0 && rng.u8(..8) == 0 {
            SUITE.corrupted(rng, call(n))
        } else {
            SUITE.benign(rng, call(n), 1).remove(0)
        }
    };
    agrees_with_inverse(rig, ty, &sizes.iter().map(|&n| problem(n)).collect::<Vec<_>>(), form, offset)
}

/// Each matrix, failed or not, gets the bits and the status that `inverse` gives it.
fn agrees_with_inverse(rig: &Rig, ty: Type, problems: &[Problem], form: Form, offset: usize) -> Verdict {
    let call = |n| Call::new(Task::Inverse, ty, n);
    let sizes: &Vec<_> = &problems.iter().map(|problem| problem.a.rows).collect();
    let values: Vec<_> = problems.iter().flat_map(|problem| problem.a.transposed().values).collect();
    let (shape, layout) = (Shape::new(1, 1, values.len()), Layout::ROW_MAJOR.offset(offset));
    let a = Buffer::of(ty, shape, layout, &[Matrix { rows: 1, columns: values.len(), values }]);
    let y = if form == Form::InPlace { a.clone() } else { Buffer::blank(ty, shape, Layout::ROW_MAJOR) };
    let invert = match ty {
        Type::F32 => invert::<f32>,
        Type::F64 => invert::<f64>,
        Type::F16 => invert::<f16>,
        Type::Bf16 => invert::<bf16>,
    };
    let status = Buffer::blank(Type::F32, Shape::new(sizes.len(), 1, 1), layout);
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

/// A tiny matrix's pivots are compared with its largest element, and those of a tile's padding must not be.
fn large_elements_keep_their_bits(rig: &Rig) {
    let rng = &mut Rng::with_seed(0);
    each([(Type::F32, 33), (Type::F64, 330)], |(ty, exponent)| {
        let benign = (1..=5).flat_map(|n| SUITE.benign(rng, Call::new(Task::Inverse, ty, n), 3));
        let large = benign.map(|problem| Problem::of(problem.a.scaled(power_of_two(exponent))));
        agrees_with_inverse(rig, ty, &large.collect::<Vec<_>>(), Form::Into, 0)
    });
}

/// Their pivots are moderate, but products of their elements overflow, in some tiles and not in others.
fn huge_inverses_keep_their_bits(rig: &Rig) {
    let rng = &mut Rng::with_seed(0);
    each([(Type::F32, 33), (Type::F64, 257)], |(ty, exponent)| {
        let huge = |n: usize| {
            let a = SUITE.benign(rng, Call::new(Task::Inverse, ty, n), 1).remove(0).a;
            let [row, first, second] = [0, 1 + rng.usize(..n - 1), 1 + rng.usize(..n - 1)];
            let shifts = |i, j| i32::from(i == first || i == second) + i32::from(j == row);
            Problem::of(Matrix::from_fn(n, n, |i, j| {
                a[(i, j)] * power_of_two(-(exponent + 3) * shifts(i, j))
            }))
        };
        let problems: Vec<_> = [3, 5, 6, 9, 10, 13, 18].repeat(8).into_iter().map(huge).collect();
        agrees_with_inverse(rig, ty, &problems, Form::Into, 0)
    });
}

fn multiply<T: Real>(device: &Device, sizes: &[usize], buffers: [Buffer; 3]) -> Result<Buffer, String> {
    let [a, x, mut y] = buffers.map(|buffer| Operand::<T>::new(device, buffer));
    let sizes = device.mixed_sizes(sizes).unwrap();
    device.matvec_mixed_into(&sizes, a.view(), x.view(), y.view_mut()).map_err(|error| error.to_string())?;
    a.check_unchanged("the matrices")?;
    x.check_unchanged("the vector")?;
    y.download()
}

/// Each matrix times its own vector.
fn products(device: &Device, ty: Type, pairs: &[[Matrix; 2]], offset: usize) -> Result<Vec<Matrix>, String> {
    let [a, x] = [0, 1].map(|index| {
        let values: Vec<_> = pairs.iter().flat_map(|pair| pair[index].transposed().values).collect();
        let (shape, layout) = (Shape::new(1, 1, values.len()), Layout::ROW_MAJOR.offset(offset));
        Buffer::of(ty, shape, layout, &[Matrix { rows: 1, columns: values.len(), values }])
    });
    let multiply = match ty {
        Type::F32 => multiply::<f32>,
        Type::F64 => multiply::<f64>,
        Type::F16 => multiply::<f16>,
        Type::Bf16 => multiply::<bf16>,
    };
    let (sizes, y): (Vec<_>, _) =
        (pairs.iter().map(|[a, _]| a.rows).collect(), Buffer::blank(ty, x.shape, Layout::ROW_MAJOR));
    let y = multiply(device, &sizes, [a, x, y])?;
    y.check_written("the result")?;
    let mut values = y.matrix(0).values.into_iter();
    Ok(sizes
        .iter()
        .map(|&rows| Matrix { rows, columns: 1, values: values.by_ref().take(rows).collect() })
        .collect())
}

/// Each sum is within its rounding errors, and the last matrix gives the same bits alone.
fn check_product(rig: &Rig, ty: Type, sizes: &[usize], offset: usize) -> Verdict {
    let rng = &mut Rng::with_seed(sizes.len() as u64);
    let pairs: Vec<_> =
        sizes.iter().map(|&n| [n, 1].map(|columns| generators::uniform(rng, ty, n, columns))).collect();
    let found = products(&rig.device, ty, &pairs, offset)?;
    for ([a, x], found) in pairs.iter().zip(&found).filter(|(_, found)| found.rows > 0) {
        let (expected, sizes) = (a.times(x), a.map(f64::abs).times(&x.map(f64::abs)));
        let summing = (a.rows + 1) as f64 * ty.widened().roundoff();
        close(found, &expected, |i, j| summing * sizes[(i, j)] + ty.rounding_error(expected[(i, j)]))?;
    }
    let last = pairs.len().saturating_sub(1);
    products(&rig.device, ty, &pairs[last..], 0)?.iter().try_for_each(|alone| equal(alone, &found[last]))
}

fn any_product(rig: &Rig) {
    let sizes =
        prop::collection::vec(prop_oneof![20 => 0..=8usize, 10 => 9..=32usize, 1 => 33..=128usize], 0..40);
    rig.for_any((select(Type::ALL), sizes, 0..4usize), |(ty, sizes, offset)| {
        check_product(rig, ty, &sizes, offset)
    });
}

/// The small ones are so many that they take several blocks.
fn a_product_of_every_size(rig: &Rig) {
    let mut sizes: Vec<_> = (0..=128).chain([2, 7, 20].repeat(150)).collect();
    Rng::with_seed(0).shuffle(&mut sizes);
    each(Type::FULL, |&ty| check_product(rig, ty, &sizes, 0));
}

fn the_sizes_are_reusable(rig: &Rig) {
    let sizes = rig.device.mixed_sizes(&[2, 0, 1]).unwrap();
    assert_eq!((sizes.count(), sizes.elements(), sizes.rows()), (3, 5, 3));
    let values = [0.0f32, 2.0, 4.0, 1.0, 8.0];
    let a = rig.device.upload(&values, Shape::new(1, 1, 5)).unwrap();
    let y = rig.device.inverse_mixed(&sizes, &a).unwrap().check().unwrap();
    assert_eq!(y.to_vec().unwrap(), [-0.125, 0.25, 0.5, 0.0, 0.125]);
    assert_eq!(rig.device.inverse_mixed(&sizes, &y).unwrap().check().unwrap().to_vec().unwrap(), values);
}
