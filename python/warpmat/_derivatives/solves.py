"""Linear systems: A dX = dB − dA X, however A is given."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from .arrays import (
    Tensor,
    product,
    run,
    symmetric,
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
    def solve(self, b: Tensor, transposed: bool) -> Tensor: ...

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
        for_a = self.pull(product(-for_b, self.x.mT)) if self.wanted[0] else None
        return for_a, *[None] * len(self.kept_inputs[1:]), for_b


@dataclass
class Solve(System):
    a: Tensor
    x: Tensor

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        return run("solve", self.a.mT if transposed else self.a, b)


class SpdSolve(Solve):
    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        return run("spd_solve", self.a, b)

    def push(self, tangent: Tensor) -> Tensor:
        return symmetric(tangent)


@dataclass
class TriangularSolve(System):
    option_count = 3
    a: Tensor
    x: Tensor
    upper: bool
    unit: bool
    transposed: bool

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        return run(
            "triangular_solve", self.a, b, options=(self.upper, self.unit, self.transposed != transposed)
        )

    def push(self, tangent: Tensor) -> Tensor:
        triangle = triangle_of(tangent, self.upper, self.unit)
        return triangle.mT if self.transposed else triangle

    def pull(self, gradient: Tensor) -> Tensor:
        return triangle_of(gradient.mT if self.transposed else gradient, self.upper, self.unit)


@dataclass
class CholeskySolve(System):
    option_count = 1
    factor: Tensor
    x: Tensor
    upper: bool

    def as_lower(self, a: Tensor) -> Tensor:
        return tril(a.mT if self.upper else a)

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        return run("cholesky_solve", self.factor, b, options=(self.upper,))

    def push(self, tangent: Tensor) -> Tensor:
        half = product(self.as_lower(tangent), self.as_lower(self.factor).mT)
        return half + half.mT

    def pull(self, gradient: Tensor) -> Tensor:
        lower = tril(product(gradient + gradient.mT, self.as_lower(self.factor)))
        return lower.mT if self.upper else lower


@dataclass
class LuSolve(System):
    kept_inputs, option_count = (0, 1), 1
    factors: Tensor
    pivots: Tensor
    x: Tensor
    transposed: bool

    def solve(self, b: Tensor, transposed: bool) -> Tensor:
        return run("lu_solve", self.factors, self.pivots, b, options=(self.transposed != transposed,))

    def push(self, tangent: Tensor) -> Tensor:
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        da = product(permutation, product(tril(tangent, -1), upper) + product(lower, triu(tangent)))
        return da.mT if self.transposed else da

    def pull(self, gradient: Tensor) -> Tensor:
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        permuted = product(permutation.mT, gradient.mT if self.transposed else gradient)
        return tril(product(permuted, upper.mT), -1) + triu(product(lower.mT, permuted))
