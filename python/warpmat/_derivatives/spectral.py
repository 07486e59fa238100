"""What follows from the decompositions. Unlike the vectors, it has a first derivative where values repeat."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    hermitian,
    namespace,
    product,
    run,
    run_all,
)
from .orthogonal import between, over_sums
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
        return (between(v, slopes * between(adjoint(v), hermitian(da), adjoint(v)), v),)

    gradients = tangents


@dataclass
class Polar(Rule):
    """P is Uᴴ A, and the map from dA to dU is its own adjoint."""

    kept_inputs, varying_results, option_count = (0,), 2, 1
    a: Tensor
    u: Tensor
    rotation: bool

    def turn(self, da: Tensor) -> Tensor:
        a, u = self.a, self.u
        m, n = a.shape[-2:]
        if m < n:
            return adjoint(Polar(adjoint(a), adjoint(u), self.rotation).turn(adjoint(da)))
        values, v, _ = run_all("eigh", hermitian(product(adjoint(u), a)), options=(False,))
        left, moved = product(u, v), product(da, v)
        inside = product(adjoint(left), moved)
        du = product(left, over_sums(inside - adjoint(inside), values))
        return product(
            du if m == n else du + (moved - product(left, inside)) / values[..., None, :], adjoint(v)
        )

    def tangents(self, da: Tensor) -> Tensors:
        du = self.turn(da)
        return du, hermitian(product(adjoint(du), self.a) + product(adjoint(self.u), da))

    def gradients(self, gu: Tensor, gp: Tensor) -> Tensors:
        return (self.turn(gu + product(self.a, hermitian(gp))) + product(self.u, hermitian(gp)),)


@dataclass
class Pinv(Rule):
    """Golub and Pereyra's formula, at a constant rank. No product is as large as the longer side squared."""

    kept_inputs, option_count = (0,), 2
    a: Tensor
    y: Tensor
    has_cutoff: bool
    cutoff: float

    def tall(self, a: Tensor) -> Tensor:
        return adjoint(a) if self.a.shape[-2] < self.a.shape[-1] else a

    def tangents(self, da: Tensor) -> Tensors:
        a, y, da = map(self.tall, (self.a, self.y, da))
        inner = product(y, da)
        beyond_range = product(product(y, adjoint(y)), adjoint(da) - product(product(adjoint(da), a), y))
        return (
            self.tall(
                product(adjoint(inner) - product(product(y, a), adjoint(inner)) - inner, y) + beyond_range
            ),
        )

    def gradients(self, g: Tensor) -> Tensors:
        a, y, g = map(self.tall, (self.a, self.y, g))
        inner = product(y, adjoint(g))
        beyond_range = product(adjoint(g) - product(a, inner), product(y, adjoint(y)))
        return (
            self.tall(
                product(adjoint(y), inner - product(inner, product(y, a)) - adjoint(inner)) + beyond_range
            ),
        )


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
        pulled, free = (
            product(adjoint(da), self.b - product(a, x)),
            product(adjoint(da), product(adjoint(y), x)),
        )
        return (free + product(y, db - product(da, x) + product(adjoint(y), pulled) - product(a, free)),)

    def gradients(self, g: Tensor) -> Tensors:
        a, x, y = self.a, self.x, self.pseudoinverse()
        gb, free = product(adjoint(y), g), g - product(y, product(a, g))
        through_residual = product(self.b - product(a, x), adjoint(product(y, gb)))
        return through_residual - product(gb, adjoint(x)) + product(product(adjoint(y), x), adjoint(free)), gb


@dataclass
class Lstsq(FullRankLstsq):
    option_count = 2
    has_cutoff: bool
    cutoff: float

    def pseudoinverse(self) -> Tensor:
        return run("pinv", self.a, options=(self.has_cutoff, self.cutoff))
