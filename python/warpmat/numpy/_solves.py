"""Inverses and linear systems."""

from typing import Any

import numpy
from numpy.linalg import inv as stock_inv

import warpmat

from ._fallback import Declined, drop_in, is_cupy, on_host
from ._steps import call, engine, namespace, second_operand, square


@drop_in
def inv(a: Any) -> Any:
    """As `numpy.linalg.inv`."""
    a = square(a)
    module = engine("inv", a)
    return call(_inv if module is warpmat else module.inv, a)


@drop_in
def solve(a: Any, b: Any) -> Any:
    """As `numpy.linalg.solve`."""
    a = square(a)
    b = second_operand(b, a)
    columns = b[:, None] if b.ndim == 1 else b
    if columns.shape[-2] != a.shape[-1]:
        raise Declined
    module = engine("solve", a, columns)
    x = call(_solve if module is warpmat else module.solve, a, columns)
    return x[..., 0] if b.ndim == 1 else x


def _inv(a: Any) -> Any:
    if not is_cupy(a):
        # One bound for the whole batch costs the CPU less than each matrix's `rcond`.
        y = warpmat.inv(a)
        if 2 * a.shape[-1] ** 2 * _largest_part(a) * _largest_part(y) * _doubtful_rcond(a) < 1:
            return y
    y, rcond = warpmat.inv_rcond(a)
    _raise_as_numpy_would(a, rcond)
    return y


def _solve(a: Any, b: Any) -> Any:
    x, rcond = warpmat.solve_rcond(a, b)
    _raise_as_numpy_would(a, rcond)
    return x


def _raise_as_numpy_would(a: Any, rcond: Any) -> None:
    """Rounding decides whether a singular matrix gets a zero pivot, so NumPy tries each doubtful one."""
    is_doubtful = rcond < _doubtful_rcond(a)
    if is_doubtful.any():
        stock_inv(on_host(namespace(a).broadcast_to(a, rcond.shape + a.shape[-2:])[is_doubtful]))


def _doubtful_rcond(a: Any) -> float:
    return 4 * a.shape[-1] * float(numpy.finfo(a.dtype).eps)


def _largest_part(a: Any) -> float:
    parts = a.ravel("K").view(a.real.dtype)
    return float(max(parts.max(), -parts.min()))
