"""What the derivative rules need of a library, for traced arrays. So the rules are traced as they stand."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy

from .._libraries.base import Differentiable, Shape
from .._options import Options
from .array import Namespace, Traced
from .trace import Arrays, Trace, name_of


def along(x: Traced, axis: int, part: slice) -> Traced:
    """`axis` counts from the last."""
    return x[..., part, *[slice(None)] * (-1 - axis)]


def _listed(axes: int | Sequence[int]) -> Sequence[int]:
    return [axes] if isinstance(axes, int) else axes


class _Functions(Namespace):
    """With those that the rules and a replay call too, as NumPy spells them."""

    concatenate = Namespace.concat

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name.replace("arc", "a"))

    @property
    def linalg(self) -> Any:
        return SimpleNamespace(cross=self._cross)

    def _cross(self, a: Traced, b: Traced) -> Traced:
        return self.roll(a, -1, -1) * self.roll(b, 1, -1) - self.roll(a, 1, -1) * self.roll(b, -1, -1)

    def finfo(self, dtype: Any) -> Any:
        return numpy.finfo(name_of(dtype))

    def broadcast_to(self, x: Traced, shape: Sequence[Any]) -> Traced:
        own = tuple(shape[len(shape) - len(x.value.shape) :])
        return x if own == x.value.shape else x * self.ones(own)

    def any(self, mask: Traced, axes: Any) -> Traced:
        return (1.0 * mask).sum(axes) > 0

    def amax(self, x: Traced, axes: Sequence[int]) -> Traced:
        for axis in axes:
            while (n := x.shape[axis]) > 1:
                x = self.maximum(along(x, axis, slice((n + 1) // 2)), along(x, axis, slice(n // 2, n)))
        return x.sum(axes)

    def cumsum(self, x: Traced, axis: int) -> Traced:
        """Only for finite numbers."""
        n = x.shape[axis]
        sums = (
            (1.0 * x).swapaxes(axis, -1)[..., None, :]
            if len(x.value.shape) < 2
            else 1.0 * x.swapaxes(axis, -1)
        )
        sums = sums @ self.triu(self.ones((n, n)))
        return sums[..., 0, :] if len(x.value.shape) < 2 else sums.swapaxes(axis, -1)

    def roll(self, x: Traced, shift: int, axis: int) -> Traced:
        cut = -shift % x.shape[axis]
        return self.concat([along(x, axis, slice(cut, None)), along(x, axis, slice(cut))], axis) if cut else x

    def flip(self, x: Traced, axes: int | Sequence[int]) -> Traced:
        for axis in _listed(axes):
            x = along(x, axis, slice(None, None, -1))
        return x

    def nan_to_num(self, x: Traced, nan: float, posinf: float, neginf: float) -> Traced:
        assert nan == posinf == neginf
        return self.where(self.isfinite(x), x, nan)


FUNCTIONS = _Functions()


def placed(x: Traced, axis: int, positions: range, extent: int) -> Traced:
    """The inverse of a slice: `x` at those `positions` along an axis, and zeros between."""
    if positions.step < 0:
        x, positions = FUNCTIONS.flip(x, axis), positions[::-1]

    def zeros(length: int) -> list[Traced]:
        shape = list(x.value.shape)
        shape[axis] = length
        return (
            [FUNCTIONS.zeros_like(FUNCTIONS.broadcast_to(along(x, axis, slice(1)), shape))] if length else []
        )

    pieces, run = zeros(positions[0]), len(positions) if positions.step == 1 else 1
    for first in range(0, len(positions), run):
        pieces += [*zeros((positions.step - 1) * (first > 0)), along(x, axis, slice(first, first + run))]
    return FUNCTIONS.concat([*pieces, *zeros(extent - 1 - positions[-1])], axis)


def padded(x: Traced, shape: Shape, origin: Shape = (0, 0)) -> Traced:
    for axis in (-1, -2):
        x = placed(x, axis, range(origin[axis], origin[axis] + x.shape[axis]), shape[axis])
    return x


class Symbolic(Differentiable):
    """Only first derivatives are traced, so nothing watches what the rules compute."""

    namespace = FUNCTIONS

    def eye(self, like: Any, n: int) -> Any:
        return FUNCTIONS.eye(n)

    def resized(self, a: Any, rows: int, columns: int) -> Any:
        if 0 in a.value.shape:
            return FUNCTIONS.zeros((rows, columns), dtype=a.dtype)
        return padded(a[..., :rows, :columns], (rows, columns))

    def permutation(self, like: Any, pivots: Any, m: int) -> Any:
        places = FUNCTIONS.cumsum(FUNCTIONS.ones((m, 1)), -2)
        sources = places
        for k in reversed(range(pivots.shape[-1])):
            pivot = 1.0 * pivots[..., k, None, None]
            sources = FUNCTIONS.where(
                sources == k + 1, pivot, FUNCTIONS.where(sources == pivot, k + 1, sources)
            )
        return 1.0 * (places == sources.mT)

    def converted(self, a: Any, like: Any) -> Any:
        return FUNCTIONS.astype(a, like.dtype)

    def detached(self, a: Any) -> Any:
        return a

    def is_watched(self, arrays: Sequence[Any]) -> bool:
        return False

    def can_read(self, a: Any, *, wait: bool) -> bool:
        return False

    def formula(self, rule: Any, options: Options, inputs: Sequence[Any]) -> tuple[Any, ...]:
        return rule.compute(*inputs, **rule.own(options))


Traced.library = Symbolic()


class TracedArrays(Arrays):
    """Replays one trace into another."""

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace.library, None)
        self.xp = FUNCTIONS

    def create(self, function: str, dtype: str, *arguments: Any) -> Any:
        return getattr(FUNCTIONS, function)(*arguments, dtype=dtype)

    def converted(self, array: Any, dtype: Any) -> Any:
        return FUNCTIONS.astype(array, dtype)
