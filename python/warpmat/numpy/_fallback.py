"""Hands a whole call to NumPy, which so decides every error and every odd case."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy
from numpy.linalg import LinAlgError

from .._errors import OperandValueError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Declined(Exception):
    """The call is one for NumPy."""


def is_cupy(value: object) -> bool:
    return "cupy" in sys.modules and isinstance(value, sys.modules["cupy"].ndarray)


def on_host(value: Any) -> Any:
    return value.get() if is_cupy(value) else value


def drop_in(ours: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """NumPy's function of the same name takes each call that `ours` declines or fails."""
    stock = getattr(numpy.linalg, ours.__name__)

    @functools.wraps(ours)
    def function(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return ours(*arguments, **keywords)
        except (Declined, LinAlgError, OperandValueError):
            pass
        gpu_array = next(filter(is_cupy, (*arguments, *keywords.values())), None)
        if gpu_array is None:
            return stock(*arguments, **keywords)
        result = stock(*map(on_host, arguments), **{name: on_host(value) for name, value in keywords.items()})
        return _beside(gpu_array, result)

    function.__module__ = "warpmat.numpy"
    return function


def _beside(gpu_array: Any, result: Any) -> Any:
    if isinstance(result, tuple):
        parts = [_beside(gpu_array, part) for part in result]
        return type(result)(*parts) if hasattr(result, "_fields") else tuple(parts)
    with gpu_array.device:
        return sys.modules["cupy"].asarray(result)
