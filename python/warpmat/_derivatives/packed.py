"""A task on packed triangles is differentiated as its full twin."""

from .._libraries import call
from .._options import Options
from .arrays import Tensor, run

TWINS = ("packed_cholesky", "packed_cholesky_solve", "packed_triangular_inverse", "packed_triangular_solve")


def through_twin(name: str, options: Options, check: bool, *inputs: Tensor) -> tuple[Tensor, ...]:
    full = run("unpack", inputs[0], mirror=name == "packed_cholesky")
    result, info = call(
        name.removeprefix("packed_"), (full, *inputs[1:]), options._replace(upper=False), None, check
    )
    return result if inputs[1:] else run("pack", result), info
