"""Traces a function when it must, and keeps what it found."""

from collections.abc import Callable, Sequence
from typing import Any

from .._libraries import library_of
from .._libraries.base import Library
from .array import NAMESPACE, Traced, value_of
from .guards import guards_of, hold, is_constant
from .program import Program, Recording
from .steps import describe, is_inexact
from .trace import ACTIVE, Trace, Value, name_of
from .trees import Structure, flatten, rebuild

MOST_KEPT = 64


def keep(table: dict[Any, Any], key: Any, value: Any) -> None:
    if len(table) >= MOST_KEPT and key not in table:
        table.clear()
    table[key] = value


class Function:
    def __init__(self, check_errors: bool) -> None:
        self.check_errors = check_errors
        self.recordings: dict[Any, Recording] = {}
        """By the shapes of the matrices."""
        self.programs: dict[Any, Program] = {}
        """By the shapes of the whole arrays."""

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if (trace := ACTIVE.get()) is not None:
            return self.inline(trace, lambda: function(*arguments, **keywords))
        # The usual call has only arrays, by position, and has been made before.
        try:
            key = tuple([(type(x), x.shape, x.dtype) for x in arguments]) if not keywords else None
            program = self.programs.get(key)
        except (AttributeError, TypeError):
            key = program = None
        if program is not None and hold(program.recording.guards or []):
            return program.run(arguments)
        return self.find_and_run(function, (arguments, keywords), key)

    def inline(self, trace: Trace, call: Callable[[], Any]) -> Any:
        was_checking, trace.is_checking = trace.is_checking, trace.is_checking and self.check_errors
        try:
            return call()
        finally:
            trace.is_checking = was_checking

    def find_and_run(self, function: Callable[..., Any], tree: Any, plain_key: Any) -> Any:
        leaves: list[Any] = []
        structure = flatten(tree, leaves)
        library = next(filter(None, map(library_of, leaves)), None)
        if library is None:
            raise TypeError("fuse: no argument is an array of NumPy, PyTorch, CuPy or JAX")
        leaves = self.prepared(library, tree, leaves)
        places = [place for place, leaf in enumerate(leaves) if library_of(leaf)]
        arrays = [leaves[place] for place in places]
        for array in arrays:
            if (objection := library.objection(array)) is not None:
                raise TypeError(f"fuse: every array {objection}")
        others = [leaf for place, leaf in enumerate(leaves) if place not in places]
        kinds = self.kinds(tree, arrays)
        key = (
            library,
            structure,
            *places,
            *kinds,
            *[(type(x), repr(x)) if is_constant(x) else None for x in others],
        )

        recording = self.recordings.get(key)
        if recording is None or not hold(recording.guards or []):
            recording = self.record(
                function, library, tree, structure, leaves, dict(zip(places, kinds, strict=True))
            )
            if not all(map(is_constant, others)) or recording.trace.captured:
                recording.guards = None
            if recording.guards is not None:
                keep(self.recordings, key, recording)
        arrays += recording.trace.captured
        whole_key = (key, *[tuple(x.shape) for x in arrays])
        program = self.programs.get(whole_key)
        if program is None or program.recording is not recording:
            program = Program(recording, arrays)
        if recording.guards is not None:
            # A masked array needs a look at every call.
            is_plain = plain_key is not None and not others and not any(hasattr(x, "mask") for x in arrays)
            keep(self.programs, plain_key if is_plain else whole_key, program)
        return program.run(arrays)

    def prepared(self, library: Library, tree: Any, leaves: list[Any]) -> list[Any]:
        return leaves

    def kinds(self, tree: Any, arrays: Sequence[Any]) -> list[tuple[int, tuple[int, ...], str]]:
        """For each array, the number of its batch's axes, an item's shape, and its type."""
        return [(max(x.ndim - 2, 0), tuple(map(int, x.shape[-2:])), name_of(x.dtype)) for x in arrays]

    def record(
        self,
        function: Any,
        library: Library,
        tree: Any,
        structure: Structure,
        leaves: list[Any],
        kinds: dict[int, Any],
    ) -> Recording:
        guards = guards_of(function)
        trace = Trace(
            library, next((dtype for _, _, dtype in kinds.values() if is_inexact(dtype)), "float32")
        )
        trace.is_checking, token = self.check_errors, ACTIVE.set(trace)
        try:
            given = [
                Traced(trace.add_input(*kinds[place]), True) if place in kinds else x
                for place, x in enumerate(leaves)
            ]
            arguments, keywords = rebuild(structure, iter(given))
            results: list[Any] = []
            result_structure = flatten(function(*arguments, **keywords), results)
            values = [value_of(x) if isinstance(x, Traced) or library_of(x) else x for x in results]
            return Recording(
                trace, result_structure, values, self.counts(trace, tree, result_structure, values), guards
            )
        except TypeError as error:
            if "Traced" in str(error):
                error.add_note(
                    "In a fused function, use warpmat's functions and those of `x.__array_namespace__()`."
                )
            raise
        finally:
            ACTIVE.reset(token)

    def counts(self, trace: Trace, tree: Any, structure: Structure, values: list[Any]) -> tuple[int, ...]:
        return ()


class Scanned(Function):
    """Its arguments are the state and the inputs."""

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if ACTIVE.get() is not None:
            raise TypeError(
                "scan: it cannot be called from a fused function. A Python loop there is unrolled"
            )
        return self.find_and_run(function, (arguments, keywords), None)

    @staticmethod
    def _parts(tree: Any) -> list[tuple[Structure, list[Any]]]:
        return [(flatten(part, leaves := []), leaves) for part in tree[0]]  # type: ignore[var-annotated]

    def prepared(self, library: Library, tree: Any, leaves: list[Any]) -> list[Any]:
        """A number in the state becomes an array."""
        (_, states), (_, sequences) = self._parts(tree)
        if not sequences or not all(library_of(x) and x.ndim for x in sequences):
            raise TypeError("scan: `inputs` must be arrays, whose first axis is time")
        like = next((x for x in leaves if library_of(x) and is_inexact(name_of(x.dtype))), sequences[0])
        full = library.namespace.full
        return [
            full((), x, dtype=like.dtype, **library.creating(like)) if isinstance(x, int | float) else x
            for x in states
        ] + sequences

    def kinds(self, tree: Any, arrays: Sequence[Any]) -> list[tuple[int, tuple[int, ...], str]]:
        """From the second step on, a state has all the axes of the batch."""
        states = len(arrays) - len(self._parts(tree)[1][1])
        shapes = [tuple(map(int, x.shape[index >= states :])) for index, x in enumerate(arrays)]
        ranks = [max(len(shape) - 2, 0) for shape in shapes]
        ranks[:states] = [max(ranks)] * states
        return [
            (rank, shape[-2:], name_of(x.dtype)) for rank, shape, x in zip(ranks, shapes, arrays, strict=True)
        ]

    def counts(self, trace: Trace, tree: Any, structure: Structure, values: list[Any]) -> tuple[int, ...]:
        (expected, states), (_, sequences) = self._parts(tree)
        if structure is None or len(structure) != 4 or structure[2] != expected:
            raise TypeError(
                "scan: `step` must return a pair: a state with the structure of its first argument, and y"
            )
        before = iter(trace.inputs)
        places = [place for place, state in enumerate(states) if state is not None]
        for place, old in zip(places, before, strict=False):
            new = (
                values[place] if isinstance(values[place], Value) else NAMESPACE.asarray(values[place]).value
            )
            if (new.shape, new.dtype) != (old.shape, old.dtype):
                raise ValueError(
                    f"scan: a state of {old.dtype} and shape {describe(old)} "
                    f"becomes one of {new.dtype} and shape {describe(new)}"
                )
            values[place] = new
        return len(places), len(sequences)
