"""A finished trace, for arrays of given shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy

from .. import _native
from .._explain import note
from .._libraries.base import Shape
from .choices import shows_a_choice
from .guards import Guards
from .trace import Arrays, Trace, Value, dtype_in, holds
from .trees import Structure, rebuild

MOST_BATCH_AXES = 4


@dataclass
class Recording:
    """What a function did, for matrices of some shapes and types."""

    trace: Trace
    structure: Structure
    leaves: list[Any]
    """Of its result: values, and whatever else it returned."""
    counts: tuple[int, ...]
    """For a scan, its states and its sequences, which are the first inputs."""
    guards: Guards | None
    is_reversed: bool = False
    """Whether it is a scan that goes from the last step to the first."""

    @cached_property
    def outputs(self) -> list[Value]:
        return [leaf for leaf in self.leaves if isinstance(leaf, Value)]

    @cached_property
    def can_be_repeated(self) -> bool:
        """Whether a backward pass may compute its steps again."""
        return not shows_a_choice(self.trace, self.outputs)

    @cached_property
    def texts(self) -> tuple[str, str]:
        """Without its checks, and with them."""
        header = " ".join(map(str, [self.trace.dtype, *self.counts, *["reversed"] * self.is_reversed]))
        outputs = [f"output {x.node} {len(x.shape)} {holds(x.dtype)}" for x in self.outputs]
        lines = [header, *self.trace.lines, *outputs]
        return "\n".join(line for line in lines if not line.startswith("check ")), "\n".join(lines)

    @cached_property
    def native(self) -> _native.Program | str:
        """Or else why the engine cannot run it."""
        for value in (*self.trace.inputs, *self.outputs, *self.trace.checks):
            if isinstance(value.node, str):
                return value.node
        try:
            return _native.Program(self.texts[True])
        except ValueError as error:
            return str(error)


class Program:
    """The engine and `replay` take truth values as numbers, and give every result all the batch's axes."""

    def __init__(self, recording: Recording, arrays: Sequence[Any]) -> None:
        self.recording, self.trace, self.outputs = recording, recording.trace, recording.outputs
        self.states, sequences = recording.counts or (0, 0)
        self.timed = range(self.states, self.states + sequences)
        shapes = [tuple(x.shape) for x in arrays]
        self.times: Shape = tuple({shapes[index][0] for index in self.timed})
        if recording.counts and (len(self.times) != 1 or 0 in self.times):
            raise ValueError(
                f"scan: the first axes of `inputs` must have one length, above 0, not {self.times}"
            )
        leading = [
            shape[index in self.timed : len(shape) - len(x.shape)]
            for index, (shape, x) in enumerate(zip(shapes, self.trace.inputs, strict=True))
        ]
        try:
            self.batch: Shape = numpy.broadcast_shapes(*leading)
        except ValueError:
            raise ValueError(f"fuse: the leading axes of the arrays do not broadcast: {leading}") from None
        self.aligned = [
            (*self.times * (index in self.timed), *(1,) * (len(self.batch) - len(own)), *own, *x.shape)
            for index, (own, x) in enumerate(zip(leading, self.trace.inputs, strict=True))
        ]
        self.result_types = [
            (
                (*self.times * (index >= self.states), *self.batch, *x.shape),
                x.dtype.replace("bool", self.trace.dtype),
            )
            for index, x in enumerate(self.outputs)
        ]
        # As in the plain function, a result has only the leading axes of what it is computed from.
        self.own_batches = [
            self.batch
            if recording.counts
            else numpy.broadcast_shapes((1,) * x.batch_rank, *(leading[index] for index in x.inputs))
            for x in self.outputs
        ]
        self.native = recording.native
        if any(len(own) > len(self.batch) for own in self.own_batches):
            self.native = "a result has more leading axes than the arguments"
        if 0 in self.batch:
            self.native = "the batch is empty"
        if sum(extent > 1 for extent in self.batch) > MOST_BATCH_AXES:
            self.native = f"the batch has more than {MOST_BATCH_AXES} axes"
        self.is_checked = bool(self.trace.checks)
        has_truths = any(x.dtype == "bool" for x in (*self.trace.inputs, *self.outputs))
        self.is_direct = not has_truths and all(own == self.batch for own in self.own_batches)

    def text(self, is_checked: bool) -> str:
        return self.recording.texts[is_checked]

    def run(self, arrays: Sequence[Any]) -> Any:
        library, leaves = self.trace.library, self.recording.leaves
        if isinstance(self.native, str):
            results = self._separately(arrays, self.native)
        elif self.is_direct:
            results = library.run_program(self, arrays)
        else:
            numbers = self._retyped(arrays, self.trace.inputs, self.trace.dtype)
            results = self._retyped(library.run_program(self, numbers), self.outputs, "bool")
            results = [self._trimmed(x, own) for x, own in zip(results, self.own_batches, strict=True)]
        given = iter(results)
        if len(results) < len(leaves):
            given = iter([next(given) if isinstance(leaf, Value) else leaf for leaf in leaves])
        return rebuild(self.recording.structure, given)

    def replay(self, arrays: Sequence[Any]) -> list[Any]:
        """What the engine would give, from separate calls that a library can differentiate."""
        results = self._separately(
            self._retyped(arrays, self.trace.inputs, "bool"), "a derivative or a transform follows it"
        )
        results = self._retyped(results, self.outputs, self.trace.dtype)
        return [self._spread(x, shape) for x, (shape, _) in zip(results, self.result_types, strict=True)]

    def _retyped(self, arrays: Sequence[Any], values: Sequence[Value], dtype: str) -> list[Any]:
        """With the truth values among them in that type."""
        library, pairs = self.trace.library, zip(arrays, values, strict=True)
        return [
            library.converted_to(x, dtype_in(library, dtype)) if own.dtype == "bool" else x
            for x, own in pairs
        ]

    def _trimmed(self, result: Any, own: Shape) -> Any:
        if own == self.batch:
            return result
        part = result[*(0,) * (len(self.batch) - len(own)), *map(slice, own), ...]
        return part.clone() if hasattr(part, "clone") else part.copy()

    def _spread(self, array: Any, shape: Shape) -> Any:
        return array if array.shape == shape else self.trace.library.namespace.broadcast_to(array, shape)

    def _separately(self, inputs: Sequence[Any], reason: str) -> Sequence[Any]:
        note(f"not fused, as {reason}")
        library = self.trace.library
        arrays = Arrays(library, inputs[0])
        if not self.recording.counts:
            return self.trace.replay(arrays, inputs, self.outputs)

        def step(states: list[Any], elements: list[Any]) -> tuple[list[Any], list[Any]]:
            results = self.trace.replay(
                arrays, [*states, *elements, *inputs[self.timed.stop :]], self.outputs
            )
            results = [
                self._spread(x, (*self.batch, *own.shape))
                for x, own in zip(results, self.outputs, strict=True)
            ]
            return results[: self.states], results[self.states :]

        first = [
            self._spread(x, shape)
            for x, (shape, _) in zip(inputs[: self.states], self.result_types, strict=False)
        ]
        states, stacks = library.scan(step, first, [inputs[index] for index in self.timed])
        return [*states, *stacks]
