"""Tensors. Plain ones go straight to the kernels, and all others through autograd and the dispatcher."""

from collections.abc import Sequence
from typing import Any

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd import forward_ad

from .. import _native
from .._options import Options
from .base import Differentiable, Holds, Lender, Shape
from .torch_version import check_version

check_version()

_HALVES = (torch.float16, torch.bfloat16)
_TAKE_HALVES = (
    "inverse",
    "inverse_with_rcond",
    "inverse_gradient",
    "triangular_inverse",
    "packed_triangular_inverse",
    "matmul",
    "pack",
    "unpack",
)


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
    # Under a transform even a constant's results would be wrapped.
    is_transformed = torch._C._are_functorch_transforms_active()
    return forward_ad._current_level < 0 and not (is_transformed or torch._C._is_tracing())


def can_wait(tensor: Tensor) -> bool:
    return not (tensor.is_cuda and torch.cuda.is_current_stream_capturing())


def type_of(like: Tensor, holds: Holds) -> torch.dtype:
    if holds == "complex":
        return like.dtype.to_complex()
    return torch.int32 if holds == "indices" else like.dtype.to_real() if holds == "real" else like.dtype


def _as_autocast_would(name: str, inputs: Sequence[Any]) -> Sequence[Any]:
    """Its products give 16-bit operands, which it widens for whatever cannot take them."""
    dtypes = [getattr(tensor, "dtype", None) for tensor in inputs]
    if name in _TAKE_HALVES and dtypes[0] == dtypes[-1]:
        return inputs
    if not torch.is_autocast_enabled("cuda" if inputs[0].is_cuda else "cpu"):
        return inputs
    return [x.float() if dtype in _HALVES else x for x, dtype in zip(inputs, dtypes, strict=True)]


class Torch(Lender, Differentiable):
    array_type = Tensor
    namespace = torch

    def run(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool, keeps_status: bool
    ) -> tuple[Any, ...]:
        if inputs[0].dtype in _HALVES or getattr(inputs[-1], "dtype", None) in _HALVES:
            inputs = _as_autocast_would(name, inputs)
        if not torch.compiler.is_compiling() and is_plain(inputs if out is None else (*inputs, out)):
            may_check = check and not keeps_status and self.may_check_natively(name, inputs, out)
            results = _native.run(self, name, options, inputs, out, 0, True, may_check)
            if out is not None:
                torch.autograd.graph.increment_version(out)
            return self.checked(name, inputs, results) if check else results

        from ..torch._autograd import differentiable

        self.check_operands(name, inputs, options, out)
        first, *others = differentiable(name, options, check, *inputs)
        if out is None:
            return first, *others
        if out.shape != first.shape:
            raise ValueError(f"{name}: `out` must have shape {list(first.shape)}, not {list(out.shape)}")
        if out.dtype != first.dtype:
            raise TypeError(f"{name}: `out` must hold {first.dtype}, not {out.dtype}")
        if out.device != first.device:
            raise ValueError(f"{name}: `out` must be on {first.device}, not on {out.device}")
        return out.copy_(first), *others

    def objection(self, array: Any) -> str | None:
        if isinstance(array, Tensor) and (array.layout != torch.strided or array.is_nested):
            cure = "`unbind` it, or use `inv_mixed`" if array.is_nested else "call `to_dense`"
            return f"must be a dense tensor, not a sparse or nested one: {cure}"
        return super().objection(array)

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

    def run_program(self, program: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        if is_plain(arrays):
            return super().run_program(program, arrays)

        from ..torch._fused import differentiable

        return differentiable(program, arrays)

    def creating(self, like: Any) -> dict[str, Any]:
        return {"device": like.device}

    def converted_to(self, array: Any, dtype: Any) -> Any:
        return array.to(dtype)

    def can_wait(self, like: Any) -> bool:
        return can_wait(like)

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

    def kept_beside(self, like: Any, values: NDArray[numpy.int32], kept: dict[str, Any]) -> Any:
        if torch.compiler.is_dynamo_compiling():
            if torch.compiler.is_exporting():
                from ..torch._by_size import constant

                return constant(values, like.device)
            return super().kept_beside(like, values, kept)
        if type(like) not in (Tensor, torch.nn.Parameter):
            # A fake tensor has a real device's name, but takes no real tensor.
            return self.upload(like, values)
        with torch._C._DisableFuncTorch():
            table = super().kept_beside(like, values, kept)
            if table.is_cuda and self.outlives_call(table):
                # Else torch would hand its memory out again while this stream reads it.
                table.record_stream(torch.cuda.current_stream(table.device))
        return table

    def outlives_call(self, array: Any) -> bool:
        return torch.compiler.is_dynamo_compiling() or not torch._C._dispatch_isTensorSubclassLike(array)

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

    def is_watched(self, arrays: Sequence[Any]) -> bool:
        return torch.compiler.is_compiling() or not is_plain(arrays)

    def can_read(self, a: Any, *, wait: bool) -> bool:
        return not self.is_watched([a]) and (a.is_cpu or (wait and can_wait(a)))

    def derivative(self, f: Any) -> Any:
        return torch.func.grad(lambda x: f(x).sum())

    def formula(self, rule: Any, options: Options, inputs: Sequence[Any]) -> tuple[Any, ...]:
        from ..torch._autograd import Formula

        return Formula.run(rule, options, False, *inputs)


library = Torch()
