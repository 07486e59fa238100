"""Clustered and degenerate spectra in bulk. A fast eigensolver fails rarely, so every matrix is checked."""

import pytest
import torch
from conftest import need_gpu

import warpmat

N = 64
BOUND = 30
AT_A_TIME = 25_000


def spectra(kind, uniform, u):
    """Of a few distinct values each, which are then spread by some roundings or by their root."""
    levels = (uniform(N) * (1 + 7 * uniform(1))).floor() - 2
    spread = {"multiple": 0, "tight": 16 * u * uniform(1), "close": u**0.5 * uniform(1) ** 8}[kind]
    return levels + spread * uniform(N)


def matrices(kind, count, dtype, device, seed):
    generator = torch.Generator(device).manual_seed(seed)
    u = torch.finfo(dtype).eps / 2

    def uniform(*shape):
        return torch.rand(count, *shape, dtype=torch.float64, device=device, generator=generator)

    if kind == "glued":
        index, size = torch.arange(N, device=device), (3 + 19 * uniform(1)).long()
        beside = torch.where(index % size == 0, u ** (2 * uniform(1)), 1.0)[:, 1:]
        a = (index % size - size // 2).abs().diag_embed() + beside.diag_embed(1) + beside.diag_embed(-1)
        return a.to(dtype)
    q = warpmat.qr(uniform(N, N) - 0.5)[0]
    a = q * spectra(kind, uniform, u)[:, None] @ q.mT
    return ((a + a.mT) / 2).to(dtype)


def worst_ratio(a, left, values, right):
    u = torch.finfo(a.dtype).eps / 2
    a, left, values, right = (x.double() for x in (a, left, values, right))

    def norm(x):
        return x.abs().sum(-2).amax(-1)

    identity = torch.eye(N, device=a.device)
    errors = [norm(left * values[:, None] @ right - a) / norm(a).clamp(min=1e-300)]
    errors += [norm(q.mT @ q - identity) for q in (left, right.mT)]
    return float(torch.stack(errors).max()) / N / u


@pytest.mark.parametrize("kind", ["multiple", "tight", "close", "glued"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("device", "count"), [("cpu", 8), ("cuda", 250_000)])
def test_every_matrix_meets_the_bounds(device, count, dtype, kind):
    if device == "cuda":
        need_gpu()
    for first in range(0, count, AT_A_TIME):
        a = matrices(kind, min(count, AT_A_TIME), dtype, device, first)
        values, vectors = warpmat.eigh(a)
        assert worst_ratio(a, vectors, values, vectors.mT) < BOUND
        a = a.triu() if kind == "glued" else a
        assert worst_ratio(a, *warpmat.svd(a)) < BOUND
