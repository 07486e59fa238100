"""A task as XLA's custom call. Each device of a sharded batch works on its own matrices."""

from collections.abc import Sequence
from itertools import chain, count, islice
from typing import Any

import jax
from jax.core import ShapedArray
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo

from .. import _native
from .._libraries.base import Shape, numpy_type
from .._options import Options

TARGET = "warpmat"
WHOLE_TARGET = "warpmat_whole"
"""The same handler, for calls that XLA must not cut up."""

for _platform, _handler in _native.xla_handlers():
    jax.ffi.register_ffi_target(TARGET, _handler, _platform)
    jax.ffi.register_ffi_target(WHOLE_TARGET, _handler, _platform)
jax.ffi.register_ffi_target_as_batch_partitionable(TARGET)


def spelled(name: str, numbers: Sequence[float]) -> str:
    return " ".join([name, *(repr(float(number)) for number in numbers)])


def leading_ranks(name: str, options: Options, inputs: Sequence[Any]) -> list[int]:
    return [x.ndim - rank for x, (_, rank) in zip(inputs, _native.operands(name, options), strict=True)]


def result_types(name: str, options: Options, inputs: Sequence[Any]) -> list[jax.ShapeDtypeStruct]:
    shapes = _native.shapes(name, options, [x.shape for x in inputs])
    return [jax.ShapeDtypeStruct(shape, numpy_type(inputs[0], holds)) for shape, holds in shapes]


def lower(ctx: Any, *operands: Any, name: str, options: Options) -> Any:
    """Each operand has no leading axes, or as many as the results."""
    ranks = leading_ranks(name, options, ctx.avals_in)
    rank, attributes = max(ranks), {}
    if rank > 0 and getattr(ctx.module_context.axis_context, "num_devices", 2) > 1:
        # XLA cuts up a custom call only if all its operands have the batch's axes.
        batch = ctx.avals_out[0].shape[:rank]
        inputs = [batch + x.shape[own:] for x, own in zip(ctx.avals_in, ranks, strict=True)]
        operands = tuple(map(_broadcast, operands, inputs))
        ctx = ctx.replace(
            avals_in=[ShapedArray(shape, x.dtype) for shape, x in zip(inputs, ctx.avals_in, strict=True)]
        )
        attributes = {
            "mhlo.frontend_attributes": ir.DictAttr.get({"num_batch_dims": ir.StringAttr.get(str(rank))}),
            "sdy.sharding_rule": ir.Attribute.parse(
                sharding_rule(rank, inputs, [x.shape for x in ctx.avals_out])
            ),
        }
    return jax.ffi.ffi_lowering(TARGET, extra_attributes=attributes)(
        ctx, *operands, task=spelled(name, _native.numbers(options))
    )


def _broadcast(operand: Any, shape: Shape) -> Any:
    own = ir.RankedTensorType(operand.type)
    if tuple(own.shape) == shape:
        return operand
    axes = ir.DenseI64ArrayAttr.get(list(range(len(shape) - own.rank, len(shape))))
    return stablehlo.broadcast_in_dim(ir.RankedTensorType.get(shape, own.element_type), operand, axes)


def sharding_rule(rank: int, inputs: Sequence[Shape], results: Sequence[Shape]) -> str:
    """In Shardy's notation, where axes with one name are sharded alike: here the first `rank`."""
    names = chain("ijklmnopqrstuvwxyz", (f"z_{number}" for number in count(1)))
    sizes: dict[str, int] = {}

    def named(extents: Shape) -> list[str]:
        new = dict(zip(islice(names, len(extents)), extents, strict=True))
        sizes.update(new)
        return list(new)

    batch = named(results[0][:rank])
    left, right = (
        ", ".join(f"[{', '.join(batch + named(shape[rank:]))}]" for shape in shapes)
        for shapes in (inputs, results)
    )
    factors = ", ".join(f"{name}={size}" for name, size in sizes.items())
    return f"#sdy.op_sharding_rule<({left})->({right}) {{{factors}}}, custom>"
