"""What follows from the decompositions. Unlike the vectors, it has a first derivative where values repeat."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    namespace,
    product,
    run,
    run_all,
    symmetric,
)
from .orthogonal import between, over, sums
from .rule import Rule, Tensors


@dataclass
class Power(Rule):
    """In the basis of the eigenvectors, each element moves by a divided difference of two eigenvalues."""

    kept_inputs, kept_results, option_count = (0,), 0, 2
    a: Tensor
    upper: bool
    exponent: float

    def tangents(self, da: Tensor) -> Tensors:
        values, v, _ = run_all("eigh", self.a, options=(self.upper,))
        xp = namespace(values)
        values = xp.clip(values, xp.finfo(values.dtype).tiny, None)
        rows, columns = values[..., None], values[..., None, :]
        high, low = xp.maximum(rows, columns), xp.minimum(rows, columns)
        # From the ratio's logarithm, close values lose no digits.
        logarithm = xp.log(low / high)
        apart = xp.where(logarithm == 0, -1, logarithm)
        ratio = xp.where(logarithm == 0, self.exponent, xp.expm1(self.exponent * apart) / xp.expm1(apart))
        slopes = high ** (self.exponent - 1) * ratio
        return (between(v, slopes * between(v.mT, symmetric(da), v.mT), v),)

    gradients = tangents


@dataclass
class Polar(Rule):
    """P is Uᵀ A, and the map from dA to dU is its own adjoint."""

    kept_inputs, varying_results, option_count = (0,), 2, 1
    a: Tensor
    u: Tensor
    rotation: bool

    def turn(self, da: Tensor) -> Tensor:
        a, u = self.a, self.u
        m, n = a.shape[-2:]
        if m < n:
            return Polar(a.mT, u.mT, self.rotation).turn(da.mT).mT
        values, v, _ = run_all("eigh", symmetric(product(u.mT, a)), options=(False,))
        left, moved = product(u, v), product(da, v)
        inside = product(left.mT, moved)
        du = product(left, over(inside - inside.mT, sums(values)))
        return product(du if m == n else du + (moved - product(left, inside)) / values[..., None, :], v.mT)

    def tangents(self, da: Tensor) -> Tensors:
        du = self.turn(da)
        return du, symmetric(product(du.mT, self.a) + product(self.u.mT, da))

    def gradients(self, gu: Tensor, gp: Tensor) -> Tensors:
        return (self.turn(gu + product(self.a, symmetric(gp))) + product(self.u, symmetric(gp)),)


@dataclass
class Pinv(Rule):
    """Golub and Pereyra's formula, at a constant rank. No product is as large as the longer side squared."""

    kept_inputs, option_count = (0,), 2
    a: Tensor
    y: Tensor
    has_cutoff: bool
    cutoff: float

    def tall(self, a: Tensor) -> Tensor:
        return a.mT if self.a.shape[-2] < self.a.shape[-1] else a

    def tangents(self, da: Tensor) -> Tensors:
        a, y, da = map(self.tall, (self.a, self.y, da))
        inner = product(y, da)
        beyond_range = product(product(y, y.mT), da.mT - product(product(da.mT, a), y))
        return (self.tall(product(inner.mT - product(product(y, a), inner.mT) - inner, y) + beyond_range),)

    def gradients(self, g: Tensor) -> Tensors:
        a, y, g = map(self.tall, (self.a, self.y, g))
        inner = product(y, g.mT)
        beyond_range = product(g.mT - product(a, inner), product(y, y.mT))
        return (self.tall(product(y.mT, inner - product(inner, product(y, a)) - inner.mT) + beyond_range),)


@dataclass
class FullRankLstsq(Rule):
    """X is A⁺ B."""

    kept_inputs = (0, 1)
    a: Tensor
    b: Tensor
    x: Tensor

    def pseudoinverse(self) -> Tensor:
        return run("pinv", self.a, options=(True, 0))

    def tangents(self, da: Tensor, db: Tensor) -> Tensors:
        a, x, y = self.a, self.x, self.pseudoinverse()
        pulled, free = product(da.mT, self.b - product(a, x)), product(da.mT, product(y.mT, x))
        return (free + product(y, db - product(da, x) + product(y.mT, pulled) - product(a, free)),)

    def gradients(self, g: Tensor) -> Tensors:
        a, x, y = self.a, self.x, self.pseudoinverse()
        gb, free = product(y.mT, g), g - product(y, product(a, g))
        through_residual = product(self.b - product(a, x), product(y, gb).mT)
        return through_residual - product(gb, x.mT) + product(product(y.mT, x), free.mT), gb


@dataclass
class Lstsq(FullRankLstsq):
    option_count = 2
    has_cutoff: bool
    cutoff: float

    def pseudoinverse(self) -> Tensor:
        return run("pinv", self.a, options=(self.has_cutoff, self.cutoff))
