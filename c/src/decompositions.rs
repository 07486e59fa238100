//! QR, eigenvalues, the SVD, and what follows from them.

use warpmat::untyped::{Decomposition, Task};
use warpmat::{Basis, Cutoff, Isometry, Rank};

use crate::batch::warpmat_batch;
use crate::call::call;
use crate::device::warpmat_device;
use crate::error::warpmat_error;
use crate::flags::*;

/// A = Q R, with LAPACK's signs. Q has min(m, n) columns, or m. If `q` is null, R alone is made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_qr(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    q: *const warpmat_batch,
    r: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointer is the caller's.
    let basis = unsafe { q.as_ref() }.map(|q| basis(q.rows == q.columns));
    // SAFETY: the pointers are the caller's.
    unsafe {
        call(device, Ok(Decomposition::Qr(basis).into()), &[a, if q.is_null() { r } else { q }, r], status)
    }
}

/// The ascending eigenvalues of a symmetric A, as a row, and unless `vectors` is null its eigenvectors. Flag: UPPER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_eigh(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    values: *const warpmat_batch,
    vectors: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task = Flags::among(flags, WARPMAT_UPPER)
        .map(|flags| Decomposition::Eigh { triangle: flags.triangle(), vectors: !vectors.is_null() }.into());
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, values, vectors], status) }
}

/// A = U S Vh, with S as a descending row. U and Vh are both reduced, both square, or both null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_svd(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    values: *const warpmat_batch,
    u: *const warpmat_batch,
    vh: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    let squares =
        [u, vh].map(|factor| unsafe { factor.as_ref() }.map(|factor| factor.rows == factor.columns));
    let basis = (squares != [None; 2]).then(|| basis(squares == [Some(true); 2]));
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Decomposition::Svd(basis).into()), &[a, values, u, vh], status) }
}

/// The shortest X that minimises each column of A X - B, and A's rank as a 1 x 1 matrix. Flag: FULL_RANK.
///
/// Singular values up to `cutoff` times the largest count as zero. A negative one stands for the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_lstsq(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    b: *const warpmat_batch,
    x: *const warpmat_batch,
    ranks: *const warpmat_batch,
    cutoff: f64,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let rank = |flags: Flags| {
        if flags.has(WARPMAT_FULL_RANK) { Rank::Full } else { Rank::Revealed(relative(cutoff)) }
    };
    let task = Flags::among(flags, WARPMAT_FULL_RANK).map(|flags| Decomposition::Lstsq(rank(flags)).into());
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, b, x, ranks], status) }
}

/// The pseudoinverse. `ranks` and `cutoff` are as in warpmat_lstsq.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_pinv(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    y: *const warpmat_batch,
    ranks: *const warpmat_batch,
    cutoff: f64,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Decomposition::Pinv(relative(cutoff)).into()), &[a, y, ranks], status) }
}

/// A real power of a positive semidefinite A. Flag: UPPER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_power(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    exponent: f64,
    y: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { warpmat_power_with_floor(device, a, exponent, 0.0, y, flags, status) }
}

/// The same, once eigenvalues below `least` have been raised to it. If that is above 0, none is too low.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_power_with_floor(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    exponent: f64,
    least: f64,
    y: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task = Flags::among(flags, WARPMAT_UPPER)
        .map(|flags| Decomposition::Power { triangle: flags.triangle(), exponent, floor: least }.into());
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, y], status) }
}

/// Y = ln A, for a positive definite A of which one triangle is read. Flag: UPPER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_spd_log(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    y: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task = Flags::among(flags, WARPMAT_UPPER).map(|flags| Decomposition::Log(flags.triangle()).into());
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, y], status) }
}

/// Y = exp A. Unless `direction` is null, Y is the exponential's derivative along it instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_matrix_exp(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    direction: *const warpmat_batch,
    y: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    let (task, operands): (_, &[_]) = if direction.is_null() {
        (Decomposition::Exp, &[a, y])
    } else {
        (Decomposition::ExpFrechet, &[a, direction, y])
    };
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(task.into()), operands, status) }
}

/// A V = B V diag(w) with V^H B V = I, for a positive definite B. Otherwise as `warpmat_eigh`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_generalised_eigh(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    b: *const warpmat_batch,
    values: *const warpmat_batch,
    vectors: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task = Flags::among(flags, WARPMAT_UPPER)
        .map(|flags| Task::GeneralisedEigh { triangle: flags.triangle(), vectors: !vectors.is_null() });
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, b, values, vectors], status) }
}

/// A V = V diag(w) for a general A up to 64 x 64. Both results are complex, w is a row, and `vectors` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_eig(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    values: *const warpmat_batch,
    vectors: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::Eig { vectors: !vectors.is_null() }), &[a, values, vectors], status) }
}

/// A = U P, where U is the nearest isometry and P is symmetric. Flag: ROTATION.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_polar(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    u: *const warpmat_batch,
    p: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let isometry =
        |flags: Flags| if flags.has(WARPMAT_ROTATION) { Isometry::Rotation } else { Isometry::Any };
    let task =
        Flags::among(flags, WARPMAT_ROTATION).map(|flags| Task::from(Decomposition::Polar(isometry(flags))));
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, u, p], status) }
}

fn basis(is_square: bool) -> Basis {
    if is_square { Basis::Complete } else { Basis::Reduced }
}

fn relative(cutoff: f64) -> Cutoff {
    if cutoff < 0.0 { Cutoff::Rounding } else { Cutoff::Relative(cutoff) }
}
