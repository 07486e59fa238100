"""The polar decomposition, which is smooth where singular values repeat."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    anywhere,
    between,
    detached,
    eye,
    hermitian,
    in_basis,
    namespace,
    product,
    reciprocal,
    run,
    run_all,
)
from .rounding import rounding
from .rule import Formula, Rule, Tensors
from .undefined import nan_where


@dataclass
class Lyapunov(Formula):
    """X with P X + X P = C, given P's eigenvectors and the reciprocal sums of its eigenvalues."""

    p: Tensor
    v: Tensor
    weights: Tensor
    c: Tensor
    x: Tensor

    @staticmethod
    def compute(p: Tensor, v: Tensor, weights: Tensor, c: Tensor) -> Tensors:
        return (between(v, weights * in_basis(v, c, v), v),)

    def tangents(self, dp: Tensor, _: Tensor, __: Tensor, dc: Tensor) -> Tensors:
        return self.apply(self.p, self.v, self.weights, dc - product(dp, self.x) - product(self.x, dp))

    def gradients(self, g: Tensor) -> Tensors:
        (y,) = self.apply(self.p, self.v, self.weights, g)
        return -product(y, adjoint(self.x)) - product(adjoint(self.x), y), None, None, y


@dataclass
class Polar(Rule):
    """P is Uᴴ A, and the map from dA to dU is its own adjoint."""

    kept_inputs, varying_results = (0,), 2
    is_transposable = False
    a: Tensor
    u: Tensor
    rotation: bool

    def turn(self, da: Tensor) -> Tensor:
        a, u = self.a, self.u
        m, n = a.shape[-2:]
        if m < n:
            return adjoint(Polar(adjoint(a), adjoint(u), self.rotation).turn(adjoint(da)))
        p, inside = hermitian(product(adjoint(u), a)), product(adjoint(u), da)
        values, v, _ = run_all("eigh", detached(p))
        # An isometry jumps where a value is zero, and a rotation only where two add up to zero.
        first = int(self.rotation)
        values, noise = values[..., None, :], rounding(values[..., None, :], v)
        is_jump = (values + values[..., :1] <= noise + noise[..., :1])[..., first : first + 1]
        sums = values + values.mT
        weights = reciprocal(namespace(sums).where(eye(sums) == 1, 0, sums) if self.rotation else sums)
        du = product(u, Lyapunov.apply(p, v, weights, inside - adjoint(inside))[0])
        if m > n:
            du = du + product(da - product(u, inside), run("inverse", p))
        return nan_where(anywhere(is_jump), du)

    def tangents(self, da: Tensor) -> Tensors:
        du = self.turn(da)
        return du, hermitian(product(adjoint(du), self.a) + product(adjoint(self.u), da))

    def gradients(self, gu: Tensor, gp: Tensor) -> Tensors:
        if not self.given[1]:
            return (self.turn(gu),)
        return (self.turn(gu + product(self.a, hermitian(gp))) + product(self.u, hermitian(gp)),)
