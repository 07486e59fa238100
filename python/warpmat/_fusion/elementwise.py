"""The elementwise functions, by their names in the array API standard."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .steps import broadcast, is_inexact, promoted, real_type
from .trace import Arrays, Trace, Value

_BUILT_IN = (
    "add subtract multiply divide negative abs sqrt floor round exp expm1 log log1p sin cos tanh atan2 pow"
)
"""The engine has these, and the next."""
_SELECTING = ("minimum", "maximum", "where")
_COMPARING = ("less", "less_equal", "equal")


class _Node:
    """Lets a formula over the engine's functions be written with operators."""

    def __init__(self, trace: Trace, node: int) -> None:
        self.trace, self.node = trace, node

    def apply(self, function: str, *operands: Any) -> "_Node":
        nodes = [x.node if isinstance(x, _Node) else self.trace.node_of(x) for x in operands]
        return _Node(self.trace, self.trace.emit(function, *nodes))

    def __getattr__(self, function: str) -> Any:
        return partial(self.apply, function, self)

    def __rsub__(self, other: Any) -> "_Node":
        return self.apply("subtract", other, self)

    def __rtruediv__(self, other: Any) -> "_Node":
        return self.apply("divide", other, self)


for _name, _function in {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "neg": "negative",
}.items():
    setattr(
        _Node, f"__{_name}__", lambda self, *other, function=_function: self.apply(function, self, *other)
    )


def _odd(x: Any, of_size: Any) -> Any:
    return x.less(0).where(-of_size, of_size)


def _sinh(x: Any) -> Any:
    """From half the argument, so that it overflows no sooner than its result."""
    t = (x.abs() * 0.5).expm1()
    return _odd(x, (t + t.equal(math.inf).where(1, t / (t + 1))) * ((t + 1 + 1 / (t + 1)) * 0.5))


def _cosh(x: Any) -> Any:
    root = (x.abs() * 0.5).exp()
    return root * (root * 0.5) + 0.5 / root / root


def _hypot(x: Any, y: Any) -> Any:
    x, y = x.abs(), y.abs()
    large, ratio = x.maximum(y), x.equal(y).where(1, x.minimum(y) / x.maximum(y))
    return (x.equal(math.inf) + y.equal(math.inf)).where(math.inf, large * (ratio * ratio + 1).sqrt())


def _whole_power(x: Any, n: int) -> Any:
    if n < 0:
        return _whole_power(1 / x, -n)
    if n == 1:
        return x
    half = _whole_power(x, n // 2)
    return half * half * x if n % 2 else half * half


_FORMULAS: dict[str, Callable[..., Any]] = {
    "positive": lambda x: x,
    "conj": lambda x: x,
    "real": lambda x: x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "sign": lambda x: x.equal(x).where((-x).less(0) - x.less(0), x),
    "ceil": lambda x: -(-x).floor(),
    "trunc": lambda x: _odd(x, x.abs().floor()),
    "log2": lambda x: x.log() / math.log(2),
    "log10": lambda x: x.log() / math.log(10),
    "logaddexp": lambda x, y: x.maximum(y) + x.equal(y).where(0, -(x - y).abs()).exp().log1p(),
    "tan": lambda x: x.sin() / x.cos(),
    "asin": lambda x: x.atan2(((1 - x) * (x + 1)).sqrt()),
    "acos": lambda x: ((1 - x) * (x + 1)).sqrt().atan2(x),
    "atan": lambda x: x.atan2(1),
    "sinh": _sinh,
    "cosh": _cosh,
    "atanh": lambda x: _odd(x, (x.abs() * 2 / (1 - x.abs())).log1p() * 0.5),
    "hypot": _hypot,
}

_TESTS: dict[str, Callable[..., Any]] = {
    "greater": lambda x, y: y.less(x),
    "greater_equal": lambda x, y: y.less_equal(x),
    "not_equal": lambda x, y: 1 - x.equal(y),
    "isnan": lambda x: 1 - x.equal(x),
    "isinf": lambda x: x.abs().equal(math.inf),
    "isfinite": lambda x: x.abs().less(math.inf),
    "logical_not": lambda x: x.equal(0),
    "logical_and": lambda x, y: (x.equal(0) + y.equal(0)).equal(0),
    "logical_or": lambda x, y: 1 - x.equal(0) * y.equal(0),
    "logical_xor": lambda x, y: 1 - x.equal(0).equal(y.equal(0)),
}

TRUTHS = frozenset([*_COMPARING, *_TESTS])
NAMES = frozenset([*_BUILT_IN.split(), *_SELECTING, *_FORMULAS, *TRUTHS])

OPERATORS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "pow": "pow",
    "negative": "neg",
    "positive": "pos",
    "abs": "abs",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "equal": "eq",
    "not_equal": "ne",
}
"""Every library spells these alike as operators, and takes a number on either side."""


def _replay(name: str, dtype: str, arrays: Arrays, *operands: Any) -> Any:
    if name in OPERATORS:
        return getattr(operator, OPERATORS[name])(*operands)
    own = [x if hasattr(x, "shape") else arrays.create("full", dtype, (), x) for x in operands]
    return getattr(
        arrays.xp, f"arc{name[1:]}" if name in ("asin", "acos", "atan", "atan2", "atanh") else name
    )(*own)


def apply(trace: Trace, name: str, operands: Sequence[Any]) -> Value:
    formula = _FORMULAS.get(name) or _TESTS.get(name)
    arity = (
        formula.__code__.co_argcount
        if formula
        else 3
        if name == "where"
        else 1
        if name in _BUILT_IN.split()[4:-2]
        else 2
    )
    if len(operands) != arity:
        raise TypeError(f"{name} takes {arity} operands, not {len(operands)}")
    common = promoted(trace, operands[1:] if name == "where" else operands)
    if name in TRUTHS:
        dtype = "bool"
    elif is_inexact(common) or (name in _SELECTING and common == "bool"):
        dtype = real_type(common) if name in ("abs", "real") else common
    else:
        # Libraries differ on the type of arithmetic without a float, so that is left to them.
        dtype = "int64"

    def emit(*nodes: int) -> int:
        first, *others = (_Node(trace, node) for node in nodes)
        exponent = operands[-1] if name == "pow" and not isinstance(operands[-1], Value) else None
        if exponent in (-2, -1, 1, 2, 3, 4, 5, 6, 7, 8):
            return _whole_power(first, int(exponent)).node
        if exponent == 0.5:
            return first.sqrt().node
        return formula(first, *others).node if formula else trace.emit(name, *nodes)

    return trace.add(
        partial(_replay, name, common), operands, broadcast(operands), dtype, emit, ("elementwise", name)
    )
