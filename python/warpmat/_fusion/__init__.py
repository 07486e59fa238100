"""`fuse` and `scan`. Python only traces: the engine is the library's."""

import sys
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, overload

from .function import Function, Scanned, keep

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
State = TypeVar("State")

_SCANNED: dict[tuple[int, bool], tuple[Any, Scanned]] = {}
"""By the step's `id`, with the step. One that can reach an array is not kept."""


@overload
def fuse(
    function: Callable[Arguments, Result], /, *, check_errors: bool = True
) -> Callable[Arguments, Result]: ...
@overload
def fuse(
    *, check_errors: bool = True
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]: ...
def fuse(function: Any = None, /, *, check_errors: bool = True) -> Any:
    """`function`, as one kernel that reads each argument once and writes each result once.

    The last two axes of each array hold a matrix, and the others broadcast. Python numbers are constants.
    Inside, use `@`, arithmetic, comparisons, `.mT`, slices, `sum`, `diagonal`, warpmat's functions, and those
    of `x.__array_namespace__()`. What cannot be fused runs as separate calls, and `explain` says why.

    An item that fails raises `LinAlgError`, with its index and its step. With `check_errors=False` nothing
    waits, and what follows from a failed step is NaN.
    """
    if function is None:
        return partial(fuse, check_errors=check_errors)
    traced = Function(check_errors)

    @wraps(function)
    def fused(*arguments: Any, **keywords: Any) -> Any:
        return _outside_dynamo(traced.run)(function, arguments, keywords)

    fused.unfused = function  # type: ignore[attr-defined]
    return fused


def scan(
    step: Callable[[State, Any], tuple[State, Any]],
    state: State,
    inputs: Any,
    /,
    *,
    check_errors: bool = True,
) -> tuple[State, Any]:
    """Repeats `state, y = step(state, x)` for each x along the first axis of `inputs`, all on chip.

    It gives the last state, and the ys stacked along a new first axis. `state`, `inputs` and y are arrays, or
    tuples, lists or dicts of them, and y may be None. `step` is traced as by `fuse`.
    """
    key = id(step), check_errors
    _, traced = _SCANNED.get(key) or (step, Scanned(check_errors))
    results = _outside_dynamo(traced.run)(step, (state, inputs), {})
    if traced.recordings:
        keep(_SCANNED, key, (step, traced))
    return results


def _outside_dynamo(run: Any) -> Any:
    """`torch.compile` then breaks its graph at the call, and does not trace the tracer."""
    torch = sys.modules.get("torch")
    return torch.compiler.disable(run) if torch and torch.compiler.is_dynamo_compiling() else run
