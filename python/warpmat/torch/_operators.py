"""aten's operators on our kernels, with stock torch's arguments and strides."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _native
from .._errors import OperandTypeError, OperandValueError
from .._libraries.torch import library
from .._options import DEFAULTS, Options
from . import _switch

Results = tuple[Tensor, ...]

ALL = 3
"""The most matrices among a task's results."""


class Outcome(NamedTuple):
    results: Results
    status: Tensor | None
    """Not 0 for each matrix whose results may not be torch's."""
    ranks: tuple[int, ...] = (2, 2, 2)
    """The axes of each argument that follow its leading ones."""
    keeps_singular: bool = False
    """Whether a positive status leaves the results as they are."""


class Declined(Exception):
    """The call is left to stock torch, as every bad call is."""


def require(condition: object) -> None:
    if not condition:
        raise Declined


def run(
    name: str,
    inputs: tuple[Tensor, ...],
    options: Options = DEFAULTS,
    out: Tensor | None = None,
    *,
    by_columns: int = ALL,
    with_status: bool = True,
) -> Results:
    for tensor in inputs:
        # Some operators get the lazy sign as it is.
        require(tensor.numel() and not tensor.is_neg())
    try:
        return _native.run(library, name, options, inputs, out, by_columns, with_status)
    except (OperandTypeError, OperandValueError) as error:
        raise Declined from error


def empty(like: Tensor, shape: Any) -> Tensor:
    """`new_empty` would first copy a conjugated tensor."""
    return torch.empty(shape, dtype=like.dtype, device=like.device)


def substitute(
    name: str, inputs: tuple[Tensor, ...], options: Options, by_columns: bool = True
) -> tuple[Tensor, Tensor | None]:
    """With no status unless failures are redone, so that NaN in one right-hand side leaves the others."""
    with_status = _switch.settings.redo_failures
    x, *status = run(name, inputs, options, by_columns=int(by_columns), with_status=with_status)
    return x, status[0] if status else None


def with_info(results: Results) -> Outcome:
    return Outcome(results, results[-1])


def without_info(results: Results) -> Outcome:
    return Outcome(results[:-1], results[-1])


def linalg_inv_ex(a: Tensor, *, check_errors: bool = False) -> Outcome:
    return with_info(run("inverse", (a,)))


def linalg_cholesky_ex(a: Tensor, *, upper: bool = False, check_errors: bool = False) -> Outcome:
    return with_info(run("cholesky", (a,), Options(upper=upper)))


def linalg_lu_factor_ex(a: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Outcome:
    require(pivot)
    # On CUDA, torch's own pivots for a tall singular matrix can be out of range.
    return with_info(run("lu", (a,)))._replace(keeps_singular=True)


def linalg_lu_solve(
    factors: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False
) -> Outcome:
    require(pivots.shape == factors.shape[:-1] and b.dim() >= 2)
    # Only on the CPU does torch look for pivots that are out of range.
    require(pivots.is_cuda or (pivots.numel() and pivots.min() >= 1 and pivots.max() <= pivots.shape[-1]))
    inputs = (factors.conj() if adjoint else factors, pivots, b if left else b.mT)
    x, status = substitute("lu_solve", inputs, Options(transposed=adjoint == left))
    return Outcome((x if left else x.mT,), status, (2, 1, 2))


def _linalg_solve_ex(a: Tensor, b: Tensor, *, left: bool = True, check_errors: bool = False) -> Outcome:
    is_vector = b.dim() == 1 or b.shape == a.shape[:-1]
    require(a.dim() >= 2 and b.dim() >= 1 and (left or not is_vector))
    if is_vector:
        # torch lays even a batch of vectors out by columns.
        shape = a.shape[:-1]
        x = empty(a, shape) if a.dim() == 2 else empty(a, (*shape[:-2], shape[-1], shape[-2])).mT
        _, factors, pivots, info = run("solve_with_factors", (a, b.unsqueeze(-1)), DEFAULTS, x.unsqueeze(-1))
        return Outcome((x, factors, pivots, info), info, (2, 1))
    if left and b.shape[-1] == 1 and b.shape[:-2] == a.shape[:-2]:
        return with_info(run("solve_with_factors", (a, b)))
    factors, pivots, info = run("lu", (a,))
    # A solve from factors fails wherever they did.
    x, status = substitute("lu_solve", (factors, pivots, b if left else b.mT), Options(transposed=not left))
    return Outcome((x if left else x.mT, factors, pivots, info), info if status is None else status)


def linalg_solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Outcome:
    require(b.dim() >= 2)
    options = Options(upper=upper, unit=unitriangular, transposed=not left)
    x, status = substitute("triangular_solve", (a, b if left else b.mT), options, left)
    return Outcome((x if left else x.mT,), status)


def _cholesky_solve_helper(b: Tensor, factor: Tensor, upper: bool) -> Outcome:
    x, status = substitute("cholesky_solve", (factor, b), Options(upper=upper))
    return Outcome((x,), status)


def cholesky_inverse(factor: Tensor, upper: bool = False) -> Outcome:
    # Only on the CPU does torch raise for a zero on the diagonal.
    require(factor.dim() >= 2 and (factor.is_cuda or factor.diagonal(0, -2, -1).all()))
    halves = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device).mul_(0.5)
    half, status = substitute("cholesky_solve", (factor, halves), Options(upper=upper))
    # The solve's two triangles differ in the last bits.
    return Outcome((torch.add(half, half.mH, out=torch.empty_like(half)),), status)


def factors_for_determinant(a: Tensor) -> Results:
    """torch's backward pass takes those of a real, contiguous matrix to be its transpose's."""
    require(a.dim() >= 2)
    return run("lu", (a.mT if a.is_contiguous() and not a.is_complex() else a,))


def _linalg_det(a: Tensor) -> Outcome:
    factors, pivots, status = factors_for_determinant(a)
    # A singular matrix's is 0, where torch's product can reach infinity first, and so NaN.
    return Outcome((*run("lu_det", (factors, pivots)), factors, pivots), status, keeps_singular=True)


def _linalg_slogdet(a: Tensor) -> Outcome:
    factors, pivots, status = factors_for_determinant(a)
    sign, logarithm = run("lu_slogdet", (factors, pivots))[0].unbind(-1)
    # A singular matrix's are 0 and minus infinity, where torch's can be NaN.
    return Outcome((sign.nan_to_num(), logarithm.real.clone(), factors, pivots), status, keeps_singular=True)


def linalg_qr(a: Tensor, mode: str = "reduced") -> Outcome:
    if mode == "r":
        return without_info((empty(a, 0), *run("qr_r", (a,))))
    require(mode in ("reduced", "complete"))
    return without_info(run("qr", (a,), Options(complete=mode == "complete")))


def _linalg_eigh(a: Tensor, triangle: str = "L", compute_v: bool = True) -> Outcome:
    require(triangle in ("L", "U", "l", "u"))
    if compute_v:
        return without_info(run("eigh", (a,), Options(upper=triangle in "Uu")))
    values, status = run("eigvalsh", (a,), Options(upper=triangle in "Uu"))
    return Outcome((values, empty(a, 0)), status)


def _linalg_svd(
    a: Tensor, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> Outcome:
    require(driver is None)
    if not compute_uv:
        values, status = run("svdvals", (a,))
        return Outcome((empty(a, 0), values, empty(a, 0)), status)
    # cuSOLVER writes V by columns, and so Vh by rows.
    values, u, vh, status = run(
        "svd", (a,), Options(complete=full_matrices), by_columns=2 if a.is_cuda else ALL
    )
    return Outcome((u, values, vh), status)


def linalg_lstsq(a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None) -> Outcome:
    """Only as "gels", the one driver on CUDA, which takes the rank to be full and ignores `rcond`."""
    require(driver == "gels" or (driver is None and a.is_cuda))
    is_vector = b.dim() == 1 or b.shape == a.shape[:-1]
    sides = b.unsqueeze(-1) if is_vector else b
    require(a.dim() == sides.dim() >= 2 and a.shape[:-1] == sides.shape[:-1])
    x, _, status = run("full_rank_lstsq", (a, sides))
    (rows, columns), real = a.shape[-2:], a.dtype.to_real()
    residuals, values = (torch.empty(0, dtype=real, device=a.device) for _ in range(2))
    if rows > columns:
        misses = run("matmul", (a, x), by_columns=0)[0].sub_(sides)
        residuals = (misses.abs() if a.is_complex() else misses).square_().sum(-2)
        # torch's solution is the top of an array with B's rows.
        x = empty(a, sides.mT.shape).mT[..., :columns, :].copy_(x)
    rank = torch.empty(0, dtype=torch.int64, device=a.device)
    return Outcome((x[..., 0] if is_vector else x, residuals, rank, values), status)


def linalg_eig(a: Tensor) -> Outcome:
    # On CUDA, torch copies the vectors into an array by rows.
    return without_info(run("eig", (a,), by_columns=0 if a.is_cuda else ALL))


def _linalg_eigvals(a: Tensor) -> Outcome:
    return without_info(run("eigvals", (a,)))


def linalg_matrix_exp(a: Tensor) -> Outcome:
    # For these torch takes each element's exponential, which is more accurate.
    require(a.shape[-1:] != (1,))
    return without_info(run("matrix_exp", (a,), by_columns=0))


def bmm(a: Tensor, b: Tensor, *, out: Tensor | None = None) -> Tensor:
    require(a.dim() == b.dim() == 3 and a.shape[0] == b.shape[0])
    return run("matmul", (a, b), DEFAULTS, out, by_columns=0)[0]


def baddbmm(c: Tensor, a: Tensor, b: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    # With alpha = 0, whether NaN in A or B shows is up to the library behind torch.
    require(a.dim() == b.dim() == 3 and a.shape[0] == b.shape[0] and alpha != 0 and c.dim() <= 3)
    shape = (*a.shape[:2], b.shape[2])
    require(all(own in (1, wanted) for own, wanted in zip(c.shape[::-1], shape[::-1], strict=False)))
    out = empty(c, shape) if beta == 0 else library.dense(c, shape)
    weights = Options(alpha_re=alpha.real, alpha_im=alpha.imag, beta_re=beta.real, beta_im=beta.imag)
    return run("matmul_add", (a, b), weights, out)[0]
