import numpy


class LinAlgError(numpy.linalg.LinAlgError):
    """A matrix is singular or not positive definite, holds NaN or infinity, or has no result that fits.

    The message counts the failures, and names the first by its place in the flattened leading axes.
    """

    __module__ = "warpmat"


class OperandTypeError(TypeError):
    """The native layer refused an operand for its type. No fault of our own raises this."""


class OperandValueError(ValueError):
    """The native layer refused an operand for its shape, its device or its memory."""
