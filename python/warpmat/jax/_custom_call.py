"""A task as XLA's custom call. Each device of a sharded batch works on its own matrices."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .. import _native
from .._libraries.base import Options

TARGET = "warpmat"

for _platform, _handler in _native.xla_handlers():
    jax.ffi.register_ffi_target(TARGET, _handler, _platform)


def custom_call(name: str, options: Options, results: Sequence[Any], inputs: Sequence[Any]) -> Sequence[Any]:
    task = " ".join([name, *(repr(float(option)) for option in options)])
    return jax.ffi.ffi_call(TARGET, results, vmap_method="sequential")(*inputs, task=task)


def leading_ranks(name: str, options: Options, inputs: Sequence[Any]) -> list[int]:
    return [x.ndim - rank for x, (_, rank) in zip(inputs, _native.operands(name, options), strict=True)]


def result_types(name: str, options: Options, inputs: Sequence[Any]) -> list[jax.ShapeDtypeStruct]:
    shapes = _native.shapes(name, options, [x.shape for x in inputs])
    return [
        jax.ShapeDtypeStruct(shape, numpy.int32 if indices else inputs[0].dtype) for shape, indices in shapes
    ]


def over_batch(sharding: Any, rank: int, ndim: int) -> PartitionSpec:
    """How the first `rank` axes are sharded. The others, up to `ndim`, are not."""
    leading = tuple(getattr(sharding, "spec", ()))[:rank]
    return PartitionSpec(*leading, *[None] * (ndim - len(leading)))


def partitioned(*inputs: Any, name: str, options: Options) -> Sequence[Any]:
    """Each input has all the leading axes, or none."""
    ranks, results = leading_ranks(name, options, inputs), result_types(name, options, inputs)
    arrays = list(zip([*inputs, *results], ranks + [max(ranks)] * len(results), strict=True))

    def on_one_device(*inputs: Any) -> Sequence[Any]:
        return custom_call(name, options, result_types(name, options, inputs), inputs)

    def partition(mesh: Mesh, given: Sequence[Any], _: Any) -> tuple[Any, ...]:
        batch = given[ranks.index(max(ranks))].sharding
        shardings = [NamedSharding(mesh, over_batch(batch, rank, x.ndim)) for x, rank in arrays]
        return mesh, on_one_device, tuple(shardings[len(inputs) :]), tuple(shardings[: len(inputs)])

    # Shardy's notation: axes with one name are sharded alike.
    names = [
        [f"b{axis}" if axis < rank else f"m{i}_{axis}" for axis in range(x.ndim)]
        for i, (x, rank) in enumerate(arrays)
    ]
    operands = [" ".join(axes) for axes in names]
    function: Any = custom_partitioning(on_one_device)
    function.def_partition(
        partition,
        sharding_rule=f"{', '.join(operands[: len(inputs)])} -> {', '.join(operands[len(inputs) :])}",
        need_replication_factors=tuple(axis for axes in names for axis in axes if axis.startswith("m")),
    )
    return function(*inputs)
