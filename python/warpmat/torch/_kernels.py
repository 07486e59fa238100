"""Puts an operator under torch's dispatcher, once it has been seen to agree with the kernel that is there."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from ._catalog import Operator
from ._operators import require

Counts = dict[str, int]


@cache
def disagreement(operator: Operator, device: str) -> str | None:
    """Why the operator cannot stand in for this torch's, which must not have been replaced."""
    # No random numbers: the program's own must come out as they would have.
    values = [[5, 1, 2], [-1, 6, 1], [1, 2, 7]], [[6, -2, 1], [1, 5, 2], [2, 1, 8]]
    try:
        stock = getattr(torch.ops.aten, operator.name).default
        batch = torch.tensor(values, dtype=torch.float64, device=device)
        twisted = torch.complex(batch, (batch - batch.mT) / 2)
        for a in (batch, batch.mT, batch[0], twisted):
            for arguments, keywords in operator.samples(a, a[..., :2] + 1):
                ours, theirs = operator.serve(*arguments, **keywords), stock(*arguments, **keywords)
                if operator.has_free_signs:
                    ours, theirs = ([x.abs() for x in results] for results in (ours, theirs))
                torch.testing.assert_close(ours, theirs, check_stride=True)
    except Exception as error:
        return explanation(error)
    return None


def explanation(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def install(
    library: torch.library.Library, operator: Operator, key: str, always: bool, counts: Counts
) -> str | None:
    """Gives a reason if this torch's dispatcher does not take it."""
    overloads = {operator.name: operator.serve}
    try:
        if operator.out_overload is not None:
            overloads[f"{operator.name}.{operator.out_overload}"] = into_outputs(operator)
        for name, serve in overloads.items():
            keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))
            stock = partial(torch.library.get_kernel(f"aten::{name}", key).call_boxed, keys)
            library.impl(name, kernel(operator, serve, stock, always, counts), key, allow_override=True)
    except Exception as error:
        return explanation(error)
    return None


def kernel(
    operator: Operator, serve: Callable[..., Any], stock: Callable[..., Any], always: bool, counts: Counts
) -> Callable[..., Any]:
    dtypes, wins = operator.dtypes, operator.wins

    def serve_or_decline(*arguments: Any, **keywords: Any) -> Any:
        if arguments[0].dtype in dtypes and (always or wins(arguments)):
            try:
                results = serve(*arguments, **keywords)
            except (TypeError, ValueError):
                pass
            else:
                counts["served"] += 1
                return results
        counts["declined"] += 1
        return stock(*arguments, **keywords)

    return hidden_from_dynamo(serve_or_decline)


def keep_conjugates_lazy(
    library: torch.library.Library, operator: Operator, keys: list[str], always: bool, counts: Counts
) -> None:
    """For most operators torch copies a conjugated view, before any kernel of the devices `keys` sees it."""
    name, conjugate = f"aten::{operator.name}", torch.DispatchKey.Conjugate
    if torch._C._dispatch_has_kernel_for_dispatch_key(name, conjugate):
        return
    copying = torch.library.get_kernel(name, "Conjugate").call_boxed

    def serve_or_copy(pending: torch.DispatchKeySet, *arguments: Any, **keywords: Any) -> Any:
        is_ours = pending.remove(conjugate).highestPriorityTypeId().name in keys
        if is_ours and (always or operator.wins(arguments)):
            with suppress(TypeError, ValueError):
                results = operator.serve(*arguments, **keywords)
                counts["served"] += 1
                return results
        return copying(pending, *arguments, **keywords)

    library.impl(operator.name, hidden_from_dynamo(serve_or_copy), "Conjugate", with_keyset=True)


def hidden_from_dynamo(function: Callable[..., Any]) -> Callable[..., Any]:
    """It would compile a kernel when code that it skips calls torch. `compiler.disable` costs each call."""
    frames = torch._C._dynamo.eval_frame
    never = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    frames.set_code_exec_strategy(function.__code__, never)
    return function


def into_outputs(operator: Operator) -> Callable[..., Any]:
    """The `out` overload. It copies the results, unless the operator can write them in place."""
    if "out" in inspect.signature(operator.serve).parameters:
        return operator.serve
    schema = getattr(getattr(torch.ops.aten, operator.name), str(operator.out_overload))._schema
    names = [argument.name for argument in schema.arguments if argument.is_out]

    def serve(*arguments: Any, **keywords: Any) -> Tensor | tuple[Tensor, ...]:
        outputs = [keywords.pop(name) for name in names]
        results = operator.serve(*arguments, **keywords)
        pairs = list(zip(outputs, results if len(names) > 1 else [results], strict=True))
        for out, result in pairs:
            fits = out.shape == result.shape or out.numel() == 0
            require(fits and (out.dtype, out.device) == (result.dtype, result.device))
        for out, result in pairs:
            if out.shape != result.shape:
                out.resize_(result.shape).as_strided_(result.shape, result.stride())
            out.copy_(result)
        return tuple(outputs) if len(names) > 1 else outputs[0]

    return serve
