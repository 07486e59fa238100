"""Finds whether a function's results show a choice that rounding can change: a vector's sign, or a pivot.

A backward pass that computes them again might choose otherwise, and would not fit the forward pass.
Each element gets a bit for every sign that it changes with.
"""

from collections.abc import Sequence
from typing import Any

import numpy

from .trace import Step, Trace, Value

_SIGNED_AXES = {
    "eigh": (None, -1),
    "generalised_eigh": (None, -1),
    "svd": (None, -1, -2),
    "qr": (-1, -2),
    "qr_r": (-2,),
}
"""For each result, the axis that counts its vectors."""


class _Shown(Exception):
    """An element changes by more than its sign."""


def _same(bits: Any, axes: Any) -> Any:
    """Terms can be added only if they change alike."""
    first = bits.max(axes, keepdims=True)
    if (bits != first).any():
        raise _Shown
    return first


def _of_function(name: str, step: Step, operands: list[Any]) -> Any:
    operands = list(numpy.broadcast_arrays(*operands))
    if name in ("abs", "square") or (name == "pow" and step.operands[1] in (2, 4)):
        return 0 * operands[0]
    if name in ("multiply", "divide"):
        return operands[0] ^ operands[1]
    if name in ("add", "subtract", "negative", "positive"):
        return _same(numpy.stack(operands), 0)[0]
    return _same(numpy.stack([0 * operands[0], *operands]), 0)[0]


def shows_a_choice(trace: Trace, outputs: Sequence[Value]) -> bool:
    """It may say so where there is none."""
    tasks = {step.kind[1] for step in trace.steps if step.kind[:1] == ("call",)}
    if "lu" in tasks or tasks.isdisjoint(_SIGNED_AXES):
        return "lu" in tasks
    bits: list[Any] = []
    try:
        for step in trace.steps:
            operands = [bits[x.step] if isinstance(x, Value) else 0 for x in step.operands]
            own = _of_step(trace, step, operands) if step.kind else 0
            # Python's own integers, which have a bit for any number of signs.
            bits.append(numpy.zeros(step.result.shape, object) + numpy.array(own, object))
    except _Shown:
        return True
    return any(numpy.any(bits[x.step]) for x in outputs)


def _of_step(trace: Trace, step: Step, operands: list[Any]) -> Any:
    (kind, *arguments), shape = step.kind, step.result.shape
    operands = [numpy.array(x, object) for x in operands]
    if kind == "result":
        call = step.operands[0].step
        axis = (*_SIGNED_AXES.get(trace.steps[call].kind[1], ()), *[None] * 4)[arguments[0]]
        if axis is None:
            return 0
        signs = numpy.array([1 << (k * len(trace.steps) + call) for k in range(shape[axis])], object)
        return signs if axis == -1 else signs[:, None]
    if not any(map(numpy.any, operands)):
        return 0
    if kind == "elementwise":
        return _of_function(arguments[0], step, operands)
    if kind == "sum":
        return _same(operands[0], arguments[0]).reshape(shape)
    if kind == "concat":
        return numpy.concatenate(operands, arguments[0])
    if kind == "triangle":
        return operands[0]
    if step.kind[:2] == ("call", "matmul"):
        return _same(operands[0][:, :, None] ^ operands[1], 1)[:, 0]
    if kind == "call" or step.replay is None:
        raise _Shown
    return numpy.reshape(step.replay(None, *operands), shape)
