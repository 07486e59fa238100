"""Each kind of step: the shape and the type that it gives, its text, and how a library repeats it."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import takewhile
from typing import Any

import numpy

from .. import _native
from .._errors import LinAlgError
from .._libraries import call as call_task
from .._libraries.base import Shape
from .._options import DEFAULTS, Options
from .trace import Arrays, Trace, Value, extents_of, users_line

Direction = tuple[int, int]


def is_inexact(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


def real_type(dtype: str) -> str:
    return {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)


def promoted(trace: Trace, operands: Sequence[Any]) -> str:
    """A Python number takes the type of the arrays."""
    inexact = {x.dtype for x in operands if isinstance(x, Value) and is_inexact(x.dtype)}
    if not inexact and not any(isinstance(x, float | complex) for x in operands):
        return (
            "bool"
            if all(getattr(x, "dtype", "bool") == "bool" and type(x) is not int for x in operands)
            else "int64"
        )
    inexact = (inexact or {trace.dtype}) | ({"complex64"} if complex in map(type, operands) else set())
    return inexact.pop() if len(inexact) == 1 else numpy.result_type(*inexact - {"bfloat16"}).name


def broadcast(operands: Sequence[Any], ranks: Sequence[int] | None = None) -> Shape:
    """An item's axes before the last `ranks` of each operand, broadcast as those of the whole arrays are."""
    values = [
        (x, rank)
        for x, rank in zip(operands, ranks or [0] * len(operands), strict=True)
        if isinstance(x, Value)
    ]
    shapes = [x.shape[: len(x.shape) - rank] for x, rank in values]
    batched = {len(x.shape) - rank for x, rank in values if x.batch_rank}
    rank = min(batched, default=max(map(len, shapes), default=0))
    # What is the same for all items may reach into the batch's axes, with extents of 1.
    beyond = [shape[: max(len(shape) - rank, 0)] for shape in shapes]
    most = max((x.batch_rank for x, _ in values), default=0)
    if rank < 0 or len(batched) > 1 or any(len(own) > most or set(own) - {1} for own in beyond):
        listed = " and ".join(describe(x) for x, _ in values)
        raise ValueError(
            f"fuse: the shapes {listed} would set an axis of the batch against one of a matrix. "
            "In every argument, the last two axes hold the matrix: a vector has shape (..., n, 1)"
        )
    return numpy.broadcast_shapes(*(shape[max(len(shape) - rank, 0) :] for shape in shapes))


def describe(value: Value) -> str:
    return f"({', '.join(['...'] * bool(value.batch_rank) + [str(extent) for extent in value.shape])})"


def own_axis(x: Value, axis: int, doing: str) -> int:
    """Counted from the last, as -1 or -2."""
    rank = x.batch_rank + len(x.shape)
    if not -rank <= axis < rank:
        raise ValueError(f"fuse: an array of {rank} axes has no axis {axis}")
    if axis % rank < x.batch_rank:
        raise ValueError(
            f"fuse: {doing} an axis of the batch would mix the items. Do that outside the function"
        )
    return axis % rank - rank


def directions(x: Value) -> list[Direction]:
    """For each axis of an item, a step along it in the engine's matrix."""
    return ([(0, 0)] * len(x.shape) + [(1, 0), (0, 1)])[-len(x.shape) :] if x.shape else []


def emit_view(
    trace: Trace, node: int, shape: Shape, steps: Sequence[Direction], origin: Direction = (0, 0)
) -> int:
    down, across = [(0, 0), (0, 0), *steps][-2:]
    return trace.emit("view", node, extents_of(shape), *origin, *down, *across)


def view(
    trace: Trace,
    replay: Callable[..., Any],
    x: Value,
    axes: Sequence[tuple[int, Direction]],
    origin: Direction = (0, 0),
    kind: tuple[Any, ...] = (),
) -> Value:
    """`axes` has the extent and the direction of each."""
    shape, steps = tuple(extent for extent, _ in axes), [step for _, step in axes]
    return trace.add(
        replay, [x], shape, x.dtype, lambda node: emit_view(trace, node, shape, steps, origin), kind
    )


def index(trace: Trace, x: Value, key: Any) -> Value:
    parts = list(key) if isinstance(key, tuple) else [key]
    if not all(
        part is None or part is ... or isinstance(part, int | slice | numpy.integer) for part in parts
    ):
        raise TypeError(
            "fuse: an index must be constant: integers, slices, None and `...`. To choose, use `where`"
        )
    missing = x.batch_rank + len(x.shape) - sum(part is not None and part is not ... for part in parts)
    if missing < 0:
        raise IndexError(f"fuse: too many indices for an array of shape {describe(x)}")
    rest = next((place for place, part in enumerate(parts) if part is ...), len(parts))
    parts[rest : rest + 1] = [slice(None)] * missing
    if any(part != slice(None) for part in parts[: x.batch_rank]):
        raise IndexError("fuse: this indexes an axis of the batch. Start the index with `...`")
    axes, origin, own = [], (0, 0), zip(x.shape, directions(x), strict=True)
    for part in parts[x.batch_rank :]:
        if part is None:
            axes.append((1, (0, 0)))
            continue
        extent, (i, j) = next(own)
        if not isinstance(part, slice) and not -extent <= part < extent:
            raise IndexError(f"fuse: the index {part} is out of range for an axis of {extent}")
        chosen = range(extent)[part]
        first = chosen if isinstance(chosen, int) else chosen.start
        origin = (origin[0] + first * i, origin[1] + first * j)
        if isinstance(chosen, range):
            axes.append((len(chosen), (chosen.step * i, chosen.step * j)))
    own_key = (..., *parts[x.batch_rank :])
    # As in `q[None]`, new axes before a matrix are the batch's.
    new = (
        0 if x.batch_rank else len(list(takewhile(lambda part: part is None, parts[: max(len(axes) - 2, 0)])))
    )
    result = view(trace, lambda _, x: x[own_key], x, axes[new:], origin, ("index", own_key[1 + new :]))
    return replace(result, batch_rank=result.batch_rank + new)


def swap_axes(trace: Trace, x: Value, first: int, second: int) -> Value:
    first, second = (own_axis(x, axis, "moving") for axis in (first, second))
    axes = list(zip(x.shape, directions(x), strict=True))
    axes[first], axes[second] = axes[second], axes[first]
    return view(trace, lambda _, x: x.swapaxes(first, second), x, axes, kind=("swap", first, second))


def diagonal(trace: Trace, x: Value, offset: int, first: int, second: int) -> Value:
    first, second = (own_axis(x, axis, "a diagonal along") for axis in (first, second))
    starts, steps = (max(-offset, 0), max(offset, 0)), directions(x)
    length = max(min(x.shape[first] - starts[0], x.shape[second] - starts[1]), 0)
    others = [
        (extent, (0, 0)) for axis, extent in enumerate(x.shape, -len(x.shape)) if axis not in (first, second)
    ]
    i, j = (starts[0] * a + starts[1] * b for a, b in zip(steps[first], steps[second], strict=True))
    return view(
        trace,
        lambda _, x: x.diagonal(offset, first, second),
        x,
        [*others, (length, (1, 1))],
        (i, j),
        ("diagonal", offset if first < second else -offset),
    )


def total(trace: Trace, x: Value, axis: Any, keepdims: bool) -> Value:
    given = (
        range(x.batch_rank + len(x.shape))
        if axis is None
        else axis
        if isinstance(axis, tuple | list)
        else [axis]
    )
    axes = tuple(sorted(own_axis(x, axis, "a sum over") for axis in given))
    every = zip(range(-len(x.shape), 0), x.shape, directions(x), strict=True)
    kept = [
        (1 if axis in axes else extent, step) for axis, extent, step in every if keepdims or axis not in axes
    ]
    shape = tuple(extent for extent, _ in kept)

    def emit(node: int) -> int:
        if -1 in axes:
            node = trace.emit("matmul", node, trace.emit("fill 1", x.shape[-1], 1))
        if -2 in axes:
            node = trace.emit("matmul", trace.emit("fill 1 1", x.shape[-2]), node)
        return emit_view(trace, node, shape, [step for _, step in kept])

    dtype = x.dtype if is_inexact(x.dtype) else "int64"
    return trace.add(
        lambda _, x: x.sum(axis=axes, keepdims=keepdims), [x], shape, dtype, emit, ("sum", axes, keepdims)
    )


def concat(trace: Trace, parts: Sequence[Value], axis: int) -> Value:
    (axis,) = {own_axis(part, axis, "joining along") for part in parts}
    if len({(part.batch_rank, part.shape[:axis], part.shape[axis:][1:]) for part in parts}) > 1:
        raise ValueError(f"concat: the shapes {' and '.join(map(describe, parts))} differ along another axis")
    shape = (*parts[0].shape[:axis], sum(part.shape[axis] for part in parts), *parts[0].shape[axis:][1:])

    def emit(*nodes: int) -> int:
        if axis == -1:
            return reduce(partial(trace.emit, "concat"), nodes)
        turned = [
            emit_view(trace, node, part.shape[::-1], [(0, 1), (1, 0)])
            for node, part in zip(nodes, parts, strict=True)
        ]
        return emit_view(trace, reduce(partial(trace.emit, "concat"), turned), shape, [(0, 1), (1, 0)])

    return trace.add(
        lambda arrays, *parts: arrays.xp.concatenate(parts, axis),
        parts,
        shape,
        promoted(trace, parts),
        emit,
        ("concat", axis),
    )


def matmul(trace: Trace, a: Value, b: Value) -> Value:
    outer = broadcast([a, b], [2, 2])
    if len(a.shape) < 2 or len(b.shape) < 2 or a.shape[-1] != b.shape[-2]:
        raise ValueError(f"matmul: the shapes {describe(a)} and {describe(b)} do not fit")
    shape, dtype = (*outer, a.shape[-2], b.shape[-1]), promoted(trace, [a, b]).replace("bool", "int64")
    return trace.add(
        lambda _, a, b: a @ b,
        [a, b],
        shape,
        dtype,
        partial(trace.emit, "matmul"),
        ("call", "matmul", DEFAULTS),
    )


def emit_diagonals(
    trace: Trace, rows: int, columns: int, comparison: str, k: int, is_upper: bool = False
) -> int:
    """Compares j with i + k."""
    numbers = emit_view(trace, trace.emit("counting", rows), (rows, 1), [(0, 1), (0, 0)])
    pair = [trace.emit("counting", columns), trace.emit("add", numbers, trace.node_of(k))]
    return trace.emit(comparison, *pair[:: -1 if is_upper else 1])


def triangle(trace: Trace, x: Value, k: int, is_upper: bool) -> Value:
    rows, columns = (x.shape[own_axis(x, axis, "a triangle along")] for axis in (-2, -1))

    def emit(node: int) -> int:
        return trace.emit(
            "where", emit_diagonals(trace, rows, columns, "less_equal", k, is_upper), node, trace.node_of(0)
        )

    return trace.add(
        lambda arrays, x: (arrays.xp.triu if is_upper else arrays.xp.tril)(x, k),
        [x],
        x.shape,
        x.dtype,
        emit,
        ("triangle", k, is_upper),
    )


def call(trace: Trace, name: str, inputs: Sequence[Value], options: Options, check: bool) -> list[Value]:
    """One of warpmat's tasks."""
    if name == "matmul":
        return [matmul(trace, *inputs)]
    broadcast(inputs, [rank for _, rank in _native.operands(name, options)])
    _native.check_types(
        name, options, [promoted(trace, [x, 1.0]) if x.dtype != "int32" else x.dtype for x in inputs[:1]]
    )
    results, first = _native.shapes(name, options, [x.shape for x in inputs]), inputs[0].dtype
    check, place = check and trace.is_checking, f"`{name}` at {users_line()}"

    def replay(_: Arrays, *inputs: Any) -> tuple[Any, ...]:
        try:
            return call_task(name, inputs, options, None, check, keeps_status=True)
        except LinAlgError as error:
            raise LinAlgError(f"in {place}: {error}") from None

    def emit(*nodes: int) -> int:
        count = _native.output_count(name, options)
        node = trace.emit("call", name, *_native.numbers(options), "of", *nodes, nodes=count + 1)
        if check:
            trace.emit("check", node + count, place, nodes=0)
        return node

    types = {"elements": first, "real": real_type(first), "indices": "int32"}
    types["complex"] = "complex128" if types["real"] == "float64" else "complex64"
    widest = types["complex" if results[0][1] == "complex" else "elements"]
    whole = trace.add(replay, inputs, (), widest, emit, ("call", name, options))
    if check:
        trace.checks.append(whole)
    return [
        trace.add(
            lambda _, all, index=index: all[index],
            [whole],
            tuple(shape),
            types[holds],
            partial(operator.add, index),
            ("result", index),
        )
        for index, (shape, holds) in enumerate(results)
    ]
