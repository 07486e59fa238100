"""Finds the library that an array belongs to. Each is imported only when one of its arrays arrives."""

import sys
from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from .. import _native
from .._axes import from_list
from .._options import DEFAULTS, Options
from .base import Library, Symbol, cure_for


class _Indexable(Protocol):
    def __getitem__(self, key: Any, /) -> Any: ...


Array = TypeVar("Array", bound=_Indexable)
"""An array of NumPy, PyTorch, CuPy or JAX. All the arrays of one call are of one library."""


def call(
    name: str,
    inputs: Sequence[Array],
    options: Options = DEFAULTS,
    out: Any = None,
    check: bool = False,
    keeps_status: bool = False,
) -> tuple[Array, ...]:
    """The results of a task, and then its status if it has one.

    With `check`, a failure raises, and None may take the status's place unless the caller `keeps_status`.
    """
    for operand in inputs:
        if isinstance(operand, Symbol):
            return operand.call(name, inputs, options, out, check)
    library = library_of(inputs[0]) or library_of(from_list(inputs[0]))
    if library is None:
        raise not_an_array(name, _native.operands(name, options)[0][0], inputs[0])
    return library.run(name, inputs, options, out, check, keeps_status)


def _is_a(array: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(array, getattr(sys.modules[module], name))


def library_of(array: object) -> Library | None:
    # An import statement takes microseconds, and some releases of Dynamo fail on a cache by type.
    for library in Library.loaded:
        if isinstance(array, library.array_type):
            return library
    if _is_a(array, "torch", "Tensor"):
        from .torch import library
    elif _is_a(array, "cupy", "ndarray"):
        from .cupy import library
    elif _is_a(array, "jax", "Array"):
        from .jax import library
    elif _is_a(array, "numpy", "ndarray"):
        from .numpy import library
    else:
        return None
    return library


def not_an_array(operation: str, operand: str, found: object) -> TypeError:
    return TypeError(
        f"{operation}: `{operand}` must be an array of NumPy, PyTorch, CuPy or JAX, not {type(found)}"
        + cure_for(found)
    )
