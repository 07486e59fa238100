"""eigh and the SVD. A singular triplet is an eigenpair of [[0, A], [Aᴴ, 0]], whose vector has two sides.

Each pair's derivatives, to any order, are made of A and that pair alone. So the vectors of a repeated value,
which have none, do no harm to a loss that does not use them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from .arrays import (
    Tensor,
    adjoint,
    anywhere,
    detached,
    dots,
    epsilon,
    eye,
    first_columns,
    hermitian,
    is_complex,
    is_watched,
    largest,
    namespace,
    possibly,
    product,
    reciprocal,
    run_all,
)
from .least_squares import KnownPinv
from .rounding import degenerate, steps
from .rule import Formula, Rule, Tensors
from .undefined import (
    beyond_rounding,
    nan_where,
    refuse,
    refuse_arbitrary_columns,
    rough_where,
    undefined_where,
)

Sides = Sequence[Tensor]


class Resolvent(Formula):
    """For each eigenpair (λ, z) of H and a column c, the x with (λ − H) x = c, both apart from z.

    Its inputs are A, the row of values, and each side of the vectors and then of the columns.
    """

    moved: Any
    """From dA and X, the sides of dH X."""
    pulled: Any
    """From Y and X, the gradient of Re tr Yᴴ H X for A."""

    def __init__(self, a: Tensor, values: Tensor, *sides: Tensor) -> None:
        count = len(sides) // 3
        self.a, self.values = a, values
        self.z, self.c, self.x = sides[:count], sides[count:-count], sides[-count:]

    def tangents(self, da: Tensor, d_values: Tensor, *sides: Tensor) -> Tensors:
        dz, dc, moved = sides[: len(self.z)], sides[len(self.z) :], self.moved(da, self.x)
        columns = [
            dc[s] + moved[s] - self.x[s] * d_values - dz[s] * dots(z, self.c[s]) for s, z in enumerate(self.z)
        ]
        dx = self.apply(self.a, self.values, *self.z, *columns)
        return tuple(dx[s] - z * dots(dz[s], self.x[s]) for s, z in enumerate(self.z))

    def gradients(self, *g: Tensor) -> Tensors:
        y = self.apply(self.a, self.values, *self.z, *g)
        for_values = -sum(dots(y[s], x).real for s, x in enumerate(self.x))
        for_z = [-y[s] * dots(self.c[s], z) - self.x[s] * dots(g[s], z) for s, z in enumerate(self.z)]
        return self.pulled(y, self.x), for_values, *for_z, *y


class HermitianResolvent(Resolvent):
    @staticmethod
    def compute(a: Tensor, values: Tensor, v: Tensor, c: Tensor) -> Tensors:
        return (product(v, product(adjoint(v), c) * reciprocal(values - values.mT)),)

    @staticmethod
    def moved(da: Tensor, x: Sides) -> Sides:
        return (product(hermitian(da), x[0]),)

    @staticmethod
    def pulled(y: Sides, x: Sides) -> Tensor:
        return hermitian(product(y[0], adjoint(x[0])))


class SingularResolvent(Resolvent):
    """Each side of x is apart from that side of z."""

    @staticmethod
    def compute(a: Tensor, values: Tensor, u: Tensor, v: Tensor, cu: Tensor, cv: Tensor) -> Tensors:
        pu, pv = product(adjoint(u), cu), product(adjoint(v), cv)
        alike = (pu + pv) * reciprocal(2 * (values - values.mT))
        apart = (pu - pv) * reciprocal(2 * (values + values.mT) * (1 - eye(values)))

        def whole(basis: Tensor, inside: Tensor, c: Tensor, projected: Tensor) -> Tensor:
            if basis.shape[-2] == basis.shape[-1]:
                return product(basis, inside)
            return product(basis, inside) + (c - product(basis, projected)) * reciprocal(values)

        return whole(u, alike + apart, cu, pu), whole(v, alike - apart, cv, pv)

    @staticmethod
    def moved(da: Tensor, x: Sides) -> Sides:
        return product(da, x[1]), product(adjoint(da), x[0])

    @staticmethod
    def pulled(y: Sides, x: Sides) -> Tensor:
        return product(y[0], adjoint(x[1])) + product(x[0], adjoint(y[1]))


def is_used(g: Tensor) -> Tensor:
    """A row that says which columns are not zero."""
    return namespace(g).any(g != 0, -2)[..., None, :]


def frozen_where(mask: Tensor, a: Tensor) -> Tensor:
    return namespace(a).where(mask, detached(a), a)


def splits_a_tie(values: Tensor, g: Tensor) -> Tensor:
    """Sorting makes a kink where two values are equal, unless the loss weighs them alike."""
    ties = steps(values) == 0
    return anywhere(ties & (steps(g) > epsilon(g) ** 0.5 * largest(g)) if possibly(ties) else ties)


def refuse_phases(name: str, turn: Tensor, g: Tensor, gradient: Tensor, may_wait: bool) -> Tensor:
    """`turn` is the loss's derivative in the phase of each column."""
    message = (
        f"{name}: the loss depends on the phase of a complex vector, which is arbitrary and has no "
        "derivative. Fix the phase first, as by dividing the vector by one of its elements."
    )
    return refuse(beyond_rounding(turn, g), gradient, may_wait, message)


@dataclass
class Eigh(Rule):
    """dλ = vᴴ dA v, and dv is the resolvent of dA v."""

    kept_inputs, kept_results, varying_results = (0,), (0, 1), 2
    is_transposable = False
    a: Tensor
    values: Tensor
    v: Tensor
    upper: bool

    def tangents(self, da: Tensor) -> Tensors:
        values, (moved,) = self.values[..., None, :], HermitianResolvent.moved(da, [self.v])
        (dv,) = HermitianResolvent.apply(self.a, values, self.v, moved)
        return dots(self.v, moved).real[..., 0, :], undefined_where(degenerate(values, self.v)[0], dv)

    def gradients(self, g_values: Tensor, gv: Tensor) -> Tensors:
        values, g, v = self.values[..., None, :], g_values[..., None, :], self.v
        is_undefined, goes_on = splits_a_tie(values, g), is_watched(self.a, g, gv)
        if (self.given[1] or goes_on) and possibly(is_repeated := degenerate(values, v)[0]):
            used = is_used(gv)
            is_undefined = is_undefined | anywhere(is_repeated & used)
            if goes_on:
                v = frozen_where(is_repeated & ~used & (g == 0), v)
                g, gv = rough_where(is_repeated, g), rough_where(is_repeated, gv)
        columns = v * g
        if self.given[1]:
            columns = columns + HermitianResolvent.apply(self.a, values, v, gv)[0]
        gradient = nan_where(is_undefined, HermitianResolvent.pulled([columns], [v]))
        if self.given[1] and is_complex(v):
            gradient = refuse_phases("eigh", dots(v, gv).imag, gv, gradient, self.may_wait)
        return (gradient,)


class Triplets:
    """A reduced SVD, and where it has no derivative."""

    def __init__(self, a: Tensor, values: Tensor, u: Tensor, vh: Tensor) -> None:
        k = values.shape[-1]
        self.a, self.values, self.bases = a, values[..., None, :], [u[..., :k], adjoint(vh)[..., :k]]
        self.is_repeated, self.is_zero = degenerate(self.values, *self.bases)
        self.is_free = [self.is_repeated | self.is_zero if n > k else self.is_repeated for n in a.shape[-2:]]
        """For each side, the vectors that could as well be others."""
        is_signed = a.shape[-2] == a.shape[-1] and not is_complex(a)
        self.is_rough = self.is_repeated if is_signed else self.is_repeated | self.is_zero
        """The triplets without a second derivative. A real square matrix's zero is smooth but for signs."""

    def over_values(self, a: Tensor) -> Tensor:
        """Zero for a value that is."""
        where = namespace(a).where
        return where(self.is_zero, 0, a / where(self.is_zero, 1, self.values))

    def pseudoinverse(self) -> Tensor:
        u, v = self.bases
        return KnownPinv.apply(self.a, detached(product(self.over_values(v), adjoint(u))))[0]


@dataclass
class Svd(Rule):
    """As `Eigh`, and the phases of u and v move apart to keep the value real.

    The columns Q that complete U move as little as keeps Aᴴ Q zero, and likewise those of V.
    """

    kept_inputs, kept_results, varying_results = (0,), (0, 1, 2), 3
    is_transposable = False
    a: Tensor
    values: Tensor
    u: Tensor
    vh: Tensor
    complete: bool

    def tangents(self, da: Tensor) -> Tensors:
        svd, k = Triplets(self.a, self.values, self.u, self.vh), self.values.shape[-1]
        (u, v), moved = svd.bases, SingularResolvent.moved(da, svd.bases)
        du, dv = SingularResolvent.apply(self.a, rough_where(svd.is_rough, svd.values), u, v, *moved)
        growth = dots(u, moved[0])
        if is_complex(u):
            turn = 0.5j * svd.over_values(growth.imag)
            du, dv = du + u * turn, dv - v * turn
        sides = [undefined_where(*pair) for pair in zip(svd.is_free, (du, dv), strict=True)]
        for side, basis in enumerate((self.u, adjoint(self.vh))):
            if basis.shape[-1] > k:
                y = svd.pseudoinverse()
                y, change = (y, da) if side else (adjoint(y), adjoint(da))
                rest = undefined_where(anywhere(svd.is_zero), -product(y, product(change, basis[..., k:])))
                sides[side] = namespace(rest).concatenate([sides[side], rest], -1)
        return rough_where(svd.is_rough, growth.real)[..., 0, :], sides[0], adjoint(sides[1])

    def gradients(self, g_values: Tensor, gu: Tensor, gvh: Tensor) -> Tensors:
        values, g, k = self.values[..., None, :], g_values[..., None, :], self.values.shape[-1]
        is_undefined = splits_a_tie(values, g) | anywhere((values == 0) & (g != 0))
        goes_on, has_vectors = is_watched(self.a, g, gu, gvh), any(self.given[1:])
        if not (goes_on or has_vectors):
            return (nan_where(is_undefined, product(self.u[..., :k] * g, self.vh[..., :k, :])),)

        svd = Triplets(self.a, self.values, self.u, self.vh)
        (u, v), sides = svd.bases, [first_columns(gu, k), first_columns(adjoint(gvh), k)]
        if possibly(svd.is_rough):
            by_u, by_v = map(is_used, sides)
            is_undefined = is_undefined | anywhere(svd.is_free[0] & by_u | svd.is_free[1] & by_v)
            if goes_on:
                used = by_u | by_v | (g != 0)
                g, values = rough_where(svd.is_rough, g), rough_where(svd.is_rough & used, values)
                u, v = (frozen_where(svd.is_rough & ~used, basis) for basis in (u, v))
                sides = [rough_where(*pair) for pair in zip(svd.is_free, sides, strict=True)]
        if not has_vectors:
            return (nan_where(is_undefined, product(u * g, adjoint(v))),)

        xu, xv = SingularResolvent.apply(self.a, values, u, v, *sides)
        if is_complex(u):
            turns, sizes = (dots(u, sides[0]).imag, dots(v, sides[1]).imag), largest(gu) + largest(gvh)
            g = g + 0.5j * svd.over_values(turns[0] - turns[1])
        gradient = nan_where(is_undefined, SingularResolvent.pulled([xu + u * g, xv], [u, v]))
        if is_complex(u):
            # A zero value does not tie the two phases.
            turn = abs(turns[0] + turns[1]) + svd.is_zero * abs(turns[0])
            gradient = refuse_phases("svd", turn, sizes, gradient, self.may_wait)
        if self.u.shape[-1] > k and self.given[1]:
            gradient = gradient + self.through_rest(svd, self.u[..., k:], gu[..., k:], svd.pseudoinverse())
        if self.vh.shape[-2] > k and self.given[2]:
            rest, g_rest, y = adjoint(self.vh)[..., k:], adjoint(gvh)[..., k:], adjoint(svd.pseudoinverse())
            gradient = gradient + adjoint(self.through_rest(svd, rest, g_rest, y))
        return (gradient,)

    def through_rest(self, svd: Triplets, rest: Tensor, g: Tensor, y: Tensor) -> Tensor:
        """The gradient of a tall matrix with the pseudoinverse `y`, from the columns that complete U."""
        is_deficient, used = anywhere(svd.is_zero), anywhere(g != 0)
        rest, g = frozen_where(is_deficient & ~used, rest), rough_where(is_deficient, g)
        gradient = nan_where(is_deficient & used, -product(rest, adjoint(product(y, g))))
        return refuse_arbitrary_columns("svd", rest, g, gradient, self.may_wait)


@dataclass
class Values(Rule):
    """The values alone. Their derivatives need the vectors."""

    kept_inputs: ClassVar[tuple[int, ...]] = (0,)
    is_transposable = False
    a: Tensor
    values: Tensor

    whole: ClassVar[Any]
    """The rule of the decomposition, and its vectors."""

    def tangents(self, da: Tensor) -> Tensors:
        return self.whole()[0].tangents(da)[:1]

    def gradients(self, g: Tensor) -> Tensors:
        rule, vectors = self.whole()
        rule.given = [True, False, False]
        return rule.gradients(g, *map(namespace(g).zeros_like, vectors))


@dataclass
class Eigenvalues(Values):
    upper: bool

    def whole(self) -> tuple[Rule, Sides]:
        v = run_all("eigh", self.a, upper=self.upper)[1]
        return Eigh(self.a, self.values, v, self.upper), [v]


class SingularValues(Values):
    def whole(self) -> tuple[Rule, Sides]:
        _, u, vh, _ = run_all("svd", self.a)
        return Svd(self.a, self.values, u, vh, False), [u, vh]
