//! The typed forms: conjugated views, real results, and what is refused.

use warpmat::{
    BatchMut, BatchRef, Complex, Device, Diagonal, Error, Factor, MatmulOptions, Shape, Side, Triangle,
    TriangularRef,
};

use crate::harness::Rig;

type C64 = Complex<f32>;

const SQUARE: Shape = Shape::new(1, 2, 2);

fn numbers<const N: usize>(parts: [(i8, i8); N]) -> [C64; N] {
    parts.map(|(re, im)| C64::new(re.into(), im.into()))
}

fn views_conjugate_what_passes_through_them(rig: &Rig) {
    let (device, values) = (&rig.device, numbers([(1, 2), (3, 4), (5, 6), (7, 8)]));
    let mut a = device.upload(&values, SQUARE).unwrap();
    let conjugates = values.map(|value| value.conj());
    assert_eq!(a.view().conjugated().to_vec().unwrap(), conjugates);
    assert_eq!(a.view().adjoint().to_vec().unwrap(), numbers([(1, -2), (5, -6), (3, -4), (7, -8)]));
    assert_eq!(a.view().conjugated().reshape(Shape::new(4, 1, 1)).unwrap().to_vec().unwrap(), conjugates);
    assert_eq!(a.view().adjoint().real_parts().to_vec().unwrap(), [1.0, 5.0, 3.0, 7.0]);
    assert!(a.view().adjoint().is_conjugated() && !a.view().adjoint().adjoint().is_conjugated());
    assert!(!a.view().real_parts().conjugated().is_conjugated());

    a.view_mut().conjugated().copy_from_slice(&values).unwrap();
    assert_eq!(a.to_vec().unwrap(), conjugates);
}

fn factors_solve_with_their_adjoints(rig: &Rig) {
    let device = &rig.device;
    let a = device.upload(&numbers([(0, 2), (0, 0), (4, 4), (2, 0)]), SQUARE).unwrap();
    let b = device.upload(&numbers([(4, 2), (0, 2)]), Shape::new(1, 2, 1)).unwrap();
    let triangle = TriangularRef::new(&a, Triangle::Lower, Diagonal::NonUnit).adjoint();
    let lu = device.lu(&a).unwrap().check().unwrap();
    for x in [lu.view().adjoint().solve(&b), device.triangular_solve(triangle, &b, Side::Left)] {
        assert_eq!(x.unwrap().check().unwrap().to_vec().unwrap(), numbers([(1, 0), (0, 1)]));
    }
}

fn rcond_is_real_and_a_sign_is_complex(rig: &Rig) {
    let device = &rig.device;
    let a = device.upload(&numbers([(0, 8), (0, 0), (0, 0), (-2, 0)]), SQUARE).unwrap();
    let mut rcond = device.upload(&[9.0f32], Shape::new(1, 1, 1)).unwrap();
    let (mut y, mut status) = (device.zeros(SQUARE).unwrap(), device.status(1).unwrap());
    device.inverse_with_rcond_into(&a, &mut y, &mut rcond, &mut status).unwrap();
    let (_, real) = device.inverse_with_rcond(&a).unwrap().check().unwrap();
    let real: f32 = real.to_vec().unwrap()[0];
    assert!((real - 0.25).abs() < 1e-6 && rcond.to_vec().unwrap() == [real]);

    assert_eq!(device.slogdet(&a).unwrap().to_vec().unwrap(), [-C64::I, 16f32.ln().into()]);
    let nothing = device.zeros::<C64>(Shape::new(1, 0, 0)).unwrap();
    assert_eq!(device.inverse_with_rcond(&nothing).unwrap().check().unwrap().1.to_vec().unwrap(), [1.0]);
    assert_eq!(device.slogdet(&nothing).unwrap().to_vec().unwrap(), numbers([(1, 0), (0, 0)]));
}

fn conversions_keep_both_parts(rig: &Rig) {
    let (device, one) = (&rig.device, Shape::new(1, 1, 1));
    let wide = device.upload(&[Complex::new(0.1f64, 1e300)], one).unwrap();
    let narrow = device.convert::<_, C64>(wide.view().conjugated()).unwrap();
    assert_eq!(narrow.to_vec().unwrap(), [C64::new(0.1, f32::NEG_INFINITY)]);
    let again = device.convert::<_, Complex<f64>>(&narrow).unwrap();
    assert_eq!(again.to_vec().unwrap(), [Complex::new(0.1f32.into(), f64::NEG_INFINITY)]);
    assert_eq!(
        device.convert::<_, C64>(wide.view().real_parts()).unwrap().to_vec().unwrap(),
        [C64::new(0.1, 0.0)]
    );
    let half = device.upload(&[warpmat::f16::ONE], one).unwrap();
    assert_eq!(device.convert::<_, C64>(&half).unwrap().to_vec().unwrap(), numbers([(1, 0)]));
}

fn a_pipeline_takes_conjugated_views(rig: &Rig) {
    let (cpu, shape) = (Device::cpu(), Shape::new(2, 1, 1));
    let (mut a, mut y) = (rig.device.pinned::<C64>(2).unwrap(), rig.device.pinned::<C64>(2).unwrap());
    a.copy_from_slice(&numbers([(0, 1), (1, 2)]));
    for conjugates_the_input in [false, true] {
        let (source, target) = (
            BatchRef::from_slice(&cpu, &a, shape).unwrap(),
            BatchMut::from_slice(&cpu, &mut y, shape).unwrap(),
        );
        let (source, target) =
            if conjugates_the_input { (source.conjugated(), target) } else { (source, target.conjugated()) };
        let mut pipeline = warpmat::Pipeline::new(std::slice::from_ref(&rig.device), 1 << 20).unwrap();
        pipeline.run([source], [target], None, |device, [a], [y], _| device.copy_into(a, y)).unwrap();
        assert_eq!(*y, numbers([(0, -1), (1, -2)]));
    }
}

on_every_device!(
    views_conjugate_what_passes_through_them,
    factors_solve_with_their_adjoints,
    rcond_is_real_and_a_sign_is_complex,
    conversions_keep_both_parts,
    a_pipeline_takes_conjugated_views,
);

#[test]
fn what_would_lose_an_imaginary_part_is_refused() {
    let device = Device::cpu();
    let (a, real) = (device.identity::<C64>(1, 2).unwrap(), device.identity::<f32>(1, 2).unwrap());
    let mut c = device.zeros::<f32>(SQUARE).unwrap();
    let refusals = [
        device.convert_into(&a, &mut c),
        device.matmul_into(&real, &real, &mut c, MatmulOptions::new().complex_beta(Complex::I)),
        #[cfg(feature = "decompositions")]
        device.polar(&a, warpmat::Isometry::Rotation).map(drop),
    ];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Err(Error::Unsupported { .. }))), "{refusals:?}");
    assert_eq!(c.to_vec().unwrap(), [0.0; 4]);
}
