"""A traced function under autograd. A plain gradient is fused, and other derivatives follow its steps."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._fusion.backward import backward_of, varying_results
from .._fusion.program import Program
from .._libraries.torch import is_plain, library


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, program: Program, *arrays: Tensor) -> tuple[Tensor, ...]:
        results = library.run_program(program, arrays)
        varying = varying_results(program, ctx.needs_input_grad[1:])
        ctx.program = program
        ctx.save_for_backward(*arrays)
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(x for x, varies in zip(results, varying, strict=True) if not varies))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        program, arrays, wanted = ctx.program, ctx.saved_tensors, ctx.needs_input_grad[1:]
        given = {index: g for index, g in enumerate(gradients) if g is not None}
        if not given:
            return (None,) * (1 + len(arrays))
        flags = tuple([g is not None for g in gradients])
        if is_plain([*arrays, *given.values()]) and (fused := backward_of(program, wanted, flags)):
            return None, *fused.run(program, arrays, gradients)

        goes_on = torch.is_grad_enabled()
        with torch.enable_grad():
            # Views, as one argument may be computed from another.
            own = [x.view_as(x) for x in arrays]
            results = program.replay(own)
        pairs = [(results[index], g) for index, g in given.items() if results[index].requires_grad]
        moving = [x for x, is_wanted in zip(own, wanted, strict=True) if is_wanted]
        outputs, weights = [x for x, _ in pairs], [g for _, g in pairs]
        found = iter(torch.autograd.grad(outputs, moving, weights, create_graph=goes_on, allow_unused=True))
        return None, *(next(found) if is_wanted else None for is_wanted in wanted)


def differentiable(program: Program, arrays: Sequence[Tensor]) -> Sequence[Tensor]:
    with torch.no_grad():
        is_fused = is_plain(arrays) and program.recording.can_be_repeated
    return _Fused.apply(program, *arrays) if is_fused else program.replay(arrays)
