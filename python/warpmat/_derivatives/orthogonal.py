"""QR, eigh and the SVD. Where values repeat, their vectors have no derivative, and get NaN or infinity."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    diagonal,
    divide_right,
    eye,
    namespace,
    on_diagonal,
    product,
    resized,
    run_all,
    symmetric,
    tril,
    triu,
)
from .rule import Rule, Tensors


def between(left: Tensor, a: Tensor, right: Tensor) -> Tensor:
    """L A Rᵀ."""
    return product(left, product(a, right.mT))


def over(a: Tensor, divisors: Tensor) -> Tensor:
    """A quotient beside the diagonal, and zeros on it."""
    where, is_beside = namespace(a).where, eye(a) == 0
    return where(is_beside, a / where(is_beside, divisors, 1), 0)


def gaps(values: Tensor) -> Tensor:
    return values[..., None, :] - values[..., None]


def sums(values: Tensor) -> Tensor:
    return values[..., None, :] + values[..., None]


def complete_tangent(basis: Tensor, tangent: Tensor) -> Tensor:
    """The columns that complete a basis move as little as keeps them orthogonal to the others."""
    k = tangent.shape[-1]
    if basis.shape[-1] == k:
        return tangent
    return namespace(basis).concatenate(
        [tangent, -product(basis[..., :k], product(tangent.mT, basis[..., k:]))], -1
    )


def reduce_gradient(basis: Tensor, g: Tensor, k: int) -> Tensor:
    """The adjoint of `complete_tangent`."""
    if basis.shape[-1] == k:
        return g
    return g[..., :k] - product(basis[..., k:], product(g[..., k:].mT, basis[..., :k]))


@dataclass
class Qr(Rule):
    """Qᵀ dQ is skew, and below the diagonal it is Qᵀ dA R⁻¹. A wide A counts by its leading square."""

    kept_results, varying_results, option_count = 2, 2, 1
    q: Tensor
    r: Tensor
    complete: bool

    def reduced(self) -> tuple[Tensor, Tensor, int]:
        k = min(self.r.shape[-2:])
        return self.q[..., :k], self.r[..., :k, :], k

    def tangents(self, da: Tensor) -> Tensors:
        q, r, k = self.reduced()
        c = divide_right(resized(da, da.shape[-2], k), r[..., :k], upper=True)
        b = product(q.mT, c)
        spin = tril(b, -1) - tril(b, -1).mT
        dr = triu(product(q.mT, da) - product(spin, r))
        return complete_tangent(self.q, c + product(q, spin - b)), resized(dr, *self.r.shape[-2:])

    def gradients(self, gq: Tensor, gr: Tensor) -> Tensors:
        q, r, k = self.reduced()
        gq, gr = reduce_gradient(self.q, gq, k), triu(resized(gr, k, gr.shape[-1]))
        along = product(q.mT, gq)
        m = along - product(gr, r.mT)
        leading = divide_right(gq + product(q, tril(m - m.mT, -1) - along), r[..., :k].mT, upper=False)
        return (product(q, gr) + resized(leading, q.shape[-2], r.shape[-1]),)


@dataclass
class QrR(Rule):
    kept_inputs, kept_results = (0,), 0
    a: Tensor

    def whole(self) -> Qr:
        q, r, _ = run_all("qr", self.a, options=(False,))
        return Qr(q, r, False)

    def tangents(self, da: Tensor) -> Tensors:
        return self.whole().tangents(da)[1:]

    def gradients(self, g: Tensor) -> Tensors:
        whole = self.whole()
        return whole.gradients(namespace(g).zeros_like(whole.q), g)


@dataclass
class Eigh(Rule):
    """With P = Vᵀ dA V, the values move by P's diagonal, and Vᵀ dV is the rest over the gaps."""

    kept_results, varying_results, option_count = 2, 2, 1
    values: Tensor
    v: Tensor
    upper: bool

    def tangents(self, da: Tensor) -> Tensors:
        p = between(self.v.mT, symmetric(da), self.v.mT)
        return diagonal(p), product(self.v, over(p, gaps(self.values)))

    def gradients(self, g_values: Tensor, gv: Tensor) -> Tensors:
        inner = on_diagonal(g_values)
        if self.given[1]:
            inner = inner + symmetric(over(product(self.v.mT, gv), gaps(self.values)))
        return (between(self.v, inner, self.v),)


@dataclass
class Svd(Rule):
    """With P = Uᵀ dA V, its symmetric part over the gaps turns U and V alike, and its skew part apart."""

    kept_results, varying_results, option_count = 3, 3, 1
    values: Tensor
    u: Tensor
    vh: Tensor
    complete: bool

    def reduced(self) -> tuple[Tensor, Tensor, int]:
        k = self.values.shape[-1]
        return self.u[..., :k], self.vh.mT[..., :k], k

    def outside(self, basis: Tensor, a: Tensor) -> Tensor:
        """The part of `a` that `basis` does not span, over the values."""
        if basis.shape[-2] == basis.shape[-1]:
            return namespace(a).zeros_like(a)
        return (a - product(basis, product(basis.mT, a))) / self.values[..., None, :]

    def tangents(self, da: Tensor) -> Tensors:
        u, v, _ = self.reduced()
        p = product(u.mT, product(da, v))
        alike, apart = over(symmetric(p), gaps(self.values)), over(p - symmetric(p), sums(self.values))
        du = product(u, alike + apart) + self.outside(u, product(da, v))
        dv = product(v, alike - apart) + self.outside(v, product(da.mT, u))
        return (
            diagonal(p),
            complete_tangent(self.u, du),
            complete_tangent(self.vh.mT, dv).mT,
        )

    def gradients(self, g_values: Tensor, gu: Tensor, gvh: Tensor) -> Tensors:
        u, v, k = self.reduced()
        if not any(self.given[1:]):
            return (product(u * g_values[..., None, :], v.mT),)
        gu, gv = reduce_gradient(self.u, gu, k), reduce_gradient(self.vh.mT, gvh.mT, k)
        a, b = product(u.mT, gu), product(v.mT, gv)
        alike, apart = over(a + b, gaps(self.values)), over(a - b, sums(self.values))
        inner = on_diagonal(g_values) + symmetric(alike) + apart - symmetric(apart)
        return (product(product(u, inner) + self.outside(u, gu), v.mT) + product(u, self.outside(v, gv).mT),)


@dataclass
class SingularValues(Rule):
    kept_inputs, kept_results = (0,), 0
    a: Tensor

    def vectors(self) -> tuple[Tensor, Tensor]:
        _, u, vh, _ = run_all("svd", self.a, options=(False,))
        return u, vh.mT

    def tangents(self, da: Tensor) -> Tensors:
        u, v = self.vectors()
        return ((u * product(da, v)).sum(-2),)

    def gradients(self, g: Tensor) -> Tensors:
        u, v = self.vectors()
        return (product(u * g[..., None, :], v.mT),)


@dataclass
class Eigenvalues(SingularValues):
    option_count = 1
    upper: bool

    def vectors(self) -> tuple[Tensor, Tensor]:
        v = run_all("eigh", self.a, options=(self.upper,))[1]
        return v, v
