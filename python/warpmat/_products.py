"""Products."""

from typing import Any

from ._axes import from_list, is_vector, with_axis
from ._libraries import Array, call
from ._options import DEFAULTS


def matmul(a: Array, b: Array, /, *, out: Array | None = None) -> Array:
    """A B, with NumPy's rules for vectors. It takes the 16-bit types too, and never rounds to TF32."""
    a, b = from_list(a), from_list(b, a)
    row, column = is_vector(a), is_vector(b)
    target: Any = out
    if column:
        b, target = with_axis(b, -1), with_axis(target, -1)
    if row:
        a, target = with_axis(a, -2), with_axis(target, -2)
    (c,) = call("matmul", (a, b), DEFAULTS, target)
    if out is not None:
        return out
    c = c[..., 0, :] if row else c
    return c[..., 0] if column else c
