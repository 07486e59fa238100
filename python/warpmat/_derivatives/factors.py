"""Factorisations and determinants."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    diagonal,
    divide,
    divide_right,
    eye,
    library,
    namespace,
    on_diagonal,
    product,
    resized,
    run,
    run_all,
    symmetric,
    tril,
    triu,
)
from .rule import Rule, Tensors


@dataclass
class Cholesky(Rule):
    """dL = L Φ(L⁻¹ dA L⁻ᵀ), where Φ keeps the lower triangle and half the diagonal."""

    option_count = 1
    factor: Tensor
    upper: bool

    def as_lower(self, a: Tensor) -> Tensor:
        return a.mT if self.upper else a

    def tangents(self, da: Tensor) -> Tensors:
        lower = self.as_lower(self.factor)
        inner = divide_right(divide(lower, symmetric(da), upper=False), lower.mT, upper=True)
        return (self.as_lower(product(lower, phi(inner))),)

    def gradients(self, g: Tensor) -> Tensors:
        lower = self.as_lower(self.factor)
        inner = phi(product(lower.mT, self.as_lower(g)))
        return (symmetric(divide_right(divide(lower.mT, inner, upper=True), lower, upper=False)),)


def phi(a: Tensor) -> Tensor:
    identity = eye(a)
    return a * (tril(1 - identity) + identity / 2)


def unpack_lu(factors: Tensor, pivots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """P, L and U with A = P L I U. Identities complete L and U to squares, and I has A's shape."""
    m, n = factors.shape[-2:]
    lower = resized(tril(factors, -1), m, m) + eye(factors, m)
    upper = resized(triu(factors), n, n) + (eye(factors, n) - resized(eye(factors, m), n, n))
    return library(factors).permutation(factors, pivots, m), lower, upper


@dataclass
class Lu(Rule):
    """With F = L⁻¹ Pᵀ dA U⁻¹, dL is L times F's strict lower triangle, and dU is the rest of F times U."""

    kept_results = 2
    factors: Tensor
    pivots: Tensor

    def tangents(self, da: Tensor) -> Tensors:
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        f = divide_right(divide(lower, product(permutation.mT, da), upper=False), upper, upper=True)
        return (product(lower, tril(f, -1)) + product(triu(f), upper),)

    def gradients(self, g: Tensor) -> Tensors:
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        f = tril(product(lower.mT, g), -1) + triu(product(g, upper.mT))
        return (product(permutation, divide_right(divide(lower.mT, f, upper=True), upper.mT, upper=False)),)


@dataclass
class LuDet(Rule):
    """It serves `Det`, whose factors have no zero on the diagonal."""

    kept_inputs = (0,)
    factors: Tensor
    det: Tensor

    def slopes(self) -> Tensor:
        return self.det[..., None] / diagonal(self.factors)

    def tangents(self, d_factors: Tensor, _: Tensor) -> Tensors:
        return ((self.slopes() * diagonal(d_factors)).sum(-1),)

    def gradients(self, g: Tensor) -> Tensors:
        return on_diagonal(g[..., None] * self.slopes()), None


@dataclass
class Det(Rule):
    kept_inputs, kept_results = (0,), 0
    a: Tensor

    def cofactors(self) -> Tensor:
        """det(A) A⁻ᵀ from one LU, so that a tiny pivot cancels. A zero one becomes tiny, and cancels too."""
        factors, pivots, _ = run_all("lu", self.a)
        xp, steps = namespace(factors), diagonal(library(factors).detached(factors))
        size = abs(steps).sum(-1)[..., None]
        tiny = xp.finfo(size.dtype).eps * xp.where(size == 0, 1, size)
        factors = factors + on_diagonal(xp.where(steps == 0, tiny, 0))
        inverse = run("lu_solve", factors, pivots, eye(factors), options=(True,))
        return run("lu_det", factors, pivots)[..., None, None] * inverse

    def tangents(self, da: Tensor) -> Tensors:
        return ((self.cofactors() * da).sum((-2, -1)),)

    def gradients(self, g: Tensor) -> Tensors:
        return (g[..., None, None] * self.cofactors(),)


@dataclass
class Slogdet(Rule):
    """The result's last axis holds the sign and the logarithm."""

    kept_inputs, kept_results = (0,), 0
    a: Tensor

    def tangents(self, da: Tensor) -> Tensors:
        trace = (run("inverse", self.a.mT) * da).sum((-2, -1))
        return (namespace(trace).stack([namespace(trace).zeros_like(trace), trace], -1),)

    def gradients(self, g: Tensor) -> Tensors:
        return (g[..., 1, None, None] * run("inverse", self.a.mT),)
