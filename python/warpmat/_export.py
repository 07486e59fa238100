"""`export`: a function of small matrices as a C++ function for one CUDA thread."""

from collections.abc import Callable
from typing import Any

from ._fusion.function import Function
from ._fusion.trace import Value
from ._fusion.trees import flatten
from ._libraries import library_of


def export(function: Callable[..., Any], /, *arguments: Any, name: str) -> str:
    """A C++ header with the function `name`, which computes one item of `function` in the calling thread.

    `function` is traced as by `fuse`. The arrays among its `arguments` give only their types and their last
    two axes, and other arguments are constants. The C++ function takes a pointer to a row-major matrix for
    each of those arrays, and then for each result. It gives 0, or else the `info` of its first failed step.

    The header serves nvcc, NVRTC and CuPy. What does not fit one thread raises `ValueError`.
    """
    if not isinstance(name, str):
        raise TypeError(f"export: `name` must be a string, not {type(name).__name__}")
    leaves: list[Any] = []
    tree: Any = (arguments, {})
    structure = flatten(tree, leaves)
    arrays = {place: leaf for place, leaf in enumerate(leaves) if library_of(leaf)}
    library = next(filter(None, map(library_of, leaves)), None)
    if library is None:
        raise TypeError("export: no argument is an array, whose matrices would give the shapes and the type")
    tracer = Function(check_errors=True)
    kinds = dict(zip(arrays, tracer.kinds(tree, list(arrays.values())), strict=True))
    # The status costs no wait here, so it is kept even for a function that was fused without it.
    plain = getattr(function, "unfused", function)
    plain = plain if plain is getattr(function, "__wrapped__", None) else function
    recording = tracer.record(plain, library, tree, structure, leaves, kinds)
    if recording.trace.captured:
        raise ValueError("export: the function reads an array that is not among its arguments. Make it one")
    if not recording.outputs or not all(isinstance(x, Value | None) for x in recording.leaves):
        raise ValueError("export: the function must return arrays, and nothing else")
    if isinstance(recording.native, str):
        raise ValueError(f"export: the function cannot be exported, as {recording.native}")
    return recording.native.export(name)
