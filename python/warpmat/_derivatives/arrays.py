"""What the rules do to torch's and JAX's arrays alike."""

from typing import Any

from .._libraries import call, library_of
from .._libraries.base import Differentiable, Symbol
from .._options import Options

Tensor = Any


def library(a: Tensor) -> Differentiable:
    found = a.library if isinstance(a, Symbol) else library_of(a)
    assert isinstance(found, Differentiable)
    return found


def namespace(a: Tensor) -> Any:
    return library(a).namespace


def run_all(name: str, *inputs: Tensor, **options: Any) -> tuple[Tensor, ...]:
    return call(name, inputs, Options(**options))


def run(name: str, *inputs: Tensor, **options: Any) -> Tensor:
    return run_all(name, *inputs, **options)[0]


def product(a: Tensor, b: Tensor) -> Tensor:
    return run("matmul", a, b)


def divide(triangle: Tensor, b: Tensor, *, upper: bool, unit: bool = False) -> Tensor:
    """T⁻¹ B."""
    return run("triangular_solve", triangle, b, upper=upper, unit=unit)


def divide_right(b: Tensor, triangle: Tensor, *, upper: bool, unit: bool = False) -> Tensor:
    """B T⁻¹."""
    return run("triangular_solve", triangle, b.mT, upper=upper, unit=unit, transposed=True).mT


def tril(a: Tensor, offset: int = 0) -> Tensor:
    return namespace(a).tril(a, offset)


def triu(a: Tensor, offset: int = 0) -> Tensor:
    return namespace(a).triu(a, offset)


def triangle_of(a: Tensor, upper: bool, unit: bool = False) -> Tensor:
    """The elements that a triangular task reads, and zeros."""
    return triu(a, int(unit)) if upper else tril(a, -int(unit))


def half_lower(a: Tensor) -> Tensor:
    """The lower triangle, with half the diagonal."""
    identity = eye(a)
    return a * (tril(1 - identity) + identity / 2)


def is_complex(a: Tensor) -> bool:
    return "complex" in str(a.dtype)


def adjoint(a: Tensor) -> Tensor:
    return a.conj().mT


def hermitian(a: Tensor) -> Tensor:
    """As in torch, a task that reads one triangle of a Hermitian matrix is a function of that matrix."""
    return (a + adjoint(a)) / 2


def converted(a: Tensor, like: Tensor) -> Tensor:
    return library(a).converted(a, like)


def eye(like: Tensor, n: int | None = None) -> Tensor:
    return library(like).eye(like, like.shape[-1] if n is None else n)


def diagonal(a: Tensor) -> Tensor:
    """A copy, as torch takes no view for a tangent."""
    return 1 * a.diagonal(0, -2, -1)


def on_diagonal(values: Tensor) -> Tensor:
    return namespace(values).where(eye(values) == 1, values[..., None], 0)


def resized(a: Tensor, rows: int, columns: int) -> Tensor:
    """Cut, or padded with zeros, at the ends."""
    return library(a).resized(a, rows, columns)


def first_columns(a: Tensor, k: int) -> Tensor:
    """Under `is_grads_batched`, torch has no slice that takes all."""
    return a if a.shape[-1] == k else a[..., :k]


def between(left: Tensor, a: Tensor, right: Tensor) -> Tensor:
    """L A Rᴴ."""
    return product(left, product(a, adjoint(right)))


def in_basis(left: Tensor, a: Tensor, right: Tensor) -> Tensor:
    """Lᴴ A R."""
    return product(adjoint(left), product(a, right))


def dots(a: Tensor, b: Tensor) -> Tensor:
    """A row with aᴴ b for each column."""
    return (a.conj() * b).sum(-2)[..., None, :]


def largest(a: Tensor) -> Tensor:
    """Each matrix's largest magnitude, as a matrix of one element."""
    if 0 in a.shape[-2:]:
        return abs(a).sum((-2, -1))[..., None, None]
    return namespace(a).amax(abs(a), (-2, -1))[..., None, None]


def anywhere(mask: Tensor) -> Tensor:
    """Whether each matrix has a true element, as a matrix of one element."""
    return namespace(mask).any(mask, (-2, -1))[..., None, None]


def reciprocal(a: Tensor) -> Tensor:
    """Zero where it is not finite. Only for constants."""
    return namespace(a).nan_to_num(1 / a, nan=0.0, posinf=0.0, neginf=0.0)


def epsilon(a: Tensor) -> float:
    return float(namespace(a).finfo(a.dtype).eps)


def detached(a: Tensor) -> Tensor:
    return library(a).detached(a)


def is_watched(*arrays: Tensor) -> bool:
    """Whether what is made of these may be differentiated in its turn."""
    return library(arrays[0]).is_watched(arrays)


def can_read(a: Tensor, *, wait: bool = False) -> bool:
    return library(a).can_read(a, wait=wait)


def possibly(mask: Tensor) -> bool:
    """Whether an element may be true. It never waits, and serves to skip the work for rare matrices."""
    return not can_read(mask) or bool(mask.any())
