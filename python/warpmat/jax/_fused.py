"""A traced function as XLA's custom call. So is its gradient. Other derivatives follow its steps."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy
from jax.custom_derivatives import SymbolicZero, zero_from_primal

from .._fusion.backward import Flags, backward_of, varying_results
from ._custom_call import WHOLE_TARGET
from ._tangents import step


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


def _chosen(values: Sequence[Any], flags: Sequence[bool]) -> list[Any]:
    return [x for x, flag in zip(values, flags, strict=True) if flag]


def _merged(chosen: Sequence[Any], others: Sequence[Any], flags: Sequence[bool]) -> list[Any]:
    pending = iter(chosen)
    return [next(pending) if flag else x for x, flag in zip(others, flags, strict=True)]


def _replayed(program: Any, wanted: Flags, given: Flags, arrays: Sequence[Any]) -> tuple[Any, list[Any]]:
    """Some of the results as a function of some of the arrays, and those arrays."""
    return lambda own: _chosen(program.replay(_merged(own, arrays, wanted)), given), _chosen(arrays, wanted)


@partial(differentiable.defjvp, symbolic_zeros=True)
def _push(program: Any, inputs: tuple[Any], tangents: tuple[Any]) -> Any:
    (arrays,), count = inputs, len(inputs[0])
    wanted = tuple(not isinstance(x, SymbolicZero) for x in tangents[0])
    varying = tuple(varying_results(program, wanted))

    if not program.recording.can_be_repeated:
        function, own = _replayed(program, wanted, (True,) * len(varying), arrays)
        return jax.jvp(function, (own,), (_chosen(tangents[0], wanted),))

    def push(*operands: Any) -> list[Any]:
        function, own = _replayed(program, wanted, varying, operands[:count])
        return jax.jvp(function, (own,), (list(operands[count:]),))[1]

    def pull(gradients: Sequence[Any], kept: Sequence[Any], given: Sequence[bool]) -> list[Any]:
        flags = tuple(_merged(given, varying, varying))
        return _gradients(program, wanted, flags, list(kept), _chosen(gradients, given))

    def shaped(*_: Any) -> list[Any]:
        return [jax.numpy.zeros(*kind) for kind in _chosen(program.result_types, varying)]

    results, operands = differentiable(program, arrays), [*arrays, *_chosen(tangents[0], wanted)]
    moved = step.bind(*operands, count=count, push=push, pull=pull, shaped=shaped) if any(varying) else []
    return results, _merged(moved, zero_from_primal(results, symbolic_zeros=True), varying)


def _pull_by_steps(program: Any, wanted: Flags, given: Flags, arrays: Any, gradients: Any) -> list[Any]:
    return jax.vjp(*_replayed(program, wanted, given, arrays))[1](gradients)[0]


@partial(jax.custom_jvp, nondiff_argnums=(0, 1, 2))
def _gradients(program: Any, wanted: Flags, given: Flags, arrays: Any, gradients: Any) -> list[Any]:
    if (fused := backward_of(program, wanted, given)) is None:
        return _pull_by_steps(program, wanted, given, arrays, gradients)
    found = fused.run(program, arrays, _merged(gradients, given, given))
    return [
        jax.numpy.zeros_like(x) if g is None else g
        for g, x in _chosen(list(zip(found, arrays, strict=True)), wanted)
    ]


@_gradients.defjvp
def _push_gradients(program: Any, wanted: Flags, given: Flags, inputs: Any, tangents: Any) -> Any:
    return jax.jvp(partial(_pull_by_steps, program, wanted, given), inputs, tangents)
