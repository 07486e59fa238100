"""The back end for `torch.compile`. It fuses chains in autograd's graphs, and Inductor does the rest."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch._functorch import config as autograd_config
from torch._higher_order_ops.effects import _get_effect, _register_effectful_op
from torch._inductor import list_mode_options
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch._library.effects import EffectType
from torch.fx import GraphModule

from .. import _switch
from .regions import fuse_regions

reports: deque[str] = deque(maxlen=256)

_CHECK = "aten::_linalg_check_errors"


@contextmanager
def _checks_kept() -> Iterator[None]:
    """Torch 2.11 drops the check of `info` as dead code, so that a failed matrix would raise nothing."""
    effect = _get_effect(_CHECK)
    _register_effectful_op(_CHECK, EffectType.ORDERED)
    try:
        yield
    finally:
        _register_effectful_op(_CHECK, effect)


@_checks_kept()
def compile_graph(
    graph: GraphModule, inputs: Sequence[Any], mode: str | None, options: dict[str, Any] | None
) -> Any:
    # A check waits for the GPU, so it stays out of CUDA graphs.
    settings = {
        "custom_should_partition_ops": [_CHECK],
        **list_mode_options(mode or "default"),
        **(options or {}),
    }
    # A graph from that cache would name regions that this process has not made.
    with autograd_config.patch(enable_autograd_cache=False, enable_remote_autograd_cache=False):
        return compile_fx(graph, inputs, _compile_pass, settings)


@_checks_kept()
def _compile_pass(graph: GraphModule, inputs: Sequence[Any], **keywords: Any) -> Any:
    regions, report = fuse_regions(graph)
    reports.append(f"{'backward' if keywords.get('is_backward') else 'forward'} graph: {report}")
    compiled: Any = compile_fx_inner(graph, inputs, **keywords)
    if not hasattr(compiled, "current_callable"):  # The graph computes nothing.
        return compiled
    run = compiled.current_callable

    def served(arguments: list[torch.Tensor], regions: object = regions) -> Any:
        """It keeps its regions alive, and what is not in one runs as under `enable`."""
        was_compiled, _switch.thread.is_compiled = _switch.thread.is_compiled, True
        try:
            return run(arguments)
        finally:
            _switch.thread.is_compiled = was_compiled

    compiled.current_callable = served
    return compiled
