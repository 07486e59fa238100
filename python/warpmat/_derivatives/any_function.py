"""The first two derivatives of V f(w) Vᴴ, from divided differences of the caller's own f.

V and w are constants here, so that what f reads from elsewhere gets its derivatives from the array library.
How the result changes with A is a separate term, whose value is zero.
"""

from collections.abc import Callable
from dataclasses import dataclass

from .arrays import (
    Tensor,
    between,
    epsilon,
    hermitian,
    in_basis,
    is_watched,
    largest,
    library,
    namespace,
)
from .power import second_order
from .rule import Formula, Tensors
from .undefined import rough_where


def change(a: Tensor, values: Tensor, v: Tensor, f: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
    """For A's constant `values` and vectors, where `images` is f of the values."""
    xp, first = namespace(a), library(a).derivative(f)
    w, y, dy, ddy = (
        x[..., None, :] for x in (values, images, first(values), library(a).derivative(first)(values))
    )
    gaps, middles = w - w.mT, w / 2 + w.mT / 2
    between_two = first(middles.reshape(*values.shape[:-1], values.shape[-1] ** 2)).reshape(gaps.shape)
    by_simpson, width = (dy + dy.mT + 4 * between_two) / 6, xp.where(gaps == 0, 1, gaps)
    quotient, root = (y - y.mT) / width, epsilon(w) ** 0.5
    # The quotient loses digits for close values. Simpson's rule on f' stands in where it cannot be worse.
    agrees = abs(by_simpson - quotient) <= 4 * epsilon(w) * (abs(y) + abs(y.mT)) / abs(width)
    has_converged = (abs(gaps) <= root * largest(w)) & (
        abs(by_simpson - between_two) <= root * abs(between_two)
    )
    slopes = xp.where((gaps == 0) | agrees | has_converged, by_simpson, quotient)
    return Change.apply(a, v, w, slopes, ddy)[0]


@dataclass
class Moved(Formula):
    """A less its present value, whatever that holds."""

    a: Tensor
    result: Tensor

    @staticmethod
    def compute(a: Tensor) -> Tensors:
        return (namespace(a).zeros_like(a),)

    def tangents(self, da: Tensor) -> Tensors:
        return (hermitian(da),)

    gradients = tangents


@dataclass
class Change(Formula):
    """With E for how A has moved, in the basis of V, it is V (`slopes` E + half the second derivative) Vᴴ."""

    a: Tensor
    v: Tensor
    w: Tensor
    slopes: Tensor
    bends: Tensor
    result: Tensor

    @staticmethod
    def compute(a: Tensor, *_: Tensor) -> Tensors:
        return (namespace(a).zeros_like(a),)

    def along(self, direction: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """In the basis of V: the direction, the derivative along it, and E if more derivatives may follow."""
        e = in_basis(self.v, hermitian(direction), self.v)
        if not is_watched(self.a, self.slopes):
            return e, self.slopes * e, None
        moved = in_basis(self.v, Moved.apply(self.a)[0], self.v)
        return e, self.slopes * e + Second.apply(moved, e, self.w, self.slopes, self.bends)[0], moved

    def tangents(self, da: Tensor, dv: Tensor, dw: Tensor, d_slopes: Tensor, _: Tensor) -> Tensors:
        _, inside, moved = self.along(da)
        return (between(self.v, inside if moved is None else inside + d_slopes * moved, self.v),)

    def gradients(self, g: Tensor) -> Tensors:
        e, inside, moved = self.along(g)
        for_slopes = None if moved is None else (moved.conj() * e).real
        return between(self.v, inside, self.v), None, None, for_slopes, None


@dataclass
class Second(Formula):
    """The second derivative along `moved`, which is zero, and E. Its own second derivative is NaN."""

    moved: Tensor
    e: Tensor
    w: Tensor
    slopes: Tensor
    bends: Tensor
    result: Tensor

    @staticmethod
    def compute(moved: Tensor, *_: Tensor) -> Tensors:
        return (namespace(moved).zeros_like(moved),)

    def curvatures(self, terms: slice) -> Tensor:
        """f[wᵢ, wₖ, wⱼ] for the k of `terms`, with the axes i, k and j."""
        xp, s = namespace(self.w), self.slopes
        (wi, wk, wj), bends = (
            [x.mT[..., None], x[..., terms, None], x[..., None, :]] for x in (self.w, self.bends)
        )
        ik, kj, ij = s[..., terms, None], s[..., None, terms, :], s[..., None, :]
        width, left, right = wi - wj + 0 * wk, ik, kj
        for other in ((wi - wk, ij, kj), (wk - wj, ik, ij)):
            is_wider = abs(other[0]) > abs(width)
            width, left, right = (
                xp.where(is_wider, *pair) for pair in zip(other, (width, left, right), strict=True)
            )
        series, is_equal = sum(bends) / 6, width == 0
        width = xp.where(is_equal, 1, width)
        quotient = (left - right) / width
        agrees = abs(series - quotient) <= epsilon(s) ** 0.75 * (abs(left) + abs(right)) / abs(width)
        return xp.where(is_equal | agrees, series, quotient)

    def tangents(self, direction: Tensor, *_: Tensor) -> Tensors:
        result = second_order(hermitian(direction), self.e, self.curvatures) + self.moved
        return (rough_where(namespace(result).ones_like(self.slopes) == 1, result),)

    def gradients(self, g: Tensor) -> Tensors:
        return *self.tangents(g), None, None, None, None
