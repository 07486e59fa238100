"""Views that all four libraries spell alike. What is no array passes through, to be refused by name."""

from typing import Any


def is_vector(array: Any) -> bool:
    return getattr(array, "ndim", 0) == 1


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
