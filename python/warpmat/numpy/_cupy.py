"""CuPy's functions with the arguments of warpmat's, for the matrices that are too large for us to win."""

from typing import Any

import cupy
import cupyx
from cupy.linalg import det, qr, slogdet, svd

__all__ = ["cholesky", "det", "eigh", "eigvalsh", "inv", "qr", "slogdet", "solve", "svd", "svdvals"]


def inv(a: Any, *, check_errors: bool = True) -> Any:
    with cupyx.errstate(linalg="raise" if check_errors else "ignore"):
        return cupy.linalg.inv(a)


def solve(a: Any, b: Any) -> Any:
    """CuPy's broadcasts neither."""
    batch = cupy.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    with cupyx.errstate(linalg="raise"):
        return cupy.linalg.solve(*(cupy.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b)))


def cholesky(a: Any, *, upper: bool) -> Any:
    with cupyx.errstate(linalg="raise"):
        factor = cupy.linalg.cholesky(a.swapaxes(-1, -2) if upper else a)
    return factor.swapaxes(-1, -2) if upper else factor


def eigh(a: Any, *, upper: bool) -> Any:
    return cupy.linalg.eigh(a, "U" if upper else "L")


def eigvalsh(a: Any, *, upper: bool) -> Any:
    return cupy.linalg.eigvalsh(a, "U" if upper else "L")


def svdvals(a: Any) -> Any:
    return svd(a, compute_uv=False)
