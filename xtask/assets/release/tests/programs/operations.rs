//! Every operation, in each of its forms, with each form of argument.

use warpmat::Diagonal::NonUnit;
use warpmat::Triangle::Lower;
use warpmat::*;

const ONE: Shape = Shape::new(1, 1, 1);

/// Runs `$call` on a 4, with the input as a batch, a view and a borrowed mutable view.
macro_rules! plain {
    ($new:expr, |$a:ident| $call:expr, $expected:expr) => {{
        let mut owner = $new;
        let $a = &owner;
        assert_eq!($call.to_vec()?, $expected, "{}", stringify!($call));
        let $a = owner.view();
        assert_eq!($call.to_vec()?, $expected);
        let $a = &owner.view_mut();
        assert_eq!($call.to_vec()?, $expected);
    }};
}

/// Runs `$call` with the output as a batch, a mutable view and a borrowed one.
macro_rules! writes {
    ($new:expr, |$y:ident| $call:expr, $expected:expr) => {{
        let mut owners = [$new, $new, $new];
        let $y = &mut owners[0];
        let () = $call?;
        let $y = owners[1].view_mut();
        let () = $call?;
        let $y = &mut owners[2].view_mut();
        let () = $call?;
        for owner in owners {
            assert_eq!(owner.to_vec()?, $expected, "{}", stringify!($call));
        }
    }};
}

#[test]
fn plain_forms() -> Result<()> {
    let d = Device::cpu();
    let (full, packed) = (|| d.upload(&[4f32], ONE), || d.upload_packed(&[4f32], 1, 1));
    let (sizes, status) = (d.mixed_sizes(&[1])?, d.status(1)?);
    plain!(full()?, |a| d.inverse::<f32>(a)?.check()?, [0.25]);
    plain!(full()?, |a| d.inverse_with_rcond::<f32>(a)?.check()?.1, [1.0]);
    plain!(full()?, |a| d.inverse_mixed::<f32>(&sizes, a)?.check()?, [0.25]);
    plain!(full()?, |a| d.triangular_inverse::<f32>(a, Lower, NonUnit)?.check()?, [0.25]);
    plain!(full()?, |a| d.cholesky::<f32>(a, Lower)?.check()?, [2.0]);
    plain!(full()?, |a| d.spd_inverse::<f32>(a)?.check()?, [0.25]);
    plain!(full()?, |a| d.solve::<f32>(a, a)?.check()?, [1.0]);
    plain!(d.upload(&[-1f32], ONE)?, |a| d.slogdet::<f32>(a)?, [-1.0, 0.0]);
    plain!(full()?, |a| d.matmul::<f32>(a, a)?, [16.0]);
    plain!(full()?, |a| d.inverse_gradient::<f32>(a, a, None)?, [-64.0]);
    plain!(full()?, |a| d.inverse_gradient::<f32>(a, a, Some(&status))?, [-64.0]);
    plain!(full()?, |a| d.copy::<f32>(a)?, [4.0]);
    plain!(full()?, |a| d.pack::<f32>(a)?, [4.0]);
    plain!(packed()?, |a| d.unpack::<f32>(a, Fill::Mirror)?, [4.0]);
    plain!(packed()?, |a| d.cholesky_packed::<f32>(a)?.check()?, [2.0]);
    plain!(packed()?, |a| d.triangular_inverse_packed::<f32>(a, NonUnit)?.check()?, [0.25]);
    Ok(())
}

#[test]
fn forms_that_write_to_the_callers_memory() -> Result<()> {
    let d = Device::cpu();
    let (full, packed) = (|| d.upload(&[4f32], ONE), || d.upload_packed(&[4f32], 1, 1));
    let (a, p, sizes, s) = (&full()?, &packed()?, &d.mixed_sizes(&[1])?, &mut d.status(1)?);
    writes!(full()?, |y| d.inverse_into::<f32>(a, y, s), [0.25]);
    writes!(full()?, |y| d.inverse_in_place::<f32>(y, s), [0.25]);
    writes!(full()?, |y| d.inverse_with_rcond_into::<f32>(a, y, &mut full()?, s), [0.25]);
    writes!(full()?, |rcond| d.inverse_with_rcond_into::<f32>(a, &mut full()?, rcond, s), [1.0]);
    writes!(full()?, |y| d.inverse_mixed_into::<f32>(sizes, a, y, s), [0.25]);
    writes!(full()?, |y| d.inverse_mixed_in_place::<f32>(sizes, y, s), [0.25]);
    writes!(full()?, |y| d.triangular_inverse_into::<f32>(a, y, Lower, NonUnit, s), [0.25]);
    writes!(full()?, |y| d.triangular_inverse_in_place::<f32>(y, Lower, NonUnit, s), [0.25]);
    writes!(packed()?, |y| d.triangular_inverse_packed_into::<f32>(p, y, NonUnit, s), [0.25]);
    writes!(packed()?, |y| d.triangular_inverse_packed_in_place::<f32>(y, NonUnit, s), [0.25]);
    writes!(full()?, |y| d.cholesky_into::<f32>(a, y, Lower, s), [2.0]);
    writes!(full()?, |y| d.cholesky_in_place::<f32>(y, Lower, s), [2.0]);
    writes!(packed()?, |y| d.cholesky_packed_into::<f32>(p, y, s), [2.0]);
    writes!(packed()?, |y| d.cholesky_packed_in_place::<f32>(y, s), [2.0]);
    writes!(full()?, |y| d.spd_inverse_into::<f32>(a, y, s), [0.25]);
    writes!(full()?, |y| d.spd_inverse_in_place::<f32>(y, s), [0.25]);
    writes!(full()?, |x| d.solve_into::<f32>(a, a.view(), x, s), [1.0]);
    writes!(full()?, |b| d.solve_in_place::<f32>(a, b, s), [1.0]);
    let minus_one = &d.upload(&[-1f32], ONE)?;
    writes!(d.zeros(Shape::new(1, 1, 2))?, |y| d.slogdet_into::<f32>(minus_one, y), [-1.0, 0.0]);
    writes!(full()?, |c| d.matmul_into::<f32, f32>(a, a.view(), c, MatmulOptions::new()), [16.0]);
    writes!(full()?, |da| d.inverse_gradient_into::<f32>(a, a.view(), da, Some(s)), [-64.0]);
    writes!(d.zeros(ONE)?, |y| d.copy_into::<f32>(a, y), [4.0]);
    writes!(d.zeros_packed(1, 1)?, |y| d.pack_into::<f32>(a, y), [4.0]);
    writes!(d.zeros(ONE)?, |y| d.unpack_into::<f32>(p, y, Fill::Zero), [4.0]);
    s.check()
}

#[test]
fn the_element_type_is_inferred() -> Result<()> {
    let device = Device::auto()?;
    // Nothing but the literals' default says that this is `f64`.
    let a = device.upload(&[0.1], ONE)?;
    let (y, status): (_, Status) = device.inverse(&a)?.into_parts();
    assert_eq!((size_of_val(&y.to_vec()?[0]), status.to_vec()?), (8, vec![0i32]));
    Ok(())
}

#[test]
fn a_pipeline_takes_closures_and_functions() -> Result<()> {
    fn invert<'p>(
        d: &'p Device,
        [a]: [BatchRef<'p, f32>; 1],
        [y]: [BatchMut<'p, f32>; 1],
        s: &mut Status,
    ) -> Result<()> {
        d.inverse_into(a, y, s)
    }
    let (host, mut status) = (Device::cpu(), vec![7]);
    let mut pipeline = Pipeline::new(&[Device::auto()?], 1 << 20)?.threads(2.try_into().unwrap());
    let (a, mut c, mut y) = (host.upload(&[f16::from_f32(2.0)], ONE)?, host.zeros::<f32>(ONE)?, [0.0]);
    pipeline.run([a.view(), a.view()], [c.view_mut()], None, |device, [a, b], [c], _| {
        device.matmul_into(a, b, c, MatmulOptions::new())
    })?;
    let output = BatchMut::from_slice(&host, &mut y, ONE)?;
    pipeline.run::<f32, f32, 1, 1>([c.view()], [output], Some(&mut status), invert)?;
    assert_eq!((y, status), ([0.25], vec![0]));
    Ok(())
}
