"""A traced function as XLA's custom call. Its derivatives are those of its separate steps."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy

from ._custom_call import WHOLE_TARGET


@partial(jax.jit, static_argnums=(0, 1))
def _call(text: str, results: tuple[Any, ...], *arrays: Any) -> Any:
    call = jax.ffi.ffi_call(WHOLE_TARGET, results, vmap_method="expand_dims")
    return call(*arrays, task=f"fused {arrays[0].ndim} {text}")


def _run(program: Any, arrays: Sequence[Any], is_checked: bool) -> tuple[Any, ...]:
    results = program.result_types + [(program.batch, numpy.int32)] * is_checked
    # With as many axes each, those that `vmap` adds line up.
    aligned = [
        x if x.shape == shape else x.reshape(shape) for x, shape in zip(arrays, program.aligned, strict=True)
    ]
    return tuple(
        _call(program.text(is_checked), tuple(jax.ShapeDtypeStruct(*own) for own in results), *aligned)
    )


def with_status(program: Any, arrays: Sequence[Any]) -> tuple[Any, ...]:
    return _run(program, arrays, True)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def differentiable(program: Any, arrays: Sequence[Any]) -> list[Any]:
    return list(_run(program, arrays, False))


@differentiable.defjvp
def _push(program: Any, inputs: tuple[Any], tangents: tuple[Any]) -> Any:
    return jax.jvp(program.replay, inputs, tangents)
