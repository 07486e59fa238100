"""Batches whose matrices differ in size."""

from typing import Any

import numpy
from numpy.typing import ArrayLike

from . import _native
from ._libraries import Array, library_of, not_an_array


class MixedSizes:
    """The sizes of a batch of square matrices, from 0 to 128, sorted once for any number of calls.

    The first call on a device uploads 16 bytes a matrix, and waits for that.
    """

    elements: int
    """The length of the flat data: the sum of the squares of the sizes."""

    def __init__(self, sizes: ArrayLike) -> None:
        sizes = numpy.asarray(sizes)
        if sizes.ndim != 1 or (sizes.size > 0 and (sizes.dtype.kind not in "iu" or sizes.min() < 0)):
            raise ValueError("MixedSizes: `sizes` must be a list of integers that are not negative")
        table, self._counts = _native.mixed_table(sizes.tolist())
        # Pairs of 64-bit numbers, which JAX would narrow.
        self._table = numpy.frombuffer(table, numpy.int32).reshape(-1, 4).copy()
        self._uploaded: dict[str, Any] = {}
        self.elements = sum(count * n * n for n, count in enumerate(self._counts))


def inv_mixed(a: Array, sizes: MixedSizes, /, *, check_errors: bool = True) -> Array:
    """The inverses of matrices that lie one after another in the flat `a`, each row-major. So do they."""
    flat: Any = a
    library = library_of(a)
    if library is None:
        raise not_an_array("inv_mixed", "a", a)
    if tuple(flat.shape) != (sizes.elements,):
        raise ValueError(f"inv_mixed: `a` must have shape ({sizes.elements},), not {tuple(flat.shape)}")
    place = library.place(a)
    if place not in sizes._uploaded:
        sizes._uploaded[place] = library.upload(a, sizes._table)
    return library.inverse_mixed(a, sizes._uploaded[place], sizes._counts, check_errors)[0]
