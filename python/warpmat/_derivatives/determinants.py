"""Determinants, whose derivatives need no inverse to exist."""

from dataclasses import dataclass

from .arrays import (
    Tensor,
    adjoint,
    anywhere,
    between,
    converted,
    detached,
    diagonal,
    divide,
    eye,
    in_basis,
    is_complex,
    namespace,
    on_diagonal,
    possibly,
    product,
    run,
    run_all,
    triu,
)
from .rule import Formula, Rule, Tensors
from .undefined import rough_where


def signed_product(steps: Tensor, pivots: Tensor) -> Tensor:
    """That of a column, with the sign of the pivots' permutation. Nothing overflows on the way."""
    diagonals = namespace(steps).broadcast_to(steps, (*steps.shape[:-1], steps.shape[-2]))
    return run("lu_det", diagonals, pivots)[..., None, None]


def singular_cofactors(factors: Tensor, pivots: Tensor, is_zero: Tensor, root: Tensor) -> Tensor:
    """They are the outer product of two null vectors, which U's first and last zero pivots give.

    `root` guesses the root of their size, which keeps each factor in range.
    """
    xp = namespace(factors)
    counts, least = xp.cumsum(is_zero, -2), float(xp.finfo(root.dtype).tiny) ** 0.5
    root = xp.clip(root, least, 1 / least)
    first, last = (converted(is_zero & (counts == count), factors) for count in (1, counts[..., -1:, :]))
    # The minor without that row and column. The other zeros never reach the vectors.
    minor = run("det", triu(factors) + last / root * first.mT)[..., None, None]
    regular = factors + is_zero * eye(factors)
    left, right = run("lu_solve", regular, pivots, last, transposed=True), divide(regular, first, upper=True)
    return (signed_product(xp.ones_like(first), pivots) * minor * left) * (root * right.mT)


def products_without_two(given: Tensor) -> Tensor:
    """For each two of a row of values, the product of the others. The diagonal is zero."""
    xp, is_zero = namespace(given), given == 0
    values = xp.where(is_zero, 1, given)
    # These powers of two keep each partial product of the fractions near 1.
    logarithms = xp.log2(detached(values))
    totals = xp.round(logarithms.cumsum(-1))
    exponents = totals - xp.roll(totals, 1, -1) * (1 - eye(values)[:1])
    fractions, zeros = values / 2**exponents, converted(is_zero, values)
    others = fractions.prod(-1)[..., None] / (fractions * fractions.mT)
    others = others * 2 ** (totals[..., -1:] - exponents - exponents.mT)
    others = xp.where((zeros.sum(-1)[..., None] == zeros + zeros.mT) & (eye(values) == 0), others, 0)
    # The mask hides the zeros from the next derivative, which must not pass for right.
    return others + rough_where(is_zero, given * is_zero)


@dataclass
class Cofactors(Formula):
    a: Tensor
    result: Tensor

    @staticmethod
    def compute(a: Tensor) -> Tensors:
        """det(A) A⁻ᵀ from one LU, so that a tiny pivot cancels.

        Each can leave the range where their product does not, so the determinant enters in two halves.
        """
        factors, pivots, _ = run_all("lu", a)
        steps = diagonal(factors)[..., None]
        is_zero = steps == 0
        roots = converted(abs(steps) ** 0.5 + is_zero, steps)
        root = abs(signed_product(roots, pivots))
        result = run("lu_solve", factors, pivots, root * eye(a), transposed=True)
        result = result * signed_product(steps / roots, pivots)
        if possibly(is_zero):
            singular = singular_cofactors(factors, pivots, is_zero, root)
            result = namespace(a).where(anywhere(is_zero), singular, result)
        return (result,)

    def along(self, da: Tensor) -> Tensor:
        """From the SVD, as a diagonal matrix's second derivatives are products of its elements."""
        n = da.shape[-1]
        # These scales have the product 1. They part the identity's values, for the next derivative's sake.
        scales = 2 ** ((eye(da.real).cumsum(-1).sum(-2) - (n + 1) / 2) / n)
        values, u, vh, _ = run_all("svd", self.a * scales)
        others = converted(products_without_two(values[..., None, :]), da)
        p = in_basis(u, da * scales, adjoint(vh))
        inner = on_diagonal(product(others, diagonal(p)[..., None])[..., 0]) - others * p.mT
        turn = (run("det", u) * run("det", vh))[..., None, None]
        return turn * between(u.conj(), inner, vh.mT) * scales

    def tangents(self, da: Tensor) -> Tensors:
        return (self.along(da),)

    def gradients(self, g: Tensor) -> Tensors:
        return (self.along(g.conj()).conj(),)


class LuDet(Rule):
    """Only `Cofactors.compute` runs it, which is never differentiated."""


def cofactors(a: Tensor) -> Tensor:
    """Up to 3 by 3, their definition is the quickest way."""
    xp, n = namespace(a), a.shape[-1]
    if n == 3:
        return xp.linalg.cross(xp.roll(a, -1, -2), xp.roll(a, 1, -2))
    if n == 2:
        return xp.flip(a, (-2, -1)) * (2 * eye(a) - 1)
    return Cofactors.apply(a)[0] if n > 3 else a**0


@dataclass
class Det(Rule):
    kept_inputs, kept_results = (0,), ()
    a: Tensor

    def tangents(self, da: Tensor) -> Tensors:
        return ((cofactors(self.a) * da).sum((-2, -1)),)

    def gradients(self, g: Tensor) -> Tensors:
        return (g[..., None, None] * cofactors(self.a).conj(),)


@dataclass
class Slogdet(Rule):
    """The last axis holds the sign and the logarithm, which move by i Im t and Re t for t = tr A⁻¹ dA."""

    kept_inputs, kept_results = (0,), ()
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
