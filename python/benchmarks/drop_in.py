"""The speed of `warpmat.numpy` over `numpy.linalg` on the CPU, as a Markdown table.

Each function is timed on 1 MiB at some sizes, and then at the corners of the range that it serves.
The times are the processor's, so run it on one thread.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy

import warpmat.numpy
from warpmat.numpy._choice import FILL_THE_LANES, RANGES

ORDERS = (2, 3, 4, 8, 16, 32, 48)

# Each of these, with its last arguments, is served wherever another is.
DERIVED: dict[str, tuple[str, list[Any]]] = {
    "matrix_rank": ("svdvals", []),
    "cond": ("svdvals", []),
    "matrix_power": ("matmul", [5]),
}


def seconds(call: Callable[[], object], repeats: int) -> float:
    return timeit.timeit(call, number=repeats, timer=time.process_time) / repeats


def speed(name: str, count: int, n: int, dtype: Any) -> str:
    """By the best of seven rounds, taken in turns."""
    parts = numpy.random.default_rng(0).normal(size=(2, count, n, n))
    a = (parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)
    a = a @ a.conj().mT + numpy.eye(n, dtype=dtype) if name == "cholesky" else a
    others = (
        DERIVED[name][1] if name in DERIVED else {"solve": [a[..., :1].copy()], "matmul": [a]}.get(name, [])
    )
    calls = [partial(getattr(module, name), a, *others) for module in (numpy.linalg, warpmat.numpy)]
    repeats = 1 + int(0.002 / seconds(calls[0], 1))
    stock, ours = numpy.min([[seconds(call, repeats) for call in calls] for _ in range(7)], axis=0)
    return f"{stock / ours:.1f}x"


def row(name: str, dtype: Any) -> list[str]:
    limits = RANGES[DERIVED[name][0] if name in DERIVED else name]
    largest = limits.largest_complex_on_cpu if dtype.kind == "c" else limits.largest_real_on_cpu

    def cell(n: int, count: int) -> str:
        if not 2 <= n <= largest:
            return ""
        fewest = max(FILL_THE_LANES, -(-limits.fewest_rows_on_cpu // n))
        return speed(name, max(count, fewest), n, dtype)

    large = [cell(n, 2**20 // dtype.itemsize // n**2) for n in ORDERS]
    return [f"`{name}`", *large, cell(2, 0), cell(largest, 0)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dtype", choices=("float32", "float64", "complex64", "complex128"), default="float64"
    )
    element = numpy.dtype(parser.parse_args().dtype)
    print("| n =", *ORDERS, "Fewest, n = 2", "Fewest, largest n |", sep=" | ")
    print("|---|" + "--:|" * (len(ORDERS) + 2))
    for function in [*RANGES, *DERIVED]:
        print("|", " | ".join(row(function, element)), "|", flush=True)
