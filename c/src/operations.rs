//! Inverses, factors, solves and products.

use std::ptr;

use warpmat::untyped::Task;
use warpmat::{Complex, Fill, MatmulOptions, Side};

use crate::batch::warpmat_batch;
use crate::call::call;
use crate::device::warpmat_device;
use crate::error::warpmat_error;
use crate::flags::*;

/// Y = inv(A), with partial pivoting. It takes the 16-bit types too.
///
/// `rcond` is null, or gets 1 / (|A| |Y|) in the 1-norm as a 1 x 1 matrix. Without it, `y` can be `a`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_inverse(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    y: *const warpmat_batch,
    rcond: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    let task = if rcond.is_null() { Task::Inverse } else { Task::InverseWithRcond };
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(task), &[a, y, rcond], status) }
}

/// The inverse of a triangle. It takes the 16-bit types too, and `y` can be `a`. Flags: UPPER, PACKED, UNIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_triangular_inverse(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    y: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task = Flags::among(flags, WARPMAT_UPPER | WARPMAT_PACKED | WARPMAT_UNIT)
        .map(|flags| Task::TriangularInverse(flags.storage(), flags.diagonal()));
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, y], status) }
}

/// The inverse of a positive definite A, from its lower triangle. `y` can be `a`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_spd_inverse(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    y: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::SpdInverse), &[a, y], status) }
}

/// dA = -Y' G Y', the backward pass of the inverse Y. It takes the 16-bit types too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_inverse_gradient(
    device: *const warpmat_device,
    y: *const warpmat_batch,
    g: *const warpmat_batch,
    da: *const warpmat_batch,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::InverseGradient), &[y, g, da], ptr::null_mut()) }
}

/// L with A = L L', or U with A = U' U, where ' conjugates too. Flags: UPPER, PACKED.
///
/// The other triangle becomes zero, unless `factor` is `a`, which keeps it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_cholesky(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    factor: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task =
        Flags::among(flags, WARPMAT_UPPER | WARPMAT_PACKED).map(|flags| Task::Cholesky(flags.storage()));
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, factor], status) }
}

/// P A = L U as from getrf, with a row of min(m, n) pivots. `factors` can be `a`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_lu(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    factors: *const warpmat_batch,
    pivots: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::Lu), &[a, factors, pivots], status) }
}

/// The determinant, as a 1 x 1 matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_det(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    result: *const warpmat_batch,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::Det), &[a, result], ptr::null_mut()) }
}

/// The determinant's sign and the log of its magnitude, as a 1 x 2 matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_slogdet(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    result: *const warpmat_batch,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::Slogdet), &[a, result], ptr::null_mut()) }
}

/// X with A X = B. `rcond` is as in warpmat_inverse, and `x` can be `b`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_solve(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    b: *const warpmat_batch,
    x: *const warpmat_batch,
    rcond: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    let task = if rcond.is_null() { Task::Solve } else { Task::SolveWithRcond };
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(task), &[a, b, x, rcond], status) }
}

/// X with A X = B for a positive definite A, from its lower triangle. `x` can be `b`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_spd_solve(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    b: *const warpmat_batch,
    x: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::SpdSolve), &[a, b, x], status) }
}

/// X with A X = B for a tridiagonal A, with partial pivoting. Its diagonals are rows of n - 1, n and n - 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_tridiagonal_solve(
    device: *const warpmat_device,
    lower: *const warpmat_batch,
    diagonal: *const warpmat_batch,
    upper: *const warpmat_batch,
    b: *const warpmat_batch,
    x: *const warpmat_batch,
    status: *mut i32,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::TridiagonalSolve), &[diagonal, lower, upper, b, x], status) }
}

/// X with A X = B, from A's LU factors. `x` can be `b`. Flag: TRANSPOSE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_lu_solve(
    device: *const warpmat_device,
    factors: *const warpmat_batch,
    pivots: *const warpmat_batch,
    b: *const warpmat_batch,
    x: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task = Flags::among(flags, WARPMAT_TRANSPOSE)
        .map(|flags| Task::LuSolve { transposed: flags.has(WARPMAT_TRANSPOSE) });
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[factors, pivots, b, x], status) }
}

/// X with A X = B, from A's Cholesky factor. `x` can be `b`. Flags: UPPER, PACKED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_cholesky_solve(
    device: *const warpmat_device,
    factor: *const warpmat_batch,
    b: *const warpmat_batch,
    x: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task =
        Flags::among(flags, WARPMAT_UPPER | WARPMAT_PACKED).map(|flags| Task::CholeskySolve(flags.storage()));
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[factor, b, x], status) }
}

/// X with A X = B for a triangle A. `x` can be `b`. Flags: UPPER, PACKED, UNIT, TRANSPOSE, RIGHT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_triangular_solve(
    device: *const warpmat_device,
    a: *const warpmat_batch,
    b: *const warpmat_batch,
    x: *const warpmat_batch,
    flags: warpmat_flags,
    status: *mut i32,
) -> warpmat_error {
    let task = Flags::among(
        flags,
        WARPMAT_UPPER | WARPMAT_PACKED | WARPMAT_UNIT | WARPMAT_TRANSPOSE | WARPMAT_RIGHT,
    )
    .map(|flags| Task::TriangularSolve {
        storage: flags.storage(),
        diagonal: flags.diagonal(),
        transposed: flags.has(WARPMAT_TRANSPOSE),
        side: if flags.has(WARPMAT_RIGHT) { Side::Right } else { Side::Left },
    });
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, task, &[a, b, x], status) }
}

/// C = alpha A B + beta C. It takes the 16-bit types too, and with them a C of floats. If beta is 0, C is not read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_matmul(
    device: *const warpmat_device,
    alpha: f64,
    a: *const warpmat_batch,
    b: *const warpmat_batch,
    beta: f64,
    c: *const warpmat_batch,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe {
        call(
            device,
            Ok(Task::Matmul(MatmulOptions::new().alpha(alpha).beta(beta))),
            &[a, b, c],
            ptr::null_mut(),
        )
    }
}

/// warpmat_matmul with complex factors, of which each is given as its two parts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_complex_matmul(
    device: *const warpmat_device,
    alpha_re: f64,
    alpha_im: f64,
    a: *const warpmat_batch,
    b: *const warpmat_batch,
    beta_re: f64,
    beta_im: f64,
    c: *const warpmat_batch,
) -> warpmat_error {
    let (alpha, beta) = (Complex::new(alpha_re, alpha_im), Complex::new(beta_re, beta_im));
    let task = Task::Matmul(MatmulOptions::new().complex_alpha(alpha).complex_beta(beta));
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(task), &[a, b, c], ptr::null_mut()) }
}

/// Packs the lower triangle, for WARPMAT_PACKED. It takes the 16-bit types too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_pack(
    device: *const warpmat_device,
    source: *const warpmat_batch,
    target: *const warpmat_batch,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::Pack), &[source, target], ptr::null_mut()) }
}

/// Undoes warpmat_pack, with zeros above the diagonal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpmat_unpack(
    device: *const warpmat_device,
    source: *const warpmat_batch,
    target: *const warpmat_batch,
) -> warpmat_error {
    // SAFETY: the pointers are the caller's.
    unsafe { call(device, Ok(Task::Unpack(Fill::Zero)), &[source, target], ptr::null_mut()) }
}
