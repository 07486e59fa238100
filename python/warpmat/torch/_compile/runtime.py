"""A region as an operator of a compiled graph."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch._prims_common import is_non_overlapping_and_dense_or_false
from torch.fx import GraphModule, Node

from ... import _native
from ..._fusion.program import Recording
from ..._fusion.trace import ACTIVE
from ..._libraries.base import Shape
from ..._libraries.torch import can_wait, library
from .._operators import require
from .items import Items
from .layout import Layout

Kind = tuple[Shape, Shape, torch.dtype]
"""A shape, strides and a type."""


@dataclass
class Fused:
    key: str
    program: _native.Program
    is_checked: bool
    dtype: torch.dtype
    loads: list[tuple[int | Tensor, Layout]]
    """The place of an argument, or a constant that is laid out already."""
    stores: list[Layout]
    kinds: list[Kind]
    stock: GraphModule = field(repr=False)
    """It redoes a call in which an item failed, and so gives torch's own results, `info` and errors."""

    def run(self, arguments: Sequence[Tensor]) -> list[Tensor]:
        if not self.is_checked or can_wait(arguments[0]):
            batches = [layout.to_batch(arguments[x]) if isinstance(x, int) else x for x, layout in self.loads]
            results = self.program.run(
                library, [x.to(self.dtype) if x.dtype is torch.bool else x for x in batches]
            )
            if not (self.is_checked and library.has_failures(results[-1])):
                pairs = zip(self.stores, results, self.kinds, strict=False)
                return [_of_kind(layout.from_batch(x), kind) for layout, x, kind in pairs]
        return [_new(x, kind).copy_(x) for x, kind in zip(self.stock(*arguments), self.kinds, strict=True)]


def _new(like: Tensor, kind: Kind) -> Tensor:
    return like.new_empty_strided(kind[0], kind[1], dtype=kind[2])


def _of_kind(x: Tensor, kind: Kind) -> Tensor:
    shape, strides, dtype = kind
    if x.dtype is dtype and x.stride() == strides:
        return x
    if x.dtype is dtype and all(
        own == wanted or n == 1 for n, own, wanted in zip(shape, x.stride(), strides, strict=True)
    ):
        return x.as_strided(shape, strides)
    return _new(x, kind).copy_(x)


_FUSED: WeakValueDictionary[str, Fused] = WeakValueDictionary()
"""By a digest of all that they do, which Inductor's cache can then hold."""


def finished(items: Items, stock: GraphModule, inputs: list[Node], results: Sequence[Node]) -> Fused:
    values, outputs, stores, token = [node.meta["val"] for node in results], [], [], ACTIVE.set(items.trace)
    try:
        for node, value in zip(results, values, strict=True):
            require(is_non_overlapping_and_dense_or_false(value))
            factors, numbers = items.items[node]
            strides = [
                stride for stride, extent in zip(value.stride(), numbers.shape, strict=True) if extent > 1
            ]
            stores.append(Layout(factors, numbers.shape, len(strides) == 2 and strides[0] < strides[1]))
            numbers = numbers.reshape(stores[-1].matrix)
            matrix = items.matrix(numbers.T if stores[-1].is_transposed else numbers).value
            outputs.append(replace(matrix, dtype="int32") if value.dtype == torch.int32 else matrix)
    finally:
        ACTIVE.reset(token)
    recording = Recording(items.trace, None, outputs, (), None)
    is_batched = any(layout.batch_shape[0] > 1 for _, layout in items.loads)
    require(results and inputs and is_batched and items.trace.inputs[0].dtype != "int32")
    require(isinstance(program := recording.native, _native.Program))
    assert not isinstance(program, str)

    def source(node: Node, layout: Layout) -> Any:
        if node not in items.constants:
            return inputs.index(node)
        dtype = torch.int32 if items.constants[node].dtype == torch.int32 else items.dtype
        return layout.to_batch(items.constants[node]).to(items.device, dtype, copy=True)

    loads = [(source(node, layout), layout) for node, layout in items.loads]
    kinds = [(tuple(value.shape), value.stride(), value.dtype) for value in values]
    # The code of the stock graph has the constants, and the layouts have the count.
    whole = recording.texts[True], stock.code, [layout for _, layout in loads], stores, kinds, items.device
    key = sha256(repr(whole).encode()).hexdigest()
    return _FUSED.setdefault(
        key, Fused(key, program, bool(items.trace.checks), items.dtype, loads, stores, kinds, stock)
    )


_OPERATORS = torch.library.Library("warpmat", "FRAGMENT")
# It waits for the status, so the compiler must keep it out of its CUDA graphs.
_OPERATORS.define(
    "fused_region(str key, Tensor[] arguments) -> Tensor[]",
    tags=[torch.Tag.needs_exact_strides, torch.Tag.cudagraph_unsafe],
)
_OPERATORS.impl(
    "fused_region", lambda key, arguments: _FUSED[key].run(arguments), "CompositeExplicitAutograd"
)
_OPERATORS.impl("fused_region", torch.library.fallthrough_kernel, "Autograd")
torch.library.register_fake(
    "warpmat::fused_region",
    lambda key, arguments: [_new(arguments[0], kind) for kind in _FUSED[key].kinds],
    lib=_OPERATORS,
)
