"""QR, with the signs that it has."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    divide_right,
    eye,
    half_lower,
    is_complex,
    namespace,
    product,
    resized,
    run_all,
    triu,
)
from .rule import Rule, Tensors
from .undefined import refuse_arbitrary_columns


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

    kept_results, varying_results = (0, 1), 2
    is_transposable = False
    q: Tensor
    r: Tensor
    complete: bool

    def reduced(self) -> tuple[Tensor, Tensor, int]:
        k = min(self.r.shape[-2:])
        return self.q[..., :k], self.r[..., :k, :], k

    def divisor(self) -> Tensor:
        """R's leading square. A real square Q's last column follows from the others, whatever R's is."""
        q, r, k = self.reduced()
        if k < q.shape[-2] or is_complex(q):
            return r[..., :k]
        return namespace(r).where(eye(q)[k - 1 :] == 1, eye(q), r[..., :k])

    def tangents(self, da: Tensor) -> Tensors:
        q, r, k = self.reduced()
        c = divide_right(resized(da, da.shape[-2], k), self.divisor(), upper=True)
        b = product(adjoint(q), c)
        spin = half_lower(b) - adjoint(half_lower(b))
        dr = triu(product(adjoint(q), da) - product(spin, r))
        dq = product(q, spin) if k == q.shape[-2] else c + product(q, spin - b)
        return complete_tangent(self.q, dq), resized(dr, *self.r.shape[-2:])

    def gradients(self, g_whole: Tensor, gr: Tensor) -> Tensors:
        q, r, k = self.reduced()
        gq, gr = reduce_gradient(self.q, g_whole, k), triu(resized(gr, k, gr.shape[-1]))
        along = product(adjoint(q), gq)
        m = along - product(gr, adjoint(r))
        spin = half_lower(m - adjoint(m))
        pulled = product(q, spin) if k == q.shape[-2] else gq + product(q, spin - along)
        leading = divide_right(pulled, adjoint(self.divisor()), upper=False)
        gradient = product(q, gr) + resized(leading, q.shape[-2], r.shape[-1])
        if self.q.shape[-1] > k:
            rest, g_rest = self.q[..., k:], g_whole[..., k:]
            gradient = refuse_arbitrary_columns("qr", rest, g_rest, gradient, self.may_wait)
        return (gradient,)


@dataclass
class QrR(Rule):
    kept_inputs, kept_results = (0,), ()
    a: Tensor

    def whole(self) -> Qr:
        q, r, _ = run_all("qr", self.a)
        return Qr(q, r, False)

    def tangents(self, da: Tensor) -> Tensors:
        return self.whole().tangents(da)[1:]

    def gradients(self, g: Tensor) -> Tensors:
        whole = self.whole()
        return whole.gradients(namespace(g).zeros_like(whole.q), g)
