"""Cuts a graph into regions of steps on one batch of small matrices, and puts an operator in place of each.

Nodes are taken in order. A region grows until a node needs something that was computed from it outside, or
until it has as many operands as a program can.
"""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy
import torch
from torch import Tensor
from torch._inductor.pattern_matcher import stable_topological_sort
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.utils._python_dispatch import _disable_current_modes

from ..._fusion.trace import ACTIVE
from .._catalog import MANY
from .._operators import Declined, require
from .factorisations import FACTORISATIONS
from .items import Item, Items
from .layout import LARGEST, item_shape
from .nodes import PRODUCTS, VIEWS, name_of, tensor_of
from .runtime import Fused, finished
from .translation import Translation, batch_of, view

MOST_OPERANDS = 25
"""One more node can bring 7, and a program has 32."""
MOST_OPERATIONS = 3000
FEWEST_STEPS = 3
"""A shorter chain would save less than the operator's own call takes."""

_CHECK = torch.ops.aten._linalg_check_errors.default


def _is_heavy(node: Node) -> bool:
    return name_of(node) in FACTORISATIONS or name_of(node) in PRODUCTS


def _is_view(node: Node) -> bool:
    return name_of(node) in VIEWS or (node.target is operator.getitem and _is_view(node.all_input_nodes[0]))


def _is_check(node: Node) -> bool:
    return node.target is torch.ops.higher_order.with_effects and node.args[1] is _CHECK


class Region(Items):
    def __init__(self, count: int, like: Tensor, constants: dict[Node, Tensor]) -> None:
        super().__init__(count, like, constants)
        self.members: list[Node] = []
        """What it computes, and the checks of `info` that it takes over. Its `items` also have the views."""
        self.dependents: set[Node] = set()
        """The nodes outside that need it."""

    def needs_it(self, node: Node) -> bool:
        return any(x in self.items or x in self.dependents for x in node.all_input_nodes)

    def _is_used(self, node: Node) -> bool:
        return any(user not in self.items or (_is_view(user) and self._is_used(user)) for user in node.users)

    def results(self) -> list[Node]:
        return [node for node in self.members if isinstance(self.items[node], Item) and self._is_used(node)]

    def is_full(self) -> bool:
        return (
            len(self.loads) + len(self.results()) > MOST_OPERANDS or self.trace.node_count > MOST_OPERATIONS
        )

    def steps(self) -> list[str]:
        return [name for name in map(name_of, self.members) if name not in ("", "clone")]

    def as_torch(self, results: Sequence[Node]) -> tuple[GraphModule, list[Node]]:
        """Its own operators as a graph, and the nodes that this takes."""
        graph = Graph()
        inputs: list[Node] = []
        copies: dict[Node, Node] = {}
        last = graph.output(())

        def copy(node: Node) -> Node:
            if node not in copies:
                if _is_check(node):
                    copies[node] = graph.call_function(_CHECK, map_arg(node.args[2:], copy), node.kwargs)
                elif node in self.items or node in self.constants or name_of(node) == "full":
                    copies[node] = graph.create_node(
                        "call_function", node.target, *map_arg((node.args, node.kwargs), copy)
                    )
                else:
                    with graph.inserting_before(next(x for x in graph.nodes if x.op != "placeholder")):
                        copies[node] = graph.placeholder(f"x{len(inputs)}")
                    inputs.append(node)
            return copies[node]

        with graph.inserting_before(last):
            for node in [*self.members, *(node for node, _ in self.loads if node not in self.constants)]:
                copy(node)
        last.args = (tuple(copies[node] for node in results),)
        return GraphModule({}, graph), inputs


class _Partition:
    def __init__(self, graph: Graph) -> None:
        self.regions: list[Region] = []
        self.open: Region | None = None
        self.factors: dict[Node, Any] = {}
        """Of each tensor whose batch is known, and as a list for an operator with several results."""
        self.constants: dict[Node, Tensor] = {}
        for node in graph.nodes:
            with suppress(Declined):
                self._add(node)
            if self.open and node not in self.open.items and self.open.needs_it(node):
                self.open.dependents.add(node)

    def _add(self, node: Node) -> None:
        region, operands = self.open, node.all_input_nodes
        if _is_check(node):
            if region and node.args[2] in region.items and not any(x in region.dependents for x in operands):
                require(operands[-1].target is operator.getitem)
                require(all(user.target is operator.getitem and user.args[1] == 0 for user in node.users))
                region.members.append(node)
                region.items[node] = None
        elif node.is_impure():
            self.open = None
        elif name_of(node) and all(x in self.constants for x in operands):
            self._evaluate(node)
        elif node.target is operator.getitem and region and operands[0] in region.items:
            # What a check gives is the token of the check before.
            self._note(node, region, region.items[operands[0]] and region.items[operands[0]][node.args[1]])
            region.members += [node] * (name_of(operands[0]) in FACTORISATIONS)
        elif node.target is operator.getitem:
            require(isinstance(self.factors.get(operands[0]), list))
            self.factors[node] = self.factors[operands[0]][node.args[1]]
        elif name_of(node) in VIEWS:
            source = operands[0]
            require(source is node.args[0] and source in self.factors)
            if region and source in region.items:
                self._note(node, region, view(node, region.items[source]))
            else:
                shape = item_shape(source.meta["val"].shape, self.factors[source])
                self._note(node, None, view(node, Item(self.factors[source], numpy.zeros(shape, int))))
        elif name_of(node) and (batch := batch_of(node, self.factors)):
            self._compute(node, *batch)

    def _evaluate(self, node: Node) -> None:
        require(tensor_of(node).numel() <= LARGEST**2 and "empty" not in name_of(node))
        require(torch.Tag.nondeterministic_seeded not in node.target.tags)  # type: ignore[union-attr]
        arguments, keywords = map_arg((node.args, node.kwargs), self.constants.__getitem__)
        keywords = {
            name: "cpu" if name == "device" else x for name, x in keywords.items() if name != "pin_memory"
        }
        self.constants[node] = node.target(*arguments, **keywords)  # type: ignore[operator]

    def _note(self, node: Node, region: Region | None, item: Any) -> None:
        if item is not None:
            self.factors[node] = item.factors if isinstance(item, Item) else [x and x.factors for x in item]
        if region:
            region.items[node] = item

    def _compute(self, node: Node, witness: Node, factors: tuple[int, ...]) -> None:
        region, count, like = self.open, math.prod(factors), witness.meta["val"]
        require(count >= MANY and like.device.type in ("cpu", "cuda"))
        if (
            region is None
            or (region.count, region.device) != (count, like.device)
            or like.dtype not in (region.dtype, torch.bool)
            or any(x in region.dependents for x in node.all_input_nodes)
            or region.is_full()
        ):
            require(like.dtype in (torch.float32, torch.float64))
            region = Region(count, like, self.constants)
        token = ACTIVE.set(region.trace)
        try:
            self._note(node, region, Translation(region, node, witness, factors).result())
        finally:
            ACTIVE.reset(token)
        region.members.append(node)
        self.regions += [region] * (region is not self.open)
        self.open = region


def fuse_regions(module: GraphModule) -> tuple[list[Fused], str]:
    """Changes the graph, and gives what it must keep alive and a report."""
    graph, made, lines = module.graph, [], []
    with _disable_current_modes():
        for region in _Partition(graph).regions:
            if len(region.steps()) >= FEWEST_STEPS and any(map(_is_heavy, region.members)):
                with suppress(Declined):
                    results = region.results()
                    stock, inputs = region.as_torch(results)
                    made.append((finished(region, stock, inputs, results), region, inputs, results))
    replacements: dict[Node, Node] = {}
    for fused, region, inputs, results in made:
        with graph.inserting_before(region.members[-1].next):
            arguments = fused.key, [replacements.get(node, node) for node in inputs]
            call = graph.call_function(torch.ops.warpmat.fused_region.default, arguments)
            call.meta["val"] = [node.meta["val"] for node in results]
            call.meta["eager_input_vals"] = (fused.key, [node.meta["val"] for node in inputs]), {}
            for index, node in enumerate(results):
                replacements[node] = graph.call_function(operator.getitem, (call, index))
                replacements[node].meta["val"] = node.meta["val"]
                node.replace_all_uses_with(replacements[node])
        for check in filter(_is_check, region.members):
            for token in list(check.users):
                token.replace_all_uses_with(check.args[0])  # type: ignore[arg-type]
        lines.append(f"  fused, for {region.count} items: {_counted(region.steps())}")
    inside = {node for _, region, _, _ in made for node in region.items}
    for node in reversed(graph.nodes):
        if node in inside and not node.users:
            graph.erase_node(node)
    if made:
        stable_topological_sort(graph)
        graph.eliminate_dead_code()
        module.recompile()
    if left := [name_of(node) for node in graph.nodes if _is_heavy(node)]:
        lines.append(f"  not fused: {_counted(left)}")
    return [fused for fused, *_ in made], "\n".join([f"{len(made)} fused", *lines])


def _counted(names: Sequence[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).items())
