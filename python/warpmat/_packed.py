"""Triangles stored without their other half."""

from ._axes import from_list, transposed
from ._libraries import Array, call
from ._options import Options


def pack(a: Array, /, *, upper: bool = False) -> Array:
    """The lower triangle row by row, or the upper one column by column, with shape (..., n (n + 1) / 2)."""
    return call("pack", (transposed(from_list(a)) if upper else a,))[0]


def unpack(source: Array, /, *, upper: bool = False, symmetric: bool = False) -> Array:
    """Undoes `pack`. The other triangle gets zeros, or with `symmetric` the conjugated mirror image."""
    (a,) = call("unpack", (source,), Options(mirror=symmetric))
    return transposed(a) if upper else a
