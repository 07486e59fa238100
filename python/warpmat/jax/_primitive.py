"""Every task as one primitive, with its rules for `jit`, `vmap`, `jvp` and `grad`."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.sharding import PartitionSpec

from .. import _native
from .._derivatives import RULES
from .._derivatives.packed import TWINS, through_twin
from .._libraries.base import Shape
from .._options import DEFAULTS, Options
from ._custom_call import TARGET, leading_ranks, lower, result_types, spelled
from ._tangents import push_forward, transposed

task = Primitive("warpmat")
"""Each input has no leading axes, or as many as the results. Those of one element broadcast."""
task.multiple_results = True


def run(name: str, options: Options, inputs: Sequence[Any]) -> tuple[Any, ...]:
    _native.check_types(name, options, [x.dtype.name for x in inputs])
    # It refuses shapes that do not fit, by name.
    result_types(name, options, inputs)
    pairs = list(zip(inputs, leading_ranks(name, options, inputs), strict=True))
    batch = numpy.broadcast_shapes(*(x.shape[:rank] for x, rank in pairs))
    spread = [_spread(x, rank, batch) if rank else x for x, rank in pairs]
    return tuple(task.bind(*_varying_alike(spread), name=name, options=Options._make(map(float, options))))


def _spread(x: Any, rank: int, batch: Shape) -> Any:
    """With all the axes of `batch`, unless that is large, and each run is long enough for a call."""
    matrix = x.dtype.itemsize * math.prod(x.shape[rank:])
    run = next((extent for extent in reversed(batch) if extent > 1), 1)
    if matrix * math.prod(batch) > 2**26 and matrix * run >= 2**16:
        return x[(None,) * (len(batch) - rank)]
    return jax.numpy.broadcast_to(x, batch + x.shape[rank:])


def _varying_alike(inputs: Sequence[Any]) -> list[Any]:
    """In a `shard_map`, this makes the gradient of an operand that the devices share their sum."""
    own = [jax.typeof(x).manual_axis_type.varying for x in inputs]
    missing = [tuple(frozenset().union(*own) - axes) for axes in own]
    return [
        jax.lax.pcast(x, axes, to="varying") if axes else x for x, axes in zip(inputs, missing, strict=True)
    ]


@partial(jax.jit, static_argnames="counts")
def inverse_mixed(a: Any, table: Any, counts: tuple[int, ...]) -> tuple[Any, ...]:
    _native.check_types("inverse", DEFAULTS, [a.dtype.name])
    results = [jax.ShapeDtypeStruct(a.shape, a.dtype), jax.ShapeDtypeStruct((sum(counts),), numpy.int32)]
    call = jax.ffi.ffi_call(TARGET, results, vmap_method="sequential")
    return tuple(call(a, table, task=spelled("inverse_mixed", counts)))


@partial(jax.jit, static_argnames="counts")
def matvec_mixed(a: Any, x: Any, table: Any, counts: tuple[int, ...]) -> Any:
    _native.check_types("inverse", DEFAULTS, [a.dtype.name])
    if x.dtype != a.dtype:
        raise TypeError(f"matvec_mixed: `x` must hold {a.dtype}, not {x.dtype}")
    call = jax.ffi.ffi_call(TARGET, jax.ShapeDtypeStruct(x.shape, x.dtype), vmap_method="sequential")
    return call(a, x, table, task=spelled("matvec_mixed", counts))


@partial(jax.jit, static_argnames=("name", "options"))
def _compiled(*inputs: Any, name: str, options: Options) -> Any:
    return task.bind(*inputs, name=name, options=options)


def _evaluate(*inputs: Any, name: str, options: Options) -> Any:
    with jax.disable_jit(False):
        return _compiled(*inputs, name=name, options=options)


def _describe(*inputs: Any, name: str, options: Options) -> list[Any]:
    ranks = leading_ranks(name, options, inputs)
    # Of explicit shardings, the results take that of the batch.
    specs = [tuple(x.sharding.spec)[:rank] for x, rank in zip(inputs, ranks, strict=True)]
    spec = max(specs, key=lambda spec: (any(spec), len(spec)))
    batch = inputs[specs.index(spec)]
    return [
        batch.update(
            shape=result.shape,
            dtype=result.dtype,
            weak_type=False,
            sharding=batch.sharding.update(spec=PartitionSpec(*spec, *[None] * (result.ndim - len(spec)))),
        )
        for result in result_types(name, options, inputs)
    ]


def _map(
    inputs: Sequence[Any], axes: Sequence[int | None], *, name: str, options: Options
) -> tuple[Any, Any]:
    """The mapped axis becomes the first of the batch."""
    moved = [
        x if axis is None else jax.numpy.moveaxis(x, axis, 0) for x, axis in zip(inputs, axes, strict=True)
    ]
    ranks = leading_ranks(name, options, moved)
    inner = max(rank - (axis is not None) for rank, axis in zip(ranks, axes, strict=True))
    aligned = [
        x if axis is None else x[:, *[None] * (inner + 1 - rank)]
        for x, rank, axis in zip(moved, ranks, axes, strict=True)
    ]
    results = run(name, options, aligned)
    return results, [0] * len(results)


def _push(inputs: Sequence[Any], tangents: Sequence[Any], *, name: str, options: Options) -> tuple[Any, Any]:
    results, given = run(name, options, inputs), [ad.instantiate_zeros(tangent) for tangent in tangents]
    if name in TWINS:
        moved = [
            jax.jvp(lambda *inputs: through_twin(name, options, False, *inputs)[0], inputs, tuple(given))[1]
        ]
    else:
        moved = push_forward(RULES[name], options, inputs, results, given)
    return list(results), moved + [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results[len(moved) :]]


def _pull(gradients: Sequence[Any], *inputs: Any, name: str, options: Options) -> list[Any]:
    """The transpose of a task in an input in which it is linear, which needs neither that nor the result."""
    if isinstance(gradients[0], ad.Zero):
        return [None] * len(inputs)
    kind: Any = RULES[name]
    rule = kind.of(kind.kept(inputs, [None]), options)
    shapes = [x.aval.shape if ad.is_undefined_primal(x) else None for x in inputs]
    return transposed(rule, gradients[:1], shapes)


task.def_impl(_evaluate)
task.def_abstract_eval(_describe)
mlir.register_lowering(task, lower)
batching.primitive_batchers[task] = _map
ad.primitive_jvps[task] = _push
ad.primitive_transposes[task] = _pull
