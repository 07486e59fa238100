"""The results of the functions that have several."""

from typing import Generic, NamedTuple

from ._libraries import Array


class InvResult(NamedTuple, Generic[Array]):
    inverse: Array
    info: Array


class InvRcondResult(NamedTuple, Generic[Array]):
    inverse: Array
    rcond: Array


class SolveResult(NamedTuple, Generic[Array]):
    result: Array
    info: Array


class SolveRcondResult(NamedTuple, Generic[Array]):
    result: Array
    rcond: Array


class CholeskyResult(NamedTuple, Generic[Array]):
    L: Array
    info: Array


class LuResult(NamedTuple, Generic[Array]):
    LU: Array
    pivots: Array


class LuExResult(NamedTuple, Generic[Array]):
    LU: Array
    pivots: Array
    info: Array


class SlogdetResult(NamedTuple, Generic[Array]):
    sign: Array
    logabsdet: Array


class QrResult(NamedTuple, Generic[Array]):
    Q: Array
    R: Array


class EighResult(NamedTuple, Generic[Array]):
    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple, Generic[Array]):
    eigenvalues: Array
    eigenvectors: Array


class SvdResult(NamedTuple, Generic[Array]):
    U: Array
    S: Array
    Vh: Array


class LstsqResult(NamedTuple, Generic[Array]):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


class PolarResult(NamedTuple, Generic[Array]):
    U: Array
    P: Array
