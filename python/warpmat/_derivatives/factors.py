"""Cholesky and LU."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    divide,
    divide_right,
    eye,
    half_lower,
    hermitian,
    library,
    namespace,
    product,
    resized,
    tril,
    triu,
)
from .rule import Rule, Tensors


@dataclass
class Cholesky(Rule):
    """dL = L Φ(L⁻¹ dA L⁻ᴴ), where Φ keeps the lower triangle and half the diagonal."""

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

    kept_results = (0, 1)
    factors: Tensor
    pivots: Tensor

    def unpacked(self) -> tuple[Tensor, Tensor, Tensor]:
        """No multiplier is divided by the last row's pivot, which may be zero. So that row is left out."""
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        m, n = self.factors.shape[-2:]
        if 0 < m <= n:
            upper = namespace(upper).where(eye(upper)[:, m - 1 : m] == 1, eye(upper), upper)
        return permutation, lower, upper

    def tangents(self, da: Tensor) -> Tensors:
        permutation, lower, upper = self.unpacked()
        f = divide_right(divide(lower, product(permutation.mT, da), upper=False), upper, upper=True)
        return (product(lower, tril(f, -1)) + product(triu(f), upper),)

    def gradients(self, g: Tensor) -> Tensors:
        permutation, lower, upper = self.unpacked()
        f = tril(product(adjoint(lower), g), -1) + triu(product(g, adjoint(upper)))
        return (
            product(
                permutation, divide_right(divide(adjoint(lower), f, upper=True), adjoint(upper), upper=False)
            ),
        )
