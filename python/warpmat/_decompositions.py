"""QR, eigenvalues, the SVD, and what follows from them. The smaller dimension goes up to 512."""

from typing import Any, Literal, overload

from ._libraries import Array, call
from ._libraries.base import Options
from ._results import EighResult, LstsqResult, PolarResult, QrResult, SvdResult
from ._solves import for_columns


@overload
def qr(
    a: Array, /, *, mode: Literal["reduced", "complete"] = ..., check_errors: bool = ...
) -> QrResult[Array]: ...
@overload
def qr(a: Array, /, *, mode: Literal["r"], check_errors: bool = ...) -> Array: ...
def qr(a: Array, /, *, mode: str = "reduced", check_errors: bool = True) -> QrResult[Array] | Array:
    """A = Q R, with LAPACK's signs. Q is square in the mode "complete", and the mode "r" gives R alone."""
    if mode == "r":
        return call("qr_r", (a,), (), None, check_errors)[0]
    if mode not in ("reduced", "complete"):
        raise ValueError(f'qr: `mode` must be "reduced", "complete" or "r", not {mode!r}')
    return QrResult(*call("qr", (a,), (mode == "complete",), None, check_errors)[:2])


def eigh(a: Array, /, *, upper: bool = False, check_errors: bool = True) -> EighResult[Array]:
    """The ascending eigenvalues of a Hermitian A, and its eigenvectors as columns. One triangle is read."""
    return EighResult(*call("eigh", (a,), (upper,), None, check_errors)[:2])


def eigvalsh(a: Array, /, *, upper: bool = False, check_errors: bool = True) -> Array:
    """The eigenvalues of `eigh` alone."""
    return call("eigvalsh", (a,), (upper,), None, check_errors)[0]


def svd(a: Array, /, *, full_matrices: bool = True, check_errors: bool = True) -> SvdResult[Array]:
    """A = U diag(S) Vh, with S descending. With `full_matrices`, U and Vh are square."""
    values, u, vh, _ = call("svd", (a,), (full_matrices,), None, check_errors)
    return SvdResult(u, values, vh)


def svdvals(a: Array, /, *, check_errors: bool = True) -> Array:
    """The singular values of `svd` alone."""
    return call("svdvals", (a,), (), None, check_errors)[0]


def pinv(a: Array, /, *, rtol: float | None = None, check_errors: bool = True) -> Array:
    """The pseudoinverse. Singular values up to `rtol` times the largest count as zero.

    By default that is max(m, n) times epsilon.
    """
    return call("pinv", (a,), _cutoff(rtol), None, check_errors)[0]


def lstsq(
    a: Array,
    b: Array,
    /,
    rcond: float | None = None,
    *,
    driver: Literal["gelsy", "gels"] | None = None,
    check_errors: bool = True,
) -> LstsqResult[Array]:
    """The shortest X that minimises each column of A X − B, and A's rank. `rcond` is the `rtol` of `pinv`.

    The driver "gels" is faster, but fails a matrix whose rank is not full. `residuals` and `singular_values`
    are empty, as they are by torch's default.
    """
    if driver not in (None, "gelsy", "gels"):
        raise ValueError(f'lstsq: `driver` must be "gelsy" or "gels", not {driver!r}')
    name, options = ("full_rank_lstsq", ()) if driver == "gels" else ("lstsq", _cutoff(rcond))
    results: Any = for_columns(name, (a,), b, options, True, None, check_errors)
    empty = results[0].ravel()[:0]
    return LstsqResult(results[0], empty, results[1], empty)


def power(a: Array, exponent: float, /, *, upper: bool = False, check_errors: bool = True) -> Array:
    """A real power of a positive semidefinite matrix, such as its root. One triangle is read."""
    return call("power", (a,), (upper, exponent), None, check_errors)[0]


def polar(a: Array, /, *, rotation: bool = False, check_errors: bool = True) -> PolarResult[Array]:
    """A = U P, where U is the nearest isometry and P is Hermitian. With `rotation`, det U = +1."""
    return PolarResult(*call("polar", (a,), (rotation,), None, check_errors)[:2])


def _cutoff(factor: float | None) -> Options:
    return factor is not None, factor or 0.0
