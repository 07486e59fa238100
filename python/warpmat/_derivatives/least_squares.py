"""The pseudoinverse and least squares, at a constant rank. No product has the longer side squared."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    between,
    detached,
    in_basis,
    largest,
    namespace,
    possibly,
    product,
    reciprocal,
    run,
    run_all,
)
from .rule import Formula, Rule, Tensors


def size_of(y: Tensor) -> Tensor:
    """Dividing by it keeps a product of two pseudoinverses in range."""
    size = largest(detached(y))
    return namespace(y).where(size == 0, 1, size)


def triple(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """A Bᴴ C, for three matrices of one shape."""
    if a.shape[-2] < a.shape[-1]:
        return product(product(a, adjoint(b)), c)
    return product(a, product(adjoint(b), c))


@dataclass
class GolubPereyra:
    """The derivative of Y = A⁺, where the singular values that count as zero are so."""

    a: Tensor
    y: Tensor

    def tall(self, a: Tensor) -> Tensor:
        return adjoint(a) if self.a.shape[-2] < self.a.shape[-1] else a

    def push(self, da: Tensor) -> Tensor:
        a, y, da = map(self.tall, (self.a, self.y, da))
        inner, size = product(y, da), size_of(y)
        outside = adjoint(da) - product(product(adjoint(da * size), a), y / size)
        beyond_range = product(product(y / size, adjoint(y)), outside * size)
        within = adjoint(inner) - product(product(y, a), adjoint(inner)) - inner
        return self.tall(product(within, y) + beyond_range)

    def pull(self, g: Tensor) -> Tensor:
        a, y, g = map(self.tall, (self.a, self.y, g))
        inner, size = product(y, adjoint(g)), size_of(y)
        beyond_range = product((adjoint(g) - product(a, inner)) * size, product(y / size, adjoint(y)))
        within = inner - product(inner, product(y, a)) - adjoint(inner)
        return self.tall(product(adjoint(y), within) + beyond_range)


@dataclass
class KnownPinv(Formula):
    """Gives A's pseudoinverse, which is at hand, its derivatives."""

    a: Tensor
    known: Tensor
    y: Tensor

    @staticmethod
    def compute(a: Tensor, known: Tensor) -> Tensors:
        return (1 * known,)

    def tangents(self, da: Tensor, _: Tensor) -> Tensors:
        return (GolubPereyra(self.a, self.y).push(da),)

    def gradients(self, g: Tensor) -> Tensors:
        return GolubPereyra(self.a, self.y).pull(g), None


@dataclass
class Coupling(Formula):
    """X with X − Y Xᴴ N − N Xᴴ Y = C, where Nᴴ is the part of A that a cutoff drops from Y = A⁺.

    `ratios` has each dropped singular value over each kept one, in the basis of A's `u` and `v`.
    """

    y: Tensor
    n: Tensor
    u: Tensor
    v: Tensor
    ratios: Tensor
    c: Tensor
    x: Tensor

    @staticmethod
    def compute(y: Tensor, n: Tensor, u: Tensor, v: Tensor, ratios: Tensor, c: Tensor) -> Tensors:
        inner = in_basis(v, c, u)
        return (c + between(v, (adjoint(inner) + ratios * inner) * (ratios / (1 - ratios**2)), u),)

    def solve(self, c: Tensor) -> Tensor:
        return self.apply(self.y, self.n, self.u, self.v, self.ratios, c)[0]

    def tangents(self, dy: Tensor, dn: Tensor, *others: Tensor) -> Tensors:
        pairs = (dy, self.n), (self.n, dy), (self.y, dn), (dn, self.y)
        return (self.solve(others[-1] + sum(triple(left, self.x, right) for left, right in pairs)),)

    def gradients(self, g: Tensor) -> Tensors:
        h = self.solve(g)
        for_y, for_n = (triple(h, other, self.x) + triple(self.x, other, h) for other in (self.n, self.y))
        return for_y, for_n, None, None, None, h


@dataclass
class Pinv(Rule):
    kept_inputs, kept_results = (0,), (0, 1)
    is_transposable = False
    a: Tensor
    y: Tensor
    rank: Tensor
    has_cutoff: bool
    cutoff: float

    def coupled(self, c: Tensor) -> Tensor:
        """Allows for the singular values that are dropped. Those below the default cutoff are rounding."""
        a, y = self.a, self.y
        if not (self.cutoff > 0 and possibly(self.rank < min(a.shape[-2:]))):
            return c
        values, u, vh, _ = run_all("svd", detached(a))
        xp = namespace(a)
        is_kept = xp.cumsum(xp.ones_like(values), -1) <= self.rank[..., None]
        ratios = (values * ~is_kept)[..., None] * reciprocal(values * is_kept)[..., None, :]
        dropped = adjoint(a - triple(a, adjoint(y), a))
        return Coupling.apply(y, dropped, u, adjoint(vh), ratios + ratios.mT, c)[0]

    def tangents(self, da: Tensor) -> Tensors:
        return (self.coupled(GolubPereyra(self.a, self.y).push(da)),)

    def gradients(self, g: Tensor) -> Tensors:
        return (GolubPereyra(self.a, self.y).pull(self.coupled(g)),)


@dataclass
class FullRankLstsq(Rule):
    """X is A⁺ B."""

    kept_inputs = (0, 1)
    a: Tensor
    b: Tensor
    x: Tensor

    def pseudoinverse(self) -> Tensor:
        return run("pinv", self.a, has_cutoff=True, cutoff=0.0)

    def tangents(self, da: Tensor, db: Tensor) -> Tensors:
        a, x, y = self.a, self.x, self.pseudoinverse()
        size = size_of(y)
        pulled = product(adjoint(y / size), product(adjoint(da), (self.b - product(a, x)) * size))
        free = product(adjoint(da), product(adjoint(y), x))
        return (free + product(y, db - product(da, x) + pulled - product(a, free)),)

    def gradients(self, g: Tensor) -> Tensors:
        a, x, y = self.a, self.x, self.pseudoinverse()
        gb, free, size = product(adjoint(y), g), g - product(y, product(a, g)), size_of(y)
        through_residual = product((self.b - product(a, x)) * size, adjoint(product(y / size, gb)))
        return through_residual - product(gb, adjoint(x)) + product(product(adjoint(y), x), adjoint(free)), gb


@dataclass
class Lstsq(FullRankLstsq):
    is_transposable = False
    has_cutoff: bool
    cutoff: float

    def whole(self) -> Pinv:
        y, rank, _ = run_all("pinv", self.a, has_cutoff=self.has_cutoff, cutoff=self.cutoff)
        return Pinv(self.a, y, rank, self.has_cutoff, self.cutoff)

    def pseudoinverse(self) -> Tensor:
        return self.whole().y

    def tangents(self, da: Tensor, db: Tensor) -> Tensors:
        if not self.cutoff > 0:
            return super().tangents(da, db)
        whole = self.whole()
        return (product(whole.tangents(da)[0], self.b) + product(whole.y, db),)

    def gradients(self, g: Tensor) -> Tensors:
        if not self.cutoff > 0:
            return super().gradients(g)
        whole = self.whole()
        return *whole.gradients(product(g, adjoint(self.b))), product(adjoint(whole.y), g)
