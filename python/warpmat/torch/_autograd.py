"""Each task as a torch operator, which tracing can see, inside a function that autograd and vmap know."""

from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch._C import _functorch
from torch.autograd import forward_ad

from .. import _native
from .._derivatives import RULES
from .._derivatives.packed import TWINS, through_twin
from .._libraries.torch import library, type_of
from .._options import DEFAULTS, Options

Results = tuple[Tensor, ...]

_OPERATORS = torch.library.Library("warpmat", "DEF")


def _returned(results: Results) -> Tensor | Results:
    """As an operator gives them."""
    return results if len(results) > 1 else results[0]


def _named(name: str, numbers: Sequence[Any]) -> Options:
    """An operator carries its own options in order. Saved programs hold them, and may lack the last."""
    return Options(**dict(zip(RULES[name].option_names(), numbers, strict=False)))


def _compute(name: str, check: bool, *arguments: Any) -> Tensor | Results:
    inputs, options = arguments[:-1], _named(name, arguments[-1])
    results = library.finish(_native.run(library, name, options, inputs), check)
    return _returned(results)


def _describe(name: str, *arguments: Any) -> Tensor | Results:
    inputs, options = arguments[:-1], _named(name, arguments[-1])
    leading, matrices = _split(name, options, [tensor.shape for tensor in inputs])
    # Only the matrices' sizes become constants of a compiled graph.
    batch = torch.broadcast_shapes(*leading)
    results = tuple(
        inputs[0].new_empty((*batch, *shape), dtype=type_of(inputs[0], holds))
        for shape, holds in _native.shapes(name, options, [[int(n) for n in shape] for shape in matrices])
    )
    return _returned(results)


def _split(name: str, options: Options, shapes: Sequence[Sequence[int]]) -> tuple[list[Any], list[Any]]:
    """The leading axes of each shape, and the rest."""
    ranks = [rank for _, rank in _native.operands(name, options)]
    cuts = [(shape, max(len(shape) - rank, 0)) for shape, rank in zip(shapes, ranks, strict=True)]
    return [shape[:cut] for shape, cut in cuts], [shape[cut:] for shape, cut in cuts]


def _differentiate(name: str, check: bool, *arguments: Any) -> Tensor | Results:
    """For a graph that holds the operator alone, as from `torch.export`."""
    inputs, options = arguments[:-1], _named(name, arguments[-1])
    return _returned(_Task.apply(name, options, check, *inputs))


def _define(name: str) -> None:
    inputs = "".join(f"Tensor {operand}, " for operand, _ in _native.operands(name, DEFAULTS))
    results = ", ".join(["Tensor"] * _native.result_count(name, DEFAULTS))
    for check in (False, True):
        overload = f"{name}.checked" if check else name
        # A check waits for the GPU, so the compiler must keep it out of its CUDA graphs.
        tags = [torch.Tag.cudagraph_unsafe] if check else []
        _OPERATORS.define(f"{overload}({inputs}float[] options) -> ({results})", tags=tags)
        compute, differentiate = (
            torch.compiler.disable(partial(f, name, check)) for f in (_compute, _differentiate)
        )
        _OPERATORS.impl(overload, compute, "CompositeExplicitAutograd")
        for key in ("Autograd", "FuncTorchDynamicLayerFrontMode"):
            _OPERATORS.impl(overload, differentiate, key)
        _OPERATORS.impl(overload, torch.library.fallthrough_kernel, "Conjugate")
        torch.library.register_fake(f"warpmat::{overload}", partial(_describe, name), lib=_OPERATORS)


for _name in RULES:
    _define(_name)


class _ByRule(torch.autograd.Function):
    """Its arguments are a task's name or a formula, the options, whether to check, and the inputs."""

    vmap: Any

    @classmethod
    def run(cls, what: Any, options: Options, check: bool, *inputs: Tensor) -> Results:
        """`is_grads_batched` has a vmap of its own, which would lose a graph made of its tensors."""
        dims = [0 if _functorch.is_legacy_batchedtensor(x) else None for x in inputs]
        if 0 not in dims:
            return cls.apply(what, options, check, *inputs)
        bare = [
            x if dim is None else torch._remove_batch_dim(x, 1, 1, 0)
            for x, dim in zip(inputs, dims, strict=True)
        ]
        if any(map(_functorch.is_legacy_batchedtensor, bare)):
            raise NotImplementedError("warpmat cannot nest `vectorize` or `is_grads_batched`: use torch.func")
        info = SimpleNamespace(batch_size=len(bare[dims.index(0)]))
        results, _ = cls.vmap(info, (None, None, None, *dims), what, options, check, *bare)
        return tuple(torch._add_batch_dim(result, 0, 1) for result in results)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Results) -> None:
        what, ctx.options, ctx.check, *tensors = inputs
        ctx.rule, ctx.input_count = RULES.get(what, what), len(tensors)
        count = ctx.rule.varying_results if what in RULES else len(output)
        varying, constant = output[:count], output[count:]
        ctx.constant_count = len(constant)
        ctx.mark_non_differentiable(*constant)
        ctx.set_materialize_grads(False)
        # What a rule does not need, the caller may overwrite.
        saved = ctx.rule.kept(tensors, output)
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        ctx.input_kinds, ctx.result_kinds = ([(x.shape, x.dtype) for x in xs] for xs in (tensors, varying))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        given = _or_zeros(gradients[: len(ctx.result_kinds)], ctx.result_kinds)
        if not given:
            return (None,) * (3 + ctx.input_count)
        rule = ctx.rule.of(ctx.saved_tensors, ctx.options)
        rule.wanted, rule.given = ctx.needs_input_grad[3:], [g is not None for g in gradients[: len(given)]]
        rule.may_wait = ctx.check
        return None, None, None, *rule.gradients(*given)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
        # torch turns forward mode off here, which would silently zero an outer level's derivative.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = [forward_ad.unpack_dual(tensor).primal for tensor in ctx.saved_tensors]
            rule = ctx.rule.of(saved, ctx.options)
            return *rule.tangents(*_or_zeros(tangents[3:], ctx.input_kinds)), *[None] * ctx.constant_count


class _Task(_ByRule):
    @staticmethod
    def forward(name: str, options: Options, check: bool, *inputs: Tensor) -> Results:
        operator = getattr(getattr(torch.ops.warpmat, name), "checked" if check else "default")
        with torch._C._AutoDispatchBelowAutograd():
            results = operator(*inputs, [float(x) for x in RULES[name].own(options).values()])
        return (results,) if isinstance(results, Tensor) else tuple(results)

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[int | None, ...], name: str, options: Any, check: bool, *inputs: Tensor
    ) -> tuple[Results, int]:
        batched = _mapped_first(inputs, in_dims[3:])
        leading, matrices = _split(name, options, [x.shape[1:] for x in batched])
        # The mapped axis must not make up for one that is missing.
        _native.shapes(name, options, [[int(n) for n in shape] for shape in matrices])
        rank = max(map(len, leading))
        aligned = [x[:, *[None] * (rank - len(own))] for x, own in zip(batched, leading, strict=True)]
        return _Task.apply(name, options, check, *aligned), 0


class Formula(_ByRule):
    @staticmethod
    def forward(rule: Any, options: Options, check: bool, *inputs: Tensor) -> Results:
        return rule.compute(*inputs, **rule.own(options))

    @staticmethod
    def vmap(
        info: Any, in_dims: tuple[int | None, ...], rule: Any, options: Any, check: bool, *inputs: Tensor
    ) -> tuple[Results, int]:
        batched = [x.expand(info.batch_size, *x.shape[1:]) for x in _mapped_first(inputs, in_dims[3:])]
        return Formula.apply(rule, options, check, *batched), 0


def _mapped_first(inputs: Sequence[Tensor], dims: Sequence[int | None]) -> list[Tensor]:
    return [x[None] if dim is None else x.movedim(dim, 0) for x, dim in zip(inputs, dims, strict=True)]


def _or_zeros(
    tensors: Sequence[Tensor | None], kinds: Sequence[tuple[torch.Size, torch.dtype]]
) -> list[Tensor]:
    """With zeros for those that are absent. If all are, the list is empty."""
    given = next((tensor for tensor in tensors if tensor is not None), None)
    if given is None:
        return []
    return [
        given.new_zeros((), dtype=dtype).expand(shape) if tensor is None else tensor
        for tensor, (shape, dtype) in zip(tensors, kinds, strict=True)
    ]


def differentiable(name: str, options: Options, check: bool, *inputs: Tensor) -> Results:
    """As `Library.run`. Dynamo must not look inside, as it refuses a function with a `jvp`."""
    return (through_twin if name in TWINS else _Task.run)(name, options, check, *inputs)


torch.compiler.allow_in_graph(differentiable)
