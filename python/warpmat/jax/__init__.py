"""warpmat with JAX's habits: a call never waits, a failed matrix gives NaN, and inputs are promoted.

>>> import jax, warpmat
>>> jax.jit(jax.grad(warpmat.jax.det))(jax.numpy.array([[2.0, 1.0], [1.0, 4.5]])).tolist()
[[4.5, -1.0], [-1.0, 2.0]]

The arguments are those of the functions of the same names in `warpmat`.
"""

from typing import Any, Literal

import jax
from jax import Array
from jax.typing import ArrayLike

import warpmat

from .._results import EighResult, EigResult, SlogdetResult, SvdResult

__all__ = [
    "cholesky",
    "det",
    "eig",
    "eigh",
    "expm",
    "inv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
]


def inv(a: ArrayLike, /) -> Array:
    """A⁻¹, with partial pivoting."""
    return warpmat.inv(*_floats(a), check_errors=False)


def solve(a: ArrayLike, b: ArrayLike, /) -> Array:
    """X with A X = B. `b` has shape (..., n, k), or (n,) for one vector."""
    return warpmat.solve(*_floats(a, b), check_errors=False)


def cholesky(a: ArrayLike, /, *, upper: bool = False, symmetrize_input: bool = True) -> Array:
    """L with A = L Lᴴ, or with `upper` its adjoint. Without `symmetrize_input`, one triangle is read."""
    return warpmat.cholesky(_symmetric(a, symmetrize_input), upper=upper, check_errors=False)


def solve_triangular(
    a: ArrayLike, b: ArrayLike, /, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Array:
    """X with A X = B, or without `left` X A = B, for one triangle of A."""
    a, b = _floats(a, b)
    return warpmat.solve_triangular(
        a, b, upper=upper, left=left, unitriangular=unitriangular, check_errors=False
    )


def slogdet(a: ArrayLike, /) -> SlogdetResult[Array]:
    """The determinant's sign, and the log of its magnitude."""
    return warpmat.slogdet(*_floats(a))


def det(a: ArrayLike, /) -> Array:
    """The determinant."""
    return warpmat.det(*_floats(a))


def qr(a: ArrayLike, /, *, mode: Literal["reduced", "complete", "r"] = "reduced") -> Any:
    """Q and R, or in the mode "r" R alone."""
    return warpmat.qr(_floats(a)[0], mode=mode, check_errors=False)


def eigh(a: ArrayLike, /, *, upper: bool = False, symmetrize_input: bool = True) -> EighResult[Array]:
    """Ascending eigenvalues, and eigenvectors. Without `symmetrize_input`, one triangle is read."""
    return warpmat.eigh(_symmetric(a, symmetrize_input), upper=upper, check_errors=False)


def eig(a: ArrayLike, /) -> EigResult[Array]:
    """The complex eigenvalues and right eigenvectors of a general matrix."""
    return warpmat.eig(*_floats(a), check_errors=False)


def expm(a: ArrayLike, /) -> Array:
    """The exponential of a matrix."""
    return warpmat.matrix_exp(*_floats(a), check_errors=False)


def svd(a: ArrayLike, /, *, full_matrices: bool = True, compute_uv: bool = True) -> SvdResult[Array] | Array:
    """U, the descending singular values and Vh; or without `compute_uv` the values alone."""
    (a,) = _floats(a)
    if compute_uv:
        return warpmat.svd(a, full_matrices=full_matrices, check_errors=False)
    return warpmat.svdvals(a, check_errors=False)


def _floats(*arrays: ArrayLike) -> list[Array]:
    converted = [jax.numpy.asarray(array) for array in arrays]
    return [array.astype(jax.numpy.result_type(float, *converted)) for array in converted]


def _symmetric(a: ArrayLike, wanted: bool) -> Array:
    (a,) = _floats(a)
    is_square = a.ndim >= 2 and a.shape[-1] == a.shape[-2]
    return a / 2 + a.conj().mT / 2 if wanted and is_square else a
