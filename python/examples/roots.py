"""The roots of a million polynomials of degree 5, as the eigenvalues of their companion matrices."""

import sys
import time

import torch
from torch import Tensor

import warpmat


def roots(coefficients: Tensor) -> Tensor:
    """Of xⁿ + c₀ xⁿ⁻¹ + ... + cₙ₋₁, for each row of c."""
    count, n = coefficients.shape
    companions = coefficients.new_ones(n - 1).diag(-1).repeat(count, 1, 1)
    companions[:, 0] = -coefficients
    return warpmat.eigvals(companions)


def evaluate(coefficients: Tensor, x: Tensor) -> Tensor:
    total = torch.ones_like(x)
    for c in coefficients.T:
        total = total * x + c[:, None]
    return total


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    torch.manual_seed(0)
    coefficients, start = torch.randn(count, 5, dtype=torch.float64, device=device), time.perf_counter()
    x = roots(coefficients)
    seconds = time.perf_counter() - start
    error = (evaluate(coefficients, x).abs() / evaluate(coefficients.abs(), x.abs())).max()
    assert error < 1e-8, f"a root has a backward error of {error}"
    real = (x.imag == 0).sum() / count
    print(f"{count} polynomials on {device} in {seconds:.3f} s, with {real:.2f} real roots each")
