"""aten's operators, on one item. Whatever is not understood raises `Declined`."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy
import torch
from torch.fx import Node

from ..._fusion import elementwise
from ..._fusion.array import Traced
from ..._fusion.symbolic import FUNCTIONS as xp
from .._operators import require
from .factorisations import FACTORISATIONS
from .items import Item, Items, Numbers
from .layout import LARGEST, Factors, as_matrix, item_shape, leading, reshaped
from .nodes import PRODUCTS, RESHAPES, arguments_of, is_static, name_of, shape_of, tensor_of

_RENAMED = {
    "mul": "multiply",
    "neg": "negative",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
    "clamp_min": "maximum",
    "clamp_max": "minimum",
}
_RENAMED |= {f"bitwise_{name}": f"logical_{name}" for name in ("and", "or", "xor", "not")}

_ELEMENTWISE: dict[str, Callable[..., Traced]] = {
    **{name: getattr(xp, name) for name in elementwise.NAMES},
    **{name: getattr(xp, own) for name, own in _RENAMED.items()},
    "add": lambda a, b, alpha=1: a + (b if alpha == 1 else alpha * b),
    "sub": lambda a, b, alpha=1: a - (b if alpha == 1 else alpha * b),
    "div": operator.truediv,
    "rsqrt": lambda x: 1 / xp.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + xp.exp(-x)),
    "relu": lambda x: xp.maximum(x, 0),
    # torch's is 0 for NaN.
    "sign": lambda x: 1.0 * (x > 0) - (x < 0),
    "convert_element_type": lambda x: x,
}
_PLAIN_OVERLOADS = ("default", "self", "Tensor", "Scalar", "Tensor_Tensor", "Tensor_Scalar")


def _spares_the_batch(node: Node, factors: Factors) -> None:
    for name, value in arguments_of(node).items():
        if name in ("dim", "dims", "dim1", "dim2"):
            axes = value if isinstance(value, Sequence) else [value]
            require(axes and all(axis is not None and factors[axis] == 1 for axis in axes))


def _with_factors(numbers: Any, value: Any) -> Any:
    """The items of an operator's results, from their numbers and the results' own shapes."""
    if isinstance(value, Sequence):
        return [_with_factors(*pair) for pair in zip(numbers, value, strict=True)]
    require(is_static(value))
    return Item(item_shape(value.shape, tuple(numbers.shape)), numpy.asarray(numbers))


def _on_numbers(node: Node, *numbers: Any) -> Any:
    """Runs the operator itself, with these for its first arguments."""
    tensors = [[*map(torch.tensor, own)] if isinstance(own, list) else torch.tensor(own) for own in numbers]
    results = node.target(*tensors, *node.args[len(numbers) :], **node.kwargs)  # type: ignore[operator]
    return _with_factors(results, node.meta["val"])


def view(node: Node, source: Item) -> Any:
    name, old = name_of(node), shape_of(node.args[0])
    if name in (*RESHAPES, "clone"):
        require(node.meta["val"].dtype == node.all_input_nodes[0].meta["val"].dtype)
        factors = reshaped(source.factors, old, shape_of(node))
        return Item(factors, source.numbers.reshape(item_shape(shape_of(node), factors)))
    if name == "expand":
        factors = (1,) * (len(shape_of(node)) - len(old)) + source.factors
        shape = item_shape(shape_of(node), factors)
        require(math.prod(shape) <= LARGEST**2)
        return Item(factors, numpy.broadcast_to(source.numbers, shape))
    require(node.all_input_nodes == [node.args[0]])
    if name == "permute":
        batch = [axis % len(old) for axis in arguments_of(node)["dims"] if source.factors[axis] > 1]
        require(batch == sorted(batch))
    elif name == "slice" and shape_of(node) == old:
        return source
    else:
        _spares_the_batch(node, source.factors)
    return _on_numbers(node, source.numbers)


def batch_of(node: Node, known: dict[Node, Any]) -> tuple[Node, Factors] | None:
    """An operand that shows where the batch lies, and its factors. Chains start where that is plain."""
    name, operands = name_of(node), node.all_input_nodes
    if name in FACTORISATIONS or name in ("bmm", "baddbmm"):
        first: Any = node.args[-1] if name == "baddbmm" else node.args[0]
        require(len(shape_of(first)) >= 2)
        return first, leading(shape_of(first), 2)
    return next(((x, known[x]) for x in operands if x in known), None)


class Translation:
    """Of one node that computes. `witness` and `factors` are from `batch_of`."""

    def __init__(self, items: Items, node: Node, witness: Node, factors: Factors) -> None:
        self.items, self.node, self.witness, self.factors = items, node, witness, factors
        self.name = name_of(node)

    def result(self) -> Any:
        require(self.name)
        self.arguments = arguments_of(self.node)
        if self.name in FACTORISATIONS:
            return self._factorisation()
        require(shape_of(self.node) and tensor_of(self.node).dtype in (self.items.dtype, torch.bool))
        if self.name in _ELEMENTWISE:
            return self._elementwise()
        if self.name in PRODUCTS:
            return self._product()
        require(hasattr(self, f"_of_{self.name}"))
        return getattr(self, f"_of_{self.name}")()

    def _numbers(self, node: Any, factors: Factors) -> Numbers:
        require(tensor_of(node).dtype != torch.int32)
        return self.items.batched(node, factors)

    def _spread(self, operand: Any, factors: Factors) -> Any:
        """An operand of an elementwise function, as a matrix like the result's."""
        if not isinstance(operand, Node):
            require(isinstance(operand, int | float))
            return float(operand)
        require(tensor_of(operand).dtype != torch.int32)
        shape = item_shape(shape_of(self.node), factors)
        matrix = as_matrix(shape)
        return self.items.matrix(self.items.of(operand, factors, shape).numbers.reshape(matrix))

    def _new(self, matrix: Traced, factors: Factors) -> Item:
        return self.items.new(matrix, factors, item_shape(shape_of(self.node), factors))

    def _elementwise(self) -> Item:
        require(self.node.target._overloadname in _PLAIN_OVERLOADS)  # type: ignore[union-attr]
        is_truth = tensor_of(self.node).dtype == torch.bool
        # The engine would write a mask as floats, which takes another pass to convert.
        require(not (is_truth and any(user.op == "output" for user in self.node.users)))
        operands = [x for name, x in self.arguments.items() if name != "dtype"]
        factors = (1,) * (len(shape_of(self.node)) - len(self.factors)) + self.factors
        result = _ELEMENTWISE[self.name](*(self._spread(x, factors) for x in operands))
        return self._new(result != 0 if is_truth else result, factors)

    def _product(self) -> Item:
        *added, a, b = self.node.args[:3]
        if self.name in ("bmm", "baddbmm"):
            left, right = (self._numbers(x, self.factors)[0] for x in (a, b))
        else:
            # The batch is folded into the rows of A or the columns of B, and the other is the same for all.
            side = int(self.witness is not a)
            own, other = (a, b)[side], (b, a)[side]
            require(self.witness is own and self.factors[1 - side] == 1 and other not in self.items.items)
            left, right = (self._numbers(x, self.factors if x is own else (1, 1)) for x in (a, b))
        result = self.items.matrix(left) @ self.items.matrix(right)
        if not added:
            return self._new(result, self.factors)
        alpha, beta = self.arguments["alpha"], self.arguments["beta"]
        require(all(isinstance(x, int | float) and x for x in (alpha, beta)))
        term = self._spread(added[0], self.factors)
        return self._new(
            alpha * result + beta * (term if term.shape == result.shape else term.mT), self.factors
        )

    def _factorisation(self) -> Any:
        batch, operands = self.factors[:-2], []
        nodes = [x for x in self.arguments.values() if isinstance(x, Node)]
        options = {name: x for name, x in self.arguments.items() if not isinstance(x, Node)}
        is_vector = self.name == "_linalg_solve_ex" and shape_of(nodes[1]) in (
            shape_of(nodes[0])[:-1],
            shape_of(nodes[0])[-1:],
        )
        for place, node in enumerate(nodes):
            is_pivots = node.meta["val"].dtype == torch.int32
            own = shape_of(node)[-1 if is_pivots or (is_vector and place) else -2 :]
            require(max(own) <= LARGEST and (is_pivots or node.meta["val"].dtype == self.items.dtype))
            numbers = self.items.of(node, (*batch, *(1,) * len(own)), (*(1,) * len(batch), *own)).numbers
            matrix = self.items.matrix(numbers.reshape(own[0], -1))
            operands.append(Traced(replace(matrix[:, 0].value, dtype="int32")) if is_pivots else matrix)
        if self.name in ("_linalg_det", "_linalg_slogdet"):
            options["is_contiguous"] = nodes[0].meta["val"].is_contiguous()
        results, values = FACTORISATIONS[self.name](*operands, **options), self.node.meta["val"]
        items: list[Item | None] = []
        for result, value in zip(results, values if isinstance(values, Sequence) else [values], strict=True):
            is_whole = result is not None and is_static(value) and value.shape[: len(batch)] == batch
            # A factor of a matrix that items share has fewer leading axes.
            if (
                result is not None
                and is_whole
                and value.numel() == self.items.count * math.prod(result.shape)
            ):
                factors = leading(value.shape, value.dim() - len(batch))
                items.append(self.items.new(result, factors, item_shape(value.shape, factors)))
            else:
                items.append(None)
        if not isinstance(values, Sequence):
            require(items[0])
            return items[0]
        require(all(user.target is operator.getitem and items[user.args[1]] for user in self.node.users))  # type: ignore[index]
        return items

    def _of_clone(self) -> Item:
        return view(self.node, Item(self.factors, self._numbers(self.witness, self.factors)))

    def _of_flip(self) -> Item:
        _spares_the_batch(self.node, self.factors)
        return _on_numbers(self.node, self._numbers(self.witness, self.factors))

    _of_rev = _of_flip

    def _of_cat(self) -> Item:
        _spares_the_batch(self.node, self.factors)
        parts = self.arguments["tensors"]
        require(len(parts) <= LARGEST and sum(part not in self.items.items for part in parts) <= 3)
        return _on_numbers(self.node, [self._numbers(part, self.factors) for part in parts])

    def _of_slice_scatter(self) -> Item:
        _spares_the_batch(self.node, self.factors)
        require(not any(isinstance(x, Node) for x in self.node.args[2:]))
        return _on_numbers(self.node, *(self._numbers(x, self.factors) for x in self.node.args[:2]))

    def _of_select_scatter(self) -> Item:
        (whole, part), axis = self.node.args[:2], self.arguments["dim"] % len(shape_of(self.node))
        factors = self.factors if self.witness is whole else (*self.factors[:axis], 1, *self.factors[axis:])
        require(factors[axis] == 1 and isinstance(self.arguments["index"], int))
        return _on_numbers(
            self.node,
            self._numbers(whole, factors),
            self._numbers(part, factors[:axis] + factors[axis + 1 :]),
        )

    def _of_diagonal_scatter(self) -> Item:
        (whole, part), shape = self.node.args[:2], shape_of(self.node)
        factors = self.factors if self.witness is whole else (*self.factors, 1)
        axes = {self.arguments[name] % len(shape) - len(shape) for name in ("dim1", "dim2")}
        require(
            factors == leading(shape, 2)
            and axes == {-2, -1}
            and shape[-2] == shape[-1]
            and not self.arguments["offset"]
        )
        column = self.items.matrix(self._numbers(part, factors[:-1]).reshape(-1, 1))
        return self._new(xp.where(xp.eye(shape[-1]), column, self._spread(whole, factors)), factors)

    def _of_sum(self) -> Item:
        require(
            "dim" in self.arguments
            and self.witness.meta["val"].dtype == self.node.meta["val"].dtype == self.items.dtype
        )
        _spares_the_batch(self.node, self.factors)
        numbers = self._numbers(self.witness, self.factors)
        axes = sorted({axis % numbers.ndim for axis in self.arguments["dim"]})
        shape = numbers.sum(tuple(axes), keepdims=self.arguments["keepdim"]).shape
        factors = item_shape(shape_of(self.node), shape)
        if math.prod(shape) == 1:
            return self._new(self.items.matrix(numbers.reshape(as_matrix(numbers.shape))).sum(), factors)
        terms = numpy.moveaxis(numbers, axes, range(-len(axes), 0)).reshape(math.prod(shape), -1)
        return self._new(self.items.matrix(terms).sum(-1), factors)

    def _of_mean(self) -> Item:
        total = self._of_sum()
        terms = math.prod(shape_of(self.witness)) / math.prod(shape_of(self.node))
        return self._new(self.items.matrix(total.numbers.reshape(1, -1)) / terms, total.factors)
