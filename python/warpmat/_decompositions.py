"""QR, eigenvalues, the SVD, and what follows from them. The smaller dimension goes up to 1024."""

from typing import Any, Literal, overload

from ._axes import are_vectors, from_list, with_axis
from ._libraries import Array, call, library_of
from ._libraries.base import Differentiable
from ._options import DEFAULTS, Options
from ._results import EighResult, EigResult, LstsqResult, PolarResult, QrResult, SvdResult


@overload
def qr(
    a: Array, /, *, mode: Literal["reduced", "complete"] = ..., check_errors: bool = ...
) -> QrResult[Array]: ...
@overload
def qr(a: Array, /, *, mode: Literal["r"], check_errors: bool = ...) -> Array: ...
def qr(a: Array, /, *, mode: str = "reduced", check_errors: bool = True) -> QrResult[Array] | Array:
    """A = Q R, with LAPACK's signs. Q is square in the mode "complete", and the mode "r" gives R alone."""
    if mode == "r":
        return call("qr_r", (a,), DEFAULTS, None, check_errors)[0]
    if mode not in ("reduced", "complete"):
        raise ValueError(f'qr: `mode` must be "reduced", "complete" or "r", not {mode!r}')
    return QrResult(*call("qr", (a,), Options(complete=mode == "complete"), None, check_errors)[:2])


def eigh(
    a: Array, b: Array | None = None, /, *, upper: bool = False, check_errors: bool = True
) -> EighResult[Array]:
    """The ascending eigenvalues of a Hermitian A, and its eigenvectors as columns. One triangle is read.

    With a positive definite B, they are those of A v = w B v, with Vᴴ B V = I.
    """
    return EighResult(*_hermitian_problem("eigh", a, b, upper, check_errors)[:2])


def eigvalsh(a: Array, b: Array | None = None, /, *, upper: bool = False, check_errors: bool = True) -> Array:
    """The eigenvalues of `eigh` alone."""
    return _hermitian_problem("eigvalsh", a, b, upper, check_errors)[0]


def _hermitian_problem(name: str, a: Array, b: Array | None, upper: bool, check: bool) -> tuple[Array, ...]:
    name, inputs = (name, [a]) if b is None else (f"generalised_{name}", [a, b])
    return call(name, tuple(inputs), Options(upper=upper), None, check)


def eig(a: Array, /, *, check_errors: bool = True) -> EigResult[Array]:
    """The complex eigenvalues of a general A up to n = 64, in no order, and its right vectors as columns.

    Each vector has the length 1, and its largest element is real and positive.
    """
    return EigResult(*call("eig", (a,), DEFAULTS, None, check_errors)[:2])


def eigvals(a: Array, /, *, check_errors: bool = True) -> Array:
    """The eigenvalues of `eig` alone."""
    return call("eigvals", (a,), DEFAULTS, None, check_errors)[0]


def svd(a: Array, /, *, full_matrices: bool = True, check_errors: bool = True) -> SvdResult[Array]:
    """A = U diag(S) Vh, with S descending. With `full_matrices`, U and Vh are square."""
    values, u, vh, _ = call("svd", (a,), Options(complete=full_matrices), None, check_errors)
    return SvdResult(u, values, vh)


def svdvals(a: Array, /, *, check_errors: bool = True) -> Array:
    """The singular values of `svd` alone."""
    return call("svdvals", (a,), DEFAULTS, None, check_errors)[0]


def pinv(a: Array, /, *, rtol: float | None = None, check_errors: bool = True) -> Array:
    """The pseudoinverse. Singular values up to `rtol` times the largest count as zero.

    By default that is min(max(m, n), 512) times epsilon. A negative `rtol` stands for epsilon.
    """
    return call("pinv", (a,), _cutoff("pinv", "rtol", rtol), None, check_errors)[0]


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

    `b` has shape (..., m, k). As in torch, it holds vectors if its shape is (m,) or `a.shape[:-1]`.

    The driver "gels" is faster, but fails a matrix whose rank is not full. If A is tall, it gives each
    column's squared residual too. Otherwise `residuals` is empty, and `singular_values` always is.
    """
    if driver not in (None, "gelsy", "gels"):
        raise ValueError(f'lstsq: `driver` must be "gelsy" or "gels", not {driver!r}')
    if driver == "gels" and rcond is not None:
        raise ValueError('lstsq: the driver "gels" drops no singular value. Leave out `rcond` or `driver`.')
    name, options = (
        ("full_rank_lstsq", DEFAULTS) if driver == "gels" else ("lstsq", _cutoff("lstsq", "rcond", rcond))
    )
    matrices: Any = from_list(a)
    b = from_list(b, matrices)
    has_vectors = are_vectors(b, matrices)
    columns = with_axis(b, -1) if has_vectors else b
    results: Any = call(name, (matrices, columns), options, None, check_errors)
    x, rank, _ = results
    residuals = empty = x[..., :0, :].ravel().real
    if driver == "gels" and matrices.shape[-2] > matrices.shape[-1]:
        misses = call("matmul", (matrices, x))[0] - columns
        residuals = (misses.conj() * misses).real.sum(-2)
    return LstsqResult(x[..., 0] if has_vectors else x, residuals, rank, empty)


def power(
    a: Array, exponent: float, /, *, floor: float = 0.0, upper: bool = False, check_errors: bool = True
) -> Array:
    """A real power of a positive semidefinite matrix, such as its root. One triangle is read.

    With a positive `floor`, lower eigenvalues are raised to it first, and none is too low.
    """
    exponent, floor = _constant("power", "exponent", exponent), _constant("power", "floor", floor)
    return call("power", (a,), Options(upper=upper, exponent=exponent, floor=floor), None, check_errors)[0]


def polar(a: Array, /, *, rotation: bool = False, check_errors: bool = True) -> PolarResult[Array]:
    """A = U P, where U is the nearest isometry and P is Hermitian. With `rotation`, det U = +1."""
    return PolarResult(*call("polar", (a,), Options(rotation=rotation), None, check_errors)[:2])


def _cutoff(operation: str, name: str, factor: float | None) -> Options:
    return DEFAULTS if factor is None else Options(has_cutoff=True, cutoff=_constant(operation, name, factor))


def _constant(operation: str, name: str, number: float) -> float:
    """An option is no operand, so a gradient for it would be lost."""
    library = None if isinstance(number, int | float) else library_of(number)
    if isinstance(library, Differentiable) and library.is_watched([number]):
        raise TypeError(
            f"{operation}: `{name}` has no derivative and cannot be traced. Pass a Python number, "
            "or to differentiate in it, build the function from `eigh` or `svd`."
        )
    return float(number)
