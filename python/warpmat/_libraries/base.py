"""What warpmat needs from an array library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Literal

import numpy
from numpy.typing import NDArray

from .. import _native
from .._errors import LinAlgError
from .._options import Options

Shape = tuple[int, ...]
Holds = Literal["elements", "real", "complex", "indices"]
"""A result's type: the first input's, the real or the complex one of its precision, or int32."""


def numpy_type(like: Any, holds: Holds) -> Any:
    if holds == "indices":
        return numpy.int32
    if holds == "complex":
        return numpy.result_type(like.dtype, numpy.complex64)
    return numpy.finfo(like.dtype).dtype if holds == "real" and like.dtype.kind == "c" else like.dtype


def cure_for(found: object) -> str:
    return ": call its `toarray`" if hasattr(found, "toarray") else ""


def check_pivots(pivots: Any) -> None:
    """Counted from 0 they can all be in range, but the last row has none below it to change places with."""
    n = pivots.shape[-1]
    if 0 not in pivots.shape and (pivots[..., -1] == n - 1).all():
        raise LinAlgError(
            "lu_solve: `pivots` must count from 1, and these count from 0, as SciPy's do: add 1"
        )


class Symbol:
    """What stands for an array while a function is traced."""

    __slots__ = ()
    call: Callable[..., tuple[Any, ...]]
    separately: Callable[..., Any]
    library: ClassVar["Differentiable"]


class Library(ABC):
    array_type: type
    namespace: Any
    slope_of_abs_at_zero = 0.0
    loaded: ClassVar[list["Library"]] = []

    def __init__(self) -> None:
        self.loaded.append(self)

    @abstractmethod
    def run(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool, keeps_status: bool
    ) -> tuple[Any, ...]:
        """See `call`."""

    @abstractmethod
    def inverse_mixed(self, a: Any, table: Any, counts: Sequence[int], check: bool) -> tuple[Any, ...]:
        """The inverses come first. `table` is from `upload`."""

    @abstractmethod
    def matvec_mixed(self, a: Any, x: Any, table: Any, counts: Sequence[int]) -> Any: ...

    @abstractmethod
    def run_program(self, program: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        """The results of a traced function's `Program`. Each has all the axes of the batch."""

    def scan(self, step: Callable[..., Any], states: list[Any], sequences: list[Any]) -> tuple[Any, Any]:
        """As `jax.lax.scan`, for lists of arrays."""
        rows = []
        for elements in zip(*sequences, strict=True):
            states, row = step(states, list(elements))
            rows.append(row)
        return states, [self.namespace.stack(column) for column in zip(*rows, strict=True)]

    def creating(self, like: Any) -> dict[str, Any]:
        """The keywords with which its `namespace` makes a new array beside `like`."""
        return {}

    def full_precision(self) -> AbstractContextManager[Any]:
        """Within it, the library's own `@` is as accurate as a fused one."""
        return nullcontext()

    def converted_to(self, array: Any, dtype: Any) -> Any:
        return array.astype(dtype)

    @abstractmethod
    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        """`values` beside `like`, ready for any stream."""

    def place(self, like: Any) -> str:
        """A name for the library and the device that `upload` would use."""
        return f"{self.array_type.__module__} {like.device}"

    def kept_beside(self, like: Any, values: NDArray[numpy.int32], kept: dict[str, Any]) -> Any:
        """`values` beside `like`, for this call. It uploads them unless they are among those `kept`."""
        place = self.place(like)
        if place in kept:
            return kept[place]
        uploaded = self.upload(like, values)
        if self.outlives_call(uploaded):
            kept[place] = uploaded
        return uploaded

    def outlives_call(self, array: Any) -> bool:
        """One that belongs to a trace or a transform does not."""
        return True

    def check_operands(self, name: str, inputs: Sequence[Any], options: Options, out: Any) -> None:
        for index, array in enumerate(inputs if out is None else (*inputs, out)):
            if (objection := self.objection(array)) is not None:
                operand = [*_native.operands(name, options), ("out", 0)][index][0]
                raise TypeError(f"{name}: `{operand}` {objection}")

    def objection(self, array: Any) -> str | None:
        """Why it cannot be an operand."""
        if isinstance(array, self.array_type):
            return None
        return f"must be a {self.array_type}, not {type(array)}{cure_for(array)}"


class Lender(Library):
    """One that lends its arrays through DLPack, and with them its stream and its allocator."""

    def run(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool, keeps_status: bool
    ) -> tuple[Any, ...]:
        self.check_operands(name, inputs, options, out)
        readable = [self.readable(array) for array in inputs]
        may_check = check and not keeps_status and self.may_check_natively(name, inputs, out)
        results = _native.run(self, name, options, readable, out, 0, True, may_check)
        return self.checked(name, inputs, results) if check else results

    def may_check_natively(self, name: str, inputs: Sequence[Any], out: Any) -> bool:
        """Whether nothing has to come between the work and its error."""
        return out is None and name != "lu_solve" and self.can_wait(inputs[0])

    def checked(self, name: str, inputs: Sequence[Any], results: tuple[Any, ...]) -> tuple[Any, ...]:
        if results[-1] is None:
            return results
        if name == "lu_solve" and self.can_wait(results[-1]):
            check_pivots(inputs[1])
        return self.finish(results, True)

    def inverse_mixed(self, a: Any, table: Any, counts: Sequence[int], check: bool) -> tuple[Any, ...]:
        return self.finish(_native.inverse_mixed(self, self.readable(a), table, counts), check)

    def matvec_mixed(self, a: Any, x: Any, table: Any, counts: Sequence[int]) -> Any:
        return _native.matvec_mixed(self, self.readable(a), self.readable(x), table, counts)

    def run_program(self, program: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        results = program.native.run(self, arrays)
        return self.finish(results, True, program.native)[:-1] if program.is_checked else results

    def finish(self, results: tuple[Any, ...], check: bool, judge: Any = _native) -> tuple[Any, ...]:
        if check:
            if not self.can_wait(results[-1]):
                raise RuntimeError(
                    "warpmat cannot check for failed matrices while a CUDA graph is captured, as nothing "
                    "can wait: pass `check_errors=False`, or call an `_ex` form and read its `info` later"
                )
            if self.has_failures(results[-1]):
                judge.check(self, results[-1])
        return results

    def has_failures(self, status: Any) -> bool:
        """It waits. A long status is searched where it lies, and a short one arrives sooner than that."""
        return bool(status.any()) if status.nbytes > 2**15 else _native.has_failures(self, status)

    def can_wait(self, like: Any) -> bool:
        return True

    def readable(self, array: Any) -> Any:
        """The same values, in an array that DLPack can describe."""
        return array

    @abstractmethod
    def stream(self, like: Any) -> tuple[int, int | None] | None:
        """The current stream on the device of `like`, and the number of that GPU, if it is one.

        None if the library's DLPack exchange table knows.
        """

    @abstractmethod
    def empty(self, like: Any, shape: Shape, strides: Shape, holds: Holds) -> Any:
        """A new array beside `like`. Only torch is asked for column-major."""

    @abstractmethod
    def dense(self, array: Any, shape: Shape) -> Any:
        """A new row-major copy, broadcast to `shape`."""


class Differentiable(ABC):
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

    @abstractmethod
    def is_watched(self, arrays: Sequence[Any]) -> bool:
        """Whether a transform or a tracer may be following one of them."""

    @abstractmethod
    def can_read(self, a: Any, *, wait: bool) -> bool:
        """Whether Python can branch on its values: at once, or else with `wait` after waiting for them."""

    def derivative(self, f: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Of a real function that works on each element."""
        raise NotImplementedError

    @abstractmethod
    def formula(self, rule: Any, options: Options, inputs: Sequence[Any]) -> tuple[Any, ...]:
        """The results of a `Formula`, with its derivatives."""
