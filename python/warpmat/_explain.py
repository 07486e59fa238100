"""Shows how calls are computed."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import ParamSpec

from . import _native

Arguments = ParamSpec("Arguments")

_NOTES: ContextVar[tuple[list[str], ...]] = ContextVar("notes", default=())


def explain(
    function: Callable[Arguments, object], /, *arguments: Arguments.args, **keywords: Arguments.kwargs
) -> str:
    """Calls `function`, and gives the route, the kernels and the workspace of each operation that it ran.

    `function` is one of warpmat's, or any that calls them. What other threads run meanwhile is listed too.
    The text is for people to read, and can change with any release.
    """
    _wait_for_jax((arguments, keywords))
    notes: list[str] = []
    token = _NOTES.set((*_NOTES.get(), notes))
    try:
        plans = _native.plans(lambda: _wait_for_jax(function(*arguments, **keywords)))
    finally:
        _NOTES.reset(token)
    return "\n".join(notes + plans) or "warpmat had nothing to compute"


def note(text: str) -> None:
    """Adds a line to every `explain` that this call is within."""
    for notes in _NOTES.get():
        notes.append(text)


def _wait_for_jax(values: object) -> None:
    """XLA may make its calls after the function that asked for them has returned."""
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(values)
