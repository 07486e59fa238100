"""A drop-in for `numpy.linalg`, with its keywords, result types and exceptions, on NumPy and CuPy arrays.

>>> import numpy, warpmat.numpy as linalg
>>> linalg.matrix_rank(numpy.ones((1000, 3, 3))).max().item()
1

Batches of small matrices run on warpmat. What it lacks, or would be slower at, goes to NumPy or CuPy.
"""

from numpy.linalg import (
    LinAlgError,
    cross,
    diagonal,
    eig,
    eigvals,
    lstsq,
    matrix_transpose,
    multi_dot,
    outer,
    tensordot,
    tensorinv,
    tensorsolve,
    trace,
    vecdot,
    vector_norm,
)

from ._decompositions import cholesky, eigh, eigvalsh, pinv, qr, svd, svdvals
from ._measures import cond, det, matrix_norm, matrix_rank, norm, slogdet
from ._products import matmul, matrix_power
from ._solves import inv, solve

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]
