"""Which eigenvalues and singular values rounding cannot tell apart. Values come as a row."""

from .arrays import Tensor, can_read, detached, epsilon, largest, namespace, product, resized


def rounding(values: Tensor, *bases: Tensor) -> Tensor:
    """How far rounding may have moved each value. Without the vectors, it is a bound for all.

    That is relative to the rows where the value's vector lies, so a graded matrix's small values count.
    """
    xp, values = namespace(values), abs(detached(values))
    size = largest(values)
    for basis in bases:
        shares = detached(basis.conj() * basis).real
        rows = product(values, shares.mT)
        size = xp.minimum(size, basis.shape[-2] * product(rows, shares))
    return 8 * epsilon(values) * size + float(xp.finfo(values.dtype).tiny)


def steps(values: Tensor) -> Tensor:
    """The distance of each value from the next."""
    return abs(values[..., 1:] - values[..., :-1])


def degenerate(values: Tensor, *bases: Tensor) -> tuple[Tensor, Tensor]:
    """Which of the sorted values are repeated, and which are zero."""
    xp, k = namespace(values), values.shape[-1]
    values = detached(values)
    gaps = steps(values)
    if can_read(values):
        bound = rounding(values)
        if not ((is_zero := abs(values) <= bound).any() or (gaps <= bound).any()):
            return is_zero, is_zero
    noise = rounding(values, *bases)
    ties = resized(gaps <= xp.maximum(noise[..., 1:], noise[..., :-1]), 1, k)
    return ties | xp.roll(ties, 1, -1), abs(values) <= noise
