"""aten's operators on our kernels, with stock torch's arguments, strides and `info`.

Each raises `TypeError` or `ValueError` for a call that it leaves to stock torch, as every bad call is.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._libraries.base import Options
from .._libraries.torch import can_wait, library

Results = tuple[Tensor, ...]

ALL = 3
"""The most matrices among a task's results."""


def require(condition: object) -> None:
    if not condition:
        raise ValueError("declined")


def run(
    name: str,
    inputs: tuple[Tensor, ...],
    options: Options = (),
    out: Tensor | None = None,
    *,
    by_columns: int = ALL,
    with_status: bool = True,
) -> Results:
    for tensor in inputs:
        # Some operators get the lazy sign as it is.
        require(tensor.numel() and not tensor.is_neg())
    return _native.run(library, name, options, inputs, out, by_columns, with_status)


def empty(like: Tensor, shape: Any) -> Tensor:
    """`new_empty` would first copy a conjugated tensor."""
    return torch.empty(shape, dtype=like.dtype, device=like.device)


def substitute(name: str, inputs: tuple[Tensor, ...], options: Options, by_columns: bool = True) -> Tensor:
    """Without a status, so that NaN in one right-hand side leaves the others alone."""
    return run(name, inputs, options, by_columns=int(by_columns), with_status=False)[0]


def as_info(status: Tensor, check_errors: bool, nan_fails: bool = False) -> Tensor:
    """torch has no negative `info`. An error that is asked for is left to its own kernel to raise."""
    require(not (check_errors and status.any()))
    return status.abs_() if nan_fails else status.relu_()


def linalg_inv_ex(a: Tensor, *, check_errors: bool = False) -> Results:
    inverse, status = run("inverse", (a,))
    return inverse, as_info(status, check_errors)


def linalg_cholesky_ex(a: Tensor, *, upper: bool = False, check_errors: bool = False) -> Results:
    factor, status = run("cholesky", (a,), (upper,))
    return factor, as_info(status, check_errors, cholesky_reports_nan(a.is_cuda, status.numel() > 1))


@cache
def cholesky_reports_nan(is_cuda: bool, is_batch: bool) -> bool:
    """It depends on the library behind torch. The samples ask for both cases before torch is replaced."""
    a = torch.eye(3, dtype=torch.float64, device="cuda" if is_cuda else "cpu").repeat(
        32 if is_batch else 1, 1, 1
    )
    a[:, 0, 0] = torch.nan
    return bool(torch.linalg.cholesky_ex(a).info.all())


def linalg_lu_factor_ex(a: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Results:
    require(pivot)
    factors, pivots, status = run("lu", (a,))
    return factors, pivots, as_info(status, check_errors)


def linalg_lu_solve(
    factors: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    require(pivots.shape == factors.shape[:-1] and b.dim() >= 2)
    # Only on the CPU does torch look for pivots that are out of range.
    require(pivots.is_cuda or (pivots.numel() and pivots.min() >= 1 and pivots.max() <= pivots.shape[-1]))
    inputs = (factors.conj() if adjoint else factors, pivots, b if left else b.mT)
    x = substitute("lu_solve", inputs, (adjoint == left,))
    return x if left else x.mT


def _linalg_solve_ex(a: Tensor, b: Tensor, *, left: bool = True, check_errors: bool = False) -> Results:
    is_vector = b.dim() == 1 or b.shape == a.shape[:-1]
    require(a.dim() >= 2 and b.dim() >= 1 and (left or not is_vector))
    if is_vector:
        # torch lays even a batch of vectors out by columns.
        shape = a.shape[:-1]
        x = empty(a, shape) if a.dim() == 2 else empty(a, (*shape[:-2], shape[-1], shape[-2])).mT
        _, factors, pivots, status = run("solve_with_factors", (a, b.unsqueeze(-1)), (), x.unsqueeze(-1))
    elif left and b.shape[-1] == 1 and b.shape[:-2] == a.shape[:-2]:
        x, factors, pivots, status = run("solve_with_factors", (a, b))
    else:
        factors, pivots, status = run("lu", (a,))
        x = substitute("lu_solve", (factors, pivots, b if left else b.mT), (not left,))
    return x if left else x.mT, factors, pivots, as_info(status, check_errors)


def linalg_solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    require(b.dim() >= 2)
    x = substitute("triangular_solve", (a, b if left else b.mT), (upper, unitriangular, not left), left)
    return x if left else x.mT


def _cholesky_solve_helper(b: Tensor, factor: Tensor, upper: bool) -> Tensor:
    return substitute("cholesky_solve", (factor, b), (upper,))


def cholesky_inverse(factor: Tensor, upper: bool = False) -> Tensor:
    # Only on the CPU does torch raise for a zero on the diagonal.
    require(factor.dim() >= 2 and (factor.is_cuda or factor.diagonal(0, -2, -1).all()))
    identity = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device)
    return _cholesky_solve_helper(identity, factor, upper)


def factors_for_determinant(a: Tensor) -> Results:
    """torch's backward pass takes those of a real, contiguous matrix to be its transpose's."""
    require(a.dim() >= 2)
    return run("lu", (a.mT if a.is_contiguous() and not a.is_complex() else a,))[:2]


def _linalg_det(a: Tensor) -> Results:
    factors = factors_for_determinant(a)
    return *run("lu_det", factors), *factors


def _linalg_slogdet(a: Tensor) -> Results:
    factors = factors_for_determinant(a)
    sign, logarithm = run("lu_slogdet", factors)[0].unbind(-1)
    return sign.nan_to_num(), logarithm.real.clone(), *factors


def linalg_qr(a: Tensor, mode: str = "reduced") -> Results:
    if mode == "r":
        return empty(a, 0), run("qr_r", (a,))[0]
    require(mode in ("reduced", "complete"))
    return run("qr", (a,), (mode == "complete",))[:2]


def converged(results: Results) -> Results:
    """Without an `info`, a failure is left to torch's kernel to raise. A graph cannot ask, and gets NaN."""
    require(not (can_wait(results[-1]) and results[-1].any()))
    return results[:-1]


def _linalg_eigh(a: Tensor, triangle: str = "L", compute_v: bool = True) -> Results:
    require(triangle in ("L", "U", "l", "u"))
    results = converged(run("eigh" if compute_v else "eigvalsh", (a,), (triangle in "Uu",)))
    return results if compute_v else (*results, empty(a, 0))


def _linalg_svd(
    a: Tensor, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> Results:
    require(driver is None)
    if not compute_uv:
        return empty(a, 0), *converged(run("svdvals", (a,))), empty(a, 0)
    # cuSOLVER writes V by columns, and so Vh by rows.
    values, u, vh = converged(run("svd", (a,), (full_matrices,), by_columns=2 if a.is_cuda else ALL))
    return u, values, vh


def bmm(a: Tensor, b: Tensor, *, out: Tensor | None = None) -> Tensor:
    require(a.dim() == b.dim() == 3 and a.shape[0] == b.shape[0])
    return run("matmul", (a, b), (), out, by_columns=0)[0]


def baddbmm(c: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    # With alpha = 0, whether NaN in A or B shows is up to the library behind torch.
    require(a.dim() == b.dim() == 3 and a.shape[0] == b.shape[0] and alpha != 0 and c.dim() <= 3)
    shape = (*a.shape[:2], b.shape[2])
    require(all(own in (1, wanted) for own, wanted in zip(c.shape[::-1], shape[::-1], strict=False)))
    out = empty(c, shape) if beta == 0 else library.dense(c, shape)
    return run("matmul_add", (a, b), (alpha.real, alpha.imag, beta.real, beta.imag), out)[0]
