"""The exponential. Its derivative is a task, and the adjoint of that at A is the same task at Aᴴ."""

from dataclasses import dataclass

from .arrays import Tensor, adjoint, detached, largest, namespace, run
from .rule import Rule, Tensors


def frechet(a: Tensor, e: Tensor) -> Tensor:
    return run("matrix_exp_frechet", a, e)


def second(a: Tensor, e: Tensor, f: Tensor) -> Tensor:
    """The second derivative along E and F: a corner of the first at [[A, E], [0, A]] along diag(F, F)."""
    xp, n = namespace(a), a.shape[-1]

    def triangle(diagonal: Tensor, corner: Tensor) -> Tensor:
        zeros = xp.zeros_like(diagonal + corner)
        rows = [diagonal + zeros, corner + zeros], [zeros, diagonal + zeros]
        return xp.concatenate([xp.concatenate(row, -1) for row in rows], -2)

    # A large corner would only add squarings, and a small one could underflow.
    size = detached(largest(e))
    size = xp.where(size > 0, size, 1)
    return size * frechet(triangle(a, e / size), triangle(f, xp.zeros_like(f)))[..., :n, n:]


@dataclass
class Exp(Rule):
    kept_inputs, kept_results = (0,), ()
    is_transposable = False
    a: Tensor

    def tangents(self, da: Tensor) -> Tensors:
        return (frechet(self.a, da),)

    def gradients(self, g: Tensor) -> Tensors:
        return (frechet(adjoint(self.a), g),)


@dataclass
class ExpFrechet(Rule):
    kept_inputs, kept_results = (0, 1), ()
    is_transposable = False
    a: Tensor
    e: Tensor

    def tangents(self, da: Tensor, de: Tensor) -> Tensors:
        return (second(self.a, self.e, da) + frechet(self.a, de),)

    def gradients(self, g: Tensor) -> Tensors:
        a = adjoint(self.a)
        return second(a, adjoint(self.e), g) if self.wanted[0] else None, frechet(a, g)
