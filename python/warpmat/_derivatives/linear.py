"""Tasks that are linear in each input."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    half_lower,
    product,
    run,
)
from .rule import Rule, Tensors


@dataclass
class Matmul(Rule):
    kept_inputs, kept_results = (0, 1), ()
    a: Tensor
    b: Tensor

    def tangents(self, da: Tensor, db: Tensor) -> Tensors:
        return (product(da, self.b) + product(self.a, db),)

    def gradients(self, g: Tensor) -> Tensors:
        for_a, for_b = self.wanted
        return product(g, adjoint(self.b)) if for_a else None, product(adjoint(self.a), g) if for_b else None


class Pack(Rule):
    kept_results = ()

    def tangents(self, da: Tensor) -> Tensors:
        return (run("pack", da),)

    def gradients(self, g: Tensor) -> Tensors:
        return (run("unpack", g),)


@dataclass
class Unpack(Rule):
    kept_results = ()
    mirror: bool

    def tangents(self, da: Tensor) -> Tensors:
        return (run("unpack", da, mirror=self.mirror),)

    def gradients(self, g: Tensor) -> Tensors:
        return (run("pack", half_lower(g + adjoint(g)) if self.mirror else g),)
