"""What the derivatives of every task have in common."""

from collections.abc import Sequence
from typing import Any, ClassVar

from .._options import Options
from .arrays import Tensor, library, namespace

Tensors = tuple[Tensor | None, ...]


class Rule:
    """A task's derivatives. A subclass is made from the tensors that it keeps, and the options that it names.

    `tangents` takes one for each input, and `gradients` one for each result that varies.
    """

    kept_inputs: ClassVar[tuple[int, ...]] = ()
    kept_results: ClassVar[tuple[int, ...]] = (0,)
    varying_results: ClassVar[int] = 1
    is_transposable: ClassVar[bool] = True
    """Whether the transpose of each step of `tangents` gives `gradients`. JAX then needs only the first."""

    wanted: Sequence[bool]
    """Whether each input needs its gradient."""
    given: Sequence[bool]
    """Whether each result has a gradient. Zeros stand in for the others."""
    may_wait = False
    """Whether the call was checked, so that its gradient may wait for the device in order to raise."""

    tangents: Any
    gradients: Any

    @classmethod
    def option_names(cls) -> list[str]:
        return [name for name in Options._fields if name in getattr(cls, "__dataclass_fields__", ())]

    @classmethod
    def own(cls, options: Options) -> dict[str, Any]:
        return {name: getattr(options, name) for name in cls.option_names()}

    @classmethod
    def of(cls, kept: Sequence[Tensor], options: Options) -> Any:
        return cls(*kept, **cls.own(options))

    @classmethod
    def kept(cls, inputs: Sequence[Tensor], results: Sequence[Tensor]) -> list[Tensor]:
        return [inputs[index] for index in cls.kept_inputs] + [results[index] for index in cls.kept_results]


class Formula(Rule):
    """A step of a rule that has a rule of its own, as it is smooth where the way to compute it is not.

    It keeps all its inputs and results. They are matrices, with the same leading axes.
    """

    is_transposable = False
    compute: Any

    @classmethod
    def kept(cls, inputs: Sequence[Tensor], results: Sequence[Tensor]) -> list[Tensor]:
        return [*inputs, *results]

    @classmethod
    def apply(cls, *inputs: Tensor, **options: Any) -> tuple[Tensor, ...]:
        if not library(inputs[0]).is_watched(inputs):
            return cls.compute(*inputs, **options)
        xp = namespace(inputs[0])
        batch = tuple(xp.broadcast_shapes(*(x.shape[:-2] for x in inputs)))
        spread = [x if x.shape[:-2] == batch else xp.broadcast_to(x, (*batch, *x.shape[-2:])) for x in inputs]
        return library(inputs[0]).formula(cls, Options(**options), spread)
