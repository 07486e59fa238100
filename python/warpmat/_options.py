"""What a task can be told beside its operands."""

from typing import NamedTuple


class Options(NamedTuple):
    """Each task reads those that it has, and each is given by its name."""

    upper: bool = False
    unit: bool = False
    transposed: bool = False
    mirror: bool = False
    complete: bool = False
    rotation: bool = False
    has_cutoff: bool = False
    # Dynamo would make a graph input of each default that is a float.
    cutoff: float = 0
    exponent: float = 0
    floor: float = 0
    alpha_re: float = 1
    alpha_im: float = 0
    beta_re: float = 0
    beta_im: float = 0


DEFAULTS = Options()
