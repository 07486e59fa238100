"""Inverses."""

from ._libraries import Array, call
from ._options import DEFAULTS, Options
from ._results import InvRcondResult, InvResult


def inv(a: Array, /, *, check_errors: bool = True, out: Array | None = None) -> Array:
    """A⁻¹ for `a` of shape (..., n, n), with partial pivoting. It takes the 16-bit types too."""
    return call("inverse", (a,), DEFAULTS, out, check_errors)[0]


def inv_ex(a: Array, /, *, check_errors: bool = False) -> InvResult[Array]:
    """`inv`, with each matrix's `info`. It does not wait for the GPU."""
    return InvResult(*call("inverse", (a,), DEFAULTS, None, check_errors, keeps_status=True))


def inv_rcond(a: Array, /, *, check_errors: bool = True) -> InvRcondResult[Array]:
    """`inv`, with 1 / (‖A‖₁ ‖A⁻¹‖₁). Distrust an inverse whose `rcond` is below epsilon."""
    return InvRcondResult(*call("inverse_with_rcond", (a,), DEFAULTS, None, check_errors)[:2])


def inv_spd(a: Array, /, *, check_errors: bool = True, out: Array | None = None) -> Array:
    """A⁻¹ for a positive definite A, of which the lower triangle is read."""
    return call("spd_inverse", (a,), DEFAULTS, out, check_errors)[0]


def inv_triangular(
    a: Array,
    /,
    *,
    upper: bool,
    unitriangular: bool = False,
    packed: bool = False,
    check_errors: bool = True,
    out: Array | None = None,
) -> Array:
    """The inverse of one triangle of A. It takes the 16-bit types too.

    With `unitriangular` the diagonal counts as ones. With `packed`, A and the result are as from `pack`.
    """
    name = "packed_triangular_inverse" if packed else "triangular_inverse"
    return call(name, (a,), Options(upper=upper, unit=unitriangular), out, check_errors)[0]


def inv_gradient(y: Array, g: Array, /, *, out: Array | None = None) -> Array:
    """−Yᴴ G Yᴴ in one pass: the gradient for A, from Y = A⁻¹ and the gradient G for Y."""
    return call("inverse_gradient", (y, g), DEFAULTS, out)[0]
