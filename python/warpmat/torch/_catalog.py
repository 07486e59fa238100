"""The operators that `enable` replaces: where each wins, and the calls that confirm torch's conventions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from . import _operators

Sample = tuple[tuple[Any, ...], dict[str, Any]]

FULL_PRECISION = frozenset([torch.float32, torch.float64, torch.complex64, torch.complex128])
ANY_PRECISION = FULL_PRECISION | {torch.float16, torch.bfloat16}

MANY = 16
"""So many matrices fill the CPU's vector lanes, and make up for the GPU's slower kernels for large ones."""


@dataclass(frozen=True, eq=False)
class Operator:
    serve: Callable[..., Any]
    """It has the operator's name."""
    out_overload: str | None
    samples: Callable[[Tensor, Tensor], Iterator[Sample]]
    """Calls on a square A, either of whose triangles is positive definite, and a B with as many rows."""
    largest_on_cuda: int = 128
    largest_on_cpu: int = 32
    """The most rows and columns with which it wins. Complex ones count twice."""
    judged: tuple[int, ...] = (0,)
    """The arguments that those limits are on."""
    dtypes: frozenset[torch.dtype] = FULL_PRECISION
    fewest_on_cuda: int = 0
    """Below so many matrices the call's own cost decides, and torch's is lower."""
    largest_with_many: int = 256
    """On CUDA it also wins with `MANY` matrices whose shorter side is no longer, and that are square
    or have up to 2¹⁷ elements."""
    has_free_signs: bool = False
    """Whether its results hold vectors that could as well have another sign or phase."""
    has_free_order: bool = False
    """Whether its first result holds eigenvalues in no order, and any other their vectors."""
    on_failure: Literal["goes on", "info", "raises", "never"] = "goes on"
    """What torch's does about a bad matrix. With "info", that is its last result."""

    @property
    def name(self) -> str:
        return self.serve.__name__

    def output_names(self) -> list[str]:
        schema = getattr(getattr(torch.ops.aten, self.name), str(self.out_overload))._schema
        return [argument.name for argument in schema.arguments if argument.is_out]

    def examples(self, device: torch.device) -> Iterator[Sample]:
        # No random numbers: the program's own must come out as they would have.
        values = [[5, 1, 2], [-1, 6, 1], [1, 2, 7]], [[6, -2, 1], [1, 5, 2], [2, 1, 8]]
        batch = torch.tensor(values, dtype=torch.float64, device=device)
        for a in (batch, batch.mT, batch[0], torch.complex(batch, (batch - batch.mT) / 2)):
            yield from self.samples(a, a[..., :2] + 1)

    def wins(self, arguments: tuple[Any, ...]) -> bool:
        for index in self.judged:
            matrices = arguments[index]
            shape = matrices.shape
            if len(shape) < 2:
                return False
            count, rows, columns = shape[:-2].numel(), shape[-2], shape[-1]
            if matrices.dtype.is_complex:
                rows, columns = 2 * rows, 2 * columns
            if not matrices.is_cuda:
                wins = count >= MANY and max(rows, columns) <= self.largest_on_cpu
            elif max(rows, columns) <= self.largest_on_cuda:
                wins = count >= self.fewest_on_cuda
            else:
                wins = (
                    count >= MANY
                    and min(rows, columns) <= self.largest_with_many
                    and (rows == columns or rows * columns <= 2**17)
                )
            if not wins:
                return False
        return True


def square(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield (a,), {}


def cholesky(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((a,), {"upper": upper}) for upper in (False, True))


def lu(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((matrix.flip(-2),), {}) for matrix in (a, b))


def determinant(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield (a.flip(-2),), {}


def solve(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((a.flip(-2), sides), {}) for sides in (b, b[..., 0], b[..., :1]))
    yield (a.flip(-2), b.mT), {"left": False}


def lu_solve(a: Tensor, b: Tensor) -> Iterator[Sample]:
    factors, pivots, _ = torch.linalg.lu_factor_ex(a.flip(-2))
    yield (factors, pivots, b), {}
    yield (factors, pivots, b.mT), {"left": False}
    yield (factors, pivots, b), {"adjoint": True}


def triangular_solve(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield (a, b), {"upper": False}
    yield (a, b.mT), {"upper": True, "left": False, "unitriangular": True}


def cholesky_solve(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((b, a, upper), {}) for upper in (False, True))


def cholesky_inverse(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((a, upper), {}) for upper in (False, True))


def qr(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((b, mode), {}) for mode in ("reduced", "complete", "r"))


def eigh(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((a, *options), {}) for options in ((), ("U", False)))


def svd(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((b.mT, *options), {}) for options in ((), (True,), (False, False)))


def lstsq(a: Tensor, b: Tensor) -> Iterator[Sample]:
    yield from (((matrix, sides), {"driver": "gels"}) for matrix in (a, b) for sides in (a, a[..., 0]))


def product(a: Tensor, b: Tensor) -> Iterator[Sample]:
    if a.dim() == 3:
        yield (a, b), {}


def product_and_sum(a: Tensor, b: Tensor) -> Iterator[Sample]:
    if a.dim() == 3:
        yield (b.contiguous(), a, b), {"beta": 2, "alpha": 3}


_SPECTRAL: dict[str, Any] = {"largest_with_many": 1024, "has_free_signs": True, "on_failure": "raises"}

_GENERAL: dict[str, Any] = {
    "fewest_on_cuda": 4,
    "has_free_order": True,
    "largest_with_many": 0,
    "on_failure": "raises",
}

OPERATORS = (
    Operator(_operators.linalg_inv_ex, "inverse", square, on_failure="info"),
    Operator(_operators.linalg_cholesky_ex, "L", cholesky, on_failure="info"),
    Operator(_operators.linalg_lu_factor_ex, "out", lu, on_failure="info"),
    Operator(_operators.linalg_lu_solve, "out", lu_solve, largest_with_many=0),
    Operator(_operators._linalg_solve_ex, "result", solve, on_failure="info"),
    Operator(_operators.linalg_solve_triangular, "out", triangular_solve),
    Operator(_operators._linalg_det, "result", determinant),
    Operator(_operators._linalg_slogdet, "sign", determinant),
    Operator(_operators._cholesky_solve_helper, None, cholesky_solve, judged=(1,)),
    Operator(_operators.cholesky_inverse, "out", cholesky_inverse),
    Operator(_operators.linalg_qr, "out", qr),
    Operator(_operators._linalg_eigh, "eigenvalues", eigh, 192, **_SPECTRAL),
    Operator(_operators._linalg_svd, "U", svd, 1024, **_SPECTRAL),
    Operator(_operators.linalg_lstsq, "out", lstsq, on_failure="raises"),
    Operator(_operators.linalg_eig, "out", square, 64, 0, has_free_signs=True, **_GENERAL),
    Operator(_operators._linalg_eigvals, None, square, 64, 0, **_GENERAL),
    Operator(_operators.linalg_matrix_exp, None, square, 64, largest_with_many=0),
    Operator(
        _operators.bmm,
        "out",
        product,
        32,
        4,
        judged=(0, 1),
        dtypes=ANY_PRECISION,
        largest_with_many=0,
        on_failure="never",
    ),
    Operator(
        _operators.baddbmm,
        "out",
        product_and_sum,
        16,
        4,
        judged=(1, 2),
        fewest_on_cuda=2048,
        dtypes=ANY_PRECISION,
        largest_with_many=0,
        on_failure="never",
    ),
)
