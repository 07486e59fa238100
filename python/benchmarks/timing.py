"""Times calls back to back, so that the slower of the host and the GPU decides."""

import json
import statistics
import time
from collections.abc import Callable

import torch


def microseconds(call: Callable[[], object], device: str, seconds: float = 0.005, rounds: int = 5) -> float:
    """The median over some rounds, each of as many calls as fill `seconds`."""

    def round_of(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    round_of(2)
    calls = max(1, int(seconds / round_of(1)))
    return round(1e6 * statistics.median(round_of(calls) for _ in range(rounds)), 1)


def report(**record: object) -> None:
    print(json.dumps(record), flush=True)
