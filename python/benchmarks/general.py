"""The exponential, the general and generalised eigenproblems and tridiagonal systems, beside their peers.

Slow peers get a part of the batch, and their times are scaled up. LAPACK runs on all the host's cores.
"""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.scipy.linalg
import numpy
import torch
from timing import microseconds, report
from torch import Tensor

import warpmat

ELEMENTS = {"cuda": 2**25, "cpu": 2**18}
CORES = len(os.sched_getaffinity(0))


def timed(function: Callable[..., Any], *arrays: Tensor, most: int | None = None) -> float:
    parts = [x[:most] for x in arrays]
    us = microseconds(partial(function, *parts), arrays[0].device.type, rounds=3)
    return round(us * len(arrays[0]) / len(parts[0]), 1)


def timed_in_jax(function: Callable[..., Any], *arrays: Tensor, most: int | None = None) -> float:
    compiled, parts = jax.jit(function), [jax.numpy.from_dlpack(x[:most].clone()) for x in arrays]
    return timed(lambda _: jax.block_until_ready(compiled(*parts)), arrays[0], most=most)


def timed_in_lapack(function: Callable[..., Any], a: Tensor) -> float:
    pieces = numpy.array_split(a[: 2**20 // a.shape[-1] ** 2].numpy(force=True), CORES)
    with ThreadPoolExecutor(CORES) as pool:
        return timed(lambda _: list(pool.map(function, pieces)), a, most=sum(map(len, pieces)))


def squares(device: str, n: int) -> None:
    a = torch.randn(ELEMENTS[device] // n**2, n, n, device=device) / n**0.5
    definite, line = a @ a.mT + torch.eye(n, device=device), partial(report, n=n, count=len(a))
    torch.testing.assert_close(warpmat.matrix_exp(a[:64]), torch.matrix_exp(a[:64]), rtol=1e-4, atol=1e-4)
    line(
        op="matrix-exp",
        warpmat=timed(warpmat.matrix_exp, a),
        torch=timed(torch.matrix_exp, a, most=len(a) // 4),
        jax=timed_in_jax(jax.scipy.linalg.expm, a, most=len(a) // 4),
    )
    for name in ("eigvals", "eig"):
        line(
            op=name,
            warpmat=timed(getattr(warpmat, name), a),
            torch=timed(getattr(torch.linalg, name), a, most=32),
            jax=timed_in_jax(getattr(jax.numpy.linalg, name), a, most=256),
            lapack=timed_in_lapack(getattr(numpy.linalg, name), a),
        )
    line(
        op="log-spd",
        warpmat=timed(warpmat.log_spd, definite),
        power=timed(lambda a: warpmat.power(a, 0.5), definite),
    )
    line(op="eigh-general", warpmat=timed(warpmat.eigh, a, definite), eigh=timed(warpmat.eigh, a))


def tridiagonal(device: str, n: int, count: int) -> None:
    lower, diagonal, upper, b = torch.rand(4, count, n, device=device)
    lower[:, 0], upper[:, -1], diagonal, b = 0, 0, diagonal + 2, b[..., None]
    report(
        op="tridiagonal-solve",
        n=n,
        count=count,
        warpmat=timed(warpmat.solve_tridiagonal, lower[:, 1:], diagonal, upper[:, :-1], b),
        jax=timed_in_jax(jax.lax.linalg.tridiagonal_solve, lower, diagonal, upper, b),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    device = parser.parse_args().device
    for n in (4, 8, 16, 32, 64):
        squares(device, n)
    for n, count in ((64, 32_768), (1024, 8192)):
        tridiagonal(device, n, count)
