"""One number for each matrix: determinants, norms, the rank and the condition."""

from typing import Any

import numpy
from numpy.linalg import norm as stock_norm
from numpy.linalg._linalg import SlogdetResult

from ._decompositions import singular_values
from ._fallback import Declined, drop_in
from ._steps import namespace, narrowed, operand, result_type, run, square, working_type

_FROM_SINGULAR_VALUES = (2, -2, "nuc")


@drop_in
def det(a: Any) -> Any:
    """As `numpy.linalg.det`."""
    return _unless_nan(run("det", square(a)))


@drop_in
def slogdet(a: Any) -> Any:
    """As `numpy.linalg.slogdet`."""
    sign, logarithm = run("slogdet", square(a))
    return SlogdetResult(sign, _unless_nan(logarithm))


@drop_in
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """As `numpy.linalg.norm`."""
    return _norm(x, ord, axis, keepdims)


@drop_in
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """As `numpy.linalg.matrix_norm`."""
    return _norm(operand(x), ord, (-2, -1), keepdims)


@drop_in
def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    """As `numpy.linalg.matrix_rank`."""
    if tol is not None and rtol is not None:
        raise Declined
    a = operand(A)
    xp, values = namespace(a), singular_values(a, hermitian)
    if tol is not None:
        cutoff = xp.asarray(tol)[..., None]
    elif rtol is not None:
        cutoff = values[..., :1] * xp.asarray(rtol)[..., None]
    else:
        cutoff = values[..., :1] * (max(a.shape[-2:]) * numpy.finfo(values.dtype).eps)
    return (values > cutoff).sum(axis=-1, dtype=numpy.intp)


@drop_in
def cond(x: Any, p: Any = None) -> Any:
    """As `numpy.linalg.cond`."""
    a = operand(x)
    with numpy.errstate(all="ignore"):
        if p in (None, 2, -2):
            values = singular_values(a)
            ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
        else:
            inverse = run("inv", square(a).astype(working_type(a), copy=False), check_errors=False)
            ratio = _norm(a, p, (-2, -1), False) * _norm(inverse, p, (-2, -1), False)
    xp = namespace(a)
    if (is_nan := xp.isnan(ratio)).any():
        ratio = xp.where(is_nan & ~xp.isnan(a).any(axis=(-2, -1)), numpy.inf, ratio)
    return narrowed(ratio, result_type(a))


def _norm(x: Any, order: Any, axis: Any, keepdims: bool) -> Any:
    axes = (0, 1) if axis is None and getattr(x, "ndim", 0) == 2 else axis
    if not (isinstance(axes, tuple) and len(axes) == 2 and order in _FROM_SINGULAR_VALUES):
        # It passes CuPy's arrays on to CuPy.
        return stock_norm(x, order, axis, keepdims)
    a = operand(x)
    xp = namespace(a)
    if (
        not all(type(one) is int and -a.ndim <= one < a.ndim for one in axes)
        or (axes[0] - axes[1]) % a.ndim == 0
    ):
        raise Declined
    values = singular_values(xp.moveaxis(a, axes, (-2, -1)))
    result = values.sum(axis=-1) if order == "nuc" else values[..., 0 if order == 2 else -1]
    return narrowed(xp.expand_dims(result, axes) if keepdims else result, values.dtype)


def _unless_nan(values: Any) -> Any:
    """NumPy may find a number, or infinity, for a matrix that is not finite."""
    if namespace(values).isnan(values).any():
        raise Declined
    return values
