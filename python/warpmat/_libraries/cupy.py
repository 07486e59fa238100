from typing import Any

import cupy
import numpy
from numpy.typing import NDArray

from .base import Holds, Lender, Shape, numpy_type


class CuPy(Lender):
    array_type = cupy.ndarray
    namespace = cupy

    def run(self, name: str, inputs: Any, *arguments: Any) -> tuple[Any, ...]:
        with inputs[0].device:
            return super().run(name, inputs, *arguments)

    def inverse_mixed(self, a: Any, *arguments: Any) -> tuple[Any, ...]:
        with a.device:
            return super().inverse_mixed(a, *arguments)

    def matvec_mixed(self, a: Any, *arguments: Any) -> Any:
        with a.device:
            return super().matvec_mixed(a, *arguments)

    def run_program(self, program: Any, arrays: Any) -> Any:
        with arrays[0].device:
            return super().run_program(program, arrays)

    def can_wait(self, like: Any) -> bool:
        return not cupy.cuda.get_current_stream().is_capturing()

    def stream(self, like: Any) -> tuple[int, int]:
        return int(cupy.cuda.get_current_stream().ptr), like.device.id

    def empty(self, like: Any, shape: Shape, strides: Shape, holds: Holds) -> Any:
        return cupy.empty(shape, numpy_type(like, holds))

    def dense(self, array: Any, shape: Shape) -> Any:
        return cupy.broadcast_to(array, shape).copy()

    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        # The pool would hand it out again while another stream reads it. The driver waits before it frees.
        with like.device, cupy.cuda.using_allocator(None):
            return cupy.asarray(values, blocking=True)


library = CuPy()
