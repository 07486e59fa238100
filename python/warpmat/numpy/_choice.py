"""Where warpmat is the faster. `benchmarks/drop_in.py` times the CPU's limits."""

from typing import Any, NamedTuple

from ._fallback import is_cupy


class Range(NamedTuple):
    largest_real_on_cpu: int
    largest_complex_on_cpu: int
    fewest_rows_on_cpu: int
    """In the whole batch. With fewer, the cost of the call decides."""
    largest_on_gpu: int
    """Or half of it, for complex elements."""


RANGES = {
    "inv": Range(48, 48, 1024, 128),
    "solve": Range(8, 0, 16384, 128),
    "det": Range(32, 16, 2048, 128),
    "slogdet": Range(32, 16, 2048, 128),
    "cholesky": Range(8, 4, 2048, 128),
    "qr": Range(48, 32, 256, 128),
    "eigh": Range(48, 48, 256, 128),
    "eigvalsh": Range(48, 48, 512, 128),
    "svd": Range(24, 12, 256, 128),
    "svdvals": Range(24, 12, 256, 128),
    "pinv": Range(24, 16, 128, 128),
    "matmul": Range(3, 4, 16384, 32),
}

FILL_THE_LANES = 32
MANY_ON_GPU = 16
MOST_ELEMENTS_OF_SKINNY = 2**17


def wins(name: str, a: Any, *others: Any) -> bool:
    """`a` is a batch with elements. The `others` have as many rows, or for a product as `a` has columns."""
    limits, (rows, columns) = RANGES[name], a.shape[-2:]
    count, is_complex = a.size // (rows * columns), any(x.dtype.kind == "c" for x in (a, *others))
    shortest, longest = min(rows, columns), max(rows, columns, *(other.shape[-1] for other in others))
    if not is_cupy(a):
        is_enough = count >= FILL_THE_LANES and count * shortest >= limits.fewest_rows_on_cpu
        largest = limits.largest_complex_on_cpu if is_complex else limits.largest_real_on_cpu
        return is_enough and shortest > 1 and longest <= largest
    is_skinny = name != "matmul" and count >= MANY_ON_GPU and shortest * longest <= MOST_ELEMENTS_OF_SKINNY
    return (shortest if is_skinny else longest) <= limits.largest_on_gpu // (2 if is_complex else 1)
