//! The typed methods run the tasks that the other tests run, with their flags and operands in order.

use warpmat::Diagonal::Unit;
use warpmat::Triangle::Upper;
use warpmat::untyped::{Storage, Task};
use warpmat::{Fill, PackedMut, PackedRef};

use crate::harness::Typed;

#[test]
fn the_inverses() {
    let plain = Typed::new(Task::Inverse);
    plain.check(|device, [a], [y], status| device.inverse_into(a, y, status));
    plain.check_in_place(|device, [], [a], status| device.inverse_in_place(a, status));
    Typed::new(Task::InverseWithRcond)
        .check(|device, [a], [y, rcond], status| device.inverse_with_rcond_into(a, y, rcond, status));

    let positive = Typed::new(Task::SpdInverse);
    positive.check(|device, [a], [y], status| device.spd_inverse_into(a, y, status));
    positive.check_in_place(|device, [], [a], status| device.spd_inverse_in_place(a, status));

    let full = Typed::new(Task::TriangularInverse(Storage::Full(Upper), Unit));
    full.check(|device, [a], [y], status| device.triangular_inverse_into(a, y, Upper, Unit, status));
    full.check_in_place(|device, [], [a], status| device.triangular_inverse_in_place(a, Upper, Unit, status));

    let packed = Typed::new(Task::TriangularInverse(Storage::Packed, Unit));
    packed.check(|device, [a], [y], status| {
        device.triangular_inverse_packed_into(
            PackedRef::new(a, Typed::N)?,
            PackedMut::new(y, Typed::N)?,
            Unit,
            status,
        )
    });
    packed.check_in_place(|device, [], [a], status| {
        device.triangular_inverse_packed_in_place(PackedMut::new(a, Typed::N)?, Unit, status)
    });
}

#[test]
fn the_factorisations() {
    let full = Typed::new(Task::Cholesky(Storage::Full(Upper)));
    full.check(|device, [a], [factor], status| device.cholesky_into(a, factor, Upper, status));
    full.check_in_place(|device, [], [a], status| device.cholesky_in_place(a, Upper, status));

    let packed = Typed::new(Task::Cholesky(Storage::Packed));
    packed.check(|device, [a], [factor], status| {
        device.cholesky_packed_into(PackedRef::new(a, Typed::N)?, PackedMut::new(factor, Typed::N)?, status)
    });
    packed.check_in_place(|device, [], [a], status| {
        device.cholesky_packed_in_place(PackedMut::new(a, Typed::N)?, status)
    });

    let solve = Typed::new(Task::Solve);
    solve.check(|device, [a, b], [x], status| device.solve_into(a, b, x, status));
    solve.check_in_place(|device, [a], [b], status| device.solve_in_place(a, b, status));
    Typed::new(Task::Slogdet).check(|device, [a], [result], _| device.slogdet_into(a, result));
}

#[test]
fn the_gradient_and_the_copies() {
    Typed::new(Task::InverseGradient)
        .check(|device, [y, g], [da], _| device.inverse_gradient_into(y, g, da, None));
    Typed::new(Task::MaskedInverseGradient)
        .check(|device, [y, g], [da], status| device.inverse_gradient_into(y, g, da, Some(status)));
    Typed::new(Task::Pack)
        .check(|device, [a], [packed], _| device.pack_into(a, PackedMut::new(packed, Typed::N)?));
    Typed::new(Task::Unpack(Fill::Mirror)).check(|device, [packed], [a], _| {
        device.unpack_into(PackedRef::new(packed, Typed::N)?, a, Fill::Mirror)
    });
}
