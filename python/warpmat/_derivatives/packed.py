"""A task on packed triangles is differentiated as its full twin."""

from collections.abc import Callable

from .._libraries import call
from .._libraries.base import Options
from .arrays import Tensor, run

TWINS: dict[str, Callable[..., tuple[str, Options]]] = {
    "packed_cholesky": lambda: ("cholesky", (False,)),
    "packed_cholesky_solve": lambda: ("cholesky_solve", (False,)),
    "packed_triangular_inverse": lambda unit: ("triangular_inverse", (False, unit)),
    "packed_triangular_solve": lambda unit, transposed: ("triangular_solve", (False, unit, transposed)),
}


def through_twin(name: str, options: Options, check: bool, *inputs: Tensor) -> tuple[Tensor, ...]:
    twin, twin_options = TWINS[name](*options)
    full = run("unpack", inputs[0], options=(name == "packed_cholesky",))
    result, info = call(twin, (full, *inputs[1:]), twin_options, None, check)
    return result if inputs[1:] else run("pack", result), info
