"""How a rule says that there is no derivative, without harm to a loss that does not need it."""

from dataclasses import dataclass
from math import nan

from .arrays import (
    Tensor,
    adjoint,
    anywhere,
    can_read,
    converted,
    epsilon,
    is_watched,
    largest,
    namespace,
    possibly,
    product,
)
from .rule import Formula, Tensors


def nan_where(mask: Tensor, a: Tensor) -> Tensor:
    """As a factor, NaN reaches the derivatives of `a` too."""
    return a * converted(namespace(a).where(mask, nan, 1), a) if possibly(mask) else a


@dataclass
class Rough(Formula):
    """The identity, whose derivatives turn to NaN what is not zero under the mask."""

    a: Tensor
    mask: Tensor
    result: Tensor

    @staticmethod
    def compute(a: Tensor, mask: Tensor) -> Tensors:
        return (1 * a,)

    def tangents(self, da: Tensor, _: Tensor) -> Tensors:
        return (nan_where((self.mask != 0) & (da != 0), da),)

    def gradients(self, g: Tensor) -> Tensors:
        return *self.tangents(g, None), None


def rough_where(mask: Tensor, a: Tensor) -> Tensor:
    """`a`, which has no derivative under the mask."""
    return Rough.apply(a, converted(mask, a))[0] if is_watched(a) and possibly(mask) else a


def undefined_where(mask: Tensor, tangent: Tensor) -> Tensor:
    """NaN under the mask. Unlike `nan_where`, it spares a gradient that is zero there."""
    if not possibly(mask):
        return tangent
    return rough_where(mask, tangent) + converted(namespace(mask).where(mask, nan, 0), tangent)


def beyond_rounding(excess: Tensor, g: Tensor) -> Tensor:
    """Whether a part of the gradient `g` of unit vectors, which ought to cancel, does not."""
    return anywhere(abs(excess) > epsilon(g) ** (1 / 3) * largest(g) + 64 * epsilon(g))


def refuse(mask: Tensor, gradient: Tensor, may_wait: bool, message: str) -> Tensor:
    """Raises if it may and can look at the mask, and otherwise gives NaN under it."""
    if may_wait and can_read(mask, wait=True) and mask.any():
        raise RuntimeError(message)
    return nan_where(mask, gradient)


def refuse_arbitrary_columns(name: str, rest: Tensor, g: Tensor, gradient: Tensor, may_wait: bool) -> Tensor:
    """A loss may depend on the space that the columns `rest` span, but not on the choice of them."""
    spin = product(adjoint(rest), g)
    message = (
        f"{name}: the loss depends on the columns that complete the basis, which are arbitrary and have no "
        "derivative. Use the reduced form, or only the space that they span, as through Q Qᴴ."
    )
    return refuse(beyond_rounding(spin - adjoint(spin), g), gradient, may_wait, message)
