"""The kernels that were there before ours."""

from collections.abc import Callable
from typing import Any

import torch

from . import _switch
from ._catalog import Operator

Kernel = Callable[..., Any]

_INDICES, _REAL = ("info", "pivots"), ("eigenvalues", "S", "logabsdet", "residuals", "singular_values")
"""The names of the outputs whose type is not the first input's."""


def stock_kernels(operator: Operator, key: str) -> tuple[Kernel, Kernel | None]:
    """Those of the operator and of its `out` overload, for the dispatch `key`."""
    if operator.out_overload is None:
        return _saved(operator.name, key), None
    into, names = _saved(f"{operator.name}.{operator.out_overload}", key), operator.output_names()

    def through_outputs(*arguments: Any, **keywords: Any) -> Any:
        like = arguments[0]
        types = dict.fromkeys(_INDICES, torch.int32) | dict.fromkeys(_REAL, like.dtype.to_real())
        types["rank"] = torch.int64
        outputs = {name: like.new_empty(0, dtype=types.get(name)) for name in names}
        return into(*arguments, **keywords, **outputs)

    return _saved(operator.name, key, through_outputs), into


def _saved(name: str, key: str, successor: Kernel | None = None) -> Kernel:
    """A kernel that was registered from Python can be withdrawn, as torch's own of `bmm` is on request."""
    call = torch.library.get_kernel(f"aten::{name}", key).call_boxed
    keys, thread = torch.DispatchKeySet(getattr(torch.DispatchKey, key)), _switch.thread

    def stock(*arguments: Any, **keywords: Any) -> Any:
        was_in_stock, thread.is_in_stock = thread.is_in_stock, True
        try:
            return call(keys, *arguments, **keywords)
        except RuntimeError as error:
            if "has been invalidated" not in str(error):
                raise
            if successor is None:
                raise RuntimeError(
                    f"the kernel of aten::{name} that warpmat replaced has since been removed: "
                    "keep its library, or remove it before the first `enable`"
                ) from error
        finally:
            thread.is_in_stock = was_in_stock
        return successor(*arguments, **keywords)

    return stock
