"""One item of each tensor of a region, as the numbers of its elements in the engine's matrices.

So a view or a copy is only torch's own operator on those numbers, and costs the kernel nothing.
"""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.fx import Node

from ..._fusion import steps
from ..._fusion.array import Traced
from ..._fusion.symbolic import FUNCTIONS as xp
from ..._fusion.trace import Trace
from ..._libraries.base import Shape
from ..._libraries.torch import library
from .._operators import require
from .layout import LARGEST, Factors, Layout, as_matrix, item_shape
from .nodes import VIEWS, name_of, tensor_of

Numbers = NDArray[numpy.int64]

MOST_PIECES = 12
"""Of a matrix that is put together from views of others."""


class Item(NamedTuple):
    factors: Factors
    numbers: Numbers
    """(matrix × 32 + row) × 32 + column."""


def _base_of(node: Node) -> Node:
    """Two arguments that share their memory now need not do so in the next call, but views of one do."""
    while name_of(node) in VIEWS:
        node = node.all_input_nodes[0]
    return node


class Items:
    """Its trace must be the active one. There, a truth value or an index is a number like any other."""

    def __init__(self, count: int, like: Tensor, constants: dict[Node, Tensor]) -> None:
        self.count, self.dtype, self.device, self.constants = count, like.dtype, like.device, constants
        self.trace = Trace(library, str(like.dtype).removeprefix("torch."))
        self.trace.input_types += ("int32",)
        self.items: dict[Node, Any] = {}
        """An operator with several results has a list."""
        self.loads: list[tuple[Node, Layout]] = []
        self.matrices: list[Traced] = []
        self.loaded: dict[Any, dict[Any, Any]] = defaultdict(dict)
        """By the base of a view, its storage and its batch's strides: the number at each offset."""

    def new(self, matrix: Traced, factors: Factors, shape: Shape) -> Item:
        value = replace(matrix.value, dtype=self.trace.dtype)
        self.matrices.append(
            Traced(value)[..., *[None] * (2 - len(value.shape)), *[slice(None)] * len(value.shape)]
        )
        rows, columns = numpy.indices(self.matrices[-1].shape)
        require(max(rows.shape) <= LARGEST)
        numbers = ((len(self.matrices) - 1) * LARGEST + rows) * LARGEST + columns
        return Item(factors, numbers.reshape(shape))

    def filled(self, number: float, factors: Factors, shape: Shape) -> Item:
        return Item(factors, numpy.full(shape, self.new(xp.full((1, 1), number), (), ()).numbers))

    def of(self, node: Node, factors: Factors, shape: Shape) -> Item:
        """Of a tensor that broadcasts to one with these factors and this item."""
        value = tensor_of(node)
        require(value.device == self.device and value.dim() <= len(factors))
        require(value.dtype in (self.dtype, torch.bool, torch.int32))
        own, sizes = factors[len(factors) - value.dim() :], tuple(value.shape)
        if node in self.items:
            require(self.items[node].factors == own and math.prod(own) == self.count)
            return Item(factors, numpy.broadcast_to(self.items[node].numbers, shape))
        sizes = (1,) * (len(factors) - len(sizes)) + sizes
        is_shared = all(1 in pair for pair in zip(sizes, factors, strict=True))
        item = tuple(1 if size == 1 else extent for size, extent in zip(sizes, shape, strict=True))
        layout = Layout((1,) * len(factors) if is_shared else factors, item)
        return Item(factors, numpy.broadcast_to(self._load(node, layout), shape))

    def _load(self, node: Node, layout: Layout) -> Numbers:
        value = node.meta["val"]
        if node.target is torch.ops.aten.full.default:
            return self.filled(node.args[1], (), layout.item).numbers  # type: ignore[arg-type]
        if node in self.constants and len(numbers := self.constants[node].unique()) == 1:
            return self.filled(numbers.item(), (), layout.item).numbers
        pairs = zip(value.shape, value.stride(), strict=True)
        strides = [0] * (len(layout.item) - value.dim()) + [stride * (size > 1) for size, stride in pairs]
        axes = list(zip(layout.factors, layout.item, strides, strict=True))
        batch = tuple((factor, extent * stride) for factor, extent, stride in axes if factor > 1)
        batch = batch if any(stride for _, stride in batch) else ()
        known = self.loaded[_base_of(node), value.untyped_storage()._cdata, batch]
        matrix, offsets = layout.matrix, numpy.zeros(layout.item, int) + value.storage_offset()
        offsets = sum(
            (i * stride for i, stride in zip(numpy.indices(layout.item), strides, strict=True)), offsets
        )
        if not known.keys() >= set(offsets.flat):
            dtype = "int32" if value.dtype == torch.int32 else self.trace.dtype
            new = self.new(Traced(self.trace.add_input(0, matrix, dtype)), (), layout.item)
            known.update(zip(offsets.flat, new.numbers.flat, strict=True))
            self.loads.append((node, layout))
        return numpy.array([known[offset] for offset in offsets.flat]).reshape(layout.item)

    def batched(self, node: Node, factors: Factors) -> Numbers:
        """Of a tensor that has those factors."""
        shape = item_shape(tensor_of(node).shape, factors)
        as_matrix(shape)
        return self.of(node, factors, shape).numbers

    def matrix(self, numbers: Numbers) -> Traced:
        """The elements with these numbers, which have two axes, from as few views as will do."""
        require(max(numbers.shape) <= LARGEST)
        self.pieces = 0
        return self._gathered(numbers)

    def _gathered(self, numbers: Numbers) -> Traced:
        if (view := _as_view(numbers)) is not None:
            self.pieces += 1
            require(self.pieces <= MOST_PIECES)
            source, origin, down, across = view
            axes = list(zip(numbers.shape, (down, across), strict=True))
            return Traced(steps.view(self.trace, _no_replay, self.matrices[source].value, axes, origin))

        def longest(axis: int) -> int:
            lengths = range(numbers.shape[axis] - 1, 0, -1)
            return next((n for n in lengths if _as_view(numbers.take(range(n), axis))), 0)

        axis = max((0, 1), key=lambda axis: (longest(axis) / numbers.shape[axis], numbers.shape[axis]))
        halves = numpy.split(numbers, [longest(axis) or 1], axis)
        return xp.concat([self._gathered(half) for half in halves], axis)


def _no_replay(*_: Any) -> None:
    raise AssertionError("a region falls back on torch's own operators")


def _as_view(numbers: Numbers) -> tuple[int, Any, Any, Any] | None:
    """If they are a view of one matrix: that matrix, their first element and their two steps."""
    places = numpy.stack([numbers // LARGEST**2, numbers // LARGEST % LARGEST, numbers % LARGEST], -1)
    (rows, columns), first = numpy.indices(numbers.shape)[..., None], places[0, 0]
    down, across = places[min(1, len(places) - 1), 0] - first, places[0, min(1, numbers.shape[1] - 1)] - first
    if down[0] or across[0] or (places != first + rows * down + columns * across).any():
        return None
    return int(first[0]), tuple(first[1:].tolist()), tuple(down[1:].tolist()), tuple(across[1:].tolist())
