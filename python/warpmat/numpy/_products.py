"""Products and powers."""

from typing import Any

import numpy
from numpy.linalg import matrix_power as stock_power

import warpmat

from . import _choice
from ._fallback import Declined, drop_in, is_cupy
from ._solves import inv
from ._steps import operand, second_operand, square


@drop_in
def matmul(x1: Any, x2: Any, /) -> Any:
    """As `numpy.linalg.matmul`."""
    if is_cupy(x1) and (x1.ndim < 2 or x1.dtype.char not in "fdFD"):
        return x1 @ x2
    a = operand(x1)
    b = second_operand(x2, a)
    return warpmat.matmul(a, b) if _wins(a, b) else a @ b


@drop_in
def matrix_power(a: Any, n: Any) -> Any:
    """As `numpy.linalg.matrix_power`."""
    if not isinstance(n, int | numpy.integer):
        raise Declined
    a = inv(square(a)) if n < 0 else square(a)
    n = abs(int(n))
    if n < 2 or not _wins(a, a):
        # It passes CuPy's arrays on to CuPy.
        return stock_power(a, n)
    power = a
    for digit in f"{n:b}"[1:]:
        power = warpmat.matmul(power, power)
        if digit == "1":
            power = warpmat.matmul(power, a)
    return power


def _wins(a: Any, b: Any) -> bool:
    """NumPy's products keep integers, and do not widen."""
    return a.dtype == b.dtype and a.dtype.kind in "fc" and b.ndim > 1 and _choice.wins("matmul", a, b)
