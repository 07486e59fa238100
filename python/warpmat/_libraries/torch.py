"""Tensors. Plain ones go straight to the kernels, and all others through autograd and the dispatcher."""

from collections.abc import Sequence
from typing import Any

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd import forward_ad

from .. import _native
from .base import Differentiable, Holds, Lender, Options, Shape


def is_plain(tensors: Sequence[Any]) -> bool:
    """Whether these are tensors whose memory holds their values or conjugates, and that nothing watches."""
    for tensor in tensors:
        if (
            not isinstance(tensor, Tensor)
            or (tensor.requires_grad and torch.is_grad_enabled())
            or torch._C._dispatch_isTensorSubclassLike(tensor)
            or tensor.is_neg()
            or tensor._is_zerotensor()
        ):
            return False
    return forward_ad._current_level < 0 and not torch._C._is_tracing()


def can_wait(tensor: Tensor) -> bool:
    return not (tensor.is_cuda and torch.cuda.is_current_stream_capturing())


def type_of(like: Tensor, holds: Holds) -> torch.dtype:
    return torch.int32 if holds == "indices" else like.dtype.to_real() if holds == "real" else like.dtype


class Torch(Lender, Differentiable):
    array_type = Tensor
    namespace = torch

    def run(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool
    ) -> tuple[Any, ...]:
        if not torch.compiler.is_compiling() and is_plain(inputs if out is None else (*inputs, out)):
            results = _native.run(self, name, options, inputs, out)
            if out is not None:
                torch.autograd.graph.increment_version(out)
            return self.finish(results, check) if check else results

        from ..torch._autograd import differentiable

        self.check_operands(name, inputs, options, out)
        first, *others = differentiable(name, options, check, *inputs)
        if out is None:
            return first, *others
        if out.shape != first.shape:
            raise ValueError(f"{name}: `out` must have shape {list(first.shape)}, not {list(out.shape)}")
        return out.copy_(first), *others

    def inverse_mixed(self, a: Any, table: Any, counts: Sequence[int], check: bool) -> tuple[Any, ...]:
        if not torch.compiler.is_compiling() and is_plain([a]):
            return super().inverse_mixed(a, table, counts, check)

        from ..torch._by_size import inverse

        return inverse(a, table, counts, check)

    def matvec_mixed(self, a: Any, x: Any, table: Any, counts: Sequence[int]) -> Any:
        if not torch.compiler.is_compiling() and is_plain([a, x]):
            return super().matvec_mixed(a, x, table, counts)

        from ..torch._by_size import matvec

        return matvec(a, x, table, counts)

    def finish(self, results: tuple[Any, ...], check: bool) -> tuple[Any, ...]:
        return super().finish(results, check and can_wait(results[0]))

    def stream(self, like: Any) -> None:
        return None

    def empty(self, like: Any, shape: Shape, strides: Shape, holds: Holds) -> Any:
        if holds == "elements":
            return like.new_empty_strided(shape, strides)
        return like.new_empty_strided(shape, strides, dtype=type_of(like, holds))

    def dense(self, array: Any, shape: Shape) -> Any:
        return array.expand(shape).clone(memory_format=torch.contiguous_format)

    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        return torch.from_numpy(values).to(like.device)

    def eye(self, like: Any, n: int) -> Any:
        return torch.eye(n, dtype=like.dtype, device=like.device)

    def resized(self, a: Any, rows: int, columns: int) -> Any:
        return torch.nn.functional.pad(a, (0, columns - a.shape[-1], 0, rows - a.shape[-2]))

    def permutation(self, like: Any, pivots: Any, m: int) -> Any:
        shapes = self.eye(like, m)[:, : pivots.shape[-1]].expand(*pivots.shape[:-1], -1, -1)
        return torch.lu_unpack(shapes, pivots, False)[0]

    def converted(self, a: Any, like: Any) -> Any:
        return a.to(like.dtype)

    def detached(self, a: Any) -> Any:
        return a.detach()


library = Torch()
