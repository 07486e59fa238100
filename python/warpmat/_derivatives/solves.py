"""Linear systems: A dX = dB − dA X, however A is given."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from .arrays import (
    Tensor,
    adjoint,
    hermitian,
    namespace,
    product,
    run,
    triangle_of,
    tril,
    triu,
)
from .factors import unpack_lu
from .rule import Rule, Tensors


class System(Rule, ABC):
    kept_inputs: ClassVar[tuple[int, ...]] = (0,)
    x: Tensor

    @abstractmethod
    def solve(self, b: Tensor, backward: bool) -> Tensor:
        """A⁻¹ B, or if `backward` A⁻ᴴ B."""

    def push(self, tangent: Tensor) -> Tensor:
        """dA, from the tangent of the first input."""
        return tangent

    def pull(self, gradient: Tensor) -> Tensor:
        """The adjoint of `push`."""
        return self.push(gradient)

    def tangents(self, *tangents: Tensor) -> Tensors:
        return (self.solve(tangents[-1] - product(self.push(tangents[0]), self.x), False),)

    def gradients(self, g: Tensor) -> Tensors:
        for_b = self.solve(g, True)
        for_a = self.pull(product(-for_b, adjoint(self.x))) if self.wanted[0] else None
        return for_a, *[None] * len(self.kept_inputs[1:]), for_b


@dataclass
class Solve(System):
    a: Tensor
    x: Tensor

    def solve(self, b: Tensor, backward: bool) -> Tensor:
        return run("solve", adjoint(self.a) if backward else self.a, b)


class SpdSolve(Solve):
    def solve(self, b: Tensor, backward: bool) -> Tensor:
        return run("spd_solve", self.a, b)

    def push(self, tangent: Tensor) -> Tensor:
        return hermitian(tangent)


@dataclass
class TriangularSolve(System):
    a: Tensor
    x: Tensor
    upper: bool
    unit: bool
    transposed: bool

    def solve(self, b: Tensor, backward: bool) -> Tensor:
        a = self.a.conj() if backward else self.a
        return run(
            "triangular_solve", a, b, upper=self.upper, unit=self.unit, transposed=self.transposed != backward
        )

    def push(self, tangent: Tensor) -> Tensor:
        triangle = triangle_of(tangent, self.upper, self.unit)
        return triangle.mT if self.transposed else triangle

    def pull(self, gradient: Tensor) -> Tensor:
        return triangle_of(gradient.mT if self.transposed else gradient, self.upper, self.unit)


@dataclass
class CholeskySolve(System):
    factor: Tensor
    x: Tensor
    upper: bool

    def as_lower(self, a: Tensor) -> Tensor:
        return tril(adjoint(a) if self.upper else a)

    def solve(self, b: Tensor, backward: bool) -> Tensor:
        return run("cholesky_solve", self.factor, b, upper=self.upper)

    def push(self, tangent: Tensor) -> Tensor:
        half = product(self.as_lower(tangent), adjoint(self.as_lower(self.factor)))
        return half + adjoint(half)

    def pull(self, gradient: Tensor) -> Tensor:
        lower = tril(product(gradient + adjoint(gradient), self.as_lower(self.factor)))
        return adjoint(lower) if self.upper else lower


@dataclass
class LuSolve(System):
    kept_inputs = (0, 1)
    factors: Tensor
    pivots: Tensor
    x: Tensor
    transposed: bool

    def solve(self, b: Tensor, backward: bool) -> Tensor:
        factors = self.factors.conj() if backward else self.factors
        return run("lu_solve", factors, self.pivots, b, transposed=self.transposed != backward)

    def push(self, tangent: Tensor) -> Tensor:
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        da = product(permutation, product(tril(tangent, -1), upper) + product(lower, triu(tangent)))
        return da.mT if self.transposed else da

    def pull(self, gradient: Tensor) -> Tensor:
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        permuted = product(permutation.mT, gradient.mT if self.transposed else gradient)
        return tril(product(permuted, adjoint(upper)), -1) + triu(product(adjoint(lower), permuted))


@dataclass
class TridiagonalSolve(Rule):
    kept_inputs = (0, 1, 2)
    is_transposable = False
    diagonal: Tensor
    below: Tensor
    above: Tensor
    x: Tensor

    def tangents(self, d_diagonal: Tensor, d_below: Tensor, d_above: Tensor, db: Tensor) -> Tensors:
        x, xp = self.x, namespace(self.x)
        zeros = xp.zeros_like(x[..., :1, :])
        earlier = xp.concatenate([zeros, d_below[..., None] * x[..., :-1, :]], -2)
        later = xp.concatenate([d_above[..., None] * x[..., 1:, :], zeros], -2)
        moved = d_diagonal[..., None] * x + earlier + later
        return (run("tridiagonal_solve", self.diagonal, self.below, self.above, db - moved),)

    def gradients(self, g: Tensor) -> Tensors:
        y = run("tridiagonal_solve", self.diagonal.conj(), self.above.conj(), self.below.conj(), g)
        x = -self.x.conj()
        bands = y * x, y[..., 1:, :] * x[..., :-1, :], y[..., :-1, :] * x[..., 1:, :]
        return *(band.sum(-1) for band in bands), y
