from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from .._axes import from_list
from .._options import Options
from .base import Holds, Lender, Shape, check_pivots, numpy_type


def _promoted(name: str, inputs: Sequence[Any]) -> list[Any]:
    """As in `numpy.linalg`: lists become arrays, integers float64, and all take the type that holds them."""
    arrays = [from_list(operand) for operand in inputs]
    if not all(isinstance(array, numpy.ndarray) and array.dtype.kind in "biufc" for array in arrays):
        return arrays
    pivots = [arrays.pop(1)] if name == "lu_solve" else []
    if pivots and pivots[0].dtype.kind in "iu" and pivots[0].dtype != numpy.int32:
        # What is out of range must stay so.
        pivots = [pivots[0].astype(numpy.int64).clip(0, 2**31 - 1).astype(numpy.int32)]
    common = numpy.result_type(*(x.dtype if x.dtype.kind in "fc" else numpy.float64 for x in arrays))
    first, *others = (array.astype(common, copy=False) for array in arrays)
    return [first, *pivots, *others]


class NumPy(Lender):
    array_type = numpy.ndarray
    namespace = numpy

    def run(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool, keeps_status: bool
    ) -> tuple[Any, ...]:
        dtype = getattr(inputs[0], "dtype", None)
        if dtype is None or dtype.kind != "f" or any(getattr(x, "dtype", "O") != dtype for x in inputs[1:]):
            inputs = _promoted(name, inputs)
        target = self.readable(out) if isinstance(out, numpy.ndarray) else out
        if target is not out and not out.flags.writeable:
            raise ValueError(f"{name}: `out` is read-only")
        first, *others = super().run(name, inputs, options, target, check, keeps_status)
        if name == "lu_solve" and not check and inputs[1].shape[-1] > 1:
            # Nothing has to wait for these, and nothing else would show the mistake.
            check_pivots(inputs[1])
        if target is not out:
            out[...] = first
        return first if out is None else out, *others

    def run_program(self, program: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        return super().run_program(program, [self.readable(array) for array in arrays])

    def objection(self, array: Any) -> str | None:
        if type(array) is not numpy.ndarray and numpy.ma.is_masked(array):
            return "has masked elements, which a matrix cannot do without: give them values with `filled`"
        return super().objection(array)

    def readable(self, array: Any) -> Any:
        # Fields of records and data from big-endian files are not so.
        is_even = array.dtype.kind != "c" or not any(stride % array.itemsize for stride in array.strides)
        if array.flags.aligned and array.dtype.isnative and is_even:
            return array
        return array.astype(array.dtype.newbyteorder("="))

    def stream(self, like: Any) -> tuple[int, None]:
        return 0, None

    def empty(self, like: Any, shape: Shape, strides: Shape, holds: Holds) -> Any:
        return numpy.empty(shape, numpy_type(like, holds))

    def dense(self, array: Any, shape: Shape) -> Any:
        return numpy.broadcast_to(array, shape).copy()

    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        return values


library = NumPy()
