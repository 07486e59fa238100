"""What the derivatives of every task have in common."""

from collections.abc import Sequence
from typing import Any, ClassVar

from .arrays import Tensor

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
