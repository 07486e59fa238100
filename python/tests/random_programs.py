"""Random chains of steps, which run on traced arrays, tensors and JAX's arrays alike."""

from types import SimpleNamespace

import numpy as np

import warpmat


def functions_of(x):
    if hasattr(x, "__array_namespace__"):
        return x.__array_namespace__()
    import torch

    return torch


def identity(x):
    n = x.shape[-1]
    return functions_of(x).eye(n, dtype=x.dtype, **({"device": x.device} if hasattr(x, "is_cuda") else {}))


def definite(a):
    return a @ a.mT / a.shape[-1] + identity(a.mT)


def regular(a):
    """Well conditioned, and in need of pivoting."""
    square = definite(a) + functions_of(a).tril(a @ a.mT) / a.shape[-1] / 4
    return (
        functions_of(a).concat([square[..., 1:, :], square[..., :1, :]], axis=-2)
        if a.shape[-2] > 1
        else square
    )


WARPMAT = SimpleNamespace(
    **{
        name: getattr(warpmat, name)
        for name in ("inv", "solve", "cholesky", "det", "slogdet", "solve_triangular")
    }
)

STEPS = [
    lambda xp, la, a, b: a @ b.mT @ b / 4,
    lambda xp, la, a, b: a.mT @ b,
    lambda xp, la, a, b: a * b - 0.5 * b,
    lambda xp, la, a, b: a / (2 + b * b),
    lambda xp, la, a, b: a + b[..., :1, :] * b[..., -1:],
    lambda xp, la, a, b: xp.where(a > b, xp.sin(a), xp.exp(-b * b)),
    lambda xp, la, a, b: xp.maximum(a, 0.3 * b + 0.01) + abs(b) ** 3,
    lambda xp, la, a, b: xp.log1p(a * a).sum(-1)[..., None] + b,
    lambda xp, la, a, b: a * b.mean((-2, -1))[..., None, None],
    lambda xp, la, a, b: a.diagonal(0, -2, -1)[..., None] * b[..., 0, :][..., None, :],
    lambda xp, la, a, b: xp.concat([(a - b)[..., ::2], (a * b)[..., -1:]], axis=-1),
    lambda xp, la, a, b: xp.stack([a[..., 0], a[..., -1] ** 2, a[..., -1]], axis=-2),
    lambda xp, la, a, b: xp.triu(a, 1) + xp.tril(b),
    lambda xp, la, a, b: la.inv(regular(a)) @ b,
    lambda xp, la, a, b: la.solve(regular(a), b + 0 * a),
    lambda xp, la, a, b: la.solve_triangular(la.cholesky(definite(a)), b, upper=False),
    lambda xp, la, a, b: la.cholesky(definite(a), upper=True),
    lambda xp, la, a, b: xp.tanh(la.det(regular(a)) / 8)[..., None, None] * b,
    lambda xp, la, a, b: la.slogdet(regular(a)).logabsdet[..., None, None] + b,
]


def random_program(seed, linalg=WARPMAT, length=5):
    """A function of three arrays, and those. Their batches broadcast, and the last is one matrix."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 7, 2)
    batches = [[(17,), (17,)], [(2, 17), (17,)], [(17, 2), (17, 1)]][seed % 3]
    arrays = [rng.uniform(-1, 1, (*batch, *shape)) for batch in (*batches, ())]
    choices = rng.integers(1000, size=(length, 3)).tolist()

    def program(*values):
        xp, values = functions_of(values[0]), list(values[::-1])
        for step, first, second in choices:
            a = values[-1 - first % 2]
            alike = [x for x in values if x.shape[-2:] == a.shape[-2:]]
            values.append(xp.tanh(STEPS[step % len(STEPS)](xp, linalg, a, alike[second % len(alike)])))
        return values[-1], values[-2].sum(-1)

    return program, arrays
