"""Gives a failed matrix the result that stock torch gives it, by running torch's kernel on it."""

from collections.abc import Callable
from functools import cache
from threading import get_ident
from typing import Any

import torch
from torch import Tensor

from .._libraries.torch import can_wait, library
from . import _switch
from ._catalog import Operator
from ._operators import Outcome, require


def serve(
    operator: Operator,
    stock: Callable[..., Any],
    redo_failures: bool,
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    if operator.on_failure == "never":
        return operator.serve(*arguments, **keywords)
    first, checks = arguments[0], keywords.get("check_errors", False)
    may_wait = can_wait(first)
    require(may_wait or not (redo_failures or checks))
    if redo_failures and first.is_cuda:
        _rehearse(operator, stock, first.device, get_ident())

    outcome = operator.serve(*arguments, **keywords)
    results, status = outcome.results, outcome.status
    raises = may_wait and (checks or operator.on_failure == "raises")
    if status is not None and (redo_failures or raises):
        if library.has_failures(status):
            # torch's message has the matrix's place in the whole batch.
            require(not raises)
            _redo(outcome, stock, arguments, keywords)
    elif operator.on_failure == "info":
        # torch has no negative `info`, and only Cholesky's can stand for NaN.
        results[-1].abs_() if operator.name == "linalg_cholesky_ex" else results[-1].relu_()
    return results if len(results) > 1 else results[0]


def _redo(
    outcome: Outcome, stock: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> None:
    results, status, ranks, keeps_singular = outcome
    assert status is not None
    leading, failed = status.shape, (status < 0 if keeps_singular else status).nonzero()
    if len(failed) == 0:
        return
    # The factors of a shared matrix have no place of their own.
    require(leading and all(x.shape[: len(leading)] == leading for x in results if x.numel()))
    if len(failed) == 1 < status.numel():
        # On CUDA, a lone matrix would go to another routine, with another `info` for NaN.
        failed = failed.repeat(2, 1)
    places = failed.unbind(1)

    def gathered(x: Tensor, rank: int) -> Tensor:
        part = x.expand(*leading, *x.shape[-rank:])[places].resolve_conj()
        # The layout decides whether a determinant's factors are those of the transpose.
        return part.contiguous() if x.is_contiguous() or rank == 1 else part.mT.contiguous().mT

    parts = [gathered(x, ranks[i]) if isinstance(x, Tensor) else x for i, x in enumerate(arguments)]
    redone = stock(*parts, **keywords)
    for ours, theirs in zip(results, redone if len(results) > 1 else [redone], strict=True):
        if ours.numel():
            ours[places] = theirs


@cache
def _rehearse(operator: Operator, stock: Callable[..., Any], device: torch.device, thread: int) -> None:
    """A graph gets torch's kernel, which must by then have started cuBLAS and cuSOLVER on this thread."""
    # An example can take other operators to make.
    _switch.thread.is_in_stock = True
    try:
        for arguments, keywords in operator.examples(device):
            stock(*arguments, **keywords)
    finally:
        _switch.thread.is_in_stock = False
