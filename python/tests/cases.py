"""Every function, with inputs for it and the same in plain NumPy."""

from dataclasses import dataclass
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np
import scipy.linalg
from numpy.linalg import cholesky, cond, det, eigh, eigvalsh, inv, pinv, qr, slogdet, solve, svd, svdvals

import warpmat

FLAG = (False, True)


def adjoint(a):
    return a.conj().mT


def general(rng, leading, n):
    """Well conditioned, and in need of pivoting."""
    return np.roll(triangles(rng, leading, n), 1, -2)


def triangles(rng, leading, n):
    return rng.uniform(-1, 1, (*leading, n, n)) / n + 2 * np.eye(n)


def definite(rng, leading, n):
    a = triangles(rng, leading, n)
    return (a + a.mT) / 2


def packed(rng, leading, n):
    return pack(triangles(rng, leading, n))


def columns(rng, leading, n):
    return rng.uniform(-1, 1, (*leading, n, 2))


def rows(rng, leading, n):
    return rng.uniform(-1, 1, (*leading, 2, n))


def tall(rng, leading, n):
    return np.concatenate([rows(rng, leading, n), general(rng, leading, n)], -2)


def wide(rng, leading, n):
    return np.concatenate([general(rng, leading, n), columns(rng, leading, n)], -1)


def tall_columns(rng, leading, n):
    return columns(rng, leading, n + 2)


def pivots(rng, leading, n):
    return rng.integers(np.arange(n) + 1, n + 1, (*leading, n), np.int32)


def beside(rng, leading, n):
    return rng.uniform(-1, 1, (*leading, max(n - 1, 0)))


def heavy(rng, leading, n):
    return rng.uniform(3, 4, (*leading, n))


def twisted(rng, make, a):
    """With a random phase on each element, but for the diagonal of what may be Hermitian or its factor."""
    if make is packed:
        return pack(twisted(rng, triangles, unpack(a)))
    angles = rng.uniform(-np.pi, np.pi, a.shape)
    return a * np.exp(1j * (angles - angles.mT if make in (definite, triangles) else angles))


def pack(a):
    return a[..., *np.tril_indices(a.shape[-1])]


def unpack(p, upper=False):
    n = int((2 * p.shape[-1]) ** 0.5)
    a = np.zeros((*p.shape[:-1], n, n), p.dtype)
    a[..., *np.tril_indices(n)] = p
    return a.mT if upper else a


def mirror(lower):
    return np.tril(lower) + adjoint(np.tril(lower, -1))


def triangle(a, upper, unit=False):
    return (np.triu(a, unit) if upper else np.tril(a, -int(unit))) + unit * np.eye(a.shape[-1])


def divide(a, b, left=True):
    return solve(a, b) if left else solve(a.mT, b.mT).mT


def lu(a):
    factors, steps = a.copy(), min(a.shape[-2:])
    exchanges = np.zeros((*a.shape[:-2], steps), np.int32)
    for index, k in product(np.ndindex(a.shape[:-2]), range(steps)):
        m = factors[index]
        row = k + (abs(m[k:, k].real) + abs(m[k:, k].imag)).argmax()
        m[[k, row]], exchanges[index][k] = m[[row, k]], row + 1
        m[k + 1 :, k] /= m[k, k]
        m[k + 1 :, k + 1 :] -= np.outer(m[k + 1 :, k], m[k, k + 1 :])
    return factors, exchanges


def lu_solve(factors, exchanges, b, left, adjoint):
    n = factors.shape[-1]
    permutation = np.broadcast_to(np.eye(n), (*exchanges.shape, n)).copy()
    for index, k in product(np.ndindex(exchanges.shape[:-1]), range(n)):
        other = exchanges[index][k] - 1
        permutation[index][[k, other]] = permutation[index][[other, k]]
    a = permutation.mT @ triangle(factors, False, True) @ np.triu(factors)
    return divide(a.conj().mT if adjoint else a, b, left)


def successes(*matrices):
    return np.zeros(np.broadcast_shapes(*(a.shape[:-2] for a in matrices)), np.int32)


@dataclass
class Case:
    function: Any
    inputs: tuple
    reference: Any
    keywords: dict

    def __call__(self, *arrays, **more):
        arguments = (*arrays, -0.5) if self.function is warpmat.power else arrays
        results = self.function(*arguments, **self.keywords, **more)
        if self.function is warpmat.lstsq:
            return results.solution, results.rank
        return tuple(results) if isinstance(results, tuple) else (results,)

    def __str__(self):
        flags = [value if isinstance(value, str) else name for name, value in self.keywords.items() if value]
        return "-".join([self.function.__name__, self.inputs[0].__name__, *flags])

    def make(self, rng, leading, n, dtype=np.float64):
        leading = leading if isinstance(leading, list) else [leading] * len(self.inputs)
        made = [make(rng, own, n) for make, own in zip(self.inputs, cycle(leading))]
        if np.dtype(dtype).kind == "c":
            pairs = zip(self.inputs, made, strict=True)
            made = [a if make is pivots else twisted(rng, make, a) for make, a in pairs]
        return [a if a.dtype.kind == "i" else a.astype(dtype) for a in made]

    def expected(self, arrays):
        results = self.reference(*(a if a.dtype.kind == "i" else a * np.float64(1) for a in arrays))
        return results if isinstance(results, tuple) else (results,)

    def check(self, found, arrays):
        tolerance = 100 * np.finfo(arrays[0].dtype).eps
        expected = self.expected(arrays)
        for ours, theirs in zip(found, expected, strict=True):
            assert ours.shape == theirs.shape
            first = arrays[0]
            assert ours.dtype == {"i": np.int32, "f": first.real.dtype, "c": first.dtype}[theirs.dtype.kind]
        if self.function in PRODUCTS:
            found, expected = PRODUCTS[self.function](*found), PRODUCTS[self.function](*expected)
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


PRODUCTS = {
    warpmat.eig: lambda w, v: (v * w[..., None, :] @ v.__array_namespace__().linalg.inv(v), v @ adjoint(v)),
    warpmat.eigh: lambda w, v: (w, v * w[..., None, :] @ adjoint(v), adjoint(v) @ v),
    warpmat.svd: lambda u, s, vh: (s, u * s[..., None, :] @ vh, adjoint(u) @ u, vh @ adjoint(vh)),
}
"""What is unique, of the functions whose vectors have free signs or a free order."""

CASES = []


def case(function, inputs, reference, flags=(), **fixed):
    for values in product(FLAG, repeat=len(flags)):
        chosen = dict(zip(flags, values, strict=True))
        CASES.append(Case(function, inputs, partial(reference, **chosen), chosen | fixed))


def halved(rng, leading, n):
    """Its determinant is near 1 at any size."""
    return general(rng, leading, n) / 2


def rcond(a, b):
    return np.broadcast_to(1 / cond(a, 1).real, successes(a, b).shape)


def factored(a, upper):
    lower = np.tril(adjoint(a) if upper else a)
    return lower @ adjoint(lower)


def least_squares(a, b):
    return pinv(a) @ b, successes(a, b) + min(a.shape[-2:])


def inverse_root(a, upper):
    w, v = eigh(a)
    return v / np.sqrt(w)[..., None, :] @ adjoint(v)


def logarithm(a, upper):
    w, v = eigh(a)
    return v * np.log(w)[..., None, :] @ adjoint(v)


def pencil_values(a, b, upper):
    divisor = inv(cholesky(b))
    return eigvalsh(divisor @ a @ adjoint(divisor))


def tridiagonal_solve(lower, diagonal, upper, b):
    n = diagonal.shape[-1]
    rows, columns = np.eye(n, lower.shape[-1], -1), np.eye(lower.shape[-1], n)
    a = rows * lower[..., None, :] @ columns + (rows * upper[..., None, :] @ columns).mT
    return solve(a + diagonal[..., None] * np.eye(n), b)


def polar(a):
    u, s, vh = svd(a, full_matrices=False)
    return u @ vh, adjoint(vh) * s[..., None, :] @ vh


case(warpmat.inv, (general,), inv)
case(warpmat.inv_ex, (general,), lambda a: (inv(a), successes(a)))
case(warpmat.inv_rcond, (general,), lambda a: (inv(a), rcond(a, a)))
case(warpmat.inv_spd, (definite,), inv)
case(warpmat.inv_gradient, (general, triangles), lambda y, g: -adjoint(y) @ g @ adjoint(y))
case(
    warpmat.inv_triangular,
    (triangles,),
    lambda a, upper, unitriangular: inv(triangle(a, upper, unitriangular)),
    ("upper", "unitriangular"),
)
case(
    warpmat.inv_triangular,
    (packed,),
    lambda p, unitriangular: pack(inv(triangle(unpack(p), False, unitriangular))),
    ("unitriangular",),
    upper=False,
    packed=True,
)
case(warpmat.cholesky, (definite,), cholesky, ("upper",))
case(warpmat.cholesky, (packed,), lambda p: pack(cholesky(mirror(unpack(p)))), packed=True)
case(warpmat.cholesky_ex, (definite,), lambda a: (cholesky(a), successes(a)))
case(warpmat.lu_factor, (general,), lu)
case(warpmat.lu_factor, (tall,), lu)
case(warpmat.lu_factor_ex, (wide,), lambda a: (*lu(a), successes(a)))
case(warpmat.det, (halved,), det)
case(warpmat.slogdet, (halved,), lambda a: tuple(slogdet(a)))
case(warpmat.solve, (general, columns), solve)
case(warpmat.solve_ex, (general, columns), lambda a, b: (solve(a, b), successes(a, b)))
case(warpmat.solve_ex, (halved, rows), lambda a, b: (divide(a, b, False), successes(a, b)), left=False)
case(warpmat.solve_rcond, (general, columns), lambda a, b: (solve(a, b), rcond(a, b)))
case(warpmat.solve_spd, (definite, columns), solve)
for left, sides in ((True, columns), (False, rows)):
    case(
        warpmat.solve_triangular,
        (triangles, sides),
        lambda a, b, upper, unitriangular, left=left: divide(triangle(a, upper, unitriangular), b, left),
        ("upper", "unitriangular"),
        left=left,
    )
    case(
        warpmat.solve_triangular,
        (packed, sides),
        lambda p, b, upper, left=left: divide(unpack(p, upper), b, left),
        ("upper",),
        left=left,
        packed=True,
    )
    case(warpmat.lu_solve, (triangles, pivots, sides), partial(lu_solve, left=left), ("adjoint",), left=left)
case(
    warpmat.cholesky_solve, (columns, triangles), lambda b, a, upper: solve(factored(a, upper), b), ("upper",)
)
case(
    warpmat.cholesky_solve,
    (columns, packed),
    lambda b, p, upper: solve(factored(unpack(p, upper), upper), b),
    ("upper",),
    packed=True,
)
case(warpmat.matmul, (tall, columns), np.matmul)
case(warpmat.pack, (general,), lambda a, upper: pack(a.mT if upper else a), ("upper",))
case(warpmat.unpack, (packed,), unpack, ("upper",))
case(
    warpmat.unpack,
    (packed,),
    lambda p, upper: mirror(unpack(p)).mT if upper else mirror(unpack(p)),
    ("upper",),
    symmetric=True,
)
for shape in (tall, wide):
    case(warpmat.qr, (shape,), qr)
    case(warpmat.svd, (shape,), partial(svd, full_matrices=False), full_matrices=False)
    case(warpmat.pinv, (shape,), pinv)
    case(warpmat.polar, (shape,), polar)
for driver in ("gelsy", "gels"):
    case(warpmat.lstsq, (tall, tall_columns), least_squares, driver=driver)
    case(warpmat.lstsq, (wide, columns), least_squares, driver=driver)
case(warpmat.qr, (tall,), partial(qr, mode="r"), mode="r")
case(warpmat.eigh, (definite,), lambda a, upper: eigh(a), ("upper",))
case(warpmat.eigvalsh, (definite,), eigvalsh)
case(warpmat.svd, (general,), svd)
case(warpmat.svdvals, (wide,), svdvals)
case(warpmat.power, (definite,), inverse_root, ("upper",))
case(warpmat.polar, (triangles,), polar, rotation=True)
case(warpmat.matrix_exp, (halved,), lambda a: scipy.linalg.expm(a) if a.size else a)
case(warpmat.log_spd, (definite,), logarithm, ("upper",))
case(warpmat.eigvalsh, (definite, definite), pencil_values, ("upper",))
case(warpmat.solve_tridiagonal, (beside, heavy, beside, columns), tridiagonal_solve)

COMPLEX_CASES = [case for case in CASES if "rotation" not in case.keywords]
