"""Batched linear algebra for small matrices, on NumPy, PyTorch, CuPy and JAX arrays.

>>> import numpy, warpmat
>>> warpmat.inv(numpy.array([[[1.0, 1.0], [2.0, 4.0]]])).tolist()
[[[2.0, -0.5], [-1.0, 0.5]]]

The last two axes hold each matrix, and the others broadcast. Elements are float32 or float64, unless a
function says more. A result has the type and the device of its inputs.

A matrix that fails raises `LinAlgError`, for which a call must wait for the GPU. With `check_errors=False`,
and in the `_ex` forms, nothing waits, and such a matrix is filled with NaN. Its `info` is then k for a bad
pivot k, counted from 1, -1 if it holds NaN or infinity or its result does not fit, -2 if an iteration did
not converge, -3 if pivot growth would spoil the result, or -4 if an eigenvalue is too low for `power` or
`log_spd`. Success is 0.

`fuse` runs a whole chain of steps as one kernel, and `export` makes it a function for your own CUDA kernel.
`warpmat.torch.enable()` puts the same kernels under `torch.linalg`, and `warpmat.jax` has JAX's habits.
`warpmat.numpy` is a drop-in for `numpy.linalg`.
"""

import importlib
from typing import TYPE_CHECKING

from ._decompositions import eig, eigh, eigvals, eigvalsh, lstsq, pinv, polar, power, qr, svd, svdvals
from ._errors import LinAlgError
from ._explain import explain
from ._export import export
from ._factors import cholesky, cholesky_ex, det, lu_factor, lu_factor_ex, slogdet
from ._functions import hermitian_function, log_spd, matrix_exp
from ._fusion import fuse, scan
from ._inverses import inv, inv_ex, inv_gradient, inv_rcond, inv_spd, inv_triangular
from ._mixed import MixedSizes, inv_mixed, matvec_mixed
from ._native import __version__
from ._packed import pack, unpack
from ._products import matmul
from ._solves import (
    cholesky_solve,
    lu_solve,
    solve,
    solve_ex,
    solve_rcond,
    solve_spd,
    solve_triangular,
    solve_tridiagonal,
)

__all__ = [
    "LinAlgError",
    "MixedSizes",
    "__version__",
    "cholesky",
    "cholesky_ex",
    "cholesky_solve",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "explain",
    "export",
    "fuse",
    "hermitian_function",
    "inv",
    "inv_ex",
    "inv_gradient",
    "inv_mixed",
    "inv_rcond",
    "inv_spd",
    "inv_triangular",
    "log_spd",
    "lstsq",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matvec_mixed",
    "pack",
    "pinv",
    "polar",
    "power",
    "qr",
    "scan",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_rcond",
    "solve_spd",
    "solve_triangular",
    "solve_tridiagonal",
    "svd",
    "svdvals",
    "unpack",
]

# The first call sets things up under locks. Made later, another thread's fork could leave them held.
inv([[1.0]])

if TYPE_CHECKING:
    from . import jax as jax
    from . import numpy as numpy
    from . import torch as torch
else:

    def __getattr__(name: str) -> object:
        # JAX and torch take seconds to import, and may be missing.
        if name in ("jax", "numpy", "torch"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
