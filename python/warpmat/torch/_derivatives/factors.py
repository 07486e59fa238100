"""Factorisations and determinants."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from .rule import Rule, Tensors, divide, divide_right, product, run, run_all, symmetric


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
    ones = torch.ones(a.shape[-2:], dtype=a.dtype, device=a.device)
    return a * (ones.tril() + ones.tril(-1)).div(2)


def unpack_lu(factors: Tensor, pivots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """P, L and U with A = P L I U. Identities complete L and U to squares, and I has A's shape."""
    m, n = factors.shape[-2:]
    identity = torch.eye(max(m, n), dtype=factors.dtype, device=factors.device)
    permutation = torch.lu_unpack(identity[:m, :n].expand(*pivots.shape[:-1], m, n), pivots, False)[0]
    lower = pad(factors.tril(-1), (0, m - n)) + identity[:m, :m]
    upper = pad(factors.triu(), (0, 0, 0, n - m)) + pad(identity[m:n, :n], (0, 0, min(m, n), 0))
    return permutation, lower, upper


@dataclass
class Lu(Rule):
    """With F = L⁻¹ Pᵀ dA U⁻¹, dL is L times F's strict lower triangle, and dU is the rest of F times U."""

    kept_results = 2
    factors: Tensor
    pivots: Tensor

    def tangents(self, da: Tensor) -> Tensors:
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        f = divide_right(divide(lower, product(permutation.mT, da), upper=False), upper, upper=True)
        return (product(lower, f.tril(-1)) + product(f.triu(), upper),)

    def gradients(self, g: Tensor) -> Tensors:
        permutation, lower, upper = unpack_lu(self.factors, self.pivots)
        f = product(lower.mT, g).tril(-1) + product(g, upper.mT).triu()
        return (product(permutation, divide_right(divide(lower.mT, f, upper=True), upper.mT, upper=False)),)


@dataclass
class LuDet(Rule):
    """It serves `Det`, whose factors have no zero on the diagonal."""

    kept_inputs = (0,)
    factors: Tensor
    det: Tensor

    def slopes(self) -> Tensor:
        return self.det[..., None] / self.factors.diagonal(0, -2, -1)

    def tangents(self, d_factors: Tensor, _: Tensor) -> Tensors:
        return ((self.slopes() * d_factors.diagonal(0, -2, -1)).sum(-1),)

    def gradients(self, g: Tensor) -> Tensors:
        return torch.diag_embed(g[..., None] * self.slopes()), None


@dataclass
class Det(Rule):
    kept_inputs, kept_results = (0,), 0
    a: Tensor

    def cofactors(self) -> Tensor:
        """det(A) A⁻ᵀ from one LU, so that a tiny pivot cancels. A zero one becomes tiny, and cancels too."""
        factors, pivots, _ = run_all("lu", self.a)
        diagonal = factors.detach().diagonal(0, -2, -1)
        size = diagonal.abs().sum(-1, keepdim=True)
        tiny = torch.finfo(size.dtype).eps * size.masked_fill(size == 0, 1)
        factors = factors + torch.diag_embed(tiny * (diagonal == 0))
        identity = torch.eye(factors.shape[-1], dtype=factors.dtype, device=factors.device)
        inverse = run("lu_solve", factors, pivots, identity, options=(True,))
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
        return (torch.stack([torch.zeros_like(trace), trace], -1),)

    def gradients(self, g: Tensor) -> Tensors:
        return (g[..., 1, None, None] * run("inverse", self.a.mT),)
