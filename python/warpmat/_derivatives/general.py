"""General and generalised eigenproblems. In V's basis, dw is a diagonal and dV the rest over the gaps."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    anywhere,
    between,
    converted,
    detached,
    diagonal,
    dots,
    epsilon,
    eye,
    hermitian,
    in_basis,
    is_complex,
    largest,
    namespace,
    on_diagonal,
    product,
    run,
    run_all,
)
from .eigenpairs import is_used, refuse_phases, splits_a_tie
from .rule import Rule, Tensors
from .undefined import nan_where, undefined_where


class Gaps:
    """Between a row's `values`, which rounding has moved by up to `conditions` times ε of the largest."""

    def __init__(self, values: Tensor, conditions: Tensor | float = 1.0) -> None:
        xp, gaps = namespace(values), values - values.mT
        is_near = abs(gaps) <= 8 * epsilon(values) * largest(values) * conditions
        self.is_tied = is_near & (eye(values) == 0)
        self.is_repeated = xp.any(self.is_tied, -2)[..., None, :]
        self.reciprocals = xp.where(is_near, 0, 1 / xp.where(is_near, 1, gaps))


@dataclass
class GeneralisedEigh(Rule):
    kept_results, varying_results = (0, 1), 2
    is_transposable = False
    values: Tensor
    v: Tensor
    upper: bool

    def tangents(self, da: Tensor, db: Tensor) -> Tensors:
        values, v = self.values[..., None, :], self.v
        gaps, metric = Gaps(values), in_basis(v, hermitian(db), v)
        moved = in_basis(v, hermitian(da), v) - metric * values
        dv = product(v, gaps.reciprocals * moved - on_diagonal(diagonal(metric) / 2))
        return diagonal(moved).real, undefined_where(gaps.is_repeated, dv)

    def gradients(self, g_values: Tensor, gv: Tensor) -> Tensors:
        values, v = self.values[..., None, :], self.v
        gaps, projected = Gaps(values), product(adjoint(v), gv)
        is_undefined = splits_a_tie(values, g_values[..., None, :]) | anywhere(gaps.is_repeated & is_used(gv))
        moved = nan_where(is_undefined, gaps.reciprocals * projected + on_diagonal(g_values))
        if self.given[1] and is_complex(v):
            moved = refuse_phases("eigh", dots(v, gv).imag, projected, moved, self.may_wait)
        metric = -moved * values - on_diagonal(diagonal(projected) / 2)
        return tuple(hermitian(between(v, x, v)) for x in (moved, metric))


@dataclass
class GeneralisedEigenvalues(Rule):
    kept_inputs, kept_results = (0, 1), ()
    is_transposable = False
    a: Tensor
    b: Tensor
    upper: bool

    def whole(self) -> GeneralisedEigh:
        values, v, _ = run_all("generalised_eigh", self.a, self.b, upper=self.upper)
        rule = GeneralisedEigh(values, v, self.upper)
        rule.given = (True, False)
        return rule

    def tangents(self, da: Tensor, db: Tensor) -> Tensors:
        return self.whole().tangents(da, db)[:1]

    def gradients(self, g: Tensor) -> Tensors:
        rule = self.whole()
        return rule.gradients(g, namespace(g).zeros_like(rule.v))


class Eigenpairs:
    """A = V diag(w) V⁻¹. Each vector keeps the length 1, and its largest element stays real."""

    def __init__(self, a: Tensor, values: Tensor, v: Tensor) -> None:
        self.is_real, self.v, xp = not is_complex(a), v, namespace(v)
        self.inverse = run("inverse", v)
        # Each value's condition, as a column. The scales of A's rows do not count.
        rows = xp.amax(abs(v), (-1,))[..., None, :]
        self.conditions = detached((abs(self.inverse) * rows).sum(-1))[..., None]
        self.gaps = Gaps(values[..., None, :], xp.maximum(self.conditions, self.conditions.mT))
        self.is_defective = ~(largest(self.conditions) < epsilon(v) ** (-2 / 3))
        heights = xp.where(v.imag == 0, v.real, -1)
        is_anchor = heights == xp.amax(heights, (-2,))[..., None, :]
        is_anchor = is_anchor & (xp.cumsum(1 * is_anchor, -2) == 1)
        self.anchors = xp.where(is_anchor, 1 / xp.where(is_anchor, v.real, 1), 0)
        """One over each vector's largest element, in its place."""

    def push(self, da: Tensor) -> tuple[Tensor, Tensor]:
        v, is_repeated = self.v, self.gaps.is_repeated
        moved = nan_where(self.is_defective, product(self.inverse, product(converted(da, v), v)))
        free = product(v, self.gaps.reciprocals * moved)
        dv = free - v * (dots(v, free).real + 1j * dots(self.anchors, free.imag))
        return undefined_where(is_repeated[..., 0, :], diagonal(moved)), undefined_where(is_repeated, dv)

    def pull(self, g_values: Tensor, gv: Tensor) -> Tensor:
        v, gaps, g, turns = self.v, self.gaps, g_values[..., None, :], dots(self.v, gv)
        # Equal values that the loss weighs alike have a gradient, unless their vectors are nearly one.
        is_split = abs(g - g.mT) > epsilon(v) ** 0.5 * largest(g)
        is_fragile = (self.conditions > epsilon(v) ** -0.25) & (g != 0)
        is_undefined = anywhere(gaps.is_tied & (is_split | is_fragile | is_used(gv))) | self.is_defective
        free = gv - v * turns.real - 1j * self.anchors * turns.imag
        moved = gaps.reciprocals.conj() * product(adjoint(v), free) + on_diagonal(g_values)
        gradient = nan_where(is_undefined, product(adjoint(self.inverse), product(moved, adjoint(v))))
        return gradient.real if self.is_real else gradient


@dataclass
class Eig(Rule):
    kept_inputs, kept_results, varying_results = (0,), (0, 1), 2
    is_transposable = False
    a: Tensor
    values: Tensor
    v: Tensor

    def tangents(self, da: Tensor) -> Tensors:
        return Eigenpairs(self.a, self.values, self.v).push(da)

    def gradients(self, g_values: Tensor, gv: Tensor) -> Tensors:
        return (Eigenpairs(self.a, self.values, self.v).pull(g_values, gv),)


@dataclass
class Eigvals(Rule):
    kept_inputs = (0,)
    is_transposable = False
    a: Tensor
    values: Tensor

    def pairs(self) -> Eigenpairs:
        """`eig` gives the same values, unless it had to do without balancing. Their order can then differ."""
        values, v, _ = run_all("eig", self.a)
        xp, n = namespace(v), values.shape[-1]
        distances = abs(values[..., None] - self.values[..., None, :])
        is_nearest = distances == -xp.amax(-distances, (-2,))[..., None, :]
        is_same = ~anywhere((values != self.values)[..., None])
        order = converted(xp.where(is_same, eye(distances, n) == 1, is_nearest), v)
        return Eigenpairs(self.a, product(values[..., None, :], order)[..., 0, :], product(v, order))

    def tangents(self, da: Tensor) -> Tensors:
        return self.pairs().push(da)[:1]

    def gradients(self, g: Tensor) -> Tensors:
        pairs = self.pairs()
        return (pairs.pull(g, namespace(g).zeros_like(pairs.v)),)
