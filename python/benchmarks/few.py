"""The batches that users have: checked calls on a few matrices, each waited for, beside stock torch."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from timing import microseconds, report
from torch import Tensor, linalg

import warpmat

SMALL, LARGE = (1, 10, 1000, 10_000), (1, 10)

CASES = [
    ("inv", torch.float32, 12, SMALL),
    ("cholesky", torch.float32, 12, SMALL),
    ("lstsq", torch.float64, 30, SMALL),
    ("eig", torch.float32, 10, (1, 4, 10)),
    ("eig", torch.float64, 64, (1, 4, 10)),
    ("cholesky", torch.float32, 400, LARGE),
    ("inv", torch.float32, 400, LARGE),
    ("eigh", torch.float64, 200, LARGE),
    ("eigh", torch.float32, 512, LARGE),
    ("eigh", torch.float32, 1024, LARGE),
    ("svd", torch.float32, 400, LARGE),
    ("svd", torch.float32, 1024, (1,)),
]


def operands(name: str, a: Tensor) -> tuple[Tensor, ...]:
    if name in ("cholesky", "eigh"):
        return (a @ a.mT + torch.eye(a.shape[-1], device=a.device),)
    return (a, torch.randn_like(a[..., :1])) if name == "lstsq" else (a,)


def waited(function: Callable[..., Any], arrays: tuple[Tensor, ...]) -> None:
    function(*arrays)
    if arrays[0].is_cuda:
        torch.cuda.synchronize()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    device = parser.parse_args().device
    torch.manual_seed(0)
    for name, dtype, n, counts in CASES:
        for count in counts:
            arrays = operands(name, torch.randn(count, n, n, dtype=dtype, device=device))
            times = {
                key: microseconds(partial(waited, getattr(module, name), arrays), device, rounds=3)
                for key, module in (("stock", linalg), ("function", warpmat))
            }
            report(op=name, dtype=str(dtype), n=n, count=count, **times)
