"""JAX lends no stream, so each task is a custom call, which XLA runs."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy
from numpy.typing import NDArray

from .. import _native
from .._options import Options
from ..jax import _fused, _primitive, _tangents
from . import numpy as host
from .base import Differentiable, Library, check_pivots


class Jax(Library, Differentiable):
    array_type = jax.Array
    namespace = jax.numpy
    slope_of_abs_at_zero = 1.0

    def run(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool, keeps_status: bool
    ) -> tuple[Any, ...]:
        if out is not None:
            raise TypeError(f"{name}: JAX's arrays cannot be written, so there is no `out`")
        self.check_operands(name, inputs, options, out)
        results = _primitive.run(name, options, inputs)
        if check and name == "lu_solve" and self.outlives_call(results[-1]):
            check_pivots(inputs[1])
        return self.finish(results, check)

    def inverse_mixed(self, a: Any, table: Any, counts: Sequence[int], check: bool) -> tuple[Any, ...]:
        return self.finish(_primitive.inverse_mixed(a, table, tuple(counts)), check)

    def matvec_mixed(self, a: Any, x: Any, table: Any, counts: Sequence[int]) -> Any:
        return _primitive.matvec_mixed(a, x, table, tuple(counts))

    def run_program(self, program: Any, arrays: Sequence[Any]) -> Sequence[Any]:
        if program.is_checked and not self.is_watched(arrays):
            return self.finish(_fused.with_status(program, arrays), True, program.native)[:-1]
        return _fused.differentiable(program, list(arrays))

    def scan(self, step: Any, states: list[Any], sequences: list[Any]) -> tuple[Any, Any]:
        return jax.lax.scan(step, states, sequences)

    def full_precision(self) -> Any:
        return jax.default_matmul_precision("highest")

    def finish(self, results: tuple[Any, ...], check: bool, judge: Any = _native) -> tuple[Any, ...]:
        if check and not isinstance(results[-1], jax.core.Tracer) and results[-1].any():
            host.library.finish((numpy.array(results[-1]),), check, judge)
        return results

    def place(self, like: Any) -> str:
        return "traced" if isinstance(like, jax.core.Tracer) else super().place(like)

    def outlives_call(self, array: Any) -> bool:
        return not isinstance(array, jax.core.Tracer)

    def upload(self, like: Any, values: NDArray[numpy.int32]) -> Any:
        return (
            values
            if isinstance(like, jax.core.Tracer)
            else jax.device_put(values, like.device, may_alias=False)
        )

    def eye(self, like: Any, n: int) -> Any:
        return jax.numpy.eye(n, dtype=like.dtype)

    def resized(self, a: Any, rows: int, columns: int) -> Any:
        ends = [0] * (a.ndim - 2) + [rows - a.shape[-2], columns - a.shape[-1]]
        return jax.lax.pad(a, a.dtype.type(0), [(0, end, 0) for end in ends])

    def permutation(self, like: Any, pivots: Any, m: int) -> Any:
        sources = jax.lax.linalg.lu_pivots_to_permutation(pivots - 1, m)
        return jax.nn.one_hot(sources, m, dtype=like.dtype).mT

    def converted(self, a: Any, like: Any) -> Any:
        return a.astype(like.dtype)

    def detached(self, a: Any) -> Any:
        return jax.lax.stop_gradient(a)

    def is_watched(self, arrays: Sequence[Any]) -> bool:
        return any(isinstance(array, jax.core.Tracer) for array in arrays)

    def can_read(self, a: Any, *, wait: bool) -> bool:
        return False

    def derivative(self, f: Any) -> Any:
        return jax.grad(lambda x: f(x).sum())

    def formula(self, rule: Any, options: Options, inputs: Sequence[Any]) -> tuple[Any, ...]:
        return _tangents.formula(rule, options, *inputs)


library = Jax()
