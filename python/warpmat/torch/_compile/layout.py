"""Where the batch lies in a tensor of a graph, which may have folded it into the rows of one tall matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import Tensor

from ..._libraries.base import Shape
from .._operators import require

Factors = tuple[int, ...]
"""Each axis is its factor of the batch, outermost, times the extent that one item has along it."""

LARGEST = 32
"""The most rows and columns that the engine fuses."""


def item_shape(shape: Sequence[int], factors: Factors) -> Shape:
    return tuple(extent // factor for extent, factor in zip(shape, factors, strict=True))


def leading(shape: Sequence[int], rank: int) -> Factors:
    """For an item in the last `rank` axes."""
    return (*shape[: len(shape) - rank], *(1,) * rank)


def as_matrix(shape: Shape) -> Shape:
    """The same elements, in the same order."""
    long = [extent for extent in shape if extent != 1] or [1]
    rows, columns = (
        (long[0], 1) if len(long) == 1 and shape[-1:] == (1,) else (math.prod(long[:-1]), long[-1])
    )
    require(0 < rows <= LARGEST and 0 < columns <= LARGEST)
    return rows, columns


def reshaped(factors: Factors, old: Sequence[int], new: Sequence[int]) -> Factors:
    """The factors of the same elements in a new shape."""
    # For each run of the batch, by how many elements come before it, its length.
    runs: dict[int, int] = {}
    before = start = 1
    for extent, factor in zip(old, factors, strict=True):
        runs[start] = runs.get(start, 1) * factor
        before *= extent
        start = start if extent == factor else before
    result, before, left = [], 1, 1
    for extent in new:
        left = left if left > 1 else runs.pop(before, 1)
        require(left % extent == 0 or extent % left == 0)
        result.append(min(left, extent))
        left, before = left // result[-1], before * extent
    require(math.prod(result) == math.prod(factors))
    return tuple(result)


@dataclass(frozen=True)
class Layout:
    """Turns a tensor into the engine's batch of matrices, and back: as a view, if the strides allow."""

    factors: Factors
    item: Shape
    is_transposed: bool = False

    @cached_property
    def matrix(self) -> Shape:
        return as_matrix(self.item)

    @cached_property
    def shape(self) -> Shape:
        return tuple(factor * extent for factor, extent in zip(self.factors, self.item, strict=True))

    @cached_property
    def batch_shape(self) -> Shape:
        return (math.prod(self.factors), *self.matrix)

    @cached_property
    def is_batch_first(self) -> bool:
        first = next((axis for axis, extent in enumerate(self.item) if extent > 1), len(self.item))
        return all(factor == 1 for factor in self.factors[first + 1 :])

    def to_batch(self, x: Tensor) -> Tensor:
        x = x if x.shape == self.shape else x.expand(self.shape)
        if not self.is_batch_first:
            pairs = [extent for pair in zip(self.factors, self.item, strict=True) for extent in pair]
            x = x.reshape(pairs).permute(*range(0, len(pairs), 2), *range(1, len(pairs), 2))
        return x if x.shape == self.batch_shape else x.reshape(self.batch_shape)

    def from_batch(self, x: Any) -> Tensor:
        x, rank = x.mT if self.is_transposed else x, len(self.item)
        if not self.is_batch_first:
            order = [axis for pair in range(rank) for axis in (pair, rank + pair)]
            x = x.reshape(*self.factors, *self.item).permute(order)
        return x if x.shape == self.shape else x.reshape(self.shape)
