"""Cholesky, QR, eigenvalues, the SVD and the pseudoinverse."""

from typing import Any

import numpy
from numpy.linalg._linalg import EighResult, QRResult, SVDResult

import warpmat

from ._fallback import Declined, drop_in
from ._steps import engine, in_double, namespace, narrowed, operand, result_type, run, square

_NOT_GIVEN: Any = object()


@drop_in
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    """As `numpy.linalg.cholesky`."""
    return run("cholesky", square(a), upper=bool(upper))


@drop_in
def qr(a: Any, mode: str = "reduced") -> Any:
    """As `numpy.linalg.qr`."""
    if mode not in ("reduced", "complete", "r"):
        raise Declined
    factors = run("qr", operand(a), mode=mode)
    return factors if mode == "r" else QRResult(*factors)


@drop_in
def eigh(a: Any, UPLO: str = "L") -> Any:
    """As `numpy.linalg.eigh`. The vectors can have other signs."""
    return EighResult(*run("eigh", square(a), upper=_is_upper(UPLO)))


@drop_in
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    """As `numpy.linalg.eigvalsh`."""
    return run("eigvalsh", square(a), upper=_is_upper(UPLO))


@drop_in
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """As `numpy.linalg.svd`. The vectors can have other signs."""
    a = operand(a)
    return SVDResult(*_factors(a, full_matrices, hermitian)) if compute_uv else singular_values(a, hermitian)


@drop_in
def svdvals(x: Any, /) -> Any:
    """As `numpy.linalg.svdvals`."""
    return singular_values(operand(x))


@drop_in
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _NOT_GIVEN) -> Any:
    """As `numpy.linalg.pinv`."""
    a = operand(a)
    module = engine("eigh" if hermitian else "pinv", a)
    if rtol is _NOT_GIVEN:
        rtol = 1e-15 if rcond is None else rcond
    elif rcond is not None:
        raise Declined
    elif rtol is None:
        rtol = float(max(a.shape[-2:]) * numpy.finfo(a.dtype).eps)

    # On a GPU too, as the default cutoff would keep the rounding errors of single precision.
    dtype = result_type(a)
    a = a.astype(in_double(dtype), copy=False)
    if module is warpmat and not hermitian and isinstance(rtol, float) and 0 <= rtol < 1:
        return narrowed(warpmat.pinv(a, rtol=rtol), dtype)
    xp, (u, s, vh) = namespace(a), _factors(a, False, hermitian)
    is_kept = s > xp.asarray(rtol)[..., None] * s[..., :1]
    scaled = u * (is_kept / xp.where(is_kept, s, 1))[..., None, :]
    return narrowed((scaled @ vh).conj().swapaxes(-1, -2), dtype)


def singular_values(a: Any, hermitian: bool = False) -> Any:
    if not hermitian:
        return run("svdvals", a)
    return -namespace(a).sort(-abs(run("eigvalsh", square(a), upper=False)))


def _factors(a: Any, full_matrices: bool, hermitian: bool) -> Any:
    if not hermitian:
        return run("svd", a, full_matrices=bool(full_matrices))
    xp, (values, vectors) = namespace(a), run("eigh", square(a), upper=False)
    order = xp.argsort(-abs(values))
    values, u = xp.take_along_axis(values, order, -1), xp.take_along_axis(vectors, order[..., None, :], -1)
    return u, abs(values), xp.where(values[..., None, :] < 0, -u, u).conj().swapaxes(-1, -2)


def _is_upper(triangle: str) -> bool:
    if triangle not in ("L", "l", "U", "u"):
        raise Declined
    return triangle in "Uu"
