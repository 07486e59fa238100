"""warpmat's kernels under `torch.linalg` and small `bmm`, for programs and libraries that stay unchanged.

>>> import torch, warpmat
>>> with warpmat.torch.enable(devices=("cpu",)):
...     y = torch.linalg.inv(torch.eye(3).repeat(100, 1, 1))
>>> warpmat.torch.stats()["linalg_inv_ex"]
{'served': 1, 'declined': 0}
"""

import threading
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch

from . import _switch
from ._catalog import OPERATORS
from ._kernels import counts, install

__all__ = ["backend", "disable", "enable", "report", "stats"]

_installing = threading.Lock()


@dataclass
class _Restorer(AbstractContextManager[None]):
    previous: _switch.Settings

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _switch.settings = self.previous


def enable(
    devices: Sequence[str] = ("cuda",), *, always: bool = False, redo_failures: bool = True
) -> AbstractContextManager[None]:
    """Serves torch's calls on `devices`, "cuda" and "cpu", in all threads, backward passes included.

    It lasts until `disable`, or in a `with` until that ends. Calls that warpmat does not have, or would not
    win, go on to torch's own kernels; `always` serves the latter too, for tests.

    A matrix that fails, or holds NaN or infinity, is redone by torch. To find those, every call but a product
    waits for the GPU, and is left to torch in a CUDA graph. Without `redo_failures`, a call waits only where
    torch would, graphs are served, and such a matrix gives NaN.

    The first call for a device compares each operator with this torch's, which starts CUDA, and leaves one
    that differs alone, with a warning. Make it before other threads run torch. Later ones only set a flag.
    """
    devices = (devices,) if isinstance(devices, str) else tuple(dict.fromkeys(devices))
    if not set(devices) <= {"cuda", "cpu"}:
        raise ValueError(f'enable: `devices` can hold "cuda" and "cpu", not {devices}')
    if "cuda" in devices and not torch.cuda.is_available():
        warnings.warn("warpmat leaves CUDA alone, as torch finds no GPU", stacklevel=2)
        devices = tuple(device for device in devices if device != "cuda")
    _install(devices)
    for own in counts.values():
        own.update(served=0, declined=0)
    restorer = _Restorer(_switch.settings)
    _switch.settings = _switch.Settings(devices, always, redo_failures)
    return restorer


def _install(devices: Sequence[str]) -> None:
    with _installing:
        reasons = {(op.name, device): install(op, device) for device in devices for op in OPERATORS}
    for (name, device), reason in reasons.items():
        if reason is not None:
            warnings.warn(
                f"warpmat leaves {name} on {device} to torch {torch.__version__}, "
                f"as it could not confirm that they agree. {reason}",
                stacklevel=3,
            )


def disable() -> None:
    """Passes every call on to torch's own kernels."""
    _switch.settings = _switch.Settings()


def stats() -> dict[str, dict[str, int]]:
    """For each operator's name, the calls `served` and `declined` since the last `enable`."""
    return {name: dict(own) for name, own in counts.items()}


def backend(
    graph: torch.fx.GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """What `torch.compile(model, backend="warpmat")` calls. `mode` and `options` are Inductor's.

    It fuses chains of operators on a batch of small matrices, in the forward and the backward pass.
    Inductor compiles the rest, which runs as under `enable`. `report` says what was fused.
    """
    from ._compile import compile_graph

    devices = {x.device.type for x in inputs if isinstance(x, torch.Tensor)}
    _install(sorted(devices & {"cuda", "cpu"}))
    return compile_graph(graph, inputs, mode, options)


def report() -> str:
    """What the back end fused and left, in each graph since the last report. It is for people to read."""
    from ._compile import reports

    return "\n".join([reports.popleft() for _ in range(len(reports))])
