"""What the derivatives of every task have in common."""

from collections.abc import Sequence
from typing import Any, ClassVar

from torch import Tensor

from ..._libraries.base import Options
from ..._libraries.torch import library

Tensors = tuple[Tensor | None, ...]


class Rule:
    """A task's derivatives. A subclass is made from the tensors that it keeps, and then the options.

    `tangents` takes one for each input, and `gradients` one for each result that varies.
    """

    kept_inputs: ClassVar[tuple[int, ...]] = ()
    kept_results: ClassVar[int] = 1
    varying_results: ClassVar[int] = 1
    option_count: ClassVar[int] = 0

    wanted: Sequence[bool]
    """Whether each input needs its gradient."""
    given: Sequence[bool]
    """Whether each result has a gradient. Zeros stand in for the others."""

    tangents: Any
    gradients: Any


def run_all(name: str, *inputs: Tensor, options: Options = ()) -> tuple[Tensor, ...]:
    return library.run(name, inputs, options, None, False)


def run(name: str, *inputs: Tensor, options: Options = ()) -> Tensor:
    return run_all(name, *inputs, options=options)[0]


def product(a: Tensor, b: Tensor) -> Tensor:
    return run("matmul", a, b)


def divide(triangle: Tensor, b: Tensor, *, upper: bool, unit: bool = False) -> Tensor:
    """T⁻¹ B."""
    return run("triangular_solve", triangle, b, options=(upper, unit, False))


def divide_right(b: Tensor, triangle: Tensor, *, upper: bool, unit: bool = False) -> Tensor:
    """B T⁻¹."""
    return run("triangular_solve", triangle, b.mT, options=(upper, unit, True)).mT


def triangle_of(a: Tensor, upper: bool, unit: bool = False) -> Tensor:
    """The elements that a triangular task reads, and zeros."""
    return a.triu(int(unit)) if upper else a.tril(-int(unit))


def symmetric(a: Tensor) -> Tensor:
    """As in torch, a task that reads one triangle of a symmetric matrix is a function of that matrix."""
    return (a + a.mT) / 2
