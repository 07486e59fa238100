"""What a node of a graph says of itself."""

from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .._operators import require

RESHAPES = ("view", "reshape", "_unsafe_view", "squeeze", "unsqueeze", "alias", "detach")
VIEWS = (
    *RESHAPES,
    "expand",
    "permute",
    "select",
    "slice",
    "diagonal",
    "split",
    "split_with_sizes",
    "unbind",
)
PRODUCTS = ("bmm", "baddbmm", "mm", "addmm")


def is_static(value: Any) -> bool:
    return (
        isinstance(value, Tensor)
        and value.layout == torch.strided
        and all(type(n) is int for n in (*value.shape, *value.stride(), value.storage_offset()))
        and value.numel() > 0
    )


def name_of(node: Node) -> str:
    """That of an operator of aten or prims."""
    is_operator = isinstance(node.target, torch._ops.OpOverload) and node.target.namespace in (
        "aten",
        "prims",
    )
    return node.target._opname if is_operator else ""  # type: ignore[union-attr]


def arguments_of(node: Node) -> dict[str, Any]:
    """Every argument."""
    parameters = node.target._schema.arguments  # type: ignore[union-attr]
    given = dict(zip((own.name for own in parameters), node.args, strict=False)) | node.kwargs
    return {own.name: given.get(own.name, own.default_value) for own in parameters}


def tensor_of(node: Any) -> Tensor:
    """What stands for its value, which must be of a fixed shape."""
    require(isinstance(node, Node) and is_static(node.meta.get("val")))
    return node.meta["val"]


def shape_of(node: Any) -> tuple[int, ...]:
    return tuple(tensor_of(node).shape)
