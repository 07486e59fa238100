"""Linear systems. In each, `b` has shape (..., n, k), or is one vector of shape (n,)."""

from typing import Any

from ._axes import are_vectors, conjugated, from_list, is_vector, transposed, with_axis
from ._libraries import Array, call
from ._options import DEFAULTS, Options
from ._results import SolveRcondResult, SolveResult


def solve(a: Array, b: Array, /, *, check_errors: bool = True, out: Array | None = None) -> Array:
    """X with A X = B, by LU with partial pivoting. `b` has shape (..., n, k), or (n,) for one vector.

    It factors A for each matrix of the result. To share one A, call `lu_factor` and `lu_solve`.
    """
    return for_columns("solve", (a,), b, DEFAULTS, True, out, check_errors)[0]


def solve_ex(a: Array, b: Array, /, *, left: bool = True, check_errors: bool = False) -> SolveResult[Array]:
    """`solve`, with each matrix's `info`. It does not wait for the GPU. Without `left`, X A = B.

    As in torch, with `left`, a `b` of shape `a.shape[:-1]` holds one vector for each matrix.
    """
    a, b = from_list(a), from_list(b, a)
    matrix = (a if left else transposed(a),)
    has_vectors = left and are_vectors(b, a)
    results = for_columns(
        "solve", matrix, b, DEFAULTS, left, None, check_errors, has_vectors, keeps_status=True
    )
    return SolveResult(*results)


def solve_rcond(a: Array, b: Array, /, *, check_errors: bool = True) -> SolveRcondResult[Array]:
    """`solve`, with 1 / (‖A‖₁ ‖A⁻¹‖₁). Distrust a solution whose `rcond` is below epsilon."""
    return SolveRcondResult(*for_columns("solve_with_rcond", (a,), b, DEFAULTS, True, None, check_errors)[:2])


def solve_spd(a: Array, b: Array, /, *, check_errors: bool = True, out: Array | None = None) -> Array:
    """X with A X = B for a positive definite A, of which the lower triangle is read."""
    return for_columns("spd_solve", (a,), b, DEFAULTS, True, out, check_errors)[0]


def solve_triangular(
    a: Array,
    b: Array,
    /,
    *,
    upper: bool,
    left: bool = True,
    unitriangular: bool = False,
    packed: bool = False,
    check_errors: bool = True,
    out: Array | None = None,
) -> Array:
    """X with A X = B, or without `left` X A = B, for one triangle of A.

    With `unitriangular` the diagonal counts as ones. With `packed`, A is as from `pack`.
    """
    name, options = (
        ("packed_triangular_solve", Options(unit=unitriangular, transposed=bool(upper) == bool(left)))
        if packed
        else ("triangular_solve", Options(upper=upper, unit=unitriangular, transposed=not left))
    )
    return for_columns(name, (a,), b, options, left, out, check_errors)[0]


def lu_solve(
    factors: Array,
    pivots: Array,
    b: Array,
    /,
    *,
    left: bool = True,
    adjoint: bool = False,
    check_errors: bool = True,
    out: Array | None = None,
) -> Array:
    """X with A X = B, or without `left` X A = B, from `lu_factor(A)`. With `adjoint`, Aᴴ is meant."""
    options = Options(transposed=bool(adjoint) == bool(left))
    factors = conjugated(from_list(factors)) if adjoint else factors
    return for_columns("lu_solve", (factors, pivots), b, options, left, out, check_errors)[0]


def cholesky_solve(
    b: Array,
    factor: Array,
    /,
    upper: bool = False,
    *,
    packed: bool = False,
    check_errors: bool = True,
    out: Array | None = None,
) -> Array:
    """X with A X = B, from `cholesky(A)` with the same `upper` and `packed`."""
    name, options = "packed_cholesky_solve" if packed else "cholesky_solve", Options(upper=upper)
    factor = conjugated(from_list(factor)) if packed and upper else factor
    return for_columns(name, (factor,), b, options, True, out, check_errors)[0]


def solve_tridiagonal(
    lower: Array,
    diagonal: Array,
    upper: Array,
    b: Array,
    /,
    *,
    check_errors: bool = True,
    out: Array | None = None,
) -> Array:
    """X with A X = B, with partial pivoting. The last axes of A's diagonals have n - 1, n and n - 1."""
    return for_columns("tridiagonal_solve", (diagonal, lower, upper), b, DEFAULTS, True, out, check_errors)[0]


def for_columns(
    name: str,
    matrix: tuple[Array, ...],
    b: Array,
    options: Options,
    left: bool,
    out: Any,
    check: bool,
    vectors: bool = False,
    keeps_status: bool = False,
) -> tuple[Array, ...]:
    """Runs a task that wants its right-hand sides as columns. With `vectors`, `b` is a batch of those."""
    b = from_list(b, matrix[0])
    vector = vectors or is_vector(b)

    def as_columns(sides: Any) -> Any:
        return with_axis(sides, -1) if vector else sides if left else transposed(sides)

    x, *others = call(name, (*matrix, as_columns(b)), options, as_columns(out), check, keeps_status)
    return out if out is not None else x[..., 0] if vector else as_columns(x), *others
