"""Factorisations and determinants."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    converted,
    diagonal,
    divide,
    divide_right,
    eye,
    half_lower,
    hermitian,
    is_complex,
    library,
    namespace,
    on_diagonal,
    product,
    resized,
    run,
    run_all,
    tril,
    triu,
)
from .rule import Rule, Tensors


@dataclass
class Cholesky(Rule):
    """dL = L Φ(L⁻¹ dA L⁻ᴴ), where Φ keeps the lower triangle and half the diagonal."""

    option_count = 1
    factor: Tensor
    upper: bool

    def as_lower(self, a: Tensor) -> Tensor:
        return adjoint(a) if self.upper else a

    def tangents(self, da: Tensor) -> Tensors:
        lower = self.as_lower(self.factor)
        inner = divide_right(divide(lower, hermitian(da), upper=False), adjoint(lower), upper=True)
        return (self.as_lower(product(lower, half_lower(inner))),)

    def gradients(self, g: Tensor) -> Tensors:
        lower = self.as_lower(self.factor)
        inner = half_lower(product(adjoint(lower), self.as_lower(g)))
        return (hermitian(divide_right(divide(adjoint(lower), inner, upper=True), lower, upper=False)),)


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
        f = tril(product(adjoint(lower), g), -1) + triu(product(g, adjoint(upper)))
        return (
            product(
                permutation, divide_right(divide(adjoint(lower), f, upper=True), adjoint(upper), upper=False)
            ),
        )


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
        return on_diagonal(g[..., None] * self.slopes().conj()), None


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
        return (g[..., None, None] * self.cofactors().conj(),)


@dataclass
class Slogdet(Rule):
    """The last axis holds the sign and the logarithm, which move by i Im t and Re t for t = tr A⁻¹ dA."""

    kept_inputs, kept_results = (0,), 0
    a: Tensor

    def tangents(self, da: Tensor) -> Tensors:
        trace = (run("inverse", self.a.mT) * da).sum((-2, -1))
        xp, growth = namespace(trace), converted(trace.real, trace)
        turn = (trace - growth) * self.sign() if is_complex(trace) else xp.zeros_like(trace)
        return (xp.stack([turn, growth], -1),)

    def gradients(self, g: Tensor) -> Tensors:
        factor = g[..., 1].real
        if is_complex(g):
            factor = factor + 1j * (g[..., 0] * self.sign().conj()).imag
        return (factor[..., None, None] * run("inverse", adjoint(self.a)),)

    def sign(self) -> Tensor:
        return run("slogdet", self.a)[..., 0]
