"""Functions of a square matrix, up to n = 1024."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ._decompositions import eigh
from ._libraries import Array, call, library_of
from ._libraries.base import Differentiable, Symbol
from ._options import DEFAULTS, Options
from ._products import matmul


def matrix_exp(a: Array, /, *, check_errors: bool = True) -> Array:
    """exp A."""
    return call("matrix_exp", (a,), DEFAULTS, None, check_errors)[0]


def log_spd(a: Array, /, *, upper: bool = False, check_errors: bool = True) -> Array:
    """The logarithm of a positive definite matrix. One triangle is read."""
    return call("spd_log", (a,), Options(upper=upper), None, check_errors)[0]


def hermitian_function(
    a: Array, /, f: Callable[[Array], Array], *, upper: bool = False, check_errors: bool = True
) -> Array:
    """V f(w) Vᴴ, for the eigenvalues w and the vectors V of a Hermitian A. One triangle is read.

    `f` is real, and works on each element of an array of shape (..., k), for any k. Unlike those of the same
    product from `eigh`, the first two derivatives hold at repeated and close eigenvalues.
    """
    if isinstance(a, Symbol):
        return a.separately(partial(hermitian_function, f=f, upper=upper, check_errors=check_errors))
    library = library_of(a)
    is_watched = isinstance(library, Differentiable) and library.is_watched([a])
    constant = library.detached(a) if isinstance(library, Differentiable) else a
    pairs: Any = eigh(constant, upper=upper, check_errors=check_errors)
    values, v = pairs
    images: Any = f(values)
    if (getattr(images, "shape", None), getattr(images, "dtype", None)) != (values.shape, values.dtype):
        raise TypeError("hermitian_function: `f` must give a real array of its argument's shape and type")
    result = matmul(v * images[..., None, :], v.conj().mT)
    if not is_watched:
        return result
    # The rules would double the time of `import warpmat`.
    from ._derivatives.any_function import change

    return result + change(a, values, v, f, images)
