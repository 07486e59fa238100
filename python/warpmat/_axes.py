"""Views that all four libraries spell alike. What is no array passes through, to be refused by name."""

from typing import Any

import numpy


def from_list(operand: Any, first: Any = ()) -> Any:
    """A list becomes a NumPy array, unless the call's `first` operand is of another library."""
    if isinstance(operand, list | tuple) and isinstance(first, list | tuple | numpy.ndarray):
        return numpy.asarray(operand)
    return operand


def is_vector(array: Any) -> bool:
    return getattr(array, "ndim", 0) == 1


def are_vectors(b: Any, a: Any) -> bool:
    """torch's rule: `b` is one vector, or one for each matrix of `a`."""
    return is_vector(b) or (getattr(a, "ndim", 0) > 2 and getattr(b, "shape", None) == a.shape[:-1])


def transposed(array: Any) -> Any:
    return array.swapaxes(-1, -2) if getattr(array, "ndim", 0) >= 2 else array


def with_axis(array: Any, axis: int) -> Any:
    """With a new axis of one element, which is the last (-1) or the one before it (-2)."""
    if getattr(array, "ndim", -1) < -1 - axis:
        return array
    return array[..., None] if axis == -1 else array[..., None, :]


def conjugated(array: Any) -> Any:
    """Only torch makes no copy of a complex array for this."""
    return array.conj() if hasattr(array, "ndim") else array
