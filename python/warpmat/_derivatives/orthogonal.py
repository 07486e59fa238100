"""QR, eigh and the SVD. Where values repeat, their vectors have no derivative, and get NaN or infinity."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    converted,
    diagonal,
    divide_right,
    eye,
    half_lower,
    hermitian,
    is_complex,
    namespace,
    on_diagonal,
    product,
    resized,
    run_all,
    triu,
)
from .rule import Rule, Tensors


def between(left: Tensor, a: Tensor, right: Tensor) -> Tensor:
    """L A Rᴴ."""
    return product(left, product(a, adjoint(right)))


def over(a: Tensor, divisors: Tensor) -> Tensor:
    """A quotient beside the diagonal, and zeros on it."""
    where, is_beside = namespace(a).where, eye(a) == 0
    return where(is_beside, a / where(is_beside, divisors, 1), 0)


def gaps(values: Tensor) -> Tensor:
    return values[..., None, :] - values[..., None]


def over_sums(a: Tensor, values: Tensor) -> Tensor:
    """For the skew part of `a`, whose diagonal is zero unless it is complex."""
    sums = values[..., None, :] + values[..., None]
    return a / sums if is_complex(a) else over(a, sums)


def complete_tangent(basis: Tensor, tangent: Tensor) -> Tensor:
    """The columns that complete a basis move as little as keeps them orthogonal to the others."""
    k = tangent.shape[-1]
    if basis.shape[-1] == k:
        return tangent
    return namespace(basis).concatenate(
        [tangent, -product(basis[..., :k], product(adjoint(tangent), basis[..., k:]))], -1
    )


def reduce_gradient(basis: Tensor, g: Tensor, k: int) -> Tensor:
    """The adjoint of `complete_tangent`."""
    if basis.shape[-1] == k:
        return g
    return g[..., :k] - product(basis[..., k:], product(adjoint(g[..., k:]), basis[..., :k]))


@dataclass
class Qr(Rule):
    """Qᴴ dQ is skew, and below the diagonal it is Qᴴ dA R⁻¹. A wide A counts by its leading square."""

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
        b = product(adjoint(q), c)
        spin = half_lower(b) - adjoint(half_lower(b))
        dr = triu(product(adjoint(q), da) - product(spin, r))
        return complete_tangent(self.q, c + product(q, spin - b)), resized(dr, *self.r.shape[-2:])

    def gradients(self, gq: Tensor, gr: Tensor) -> Tensors:
        q, r, k = self.reduced()
        gq, gr = reduce_gradient(self.q, gq, k), triu(resized(gr, k, gr.shape[-1]))
        along = product(adjoint(q), gq)
        m = along - product(gr, adjoint(r))
        leading = divide_right(
            gq + product(q, half_lower(m - adjoint(m)) - along), adjoint(r[..., :k]), upper=False
        )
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
    """With P = Vᴴ dA V, the values move by P's diagonal, and Vᴴ dV is the rest over the gaps."""

    kept_results, varying_results, option_count = 2, 2, 1
    values: Tensor
    v: Tensor
    upper: bool

    def tangents(self, da: Tensor) -> Tensors:
        p = between(adjoint(self.v), hermitian(da), adjoint(self.v))
        return diagonal(p).real, product(self.v, over(p, gaps(self.values)))

    def gradients(self, g_values: Tensor, gv: Tensor) -> Tensors:
        inner = converted(on_diagonal(g_values), self.v)
        if self.given[1]:
            inner = inner + hermitian(over(product(adjoint(self.v), gv), gaps(self.values)))
        return (between(self.v, inner, self.v),)


@dataclass
class Svd(Rule):
    """With P = Uᴴ dA V, its Hermitian part over the gaps turns U and V alike, and its skew part apart."""

    kept_results, varying_results, option_count = 3, 3, 1
    values: Tensor
    u: Tensor
    vh: Tensor
    complete: bool

    def reduced(self) -> tuple[Tensor, Tensor, int]:
        k = self.values.shape[-1]
        return self.u[..., :k], adjoint(self.vh)[..., :k], k

    def outside(self, basis: Tensor, a: Tensor) -> Tensor:
        """The part of `a` that `basis` does not span, over the values."""
        if basis.shape[-2] == basis.shape[-1]:
            return namespace(a).zeros_like(a)
        return (a - product(basis, product(adjoint(basis), a))) / self.values[..., None, :]

    def tangents(self, da: Tensor) -> Tensors:
        u, v, _ = self.reduced()
        p = product(adjoint(u), product(da, v))
        alike, apart = over(hermitian(p), gaps(self.values)), over_sums(p - hermitian(p), self.values)
        du = product(u, alike + apart) + self.outside(u, product(da, v))
        dv = product(v, alike - apart) + self.outside(v, product(adjoint(da), u))
        return (
            diagonal(p).real,
            complete_tangent(self.u, du),
            adjoint(complete_tangent(adjoint(self.vh), dv)),
        )

    def gradients(self, g_values: Tensor, gu: Tensor, gvh: Tensor) -> Tensors:
        u, v, k = self.reduced()
        if not any(self.given[1:]):
            return (product(u * g_values[..., None, :], adjoint(v)),)
        gu, gv = reduce_gradient(self.u, gu, k), reduce_gradient(adjoint(self.vh), adjoint(gvh), k)
        a, b = product(adjoint(u), gu), product(adjoint(v), gv)
        alike, apart = over(a + b, gaps(self.values)), over_sums(a - b, self.values)
        inner = on_diagonal(g_values) + hermitian(alike) + apart - hermitian(apart)
        return (
            product(product(u, inner) + self.outside(u, gu), adjoint(v))
            + product(u, adjoint(self.outside(v, gv))),
        )


@dataclass
class SingularValues(Rule):
    kept_inputs, kept_results = (0,), 0
    a: Tensor

    def vectors(self) -> tuple[Tensor, Tensor]:
        _, u, vh, _ = run_all("svd", self.a, options=(False,))
        return u, adjoint(vh)

    def tangents(self, da: Tensor) -> Tensors:
        u, v = self.vectors()
        return ((u.conj() * product(da, v)).sum(-2).real,)

    def gradients(self, g: Tensor) -> Tensors:
        u, v = self.vectors()
        return (product(u * g[..., None, :], adjoint(v)),)


@dataclass
class Eigenvalues(SingularValues):
    option_count = 1
    upper: bool

    def vectors(self) -> tuple[Tensor, Tensor]:
        v = run_all("eigh", self.a, options=(self.upper,))[1]
        return v, v
