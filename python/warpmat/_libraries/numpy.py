from typing import Any

import numpy
from numpy.typing import NDArray

from .base import Holds, Lender, Shape, numpy_type


class NumPy(Lender):
    array_type = numpy.ndarray

    def readable(self, array: Any) -> Any:
        # Fields of records and data from big-endian files are not so.
        is_even = array.dtype.kind != "c" or not any(stride % array.itemsize for stride in array.strides)
        if array.flags.aligned and array.dtype.isnative and is_even:
            return array
        return array.astype(array.dtype.newbyteorder("="))

    def stream(self, like: Any) -> int:
        return 0

    def empty(self, like: Any, shape: Shape, strides: Shape, holds: Holds) -> Any:
        return numpy.empty(shape, numpy_type(like, holds))

    def dense(self, array: Any, shape: Shape) -> Any:
        return numpy.broadcast_to(array, shape).copy()

    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        return values


library = NumPy()
