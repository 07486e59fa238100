"""Inverses: dY = −Y dA Y, which like its adjoint is one fused kernel."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    hermitian,
    product,
    run,
    triangle_of,
)
from .rule import Rule, Tensors


@dataclass
class Inverse(Rule):
    y: Tensor

    def part(self, a: Tensor) -> Tensor:
        """The projection on the matrices that the task takes."""
        return a

    def tangents(self, da: Tensor) -> Tensors:
        return (run("inverse_gradient", adjoint(self.y), self.part(da)),)

    def gradients(self, g: Tensor) -> Tensors:
        return (self.part(run("inverse_gradient", self.y, g)),)


class SpdInverse(Inverse):
    def part(self, a: Tensor) -> Tensor:
        return hermitian(a)


@dataclass
class TriangularInverse(Inverse):
    upper: bool
    unit: bool

    def part(self, a: Tensor) -> Tensor:
        return triangle_of(a, self.upper, self.unit)


@dataclass
class InverseGradient(Rule):
    kept_inputs, kept_results = (0, 1), ()
    y: Tensor
    g: Tensor

    def tangents(self, dy: Tensor, dg: Tensor) -> Tensors:
        y, g = self.y, self.g
        through_y = product(adjoint(dy), product(g, adjoint(y))) + product(
            adjoint(y), product(g, adjoint(dy))
        )
        return (run("inverse_gradient", y, dg) - through_y,)

    def gradients(self, h: Tensor) -> Tensors:
        y, g = self.y, self.g
        for_y = (
            -product(g, product(adjoint(y), adjoint(h))) - product(adjoint(h), product(adjoint(y), g))
            if self.wanted[0]
            else None
        )
        return for_y, run("inverse_gradient", adjoint(y), h)
