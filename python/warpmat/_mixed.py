"""Batches whose matrices differ in size."""

from typing import Any

import numpy
from numpy.typing import ArrayLike

from . import _native
from ._libraries import Array, library_of, not_an_array
from ._libraries.base import Library


class MixedSizes:
    """The sizes of a batch of square matrices, from 0 to 128, sorted once for any number of calls.

    The first call on a device uploads 24 bytes a matrix, and waits for that. A CUDA graph that holds a call
    reads them, so keep this for as long.
    """

    elements: int
    """The length of the flat data: the sum of the squares of the sizes."""
    rows: int
    """The length of a flat vector: the sum of the sizes."""

    def __init__(self, sizes: ArrayLike) -> None:
        sizes = numpy.asarray(sizes)
        if sizes.ndim != 1 or (sizes.size > 0 and (sizes.dtype.kind not in "iu" or sizes.min() < 0)):
            raise ValueError("MixedSizes: `sizes` must be a list of integers that are not negative")
        table, self._counts = _native.mixed_table(sizes.tolist())
        # Triples of 64-bit numbers, which JAX would narrow.
        self._table = numpy.frombuffer(table, numpy.int32).reshape(-1, 6).copy()
        self._uploaded: dict[str, Any] = {}
        self.elements = sum(count * n * n for n, count in enumerate(self._counts))
        self.rows = sum(count * n for n, count in enumerate(self._counts))

    def _table_beside(self, library: Library, like: Any) -> Any:
        return library.kept_beside(like, self._table, self._uploaded)


def inv_mixed(a: Array, sizes: MixedSizes, /, *, check_errors: bool = True) -> Array:
    """The inverses of matrices that lie one after another in the flat `a`, each row-major. So do they."""
    library = _library_of_flat("inv_mixed", "a", a, sizes.elements)
    return library.inverse_mixed(a, sizes._table_beside(library, a), sizes._counts, check_errors)[0]


def matvec_mixed(a: Array, x: Array, sizes: MixedSizes, /) -> Array:
    """A x for a block diagonal A, whose blocks lie in the flat `a` as for `inv_mixed`."""
    library = _library_of_flat("matvec_mixed", "a", a, sizes.elements)
    if _library_of_flat("matvec_mixed", "x", x, sizes.rows) is not library:
        raise TypeError(f"matvec_mixed: `x` must be a {library.array_type}, not {type(x)}")
    return library.matvec_mixed(a, x, sizes._table_beside(library, a), sizes._counts)


def _library_of_flat(operation: str, name: str, flat: Any, length: int) -> Library:
    library = library_of(flat)
    if library is None:
        raise not_an_array(operation, name, flat)
    if (objection := library.objection(flat)) is not None:
        raise TypeError(f"{operation}: `{name}` {objection}")
    if tuple(flat.shape) != (length,):
        raise ValueError(f"{operation}: `{name}` must have shape ({length},), not {tuple(flat.shape)}")
    return library
