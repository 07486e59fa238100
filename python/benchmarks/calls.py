"""Single calls, beside stock torch, JAX and NumPy. Each output line is a JSON record, in microseconds."""

import argparse
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy
import torch
from timing import microseconds, report
from torch import Tensor, linalg

import warpmat
from warpmat.torch import enable, stats

Calls = dict[str, Callable[[], Any]]

ORDERS = (3, 4, 8, 16, 32, 64, 128)
DTYPES = (torch.float32, torch.float64, torch.complex64)


def matrices(count: int, n: int, dtype: torch.dtype, device: str) -> Tensor:
    """Hermitian, positive definite and well conditioned."""
    noise = torch.rand(count, n, n, dtype=dtype, device=device) - 0.5
    return (noise + noise.mH) / (2 * n) + torch.eye(n, dtype=dtype, device=device)


def calls_of(module: Any, a: Tensor, k: int) -> Calls:
    """The calls on `a` with `k` right-hand sides, through `torch.linalg` or `warpmat`."""
    unchecked: dict[str, Any] = {"check_errors": False} if module is warpmat else {}
    b = torch.rand(*a.shape[:-1], k, dtype=a.dtype, device=a.device)
    products: Calls = {"matmul": partial(module.matmul, a, b)}
    if module is linalg:
        products = {"matmul": partial(torch.bmm, a, b), "baddbmm": partial(torch.baddbmm, b, a, b)}
    if a.dtype == torch.float16:
        return products
    general, lower = a.roll(1, -2), a.tril()
    factors, pivots = warpmat.lu_factor(general)
    cholesky_solve = warpmat.cholesky_solve if module is warpmat else torch.cholesky_solve
    solves: Calls = {
        "solve": partial(module.solve_ex, general, b),
        "lu_solve": partial(module.lu_solve, factors, pivots, b, **unchecked),
        "solve_triangular": partial(module.solve_triangular, lower, b, upper=False, **unchecked),
        "cholesky_solve": partial(cholesky_solve, b, lower, **unchecked),
    }
    others: Calls = {
        "inv": partial(module.inv_ex, general),
        "cholesky": partial(module.cholesky_ex, a),
        "lu_factor": partial(module.lu_factor_ex, general),
        "det": partial(module.det, general),
        "slogdet": partial(module.slogdet, general),
    }
    if module is linalg:
        others["cholesky_inverse"] = partial(torch.cholesky_inverse, lower)
    return products | solves | (others if k == 1 else {})


def with_backward(function: Callable[[Tensor], Any], a: Tensor) -> Callable[[], Any]:
    a, gradient = a.detach().requires_grad_(), torch.rand_like(a)
    return lambda: torch.autograd.grad(function(a)[0], a, gradient)


def large_calls_of(module: Any, a: Tensor) -> Calls:
    return calls_of(module, a, 1) | {
        "matmul": partial(module.matmul, a, a.clone()),
        "inv+backward": with_backward(module.inv_ex, a.roll(1, -2)),
        "cholesky+backward": with_backward(module.cholesky_ex, a),
    }


def first(results: Any) -> Any:
    return results[0] if isinstance(results, tuple) else results


def large(device: str) -> None:
    """128 MiB of float32, as in the Rust benchmark, with each result checked against stock torch's."""
    for n in ORDERS:
        a = matrices(2**25 // n**2, n, torch.float32, device)
        torch.manual_seed(n)
        ours = large_calls_of(warpmat, a)
        torch.manual_seed(n)
        theirs = large_calls_of(linalg, a)
        for name, function in ours.items():
            expected, stock = first(theirs[name]()), microseconds(theirs[name], device, rounds=3)
            with enable([device]):
                torch.testing.assert_close(first(theirs[name]()), expected, rtol=1e-4, atol=1e-4)
                enabled = microseconds(theirs[name], device)
            torch.testing.assert_close(first(function()), expected, rtol=1e-4, atol=1e-4)
            times = {"stock": stock, "enable": enabled, "function": microseconds(function, device)}
            report(case="large", op=name, n=n, **times)


def latency(device: str) -> None:
    """100 matrices of 4 by 4."""
    a = matrices(100, 4, torch.float32, device)
    time = partial(microseconds, device=device, seconds=0.05, rounds=9)
    stock = time(partial(linalg.inv_ex, a))
    with enable([device]):
        enabled = time(partial(linalg.inv_ex, a))
    with enable([device], redo_failures=False):
        unredone = time(partial(linalg.inv_ex, a))
    function = time(partial(warpmat.inv_ex, a))
    report(case="latency", op="inv", stock=stock, enable=enabled, without_redoing=unredone, function=function)
    stock, function = (time(partial(inv, a)) for inv in (linalg.inv, warpmat.inv))
    report(case="latency", op="checked inv", stock=stock, function=function)


def grid(device: str) -> Iterator[tuple[torch.dtype, int, int, int]]:
    most = 2**23 if device == "cuda" else 2**18
    for dtype, n in product((*DTYPES, torch.float16), (2, 4, 8, 16, 32, 64, 128, 256)):
        for count, k in product(sorted({1, 16, 512, most // n**2}), sorted({1, n, 2048})):
            if count * n * max(n, k) <= most and (device == "cuda" or dtype != torch.float16):
                yield dtype, n, count, k


def choices(device: str) -> None:
    """What `enable` makes of many shapes, and what serving each of them would give."""
    time = partial(microseconds, device=device, seconds=0.001, rounds=3)
    for dtype, n, count, k in grid(device):
        calls = calls_of(linalg, matrices(count, n, dtype, device), k)
        records: dict[str, Any] = {name: {"stock": time(call)} for name, call in calls.items()}
        for always in (False, True):
            with enable([device], always=always):
                for name, call in calls.items():
                    before = sum(counts["served"] for counts in stats().values())
                    if not always:
                        records[name]["enable"] = time(call)
                        records[name]["served"] = (
                            sum(counts["served"] for counts in stats().values()) > before
                        )
                    elif not records[name]["served"]:
                        records[name]["always"] = time(call)
        for name, record in records.items():
            report(case="choice", op=name, dtype=str(dtype), n=n, count=count, k=k, **record)


def decompositions(device: str) -> None:
    """What serving a few matrices would give, for the limits of `enable`."""
    time = partial(microseconds, device=device, seconds=0.001, rounds=3)
    shapes = [(n, n) for n in (3, 8, 32, 64, 128, 256)] + [(1000, 3), (256, 32), (4096, 32), (32, 256)]
    for dtype, (m, n), count in product(DTYPES, shapes, (1, 4, 32)):
        a = torch.rand(count, m, n, dtype=dtype, device=device) - 0.5
        calls: Calls = {"qr": partial(linalg.qr, a), "svd": partial(linalg.svd, a, full_matrices=False)}
        for name, call in (calls | ({"eigh": partial(linalg.eigh, a)} if m == n else {})).items():
            times = {"stock": time(call)}
            for key, always in (("enable", False), ("always", True)):
                with enable([device], always=always):
                    times[key] = time(call)
            report(case="decomposition", op=name, dtype=str(dtype), m=m, n=n, count=count, **times)


def tall(device: str) -> None:
    """128 MiB of tall matrices. Stock torch gets at most 64 of them, and its time is scaled up."""
    for m, n in ((1000, 3), (256, 32), (4096, 32)):
        a, b = (torch.rand(2**25 // (m * n), m, k, device=device) - 0.5 for k in (n, 1))
        functions: dict[str, Callable[[Any, Tensor, Tensor], Tensor]] = {
            "qr": lambda module, a, b: module.qr(a).R,
            "svd": lambda module, a, b: module.svd(a, full_matrices=False).S,
            "lstsq": lambda module, a, b: module.lstsq(a, b).solution,
        }
        for name, function in functions.items():
            ours, theirs = partial(function, warpmat, a, b), partial(function, linalg, a[:64], b[:64])
            torch.testing.assert_close(ours()[:64], theirs(), rtol=1e-4, atol=1e-4)
            stock = round(microseconds(theirs, device, rounds=3) * len(a) / 64, 1)
            report(case="tall", op=name, m=m, n=n, stock=stock, function=microseconds(ours, device))


def on_jax(device: str) -> None:
    """128 MiB of float32 under `jit`. JAX's decompositions get fewer, and their time is scaled up."""
    import jax

    def time(function: Any, *arrays: Any) -> float:
        compiled = jax.jit(function)
        # Ten calls are queued for each wait, as in a program.
        return (
            microseconds(
                lambda: jax.block_until_ready([compiled(*arrays) for _ in range(10)]), "cpu", rounds=3
            )
            / 10
        )

    for n, name in product((4, 16, 32), warpmat.jax.__all__):
        a = jax.dlpack.from_dlpack(matrices(2**25 // n**2, n, torch.float32, device))
        arrays = (a, a[..., :1]) if name.startswith("solve") else (a,)
        ours, theirs = (
            getattr(warpmat.jax, name),
            getattr(jax.numpy.linalg, name, jax.scipy.linalg.solve_triangular),
        )
        if name == "solve_triangular":
            ours = partial(ours, upper=True)
        count = {"qr": 64, "eigh": 4096, "svd": 4096}.get(name, len(a))
        few = [x[:count] for x in arrays]
        found, expected = (jax.tree.leaves(f(*few))[name == "svd"] for f in (ours, theirs))
        numpy.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
        stock = round(time(theirs, *few) * len(a) / count, 1)
        report(case="jax", op=name, n=n, stock=stock, function=round(time(ours, *arrays), 1))


def on_numpy(device: str) -> None:
    """8 MiB on one thread."""
    os.environ["RAYON_NUM_THREADS"] = "1"
    for dtype, n in product((torch.float32, torch.float64), (2, 3, 4, 8, 16, 32)):
        a = matrices(2**23 // dtype.itemsize // n**2, n, dtype, "cpu").roll(1, -2).numpy()
        numpy.testing.assert_allclose(warpmat.inv(a), numpy.linalg.inv(a), atol=1e-5)
        stock, function = (microseconds(partial(module.inv, a), "cpu") for module in (numpy.linalg, warpmat))
        report(case="numpy", op="inv", dtype=str(dtype), n=n, stock=stock, function=function)


if __name__ == "__main__":
    cases = {
        case.__name__.removeprefix("on_"): case
        for case in (large, latency, choices, decompositions, tall, on_jax, on_numpy)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    cases[arguments.case](arguments.device)
