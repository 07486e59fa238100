"""Puts an operator under torch's dispatcher, once it has been seen to agree with the kernel that is there.

It stays there: to remove a kernel would crash any thread that is running it.
"""

import inspect
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from . import _failures, _switch
from ._catalog import OPERATORS, Operator
from ._operators import Declined, require
from ._stock import Kernel, stock_kernels

Server = Callable[[bool, tuple[Any, ...], dict[str, Any]], Any]
"""It takes `redo_failures`, and a call's arguments and keywords."""

counts = {operator.name: {"served": 0, "declined": 0} for operator in OPERATORS}

_library = torch.library.Library("aten", "IMPL")
_servers: dict[Operator, dict[str, Server]] = defaultdict(dict)
"""Those that are installed, by device."""


@cache
def install(operator: Operator, device: str) -> str | None:
    """Gives a reason if the operator cannot stand in for this torch's, or its dispatcher does not take it."""
    try:
        _compare(operator, device)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            _register(operator, device)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _compare(operator: Operator, device: str) -> None:
    stock = getattr(torch.ops.aten, operator.name).default
    for arguments, keywords in operator.examples(torch.device(device)):
        ours = _failures.serve(operator, stock, False, arguments, keywords)
        theirs = stock(*arguments, **keywords)
        if operator.has_free_order:
            ours, theirs = _in_order(ours), _in_order(theirs)
        if operator.has_free_signs:
            ours, theirs = ([x.abs() for x in results] for results in (ours, theirs))
        torch.testing.assert_close(ours, theirs, check_stride=True)


def _in_order(results: Tensor | tuple[Tensor, ...]) -> list[Tensor]:
    """By the eigenvalues, in place, so that the strides stay."""
    values, *vectors = [results] if isinstance(results, Tensor) else results
    order = (values.real + values.imag / 2).argsort()
    moved = [x.copy_(x.take_along_dim(order.unsqueeze(-2), -1)) for x in vectors]
    return [values.copy_(values.take_along_dim(order, -1)), *moved]


def _register(operator: Operator, device: str) -> None:
    key = device.upper()
    stock, stock_into = stock_kernels(operator, key)

    def serve(redo_failures: bool, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return _failures.serve(operator, stock, redo_failures, arguments, keywords)

    kernels = {operator.name: _kernel(operator, device, serve, stock)}
    if stock_into is not None:
        name = f"{operator.name}.{operator.out_overload}"
        kernels[name] = _kernel(operator, device, _into_outputs(operator, serve), stock_into)
    _keep_conjugates_lazy(operator)
    for name, kernel in kernels.items():
        _library.impl(name, kernel, key, allow_override=True)
    _servers[operator][device] = serve


def _attempt(operator: Operator, serve: Server, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The results, or None if the call is declined."""
    settings = _switch.settings
    if arguments[0].dtype not in operator.dtypes or not (settings.always or operator.wins(arguments)):
        return None
    try:
        results = serve(settings.redo_failures, arguments, keywords)
    except Declined:
        return None
    counts[operator.name]["served"] += 1
    return results


def _is_on(device: str) -> bool:
    return (
        device in _switch.settings.devices or _switch.thread.is_compiled
    ) and not _switch.thread.is_in_stock


def _kernel(operator: Operator, device: str, serve: Server, stock: Kernel) -> Kernel:
    def serve_or_decline(*arguments: Any, **keywords: Any) -> Any:
        if _is_on(device):
            if (results := _attempt(operator, serve, arguments, keywords)) is not None:
                return results
            counts[operator.name]["declined"] += 1
        return stock(*arguments, **keywords)

    return _hidden_from_dynamo(serve_or_decline)


def _keep_conjugates_lazy(operator: Operator) -> None:
    """For most operators torch copies a conjugated view, before any device's kernel sees it."""
    name, conjugate = f"aten::{operator.name}", torch.DispatchKey.Conjugate
    if torch._C._dispatch_has_kernel_for_dispatch_key(name, conjugate):
        return
    copying, servers = torch.library.get_kernel(name, "Conjugate").call_boxed, _servers[operator]

    def serve_or_copy(pending: torch.DispatchKeySet, *arguments: Any, **keywords: Any) -> Any:
        device = pending.remove(conjugate).highestPriorityTypeId().name.lower()
        is_ours = device in servers and _is_on(device)
        results = _attempt(operator, servers[device], arguments, keywords) if is_ours else None
        return copying(pending, *arguments, **keywords) if results is None else results

    _library.impl(operator.name, _hidden_from_dynamo(serve_or_copy), "Conjugate", with_keyset=True)


def _hidden_from_dynamo(function: Kernel) -> Kernel:
    """It would compile a kernel when code that it skips calls torch. `compiler.disable` costs each call."""
    frames = torch._C._dynamo.eval_frame
    never = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    frames.set_code_exec_strategy(function.__code__, never)
    return function


def _into_outputs(operator: Operator, serve: Server) -> Server:
    """The `out` overload. It copies the results, unless the operator can write them in place."""
    if "out" in inspect.signature(operator.serve).parameters:
        return serve
    names = operator.output_names()

    def serve_into(
        redo_failures: bool, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Tensor | tuple[Tensor, ...]:
        outputs = [keywords[name] for name in names]
        options = {name: value for name, value in keywords.items() if name not in names}
        results = serve(redo_failures, arguments, options)
        pairs = list(zip(outputs, results if len(names) > 1 else [results], strict=True))
        for out, result in pairs:
            fits = out.shape == result.shape or out.numel() == 0
            require(fits and (out.dtype, out.device) == (result.dtype, result.device))
        for out, result in pairs:
            if out.shape != result.shape:
                out.resize_(result.shape).as_strided_(result.shape, result.stride())
            out.copy_(result)
        return tuple(outputs) if len(names) > 1 else outputs[0]

    return serve_into
