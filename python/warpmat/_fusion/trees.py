"""Tuples, lists and dicts, as their leaves and a structure that can be a key."""

from collections.abc import Iterator
from typing import Any

Structure = tuple[Any, ...] | None


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Adds to `leaves`."""
    kind = type(tree)
    if kind is dict:
        return kind, tuple(tree), *[flatten(child, leaves) for child in tree.values()]
    if kind in (tuple, list) or (isinstance(tree, tuple) and hasattr(kind, "_make")):
        return kind, (), *[flatten(child, leaves) for child in tree]
    leaves.append(tree)
    return None


def rebuild(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, *children = structure
    values = [next(leaves) if child is None else rebuild(child, leaves) for child in children]
    if kind is dict:
        return dict(zip(keys, values, strict=True))
    return kind(values) if kind in (tuple, list) else kind._make(values)
