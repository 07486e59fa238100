import numpy


class LinAlgError(numpy.linalg.LinAlgError):
    """A matrix is singular or not positive definite, holds NaN or infinity, or its result does not fit.

    The message counts the failures, and names the first by its place in the flattened leading axes.
    """

    __module__ = "warpmat"
