"""The backward pass of a program, as a program. It keeps nothing, and computes again what it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._derivatives import RULES
from .adjoints import pull_back
from .array import Traced
from .function import keep
from .program import Program, Recording
from .steps import is_inexact
from .symbolic import FUNCTIONS, TracedArrays
from .trace import ACTIVE, Arrays, Trace, Value

Flags = tuple[bool, ...]

_PASSES: dict[Any, "Backward | None"] = {}


def backward_of(program: Program, wanted: Flags, given: Flags) -> "Backward | None":
    """It gives the gradients that are `wanted`, from those that are `given`. None if it is not fused."""
    trace = program.trace
    # By the text, as a function that reaches an array has a new recording at every call.
    key = (
        trace.library,
        program.text(False),
        len(program.batch),
        *[x.batch_rank for x in trace.inputs],
        wanted,
        given,
    )
    found: Any = _PASSES.get(key, False)
    if found is False:
        found = None
        if all(step.kind[1] in RULES for step in trace.steps if step.kind[:1] == ("call",)):
            found = (_Scan if program.recording.counts else _Once)(program, wanted, given)
            found = None if any(isinstance(own.recording.native, str) for own in found.stages) else found
        keep(_PASSES, key, found)
    return found


@dataclass
class _Stage:
    recording: Recording
    last: tuple[Any, Program] | None = None

    def run(self, arrays: Sequence[Any]) -> list[Any]:
        shapes, last = [x.shape for x in arrays], self.last
        if last is None or last[0] != shapes:
            last = self.last = shapes, Program(self.recording, arrays)
        return last[1].run(arrays)


class Backward:
    stages: list[_Stage]

    def __init__(self, program: Program, wanted: Flags, given: Flags) -> None:
        self.wanted = [index for index, is_wanted in enumerate(wanted) if is_wanted]
        self.given = [index for index, is_given in enumerate(given) if is_given]

    def per_item(self, program: Program, arrays: Sequence[Any], gradients: Sequence[Any]) -> list[Any]:
        raise NotImplementedError

    def run(self, program: Program, arrays: Sequence[Any], gradients: Sequence[Any]) -> list[Any]:
        """The gradient of each array, or None. Where items share one, the library adds up theirs."""
        found: list[Any] = [None] * len(arrays)
        for index, g in zip(self.wanted, self.per_item(program, arrays, gradients), strict=True):
            if g is not None and g.shape != arrays[index].shape:
                axes = tuple(
                    axis for axis, extent in enumerate(program.aligned[index]) if extent != g.shape[axis]
                )
                g = (g.sum(axes) if axes else g).reshape(arrays[index].shape)
            found[index] = g
        return found


def _record(
    program: Program, body: Callable[..., list[Any]], counts: tuple[int, ...] = (), is_reversed: bool = False
) -> _Stage:
    """`body` gets a function that adds inputs like some values, and one that repeats the program."""
    forward, rank = program.trace, len(program.batch)
    trace = Trace(forward.library, forward.dtype)
    trace.is_checking, token = False, ACTIVE.set(trace)

    def inputs(values: Sequence[Value], *, whole: bool = False) -> list[Traced]:
        return [Traced(trace.add_input(rank if whole else x.batch_rank, x.shape, x.dtype)) for x in values]

    try:
        results = body(inputs, lambda own: forward.replay(TracedArrays(trace), own, program.outputs))
    finally:
        ACTIVE.reset(token)
    leaves = [None if x is None else x.value for x in results]
    return _Stage(Recording(trace, (list, (), *[None] * len(leaves)), leaves, counts, [], is_reversed))


class _Once(Backward):
    def __init__(self, program: Program, wanted: Flags, given: Flags) -> None:
        super().__init__(program, wanted, given)

        def body(inputs: Any, forward: Any) -> list[Any]:
            own = inputs(program.trace.inputs)
            gradients, results = inputs([program.outputs[k] for k in self.given], whole=True), forward(own)
            pairs = [(results[k], g) for k, g in zip(self.given, gradients, strict=True)]
            return pull_back([own[k] for k in self.wanted], pairs)

        self.stages = [_record(program, body)]

    def per_item(self, program: Program, arrays: Sequence[Any], gradients: Sequence[Any]) -> list[Any]:
        if not self.stages[0].recording.outputs:
            return [None] * len(self.wanted)
        return self.stages[0].run([*arrays, *(gradients[k] for k in self.given)])


class _Scan(Backward):
    """One scan finds the state before each step. Another goes back, and carries the gradients of the states.

    It also carries the sums over time for the arrays that the step captured.
    """

    def __init__(self, program: Program, wanted: Flags, given: Flags) -> None:
        super().__init__(program, wanted, given)
        values, states, rest = program.trace.inputs, program.states, program.timed.stop
        moving = _moving(program, self.wanted)
        self.carried = [k for k in range(len(values)) if k in moving and k not in program.timed]
        self.timed = [k for k in self.wanted if k in program.timed]
        self.stacked = [k for k in self.given if k >= states]

        def history(inputs: Any, forward: Any) -> list[Any]:
            own = inputs(values)
            return [*forward(own)[:states], *own[:states]]

        def reverse(inputs: Any, forward: Any) -> list[Any]:
            carried = dict(
                zip(self.carried, inputs([values[k] for k in self.carried], whole=True), strict=True)
            )
            own, stacked = (
                inputs(values[:rest]),
                inputs([program.outputs[k] for k in self.stacked], whole=True),
            )
            own += inputs(values[rest:])
            results, varying = forward(own), [*self.carried, *self.timed]
            pairs = [(results[k], g) for k, g in carried.items() if k < states]
            pairs += [(results[k], g) for k, g in zip(self.stacked, stacked, strict=True)]
            pulled = pull_back([own[k] for k in varying], pairs)
            pulled = [
                FUNCTIONS.zeros_like(own[k]) if g is None else g for k, g in zip(varying, pulled, strict=True)
            ]
            return [g + carried[k] if k >= rest else g for k, g in zip(varying, pulled, strict=True)]

        self.stages = [_record(program, reverse, (len(self.carried), rest + len(self.stacked)), True)]
        self.stages += [_record(program, history, program.recording.counts)] if states else []

    def per_item(self, program: Program, arrays: Sequence[Any], gradients: Sequence[Any]) -> list[Any]:
        trace, states, rest = program.trace, program.states, program.timed.stop
        history = self.stages[1].run(arrays)[states:] if states else []
        # One allocation serves all the sums.
        zero = Arrays(trace.library, arrays[0]).create("zeros", trace.dtype, ())
        first = [
            gradients[k]
            if k < states and k in self.given
            else trace.library.namespace.broadcast_to(zero, (*program.batch, *trace.inputs[k].shape))
            for k in self.carried
        ]
        stacked = [gradients[k] for k in self.stacked]
        found = self.stages[0].run([*first, *history, *arrays[states:rest], *stacked, *arrays[rest:]])
        by_input = dict(zip([*self.carried, *self.timed], found, strict=True))
        return [by_input[k] for k in self.wanted]


def _moving(program: Program, wanted: Sequence[int]) -> set[int]:
    """Those inputs, and the states of a scan that follow from them."""
    moving, states = set(wanted), program.outputs[: program.states]
    for _ in states:
        moving |= {k for k, x in enumerate(states) if is_inexact(x.dtype) and moving & x.inputs}
    return moving


def varying_results(program: Program, wanted: Sequence[bool]) -> list[bool]:
    """Whether each follows from an input whose gradient is `wanted`."""
    moving = _moving(program, [index for index, is_wanted in enumerate(wanted) if is_wanted])
    return [is_inexact(x.dtype) and not moving.isdisjoint(x.inputs) for x in program.outputs]
