"""The record of one run of a function: as text for the engine, and as steps that any library can repeat."""

import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy

from .._libraries.base import Library, Shape

FUSED_TYPES = ("float32", "float64")

ACTIVE: ContextVar["Trace | None"] = ContextVar("trace", default=None)


@dataclass(frozen=True, slots=True)
class Value:
    """An array of the function. Its `batch_rank` leading axes are the batch's, of unknown extents."""

    step: int
    batch_rank: int
    shape: Shape
    dtype: str
    node: int | str
    """Its number in the text, or else why the engine cannot compute it."""
    inputs: frozenset[int]
    """Those that it is computed from."""


class Step(NamedTuple):
    result: Value
    operands: Sequence[Any] = ()
    replay: Callable[..., Any] | None = None
    """It gets `Arrays` and the operands. An input has none."""
    kind: tuple[Any, ...] = ()
    """Its name and its arguments, for its derivative. A constant has none."""


class Arrays:
    """The library of a replay, and where it makes new arrays."""

    def __init__(self, library: Library, like: Any) -> None:
        self.library, self.xp, self.like = library, library.namespace, like

    def create(self, function: str, dtype: str, *arguments: Any) -> Any:
        return getattr(self.xp, function)(
            *arguments, dtype=dtype_in(self.library, dtype), **self.library.creating(self.like)
        )

    def converted(self, array: Any, dtype: Any) -> Any:
        return self.library.converted_to(array, dtype)


def dtype_in(library: Library, name: str) -> Any:
    namespace = library.namespace
    return getattr(namespace, name) if namespace.__name__ == "torch" else namespace.dtype(name)


def name_of(dtype: Any) -> str:
    if not hasattr(dtype, "name") and isinstance(dtype, type):
        dtype = numpy.dtype(dtype)
    return getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")


def extents_of(shape: Shape) -> str:
    """The engine has only matrices. A vector is a row."""
    return "{} {}".format(*(1, 1, *shape)[-2:])


def holds(dtype: str) -> str:
    return "indices" if dtype == "int32" else "elements"


def users_line() -> str:
    frame: Any = sys._getframe()
    while frame.f_globals.get("__name__", "").partition(".")[0] == "warpmat":
        frame = frame.f_back
    return f"{frame.f_code.co_filename!a}, line {frame.f_lineno}"


class Trace:
    def __init__(self, library: Library, dtype: str) -> None:
        self.library, self.dtype = library, dtype
        self.is_checking = True
        self.input_types: tuple[str, ...] = (dtype, "bool")
        self.lines: list[str] = []
        self.node_count = 0
        self.steps: list[Step] = []
        self.inputs: list[Value] = []
        self.captured: list[Any] = []
        """The arrays that the function took from elsewhere. They are its last inputs."""
        self.checks: list[Value] = []

    def emit(self, *words: Any, nodes: int = 1) -> int:
        """Adds a line to the text, and gives the number of the first node that it makes."""
        self.lines.append(" ".join(map(str, words)))
        self.node_count += nodes
        return self.node_count - nodes

    def add_input(self, batch_rank: int, shape: Shape, dtype: str) -> Value:
        node: int | str = self.emit("input", len(shape), holds(dtype), extents_of(shape))
        if dtype not in self.input_types or self.dtype not in FUSED_TYPES:
            node = f"an array holds {dtype}, and only all float32 or all float64 are fused"
        if 0 in shape:
            node = "a matrix has no elements"
        value = Value(len(self.steps), batch_rank, shape, dtype, node, frozenset([len(self.inputs)]))
        self.steps.append(Step(value))
        self.inputs.append(value)
        return value

    def capture(self, array: Any) -> Value:
        for index, other in enumerate(self.captured):
            if other is array:
                return self.inputs[index - len(self.captured)]
        if (objection := self.library.objection(array)) is not None:
            raise TypeError(f"fuse: an operand is no number, so it {objection}")
        self.captured.append(array)
        return self.add_input(max(array.ndim - 2, 0), tuple(array.shape[-2:]), name_of(array.dtype))

    def add(
        self,
        replay: Callable[..., Any],
        operands: Sequence[Any],
        shape: Shape,
        dtype: str,
        emit: Callable[..., int | str],
        kind: tuple[Any, ...] = (),
    ) -> Value:
        """A step on values and numbers. `emit` gets their nodes."""
        values = [operand for operand in operands if isinstance(operand, Value)]
        node = next((value.node for value in values if isinstance(value.node, str)), None)
        if node is None and (len(shape) > 2 or 0 in shape):
            node = f"at {users_line()}, an item has the shape {shape}, which is no matrix"
        if node is None and (
            dtype not in (self.dtype, "bool", "int32") or any(type(x) is complex for x in operands)
        ):
            node = f"at {users_line()}, an array holds {dtype}"
        result = Value(
            len(self.steps),
            max((value.batch_rank for value in values), default=0),
            shape,
            dtype,
            emit(*map(self.node_of, operands)) if node is None else node,
            frozenset().union(*(value.inputs for value in values)),
        )
        self.steps.append(Step(result, operands, replay, kind))
        return result

    def node_of(self, operand: Any) -> Any:
        return operand.node if isinstance(operand, Value) else self.emit("fill", repr(float(operand)), "1 1")

    def replay(self, arrays: Arrays, inputs: Sequence[Any], outputs: Sequence[Value]) -> list[Any]:
        """Repeats the steps on arrays. Each is dropped after its last use."""
        last_uses = {
            x.step: index
            for index, step in enumerate(self.steps)
            for x in step.operands
            if isinstance(x, Value)
        }
        last_uses |= {output.step: -1 for output in outputs}
        results: dict[int, Any] = {}
        given = iter(inputs)
        for index, (_, operands, replay, _) in enumerate(self.steps):
            own = [results[x.step] if isinstance(x, Value) else x for x in operands]
            with arrays.library.full_precision():
                results[index] = next(given) if replay is None else replay(arrays, *own)
            for x in operands:
                if isinstance(x, Value) and last_uses[x.step] == index:
                    results.pop(x.step, None)
        return [results[output.step] for output in outputs]
