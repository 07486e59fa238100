"""Runs one of warpmat's functions with NumPy's rules for operands and types."""

import sys
from typing import Any

import numpy

import warpmat

from . import _choice
from ._fallback import Declined, is_cupy


def operand(value: Any, fewest_axes: int = 2) -> Any:
    """As an array. Subclasses, and other libraries' arrays, have their own ways with NumPy's functions."""
    array = numpy.asarray(value) if type(value) in (list, tuple) else value
    is_plain = type(array) is numpy.ndarray or is_cupy(array)
    if not is_plain or array.ndim < fewest_axes or array.size == 0:
        raise Declined
    if array.dtype.kind not in "biu" and array.dtype.char not in "fdFD":
        raise Declined
    return array


def square(value: Any) -> Any:
    array = operand(value)
    if array.shape[-2] != array.shape[-1]:
        raise Declined
    return array


def second_operand(value: Any, first: Any) -> Any:
    if is_cupy(value) != is_cupy(first):
        raise TypeError("one operand is a CuPy array and the other is not: convert it with `cupy.asarray`")
    return operand(value, fewest_axes=1)


def namespace(array: Any) -> Any:
    return sys.modules["cupy"] if is_cupy(array) else numpy


def result_type(*arrays: Any) -> Any:
    return numpy.result_type(*(array.dtype.char if array.dtype.kind in "fc" else "d" for array in arrays))


def in_double(dtype: Any) -> Any:
    return numpy.promote_types(dtype, numpy.float64)


def working_type(*arrays: Any) -> Any:
    """NumPy computes in double precision whatever the type, and CuPy does not. This follows each."""
    return result_type(*arrays) if is_cupy(arrays[0]) else in_double(result_type(*arrays))


def narrowed(result: Any, dtype: Any) -> Any:
    """With the precision of `dtype`, dense, and a scalar if NumPy would give one."""
    dtype = dtype if result.dtype.kind == "c" else numpy.finfo(dtype).dtype
    result = result.astype(dtype, order="C", copy=False)
    return result if result.ndim else result[()]


def engine(name: str, *operands: Any) -> Any:
    """The module whose function of this name is the faster."""
    if _choice.wins(name, *operands):
        return warpmat
    if not is_cupy(operands[0]):
        raise Declined
    from . import _cupy

    return _cupy


def run(name: str, *operands: Any, **options: Any) -> Any:
    return call(getattr(engine(name, *operands), name), *operands, **options)


def call(function: Any, *operands: Any, **options: Any) -> Any:
    dtype, working = result_type(*operands), working_type(*operands)
    results = function(*(array.astype(working, copy=False) for array in operands), **options)
    if isinstance(results, tuple):
        return [narrowed(result, dtype) for result in results]
    return narrowed(results, dtype)
