"""warpmat's kernels under `torch.linalg` and small `bmm`, for programs and libraries that stay unchanged.

>>> import torch, warpmat
>>> with warpmat.torch.enable(devices=("cpu",)):
...     y = torch.linalg.inv(torch.eye(3).repeat(100, 1, 1))
>>> warpmat.torch.stats()["linalg_inv_ex"]
{'served': 1, 'declined': 0}
"""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from ._catalog import OPERATORS
from ._kernels import Counts, disagreement, install, keep_conjugates_lazy

__all__ = ["disable", "enable", "stats"]


@dataclass(frozen=True)
class _Settings:
    devices: tuple[str, ...] = ()
    always: bool = False


_settings = _Settings()
_library: torch.library.Library | None = None
_counts: dict[str, Counts] = {operator.name: {"served": 0, "declined": 0} for operator in OPERATORS}


@dataclass
class _Restorer(AbstractContextManager[None]):
    previous: _Settings

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _apply(self.previous)


def enable(devices: Sequence[str] = ("cuda",), *, always: bool = False) -> AbstractContextManager[None]:
    """Serves torch's calls on `devices`, "cuda" and "cpu", in all threads, backward passes included.

    It lasts until `disable`, or in a `with` until that ends. Calls that warpmat does not have, or would not
    win, go on to torch's own kernels; `always` serves the latter too, for tests. An operator that does not
    agree with this torch's on a few small matrices is left alone, with a warning. For that test, the first
    call starts CUDA on the current device. Call it while no other thread is running torch.
    """
    devices = (devices,) if isinstance(devices, str) else tuple(dict.fromkeys(devices))
    if not set(devices) <= {"cuda", "cpu"}:
        raise ValueError(f'enable: `devices` can hold "cuda" and "cpu", not {devices}')
    if "cuda" in devices and not torch.cuda.is_available():
        warnings.warn("warpmat leaves CUDA alone, as torch finds no GPU", stacklevel=2)
        devices = tuple(device for device in devices if device != "cuda")
    restorer = _Restorer(_settings)
    for reason in _apply(_Settings(devices, always)):
        warnings.warn(reason, stacklevel=2)
    for counts in _counts.values():
        counts.update(served=0, declined=0)
    return restorer


def disable() -> None:
    """Puts torch's own kernels back."""
    _apply(_Settings())


def stats() -> dict[str, dict[str, int]]:
    """For each operator's name, the calls `served` and `declined` since the last `enable`."""
    return {name: dict(counts) for name, counts in _counts.items()}


def _apply(settings: _Settings) -> list[str]:
    """Gives a reason for each operator that it leaves alone."""
    global _settings, _library
    if _library is not None:
        _library._destroy()
    _settings, _library = settings, torch.library.Library("aten", "IMPL")
    verdicts = {(op, device): disagreement(op, device) for device in settings.devices for op in OPERATORS}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for (operator, device), reason in verdicts.items():
            key, counts = device.upper(), _counts[operator.name]
            verdicts[operator, device] = reason or install(_library, operator, key, settings.always, counts)
    for operator in OPERATORS:
        if keys := [device.upper() for device in settings.devices if verdicts[operator, device] is None]:
            keep_conjugates_lazy(_library, operator, keys, settings.always, _counts[operator.name])
    return [
        f"warpmat leaves {operator.name} on {device} to torch {torch.__version__}, "
        f"as it could not confirm that they agree. {reason}"
        for (operator, device), reason in verdicts.items()
        if reason is not None
    ]
