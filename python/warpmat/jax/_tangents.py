"""Rules for JAX, which finds a gradient by transposing the steps that make the tangents.

A rule whose gradient is more than that is one step here, so that its transpose is the rule's own.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._derivatives.rule import Rule
from .._libraries.base import Shape
from .._options import Options

Map = Callable[..., list[Any]]

step = Primitive("warpmat_tangents")
"""Its operands are the `count` arrays that a rule keeps, and the tangents. `push` maps them to the results'.

`pull` takes the results' gradients, the arrays that are kept, and which gradients are given.
`shaped` gives arrays like those of `push`, and may be quicker to trace.
"""
step.multiple_results = True


def push_forward(
    kind: Any, options: Options, inputs: Sequence[Any], results: Sequence[Any], tangents: Sequence[Any]
) -> list[Any]:
    """The tangents of the results that vary, by a rule of that kind."""
    kept = kind.kept(inputs, results)
    count, shapes = len(kept), [x.shape for x in inputs]

    def push(*operands: Any) -> list[Any]:
        return list(kind.of(operands[:count], options).tangents(*operands[count:]))

    def pull(gradients: Sequence[Any], kept: Sequence[Any], given: Sequence[bool]) -> list[Any]:
        rule = kind.of(kept, options)
        rule.given = given
        return transposed(rule, gradients, shapes)

    if kind.is_transposable:
        return push(*kept, *tangents)
    return step.bind(*kept, *tangents, count=count, push=push, pull=pull, shaped=push)


def transposed(rule: Rule, gradients: Sequence[Any], shapes: Sequence[Shape | None]) -> list[Any]:
    """The gradients of the inputs whose shapes are given. A rule has the adjoint, and JAX the transpose."""
    rule.wanted = [shape is not None for shape in shapes]
    adjoints = rule.gradients(*(gradient.conj() for gradient in gradients))
    return [
        None if x is None or shape is None else _summed_to(x.conj(), shape)
        for x, shape in zip(adjoints, shapes, strict=True)
    ]


def _summed_to(x: Any, shape: Shape) -> Any:
    x = x.sum(range(x.ndim - len(shape)))
    return x.sum([axis for axis, extent in enumerate(shape) if extent != x.shape[axis]], keepdims=True)


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def formula(kind: Any, options: Options, *inputs: Any) -> tuple[Any, ...]:
    return tuple(kind.compute(*inputs, **kind.own(options)))


@formula.defjvp
def _push_formula(kind: Any, options: Options, inputs: Sequence[Any], tangents: Sequence[Any]) -> Any:
    results = formula(kind, options, *inputs)
    return results, tuple(push_forward(kind, options, inputs, results, tangents))


def _evaluate(*operands: Any, push: Map, **_: Any) -> list[Any]:
    return push(*operands)


def _describe(*operands: Any, shaped: Map, **_: Any) -> list[Any]:
    return jax.make_jaxpr(shaped)(*operands).out_avals


def _push(operands: Sequence[Any], tangents: Sequence[Any], *, push: Map, **_: Any) -> Any:
    moving = {index: x for index, x in enumerate(tangents) if not isinstance(x, ad.Zero)}

    def of_moving(moved: dict[int, Any]) -> list[Any]:
        return push(*(moved.get(index, x) for index, x in enumerate(operands)))

    return jax.jvp(of_moving, ({index: operands[index] for index in moving},), (moving,))


def _pull(gradients: Sequence[Any], *operands: Any, count: int, pull: Map, **_: Any) -> list[Any]:
    given = [not isinstance(gradient, ad.Zero) for gradient in gradients]
    if not any(given):
        return [None] * len(operands)
    pulled = [None] * count + pull(list(map(ad.instantiate_zeros, gradients)), operands[:count], given)
    return [g if ad.is_undefined_primal(x) else None for g, x in zip(pulled, operands, strict=True)]


def _map(
    operands: Sequence[Any], axes: Sequence[int | None], *, count: int, push: Map, pull: Map, shaped: Map
) -> Any:
    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)
    tangents = [
        jax.numpy.broadcast_to(x, (size, *x.shape)) if axis is None else jax.numpy.moveaxis(x, axis, 0)
        for x, axis in zip(operands[count:], axes[count:], strict=True)
    ]
    kept_axes = tuple(axes[:count])

    def pull_each(gradients: Sequence[Any], kept: Sequence[Any], given: Sequence[bool]) -> list[Any]:
        return jax.vmap(partial(pull, given=given), (0, kept_axes))(gradients, tuple(kept))

    push, shaped = (jax.vmap(f, (*kept_axes, *[0] * len(tangents))) for f in (push, shaped))
    results = step.bind(*operands[:count], *tangents, count=count, push=push, pull=pull_each, shaped=shaped)
    return results, [0] * len(results)


step.def_impl(_evaluate)
step.def_abstract_eval(_describe)
mlir.register_lowering(step, mlir.lower_fun(_evaluate))
batching.primitive_batchers[step] = _map
ad.primitive_jvps[step] = _push
ad.primitive_transposes[step] = _pull
