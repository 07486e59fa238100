"""Shows how calls are computed."""

import sys
from collections.abc import Callable
from typing import ParamSpec

from . import _native

Arguments = ParamSpec("Arguments")


def explain(
    function: Callable[Arguments, object], /, *arguments: Arguments.args, **keywords: Arguments.kwargs
) -> str:
    """Calls `function`, and gives the route, the kernels and the workspace of each operation that it ran.

    `function` is one of warpmat's, or any that calls them. What other threads run meanwhile is listed too.
    The text is for people to read, and can change with any release.
    """
    _wait_for_jax((arguments, keywords))
    plans = _native.plans(lambda: _wait_for_jax(function(*arguments, **keywords)))
    return "\n".join(plans) or "warpmat had nothing to compute"


def _wait_for_jax(values: object) -> None:
    """XLA may make its calls after the function that asked for them has returned."""
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(values)
