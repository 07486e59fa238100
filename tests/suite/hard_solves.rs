//! Systems of kinds that have broken other libraries.

use warpmat::{Diagonal, Factor, Shape, Side, Triangle, TriangularRef};

use crate::harness::Rig;

on_every_device!(
    a_unit_diagonal_is_never_read,
    rcond_gives_away_a_system_with_no_solution,
    one_operand_serves_many
);

fn a_unit_diagonal_is_never_read(rig: &Rig) {
    let device = &rig.device;
    let a = [5.0, 0.0, f32::NAN].map(|d| [d, 9.0, 9.0, 2.0, d, 9.0, -1.0, 3.0, d]);
    let a = device.upload(a.as_flattened(), Shape::new(3, 3, 3)).unwrap();
    let b = device.upload(&[1.0, 2.0, 0.0, -1.0, 4.0, 3.0].repeat(3), Shape::new(3, 3, 2)).unwrap();
    let l = TriangularRef::new(&a, Triangle::Lower, Diagonal::Unit);
    let x = device.triangular_solve(l, &b, Side::Left).unwrap().check().unwrap();
    assert_eq!(x.to_vec().unwrap(), [1.0, 2.0, -2.0, -5.0, 11.0, 20.0].repeat(3));
}

/// The last row is the sum of the others, which rounding hides from the pivots.
fn rcond_gives_away_a_system_with_no_solution(rig: &Rig) {
    let device = &rig.device;
    let a = [3, 7, 11, 2, 5, 13, 5, 12, 24, 7, 3, 5, 3, 11, 2, 10, 14, 7].map(f64::from);
    let a = device.upload(&a, Shape::new(2, 3, 3)).unwrap();
    let b = device.upload(&[1.0, 1.0, 5.0].repeat(2), Shape::new(2, 3, 1)).unwrap();
    let ((_, rcond), _) = device.solve_with_rcond(&a, &b).unwrap().into_parts();
    let rcond = rcond.to_vec().unwrap();
    assert!(rcond.iter().all(|&rcond| rcond < f64::EPSILON), "{rcond:?}");
}

fn one_operand_serves_many(rig: &Rig) {
    let device = &rig.device;
    let a = [3, -1, 2, 1, 4, -2, -2, 1, 5].map(f64::from);
    let [one_a, four_a] =
        [1, 4].map(|count| device.upload(&a.repeat(count), Shape::new(count, 3, 3)).unwrap());
    let [one_b, four_b] = [1, 4]
        .map(|count| device.upload(&[11.0, -13.0, 11.0].repeat(count), Shape::new(count, 3, 1)).unwrap());
    let lu = device.lu(&one_a).unwrap().check().unwrap();
    for outcome in [
        device.solve(&four_a, one_b.view().broadcast(4).unwrap()),
        device.solve(one_a.view().broadcast(4).unwrap(), &four_b),
        lu.view().broadcast(4).unwrap().solve(&four_b),
    ] {
        let x = outcome.unwrap().check().unwrap().to_vec().unwrap();
        assert!(
            x.iter().zip([1.0, -2.0, 3.0].repeat(4)).all(|(x, expected)| (x - expected).abs() < 1e-13),
            "{x:?}"
        );
    }
}
