"""What `enable` has asked for. The kernels stay registered, and each call reads this."""

import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    devices: tuple[str, ...] = ()
    always: bool = False
    redo_failures: bool = True


class _Thread(threading.local):
    is_in_stock = False
    """Torch's kernels call each other, and must then get torch's."""
    is_compiled = False
    """In a graph from our back end, calls are served with or without `enable`."""


settings = Settings()
thread = _Thread()
