from collections.abc import Sequence
from typing import Any

from ._libraries.base import Library

__version__: str

def run(
    library: Library,
    name: str,
    options: Sequence[float],
    inputs: Sequence[Any],
    out: Any = None,
    by_columns: int = 0,
    with_status: bool = True,
) -> tuple[Any, ...]: ...
def shapes(
    name: str, options: Sequence[float], shapes: Sequence[Sequence[int]]
) -> list[tuple[list[int], bool]]: ...
def operands(name: str, options: Sequence[float]) -> list[tuple[str, int]]: ...
def result_count(name: str, options: Sequence[float]) -> int: ...
def check(library: Library, info: Any) -> None: ...
def mixed_table(sizes: Sequence[int]) -> tuple[bytes, list[int]]: ...
def inverse_mixed(library: Library, a: Any, table: Any, counts: Sequence[int]) -> tuple[Any, Any]: ...
