"""What a traced function sees in place of its arrays, and the namespace that goes with that."""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NoReturn

import numpy

from .. import _native
from .._libraries.base import Symbol
from .._options import Options
from .._products import matmul
from . import elementwise, steps
from .trace import ACTIVE, FUSED_TYPES, Trace, Value, dtype_in, extents_of, name_of, users_line

_FOREIGN = (
    "fuse: a traced array has no values, so no other library can take it. Use warpmat's functions, "
    "and those of `x.__array_namespace__()`"
)


class _BatchExtent:
    def __repr__(self) -> str:
        return "batch"

    def __index__(self, *_: Any) -> NoReturn:
        raise TypeError("fuse: a function is traced for any size of batch, so it cannot use that size")

    __int__ = __float__ = __add__ = __radd__ = __mul__ = __rmul__ = __rtruediv__ = __index__


_BATCH = _BatchExtent()


def active() -> Trace:
    if (trace := ACTIVE.get()) is None:
        raise TypeError("fuse: a traced array was used after its function had returned")
    return trace


def value_of(operand: Any) -> Any:
    """A value of the active trace, or a Python number."""
    trace = active()
    if isinstance(operand, Traced):
        if operand.trace is not trace:
            raise TypeError("fuse: a traced array was kept from another call")
        return operand.value
    if isinstance(operand, numpy.generic):
        return operand.item()
    if isinstance(operand, list | tuple):
        return NAMESPACE.asarray(operand).value
    return operand if isinstance(operand, int | float | complex) else trace.capture(operand)


def _step(step: Callable[..., Value], x: Any, *arguments: Any) -> "Traced":
    value = value_of(x)
    return Traced(
        step(active(), value if isinstance(value, Value) else NAMESPACE.asarray(x).value, *arguments)
    )


def _apply(name: str, *operands: Any) -> "Traced":
    return Traced(elementwise.apply(active(), name, [value_of(operand) for operand in operands]))


_Operator = Callable[..., "Traced"]


class Traced(Symbol):
    __slots__ = ("is_borrowed", "trace", "value")
    # These make the libraries' own operators give way to ours.
    __array_ufunc__ = None
    __array_priority__ = 1000

    if TYPE_CHECKING:  # `_define` adds the operators.
        __neg__: _Operator
        __abs__: _Operator
        __add__: _Operator
        __sub__: _Operator
        __mul__: _Operator
        __rmul__: _Operator
        __truediv__: _Operator
        __matmul__: _Operator
        __lt__: _Operator
        __gt__: _Operator
        __eq__: Any
        __ne__: Any

    def __init__(self, value: Value, is_borrowed: bool = False) -> None:
        self.trace, self.value, self.is_borrowed = active(), value, is_borrowed

    def separately(self, function: Callable[[Any], Any]) -> "Traced":
        """A step that keeps the shape and the type, and that only the array library can compute."""
        x, reason = self.value, f"at {users_line()}, a step calls a Python function on whole arrays"
        return Traced(self.trace.add(lambda _, a: function(a), [x], x.shape, x.dtype, lambda _: reason))

    def call(
        self, name: str, inputs: Sequence[Any], options: Options, out: Any, check: bool
    ) -> tuple[Any, ...]:
        if out is not None:
            raise TypeError(f"{name}: a fused function has no `out`")
        values = [NAMESPACE.asarray(x).value for x in inputs]
        if name == "inverse_gradient" and values[0].dtype in FUSED_TYPES:
            _native.shapes(name, options, [x.shape for x in values])
            y, g = map(Traced, values)
            return (-(y.mT @ g @ y.mT),)
        return tuple(map(Traced, steps.call(active(), name, values, options, check)))

    def __array_namespace__(self, *, api_version: str | None = None) -> "Namespace":
        return NAMESPACE

    def __repr__(self) -> str:
        return f"<traced {self.value.dtype} of shape {self.shape}>"

    @property
    def shape(self) -> tuple[Any, ...]:
        return (_BATCH,) * self.value.batch_rank + self.value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return dtype_in(self.trace.library, self.value.dtype)

    @property
    def device(self) -> None:
        """New arrays are always beside the arguments."""

    @property
    def mT(self) -> "Traced":
        return self.swapaxes(-1, -2)

    @property
    def mH(self) -> "Traced":
        return self.conj().mT

    @property
    def T(self) -> "Traced":
        if self.ndim > 2 or self.value.batch_rank:
            raise ValueError("fuse: `.T` would move the axes of the batch. Use `.mT`")
        return self.swapaxes(0, -1)

    @property
    def real(self) -> "Traced":
        return _apply("real", self) if "complex" in self.value.dtype else self

    def conj(self) -> "Traced":
        return _apply("conj", self) if "complex" in self.value.dtype else self

    def _viewed(self, step: Callable[..., Value], *arguments: Any) -> "Traced":
        return Traced(_step(step, self, *arguments).value, self.is_borrowed)

    def __getitem__(self, key: Any) -> "Traced":
        return self._viewed(steps.index, key)

    def swapaxes(self, first: int, second: int, /) -> "Traced":
        return self._viewed(steps.swap_axes, first, second)

    def diagonal(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, *, dim1: Any = None, dim2: Any = None
    ) -> "Traced":
        return self._viewed(
            steps.diagonal, offset, axis1 if dim1 is None else dim1, axis2 if dim2 is None else dim2
        )

    def sum(
        self, axis: Any = None, *, keepdims: bool = False, dim: Any = None, keepdim: bool = False
    ) -> "Traced":
        return _step(steps.total, self, axis if dim is None else dim, keepdims or keepdim)

    def mean(self, *arguments: Any, **keywords: Any) -> "Traced":
        total = self.sum(*arguments, **keywords)
        return _apply("divide", total, math.prod(self.value.shape) / max(math.prod(total.value.shape), 1))

    def ravel(self) -> "Traced":
        if 0 not in self.value.shape:
            raise ValueError("fuse: `ravel` would mix the items")
        empty = self.trace.add(lambda _, x: x.ravel(), [value_of(self)], (0,), self.value.dtype, str)
        return Traced(Value(empty.step, 0, (0,), empty.dtype, empty.node, empty.inputs))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "fuse: Python cannot branch on a traced array, whose value differs from item to item. Use `where`"
        )

    def __iter__(self) -> Any:
        return (self[index] for index in range(self.shape[0]))

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError(
            "fuse: a traced array cannot be written. Build a new one with `where`, `concat` or `stack`"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(_FOREIGN)

    __array_function__ = __float__ = __int__ = __index__ = __array__


def _define(method: str, function: Callable[..., Traced], is_binary: bool) -> None:
    def in_place(x: Traced, other: Any) -> Traced:
        if x.is_borrowed:
            raise TypeError("fuse: a function cannot change its arguments in place. Write `x = x + y`")
        return function(x, other)

    setattr(Traced, f"__{method}__", lambda *operands: function(*operands))
    if is_binary:
        setattr(Traced, f"__r{method}__", lambda x, other: function(other, x))
        setattr(Traced, f"__i{method}__", in_place)


def _logical(name: str, *operands: Any) -> Traced:
    if not all(getattr(value_of(x), "dtype", type(x).__name__) == "bool" for x in operands):
        raise TypeError("fuse: `&`, `|`, `^` and `~` take only the results of comparisons")
    return _apply(f"logical_{name}", *operands)


for _name, _method in elementwise.OPERATORS.items():
    _define(_method, partial(_apply, _name), _method in ("add", "sub", "mul", "truediv", "pow"))
for _name, _method in {"and": "and", "or": "or", "xor": "xor", "not": "invert"}.items():
    _define(_method, partial(_logical, _name), _name != "not")
_define("matmul", lambda a, b: matmul(NAMESPACE.asarray(a), NAMESPACE.asarray(b)), True)


class Namespace:
    """Part of the array API standard. A new array has the function's own type, unless it is given another."""

    e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None

    def __getattr__(self, name: str) -> Any:
        if name in elementwise.NAMES:
            return partial(_apply, name)
        if name in ("bool", "int32", "float32", "float64", "complex64", "complex128"):
            return dtype_in(active().library, name)
        raise AttributeError(f"fuse: `{name}` is not among the functions that can be traced")

    def _new(self, function: str, shape: Any, dtype: Any, emit: Callable[[], int], *arguments: Any) -> Traced:
        trace = active()
        name = trace.dtype if dtype is None else name_of(dtype)
        shape = tuple(map(int, shape))
        return Traced(
            trace.add(lambda arrays: arrays.create(function, name, *arguments), [], shape, name, emit)
        )

    def asarray(self, x: Any, /, *, dtype: Any = None, device: Any = None) -> Traced:
        if isinstance(x, list | tuple):
            return self.stack([self.asarray(part, dtype=dtype) for part in x])
        value = value_of(x)
        if not isinstance(value, Value):
            return self.full((), value, dtype=dtype)
        own = x if isinstance(x, Traced) else Traced(value, True)
        return own if dtype is None else self.astype(own, dtype)

    def astype(self, x: Any, dtype: Any, /) -> Traced:
        trace, value, name = active(), self.asarray(x).value, name_of(dtype)
        if name == "bool":
            return _apply("not_equal", x, 0)
        own = name if steps.is_inexact(name) else "int64"
        return Traced(
            trace.add(
                lambda arrays, x: arrays.converted(x, dtype),
                [value],
                value.shape,
                own,
                lambda node: node,
                ("elementwise", "positive"),
            )
        )

    def full(self, shape: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Traced:
        shape = (shape,) if isinstance(shape, int) else tuple(shape)
        return self._new(
            "full",
            shape,
            dtype,
            lambda: active().emit("fill", repr(float(fill_value)), extents_of(shape)),
            shape,
            fill_value,
        )

    def zeros(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Traced:
        return self.full(shape, 0, dtype=dtype)

    def ones(self, shape: Any, *, dtype: Any = None, device: Any = None) -> Traced:
        return self.full(shape, 1, dtype=dtype)

    def full_like(self, x: Any, /, fill_value: Any) -> Traced:
        trace, value = active(), self.asarray(x).value
        emit = partial(trace.emit, "fill", repr(float(fill_value)), extents_of(value.shape))
        return Traced(
            trace.add(
                lambda arrays, x: arrays.xp.full_like(x, fill_value),
                [value],
                value.shape,
                value.dtype,
                lambda _: emit(),
            )
        )

    def zeros_like(self, x: Any, /) -> Traced:
        return self.full_like(x, 0)

    def ones_like(self, x: Any, /) -> Traced:
        return self.full_like(x, 1)

    def eye(
        self, n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: Any = None
    ) -> Traced:
        shape = (n_rows, n_rows if n_cols is None else n_cols)
        if k:
            return self.tril(self.triu(self.ones(shape, dtype=dtype), k=k), k=k)
        return self._new(
            "eye", shape, dtype, lambda: steps.emit_diagonals(active(), *shape, "equal", 0), *shape
        )

    def tril(self, x: Any, /, k: int = 0) -> Traced:
        return _step(steps.triangle, x, k, False)

    def triu(self, x: Any, /, k: int = 0) -> Traced:
        return _step(steps.triangle, x, k, True)

    def concat(self, arrays: Sequence[Any], /, axis: int = 0) -> Traced:
        return Traced(steps.concat(active(), [self.asarray(x).value for x in arrays], axis))

    def expand_dims(self, x: Any, /, axis: int = 0) -> Traced:
        x = self.asarray(x)
        return x[..., None, *[slice(None)] * (-axis - 1 if axis < 0 else x.ndim - axis)]

    def stack(self, arrays: Sequence[Any], /, axis: int = 0) -> Traced:
        return self.concat([self.expand_dims(x, axis) for x in arrays], axis)

    def clip(self, x: Any, /, min: Any = None, max: Any = None) -> Traced:
        bounds = [(name, bound) for name, bound in (("maximum", min), ("minimum", max)) if bound is not None]
        return reduce(lambda x, bound: _apply(bound[0], x, bound[1]), bounds, self.asarray(x))

    def sum(self, x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Traced:
        return self.asarray(x).sum(axis, keepdims=keepdims)

    def mean(self, x: Any, /, axis: Any = None, *, keepdims: bool = False) -> Traced:
        return self.asarray(x).mean(axis, keepdims=keepdims)

    def matmul(self, a: Any, b: Any, /) -> Traced:
        return matmul(self.asarray(a), self.asarray(b))

    def matrix_transpose(self, x: Any, /) -> Traced:
        return self.asarray(x).mT


NAMESPACE: Namespace = Namespace()
