"""Reverse-mode differentiation of a trace. Tasks use their own rules, and the other steps those here."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from .._derivatives import RULES
from .._libraries.base import Shape
from .._options import Options
from .array import Traced
from .steps import is_inexact
from .symbolic import FUNCTIONS as xp
from .symbolic import along, padded, placed
from .trace import Step, Trace, Value

Gradients = Sequence[Traced | None]


def _choice(g: Traced, wins: Any, ties: Any) -> Traced:
    return xp.where(ties, 0.5 * g, xp.where(wins, g, 0))


def _of_base(g: Traced, _: Traced, a: Any, b: Any) -> Any:
    if isinstance(b, Traced):
        return xp.where(b == 0, 0, g * (b * a ** (b - 1)))
    return g * (b * a ** (b - 1)) if b else xp.zeros_like(g)


_SLOPES: dict[str, Sequence[Callable[..., Any] | None]] = {
    **{name: [lambda g, y, x: g] for name in ("positive", "conj", "real")},
    "negative": [lambda g, y, x: -g],
    "add": [lambda g, y, a, b: g] * 2,
    "subtract": [lambda g, y, a, b: g, lambda g, y, a, b: -g],
    "multiply": [lambda g, y, a, b: g * b, lambda g, y, a, b: g * a],
    "divide": [lambda g, y, a, b: g / b, lambda g, y, a, b: -g * (y / b)],
    "pow": [_of_base, lambda g, y, a, b: g * xp.where((a == 0) & (b >= 0), 0, y * xp.log(a))],
    "abs": [lambda g, y, x: g * xp.where(x == 0, g.trace.library.slope_of_abs_at_zero, xp.sign(x))],
    "square": [lambda g, y, x: g * (2 * x)],
    "sqrt": [lambda g, y, x: g / (2 * y)],
    "reciprocal": [lambda g, y, x: -g * y * y],
    "exp": [lambda g, y, x: g * y],
    "expm1": [lambda g, y, x: g * xp.exp(x)],
    "log": [lambda g, y, x: g / x],
    "log2": [lambda g, y, x: g / (x * math.log(2))],
    "log10": [lambda g, y, x: g / (x * math.log(10))],
    "log1p": [lambda g, y, x: g / (1 + x)],
    "logaddexp": [lambda g, y, a, b: g / (1 + xp.exp(b - a)), lambda g, y, a, b: g / (1 + xp.exp(a - b))],
    "sin": [lambda g, y, x: g * xp.cos(x)],
    "cos": [lambda g, y, x: -g * xp.sin(x)],
    "tan": [lambda g, y, x: g * (1 + y * y)],
    "asin": [lambda g, y, x: g / xp.sqrt((1 - x) * (1 + x))],
    "acos": [lambda g, y, x: -g / xp.sqrt((1 - x) * (1 + x))],
    "atan": [lambda g, y, x: g / (1 + x * x)],
    "atan2": [
        lambda g, y, a, b: g * (b / (r := xp.hypot(a, b)) / r),
        lambda g, y, a, b: -g * (a / (r := xp.hypot(a, b)) / r),
    ],
    "sinh": [lambda g, y, x: g * xp.cosh(x)],
    "cosh": [lambda g, y, x: g * xp.sinh(x)],
    "tanh": [lambda g, y, x: g * ((1 - y) * (1 + y))],
    "atanh": [lambda g, y, x: g / ((1 - x) * (1 + x))],
    "hypot": [lambda g, y, a, b: g * (a / y), lambda g, y, a, b: g * (b / y)],
    "maximum": [
        lambda g, y, a, b: _choice(g, ~(a < b), a == b),
        lambda g, y, a, b: _choice(g, ~(b < a), a == b),
    ],
    "minimum": [
        lambda g, y, a, b: _choice(g, ~(a > b), a == b),
        lambda g, y, a, b: _choice(g, ~(b > a), a == b),
    ],
    "where": [None, lambda g, y, c, a, b: xp.where(c, g, 0), lambda g, y, c, a, b: xp.where(c, 0, g)],
    **{name: [lambda g, y, x: xp.zeros_like(g)] for name in ("floor", "ceil", "round", "trunc", "sign")},
}
"""For each operand of a function, its gradient from the result's g, the result y and the operands."""


def _summed_to(g: Traced, shape: Shape) -> Traced:
    """Undoes the broadcasting within an item."""
    own = g.value.shape
    if len(own) > len(shape):
        g = g.sum(tuple(range(-len(own), -len(shape))))
    if axes := tuple(axis for axis in range(-min(len(own), len(shape)), 0) if own[axis] != shape[axis]):
        g = g.sum(axes, keepdims=True)
    return (
        g if len(own) >= len(shape) else g[..., *[None] * (len(shape) - len(own)), *[slice(None)] * len(own)]
    )


class _Backward:
    """Each method named for a kind of step gives its operands' gradients."""

    def __init__(self, trace: Trace, moving: frozenset[int]) -> None:
        self.trace, self.moving = trace, moving
        self.gradients: dict[int, Any] = {}
        """By step. A call has a table, by its results."""

    def moves(self, x: Any) -> bool:
        return isinstance(x, Value) and is_inexact(x.dtype) and not self.moving.isdisjoint(x.inputs)

    def add(self, x: Value, g: Traced | None) -> None:
        if g is not None and self.moves(x):
            g = _summed_to(g, x.shape)
            self.gradients[x.step] = self.gradients[x.step] + g if x.step in self.gradients else g

    def run(self) -> None:
        for step in self.trace.steps[::-1]:
            if step.kind and (g := self.gradients.pop(step.result.step, None)) is not None:
                pulled = getattr(self, step.kind[0])(step, g, *step.kind[1:])
                for x, own in zip(step.operands, pulled, strict=True):
                    self.add(x, own)

    def elementwise(self, step: Step, g: Traced, name: str) -> Gradients:
        operands = [Traced(x) if isinstance(x, Value) else float(x) for x in step.operands]
        return [
            slope(g, Traced(step.result), *operands) if slope and self.moves(x) else None
            for slope, x in zip(_SLOPES[name], step.operands, strict=True)
        ]

    def index(self, step: Step, g: Traced, parts: Sequence[Any]) -> Gradients:
        g = g[
            ...,
            *[
                0
                if part is None
                else part
                if part is ...
                else slice(None)
                if isinstance(part, slice)
                else None
                for part in parts
            ],
        ]
        shape = step.operands[0].shape
        for axis, part in enumerate((part for part in parts if part is not None), -len(shape)):
            chosen = range(shape[axis])[part]
            g = placed(
                g, axis, chosen if isinstance(chosen, range) else range(chosen, chosen + 1), shape[axis]
            )
        return [g]

    def swap(self, step: Step, g: Traced, first: int, second: int) -> Gradients:
        return [g.swapaxes(first, second)]

    def diagonal(self, step: Step, g: Traced, offset: int) -> Gradients:
        square = xp.where(xp.eye(g.shape[-1]) == 1, g[..., None], 0)
        return [padded(square, step.operands[0].shape, (max(-offset, 0), max(offset, 0)))]

    def sum(self, step: Step, g: Traced, axes: Sequence[int], keepdims: bool) -> Gradients:
        shape = step.operands[0].shape
        kept = (
            g
            if keepdims
            else g[..., *[None if axis in axes else slice(None) for axis in range(-len(shape), 0)]]
        )
        return [xp.broadcast_to(kept, shape)]

    def concat(self, step: Step, g: Traced, axis: int) -> Gradients:
        ends = [0, *accumulate(part.shape[axis] for part in step.operands)]
        return [along(g, axis, slice(*ends[k : k + 2])) for k in range(len(step.operands))]

    def triangle(self, step: Step, g: Traced, k: int, is_upper: bool) -> Gradients:
        return [(xp.triu if is_upper else xp.tril)(g, k)]

    def result(self, step: Step, g: Traced, index: int) -> Gradients:
        self.gradients.setdefault(step.operands[0].step, {})[index] = g
        return [None]

    def call(self, step: Step, given: Any, name: str, options: Options) -> Gradients:
        if isinstance(given, Traced):
            given, results = {0: given}, [Traced(step.result)]
        else:
            results = [
                Traced(own.result)
                for own in self.trace.steps[step.result.step + 1 :][:5]
                if own.kind[:1] == ("result",)
            ]
        kind = RULES[name]
        rule = kind.of(kind.kept([Traced(x) for x in step.operands], results), options)
        varying = range(kind.varying_results)
        rule.wanted, rule.given = (
            [self.moves(x) for x in step.operands],
            [index in given for index in varying],
        )
        if not any(rule.given):
            return [None] * len(step.operands)
        return rule.gradients(*(given[k] if k in given else xp.zeros_like(results[k]) for k in varying))


def pull_back(inputs: Sequence[Traced], pairs: Sequence[tuple[Traced, Traced]]) -> list[Traced | None]:
    """Each item's gradients for `inputs` of the active trace, from `pairs` of a result and its gradient."""
    backward = _Backward(inputs[0].trace, frozenset().union(*(x.value.inputs for x in inputs)))
    for result, g in pairs:
        backward.add(result.value, g)
    backward.run()
    return [backward.gradients.get(x.value.step) for x in inputs]
