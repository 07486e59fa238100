"""Factorisations and determinants."""

from typing import Any

from ._libraries import Array, call
from ._options import DEFAULTS, Options
from ._results import CholeskyResult, LuExResult, LuResult, SlogdetResult


def cholesky(
    a: Array,
    /,
    *,
    upper: bool = False,
    packed: bool = False,
    check_errors: bool = True,
    out: Array | None = None,
) -> Array:
    """L with A = L Lᴴ, from A's lower triangle; or with `upper`, U with A = Uᴴ U, from its upper one.

    With `packed`, A and the result are as from `pack`.
    """
    return call("packed_cholesky" if packed else "cholesky", (a,), Options(upper=upper), out, check_errors)[0]


def cholesky_ex(
    a: Array, /, *, upper: bool = False, packed: bool = False, check_errors: bool = False
) -> CholeskyResult[Array]:
    """`cholesky`, with each matrix's `info`. It does not wait for the GPU."""
    name = "packed_cholesky" if packed else "cholesky"
    return CholeskyResult(*call(name, (a,), Options(upper=upper), None, check_errors, keeps_status=True))


def lu_factor(a: Array, /) -> LuResult[Array]:
    """P A = L U for `a` of shape (..., m, n), as LAPACK and PyTorch have it.

    L and U share one matrix, and the pivots are int32 row exchanges, counted from 1.
    """
    return LuResult(*call("lu", (a,), DEFAULTS, None, True)[:2])


def lu_factor_ex(a: Array, /, *, check_errors: bool = False) -> LuExResult[Array]:
    """`lu_factor`, with each matrix's `info`. It does not wait, and a singular matrix's factors are right."""
    return LuExResult(*call("lu", (a,), DEFAULTS, None, check_errors, keeps_status=True))


def det(a: Array, /) -> Array:
    """The determinant. It is 0 for a singular matrix, and nothing overflows on the way to one that fits."""
    return call("det", (a,))[0]


def slogdet(a: Array, /) -> SlogdetResult[Array]:
    """The determinant's sign, and the log of its magnitude. A singular matrix gives 0 and −∞."""
    both: Any = call("slogdet", (a,))[0]
    return SlogdetResult(both[..., 0], both[..., 1].real)
