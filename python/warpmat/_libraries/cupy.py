from typing import Any

import cupy
import numpy
from numpy.typing import NDArray

from .base import Holds, Lender, Shape, numpy_type


class CuPy(Lender):
    array_type = cupy.ndarray

    def run(self, name: str, inputs: Any, *arguments: Any) -> tuple[Any, ...]:
        with inputs[0].device:
            return super().run(name, inputs, *arguments)

    def inverse_mixed(self, a: Any, *arguments: Any) -> tuple[Any, ...]:
        with a.device:
            return super().inverse_mixed(a, *arguments)

    def matvec_mixed(self, a: Any, *arguments: Any) -> Any:
        with a.device:
            return super().matvec_mixed(a, *arguments)

    def stream(self, like: Any) -> int:
        return int(cupy.cuda.get_current_stream().ptr)

    def empty(self, like: Any, shape: Shape, strides: Shape, holds: Holds) -> Any:
        return cupy.empty(shape, numpy_type(like, holds))

    def dense(self, array: Any, shape: Shape) -> Any:
        return cupy.broadcast_to(array, shape).copy()

    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        with like.device:
            return cupy.asarray(values, blocking=True)


library = CuPy()
