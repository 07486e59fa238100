"""What warpmat needs from an array library."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy
from numpy.typing import NDArray

from .. import _native

Options = tuple[float, ...]
Shape = tuple[int, ...]
Holds = Literal["elements", "real", "indices"]
"""A result's type: the first input's, that of its real part, or int32."""


def numpy_type(like: Any, holds: Holds) -> Any:
    if holds == "indices":
        return numpy.int32
    return numpy.finfo(like.dtype).dtype if holds == "real" and like.dtype.kind == "c" else like.dtype


class Library(ABC):
    array_type: type
    loaded: ClassVar[list["Library"]] = []

    def __init__(self) -> None:
        self.loaded.append(self)

    @abstractmethod
    def run(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool
    ) -> tuple[Any, ...]:
        """See `call`."""

    @abstractmethod
    def inverse_mixed(self, a: Any, table: Any, counts: Sequence[int], check: bool) -> tuple[Any, ...]:
        """The inverses come first. `table` is from `upload`."""

    @abstractmethod
    def matvec_mixed(self, a: Any, x: Any, table: Any, counts: Sequence[int]) -> Any: ...

    @abstractmethod
    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        """`values` beside `like`, ready for any stream."""

    def place(self, like: Any) -> str:
        """A name for the library and the device that `upload` would use."""
        return f"{self.array_type.__module__} {like.device}"

    def check_operands(self, name: str, inputs: Sequence[Any], options: Options, out: Any) -> None:
        for index, array in enumerate(inputs if out is None else (*inputs, out)):
            if not isinstance(array, self.array_type):
                operand = [*_native.operands(name, options), ("out", 0)][index][0]
                raise TypeError(f"{name}: `{operand}` must be a {self.array_type}, not {type(array)}")


class Lender(Library):
    """One that lends its arrays through DLPack, and with them its stream and its allocator."""

    def run(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool
    ) -> tuple[Any, ...]:
        self.check_operands(name, inputs, options, out)
        results = _native.run(self, name, options, [self.readable(array) for array in inputs], out)
        return self.finish(results, check)

    def inverse_mixed(self, a: Any, table: Any, counts: Sequence[int], check: bool) -> tuple[Any, ...]:
        return self.finish(_native.inverse_mixed(self, self.readable(a), table, counts), check)

    def matvec_mixed(self, a: Any, x: Any, table: Any, counts: Sequence[int]) -> Any:
        return _native.matvec_mixed(self, self.readable(a), self.readable(x), table, counts)

    def finish(self, results: tuple[Any, ...], check: bool) -> tuple[Any, ...]:
        # The status comes to the host only if it has something to say.
        if check and results[-1].any():
            _native.check(self, results[-1])
        return results

    def readable(self, array: Any) -> Any:
        """The same values, in an array that DLPack can describe."""
        return array

    @abstractmethod
    def stream(self, like: Any) -> int | None:
        """The current stream on the device of `like`, or None if its DLPack exchange table knows."""

    @abstractmethod
    def empty(self, like: Any, shape: Shape, strides: Shape, holds: Holds) -> Any:
        """A new array beside `like`. Only torch is asked for column-major."""

    @abstractmethod
    def dense(self, array: Any, shape: Shape) -> Any:
        """A new row-major copy, broadcast to `shape`."""


class Differentiable(Library):
    """What the derivatives need, beyond the functions that torch and `jax.numpy` spell alike."""

    namespace: Any

    @abstractmethod
    def eye(self, like: Any, n: int) -> Any: ...

    @abstractmethod
    def resized(self, a: Any, rows: int, columns: int) -> Any: ...

    @abstractmethod
    def permutation(self, like: Any, pivots: Any, m: int) -> Any:
        """P of order `m`, with A = P L U."""

    @abstractmethod
    def converted(self, a: Any, like: Any) -> Any: ...

    @abstractmethod
    def detached(self, a: Any) -> Any: ...
