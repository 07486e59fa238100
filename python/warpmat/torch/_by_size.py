"""A mixed batch under autograd, where the matrices of each size are gathered into a batch of their own."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from .._options import DEFAULTS
from .._products import matmul
from ._autograd import Results, differentiable


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def constant(values: Any, device: torch.device) -> Tensor:
    """For a strict export, which would keep a fake tensor in place of a NumPy array."""
    return torch.as_tensor(values, device=device)


def inverse(a: Tensor, table: Tensor, counts: Sequence[int], check: bool) -> Results:
    parts = [(at, differentiable("inverse", DEFAULTS, check, a[at])[0]) for at, _ in _indices(table, counts)]
    return (_scattered(a, parts),)


def matvec(a: Tensor, x: Tensor, table: Tensor, counts: Sequence[int]) -> Tensor:
    return _scattered(x, [(rows, matmul(a[at], x[rows])) for at, rows in _indices(table, counts)])


def _indices(table: Tensor, counts: Sequence[int]) -> Iterator[tuple[Tensor, Tensor]]:
    """For each size, those of its matrices in the flat data, and of their columns in a flat vector."""
    places, first = table.view(torch.int64)[..., None, None], 0
    for n, count in enumerate(counts):
        if n > 0 and count > 0:
            own, steps = places[first : first + count], torch.arange(n * n, device=table.device)
            yield own[:, 0] + steps.view(n, n), own[:, 2] + steps[:n, None]
        first += count


def _scattered(like: Tensor, parts: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    indices = torch.cat([like.new_zeros(0, dtype=torch.int64), *(at.flatten() for at, _ in parts)])
    values = torch.cat([like[:0], *(part.flatten() for _, part in parts)])
    return values.new_zeros(like.shape).index_put((indices,), values)
