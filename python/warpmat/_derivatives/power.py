"""Powers and the logarithm. In the basis of the eigenvectors, derivatives are divided differences."""

from collections.abc import Callable
from dataclasses import dataclass
from math import copysign
from typing import Any, ClassVar

from .arrays import (
    Tensor,
    adjoint,
    anywhere,
    between,
    detached,
    epsilon,
    hermitian,
    in_basis,
    namespace,
    run_all,
)
from .rounding import rounding
from .rule import Formula, Rule, Tensors
from .undefined import nan_where

TERMS = 8
"""The terms of a second derivative that are summed at once, which bounds its memory."""


def second_order(e: Tensor, f: Tensor, curvatures: Callable[[slice], Tensor]) -> Tensor:
    """In the eigenvectors' basis, along Hermitian E and F. `curvatures` gives f[λᵢ, λₖ, λⱼ] for some k."""
    half = namespace(e).zeros_like(e)
    for start in range(0, e.shape[-1], TERMS):
        terms = slice(start, start + TERMS)
        half = half + (curvatures(terms) * e[..., terms, None] * f[..., None, terms, :]).sum(-2)
    return half + adjoint(half)


class Spectrum:
    """A's eigenvectors, its eigenvalues as a row, and the divided differences of max(λ, floor)ᵖ."""

    def __init__(self, a: Tensor, upper: bool, exponent: float, floor: float) -> None:
        values, self.v, _ = run_all("eigh", a, upper=upper)
        self.xp, self.exponent, self.floor = namespace(a), exponent, floor
        self.values = values[..., None, :]
        if floor == 0 and exponent >= 0:
            is_zero = self.values <= rounding(self.values, self.v)
            self.values = self.xp.where(is_zero, self.values - detached(self.values), self.values)

    def at_floor(self, order: int) -> float:
        """The Taylor coefficient. One that is infinite at zero counts as 0, which keeps the rank."""
        return float(self.floor == 0 and self.exponent == order)

    def slope(self, low: Tensor, high: Tensor) -> Tensor:
        """f[low, high]."""
        xp, p, is_flat = self.xp, self.exponent, high <= self.floor
        top = xp.where(is_flat, 1, high)
        bottom = xp.where(low <= self.floor, self.floor, low) if self.floor else low
        # From the ratio's logarithm, close values lose no digits.
        logarithm = xp.log(bottom / top)
        apart = xp.where(logarithm == 0, -1, logarithm)
        ratio = xp.where(logarithm == 0, abs(p), xp.expm1(abs(p) * apart) / xp.expm1(apart)) if p else 0
        slope = copysign(1, p) * ratio * (top ** (p - 1) if p >= 0 else bottom**p / top)
        if self.floor:
            straddles = (low <= self.floor) & ~is_flat
            slope = xp.where(straddles, slope * ((top - bottom) / xp.where(straddles, top - low, 1)), slope)
        return xp.where(is_flat, self.at_floor(1), slope)

    def curvature(self, low: Tensor, middle: Tensor, high: Tensor) -> Tensor:
        """f[low, middle, high]. For close values it is the Taylor series about their mean."""
        xp, p, is_flat = self.xp, self.exponent, high <= self.floor
        is_close = (high - low <= epsilon(low) ** 0.25 / max(1, abs(p)) * high) & (low > self.floor)
        width = xp.where(is_close | is_flat, 1, high - low)
        quotient = (self.slope(middle, high) - self.slope(low, middle)) / width
        mean = xp.where(is_close, low + ((middle - low) + (high - low)) / 3, 1)
        spread = sum(xp.where(is_close, x / mean - 1, 0) ** 2 for x in (low, middle, high))
        return xp.where(is_flat, self.at_floor(2), xp.where(is_close, self.series(mean, spread), quotient))

    def series(self, mean: Tensor, spread: Tensor) -> Tensor:
        p = self.exponent
        return p * (p - 1) / 2 * mean ** (p - 2) * (1 + (p - 2) * (p - 3) / 24 * spread)

    def pairs(self) -> tuple[Tensor, Tensor]:
        """The lower and the higher of each two values."""
        return self.xp.minimum(self.values, self.values.mT), self.xp.maximum(self.values, self.values.mT)

    def first(self, e: Tensor) -> Tensor:
        """The derivative along a Hermitian E."""
        result = between(self.v, self.slope(*self.pairs()) * in_basis(self.v, e, self.v), self.v)
        return nan_where(anywhere(self.values == self.floor), result) if self.floor else result

    def second(self, e: Tensor, f: Tensor) -> Tensor:
        """The second derivative along Hermitian E and F."""
        xp, (low, high) = self.xp, (x[..., None, :] for x in self.pairs())

        def curvatures(terms: slice) -> Tensor:
            third = self.values[..., terms, None]
            middle = xp.maximum(low, xp.minimum(high, third))
            return self.curvature(xp.minimum(low, third), middle, xp.maximum(high, third))

        e, f = (in_basis(self.v, x, self.v) for x in (e, f))
        result = between(self.v, second_order(e, f, curvatures), self.v)
        return nan_where(anywhere(self.values == self.floor), result) if self.floor else result


class Logarithms(Spectrum):
    """Those of ln λ."""

    def __init__(self, a: Tensor, upper: bool, exponent: float, floor: float) -> None:
        # As under a negative power, no value counts as zero.
        super().__init__(a, upper, -1, 0)

    def slope(self, low: Tensor, high: Tensor) -> Tensor:
        logarithm = self.xp.log(low / high)
        apart = self.xp.where(logarithm == 0, -1, logarithm)
        return self.xp.where(logarithm == 0, 1, apart / self.xp.expm1(apart)) / high

    def series(self, mean: Tensor, spread: Tensor) -> Tensor:
        return -(1 + spread / 4) / (2 * mean**2)


@dataclass
class Frechet(Formula):
    """The derivative of A's power along a Hermitian E. It is its own adjoint, and so is its derivative."""

    spectrum: ClassVar[type[Spectrum]] = Spectrum
    a: Tensor
    e: Tensor
    result: Tensor
    upper: bool
    exponent: float
    floor: float

    @classmethod
    def compute(cls, a: Tensor, e: Tensor, upper: bool, exponent: float, floor: float) -> Tensors:
        return (cls.spectrum(a, upper, exponent, floor).first(e),)

    def along(self, for_a: Tensor, for_e: Tensor) -> tuple[Tensor, Tensor]:
        options: dict[str, Any] = {"upper": self.upper, "exponent": self.exponent, "floor": self.floor}
        second = self.spectrum(self.a, **options).second(self.e, hermitian(for_a))
        return second, self.apply(self.a, hermitian(for_e), **options)[0]

    def tangents(self, da: Tensor, de: Tensor) -> Tensors:
        return (sum(self.along(da, de)),)

    def gradients(self, g: Tensor) -> Tensors:
        return self.along(g, g)


class LogFrechet(Frechet):
    spectrum = Logarithms


@dataclass
class Power(Rule):
    frechet: ClassVar[type[Frechet]] = Frechet
    kept_inputs, kept_results = (0,), (1,)
    is_transposable = False
    a: Tensor
    status: Tensor
    upper: bool
    exponent: float
    floor: float

    def tangents(self, da: Tensor) -> Tensors:
        (result,) = self.frechet.apply(
            self.a, hermitian(da), upper=self.upper, exponent=self.exponent, floor=self.floor
        )
        return (nan_where(self.status[..., None, None] != 0, result),)

    gradients = tangents


class Log(Power):
    frechet = LogFrechet
