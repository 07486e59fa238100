"""aten's linear algebra on one item's traced matrices, with aten's names, arguments and results.

Each step is checked. An item that fails any is never seen, since its region is then redone by torch.
"""

from collections.abc import Callable
from functools import reduce
from operator import mul
from typing import Any

from ..._fusion.array import Traced
from ..._fusion.symbolic import FUNCTIONS as xp
from ..._libraries import call
from ..._options import Options
from .._operators import require

Results = tuple[Traced | None, ...]


def _run(name: str, *inputs: Traced, **options: bool) -> tuple[Traced, ...]:
    """Without the status."""
    return call(name, inputs, Options(**options), None, True)[:-1]


def _success() -> Traced:
    return xp.zeros(())


def _from_either_side(
    name: str, matrix: tuple[Traced, ...], b: Traced, left: bool, transposed: bool = False, **options: bool
) -> Traced:
    (x,) = _run(name, *matrix, b if left else b.mT, transposed=transposed == left, **options)
    return x if left else x.mT


def linalg_inv_ex(a: Traced, **_: Any) -> Results:
    return *_run("inverse", a), _success()


def linalg_cholesky_ex(a: Traced, upper: bool, **_: Any) -> Results:
    return *_run("cholesky", a, upper=upper), _success()


def linalg_lu_factor_ex(a: Traced, pivot: bool, **_: Any) -> Results:
    require(pivot)
    return *_run("lu", a), _success()


def linalg_lu_solve(factors: Traced, pivots: Traced, b: Traced, left: bool, adjoint: bool) -> Results:
    return (_from_either_side("lu_solve", (factors, pivots), b, left, adjoint),)


def _linalg_solve_ex(a: Traced, b: Traced, left: bool, **_: Any) -> Results:
    factors = _run("lu", a)
    return _from_either_side("lu_solve", factors, b, left), *factors, _success()


def linalg_solve_triangular(a: Traced, b: Traced, upper: bool, left: bool, unitriangular: bool) -> Results:
    return (_from_either_side("triangular_solve", (a,), b, left, upper=upper, unit=unitriangular),)


def cholesky_solve(b: Traced, factor: Traced, upper: bool) -> Results:
    return _run("cholesky_solve", factor, b, upper=upper)


def cholesky_inverse(factor: Traced, upper: bool) -> Results:
    (half,) = _run("cholesky_solve", factor, 0.5 * xp.eye(factor.shape[-1]), upper=upper)
    return (half + half.mT,)


def _signed_pivots(a: Traced, is_contiguous: bool) -> tuple[Traced, Traced, Traced]:
    """Their product is the determinant. For a contiguous matrix, torch keeps its transpose's factors."""
    factors, pivots = _run("lu", a.mT if is_contiguous else a)
    is_kept = pivots == xp.cumsum(xp.ones(pivots.shape), -1)
    return xp.where(is_kept, factors.diagonal(), -factors.diagonal()), factors, pivots


def _linalg_det(a: Traced, is_contiguous: bool) -> Results:
    steps, *factors = _signed_pivots(a, is_contiguous)
    return reduce(mul, steps), *factors


def _linalg_slogdet(a: Traced, is_contiguous: bool) -> Results:
    steps, *factors = _signed_pivots(a, is_contiguous)
    halves = (1.0 * (steps < 0)).sum() / 2
    return xp.where(halves == xp.floor(halves), 1.0, -1.0), xp.log(abs(steps)).sum(), *factors


def linalg_qr(a: Traced, mode: str) -> Results:
    return (None, *_run("qr_r", a)) if mode == "r" else _run("qr", a, complete=mode == "complete")


def _linalg_eigh(a: Traced, UPLO: str, compute_v: bool) -> Results:
    return (*_run("eigh" if compute_v else "eigvalsh", a, upper=UPLO in "Uu"), None)[:2]


def _linalg_svd(a: Traced, full_matrices: bool, compute_uv: bool, driver: str | None) -> Results:
    require(driver is None)
    if not compute_uv:
        return None, *_run("svdvals", a), None
    values, u, vh = _run("svd", a, complete=full_matrices)
    return u, values, vh


FACTORISATIONS: dict[str, Callable[..., Results]] = {
    function.__name__: function
    for function in (
        linalg_inv_ex,
        linalg_cholesky_ex,
        linalg_lu_factor_ex,
        linalg_lu_solve,
        _linalg_solve_ex,
        linalg_solve_triangular,
        cholesky_solve,
        cholesky_inverse,
        _linalg_det,
        _linalg_slogdet,
        linalg_qr,
        _linalg_eigh,
        _linalg_svd,
    )
}
