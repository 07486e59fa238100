"""Finds all that a function can read beside its arguments. A trace is kept only while that is the same."""

import builtins
import dis
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy

Guards = list[tuple[Callable[[], object], object]]
"""Ways to read a variable, each with the value that it had."""

_PURE_BUILTINS = (
    "abs all any bool dict divmod enumerate float int len list map max min pow range reversed round"
)
_PURE = [getattr(builtins, name) for name in [*_PURE_BUILTINS.split(), "slice", "sum", "tuple", "zip"]]
_PURE_PACKAGES = ("math", "operator", "_operator", "warpmat")
_CONSTANTS = (bool, int, float, complex, str, type(None), type(...), numpy.number, numpy.bool_)


def is_constant(value: object) -> bool:
    return isinstance(value, _CONSTANTS)


@lru_cache(1024)
def _names(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """The globals that it reads, with `__import__` if it imports, and all the names that it has."""
    read = {
        "__import__" if op.opname == "IMPORT_NAME" else op.argval
        for op in dis.get_instructions(code)
        if op.opname in ("LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME")
    }
    inner = [_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return frozenset(read).union(*(own for own, _ in inner)), frozenset(code.co_names).union(
        *(own for _, own in inner)
    )


def _variables(function: FunctionType) -> Iterator[Callable[[], object]]:
    for name in _names(function.__code__)[0]:
        yield partial(function.__globals__.get, name, getattr(builtins, name, None))
    for cell in function.__closure__ or ():
        yield partial(getattr, cell, "cell_contents")
    yield partial(getattr, function, "__defaults__")
    for table in (function.__kwdefaults__ or {}, vars(function)):
        yield from (partial(table.get, name) for name in table)


def guards_of(function: object) -> Guards | None:
    """None if it can reach an array, or any other object that may change in place."""
    guards: Guards = []
    pending: list[Any] = [function]
    seen: set[Any] = set()
    modules: list[ModuleType] = []
    names: set[str] = set()
    while pending:
        value = pending.pop()
        reads: list[Callable[[], object]] = []
        if is_constant(value) or id(value) in seen:
            pass
        elif isinstance(value, tuple):
            own = vars(type(value)) if type(value) is not tuple else {}
            pending += [
                *value,
                *(own[name] for name in own if name[0] != "_" and name not in own.get("_fields", ())),
            ]
        elif type(value) is partial:
            pending += [value.func, value.args]
            reads += [partial(value.keywords.get, name) for name in value.keywords]
        elif isinstance(value, FunctionType) and hasattr(value, "unfused"):
            pending.append(value.unfused)
        elif any(value is pure for pure in _PURE) or _package_of(value) in _PURE_PACKAGES:
            pass
        elif isinstance(value, FunctionType):
            guards.append((partial(getattr, value, "__code__"), value.__code__))
            names |= _names(value.__code__)[1]
            reads += _variables(value)
        elif isinstance(value, ModuleType):
            modules.append(value)
        else:
            return None
        seen.add(id(value))
        for module in modules:
            new = [name for name in names & vars(module).keys() if (module, name) not in seen]
            seen.update((module, name) for name in new)
            reads += [partial(vars(module).get, name) for name in new]
        try:
            found = [(read, read()) for read in reads]
        except ValueError:  # A variable of an outer function has no value yet.
            return None
        guards += found
        pending += [value for _, value in found]
    return guards


def _package_of(value: Any) -> str:
    """Of a module or a function."""
    if isinstance(value, FunctionType):
        name = value.__globals__.get("__name__")
    elif isinstance(value, BuiltinFunctionType):
        name = value.__module__
    else:
        name = value.__name__ if isinstance(value, ModuleType) else None
    return (name or "").partition(".")[0]


def hold(guards: Guards) -> bool:
    for read, value in guards:  # noqa: SIM110, as a generator is slower
        if read() is not value:
            return False
    return True
