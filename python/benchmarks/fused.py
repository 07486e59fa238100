"""Chains of steps in float32: fused, as warpmat's separate calls, and in torch and JAX. All must agree."""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy
import torch
from timing import microseconds, report

import warpmat

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

Chain = Callable[..., tuple[Any, ...]]


class Steps(NamedTuple):
    """What a chain needs beside operators. By default these are warpmat's, which never wait."""

    mm: Any = warpmat.matmul
    inv: Any = partial(warpmat.inv, check_errors=False)
    solve_spd: Any = partial(warpmat.solve_spd, check_errors=False)
    cholesky: Any = partial(warpmat.cholesky, check_errors=False)
    forward: Any = partial(warpmat.solve_triangular, upper=False, check_errors=False)
    polar: Any = partial(warpmat.polar, rotation=True, check_errors=False)
    det: Any = warpmat.det
    log: Any = lambda x: x.__array_namespace__().log(x)


TORCH_STEPS = Steps(
    mm=torch.matmul,
    solve_spd=lambda a, b: torch.linalg.solve_ex(a, b)[0],
    cholesky=lambda a: torch.linalg.cholesky_ex(a)[0],
    forward=partial(torch.linalg.solve_triangular, upper=False),
    log=torch.log,
)


def jax_steps() -> Steps:
    import jax.scipy

    return Steps(
        mm=partial(jax.numpy.matmul, precision="highest"),
        solve_spd=jax.numpy.linalg.solve,
        cholesky=jax.numpy.linalg.cholesky,
        forward=partial(jax.scipy.linalg.solve_triangular, lower=True),
    )


def kalman(s: Steps, F: Any, P: Any, x: Any, z: Any, Q: Any, H: Any, R: Any) -> tuple[Any, ...]:
    x, P = s.mm(F, x), s.mm(s.mm(F, P), F.mT) + Q
    G = s.mm(P, H.mT)
    K = s.solve_spd(s.mm(H, G) + R, G.mT).mT
    return P - s.mm(K, G.mT), x + s.mm(K, z - s.mm(H, x))


def density(s: Steps, C: Any, x: Any) -> tuple[Any, ...]:
    L = s.cholesky(C)
    v = s.forward(L, x)
    return (-0.5 * (v * v).sum((-2, -1)) - s.log(L.diagonal(0, -2, -1)).sum(-1),)


def riccati(s: Steps, A: Any, B: Any, P: Any, Q: Any, R: Any) -> tuple[Any, ...]:
    PA, PB = s.mm(P, A), s.mm(P, B)
    K = s.solve_spd(R + s.mm(B.mT, PB), s.mm(B.mT, PA))
    return Q + s.mm(A.mT, PA - s.mm(PB, K)), K


def schur(s: Steps, M: Any, f: Any) -> tuple[Any, ...]:
    """Condenses the first half of a system's unknowns away."""
    k = M.shape[-1] // 2
    inverse, C = s.inv(M[..., :k, :k]), M[..., k:, :k]
    W = s.mm(C, inverse)
    return M[..., k:, k:] - s.mm(W, M[..., :k, k:]), f[..., k:, :] - s.mm(W, f[..., :k, :])


def corotated(s: Steps, F: Any) -> tuple[Any, ...]:
    J = s.det(F)[..., None, None]
    return (2 * 0.4 * (F - s.polar(F).U) + 0.6 * (J - 1) * J * s.inv(F).mT,)


def splat(s: Steps, R: Any, scales: Any, J: Any, W: Any, blur: Any) -> tuple[Any, ...]:
    """A Gaussian's covariance on the screen: its inverse, and its radius."""
    T = s.mm(s.mm(J, W), R * scales)
    C = s.mm(T, T.mT) + blur
    middle = 0.5 * C.diagonal(0, -2, -1).sum(-1)
    return s.inv(C), 3 * (middle + abs(middle * middle - s.det(C)) ** 0.5) ** 0.5


def fit(s: Steps, A: Any, b: Any, w: Any, ridge: Any) -> tuple[Any, ...]:
    """Weighted least squares with a ridge, and its squared residual."""
    weighted = (A * w).mT
    x = s.solve_spd(s.mm(weighted, A) + ridge, s.mm(weighted, b))
    misses = s.mm(A, x) - b
    return x, (w * misses * misses).sum((-2, -1))


def arguments(chain: Chain, n: int, device: str, elements: int) -> list[torch.Tensor]:
    """There is an item for each n² of so many `elements`."""
    count, m = max(elements // n**2, 1), (n + 1) // 2

    def general(rows: int, columns: int, *batch: int) -> torch.Tensor:
        return torch.randn(*batch, rows, columns, device=device) / columns**0.5

    def definite(n: int, *batch: int) -> torch.Tensor:
        root = general(n, n, *batch)
        return warpmat.matmul(root, root.mT) + torch.eye(n, device=device)

    def own(rows: int, columns: int) -> torch.Tensor:
        return general(rows, columns, count)

    makers: dict[Chain, Callable[[], list[torch.Tensor]]] = {
        kalman: lambda: [
            own(n, n),
            definite(n, count),
            own(n, 1),
            own(m, 1),
            definite(n),
            general(m, n),
            definite(m),
        ],
        density: lambda: [definite(n, count), own(n, 1)],
        riccati: lambda: [own(n, n), own(n, m), definite(n, count), definite(n), definite(m)],
        schur: lambda: [definite(n, count), own(n, 1)],
        corotated: lambda: [torch.eye(n, device=device) + 0.1 * own(n, n)],
        splat: lambda: [own(n, n), own(1, n), own(2, n), general(n, n), definite(2)],
        fit: lambda: [own(n, m), own(n, 1), own(n, 1).abs(), definite(m)],
    }
    return makers[chain]()


SIZES: dict[Chain, tuple[int, ...]] = {
    kalman: (4, 6, 8, 12, 16, 32),
    density: (4, 6, 8, 12),
    riccati: (3, 7, 13, 27, 45),
    schur: (5, 9, 15, 31),
    corotated: (3,),
    splat: (3,),
    fit: (5, 11, 15, 29),
}


def routes(
    chain: Chain, given: list[Any], device: str, peers: bool
) -> Iterator[tuple[str, Callable[[], Any]]]:
    yield "separate", partial(chain, Steps(log=torch.log) if device == "cuda" else Steps(), *given)
    yield "fused", partial(warpmat.fuse(partial(chain, Steps())), *given)
    if peers and device == "cuda" and chain in (kalman, density):
        import jax

        yield "torch", partial(chain, TORCH_STEPS, *given)
        torch.compiler.reset()
        yield "torch.compile", partial(torch.compile(partial(chain, TORCH_STEPS), dynamic=False), *given)
        on_jax = [jax.numpy.from_dlpack(x) for x in given]
        functions: dict[str, Chain] = {
            "jax": partial(chain, jax_steps()),
            "fused in jax": warpmat.fuse(partial(chain, Steps())),
        }
        for name, function in functions.items():
            yield name, partial(lambda f: jax.block_until_ready(f(*on_jax)), jax.jit(function))


def compare(chain: Chain, n: int, device: str, elements: int, peers: bool) -> dict[str, Any]:
    torch.manual_seed(0)
    given: list[Any] = arguments(chain, n, device, elements)
    record: dict[str, Any] = {"count": len(given[0])}
    expected = None
    for name, call in routes(chain, [x.numpy() for x in given] if device == "cpu" else given, device, peers):
        start = time.perf_counter()
        found = [
            torch.asarray(x if isinstance(x, torch.Tensor) else numpy.array(x), device=device) for x in call()
        ]
        if name == "fused":
            record["first_call_s"] = round(time.perf_counter() - start, 2)
        expected = expected or found
        for x, y in zip(found, expected, strict=True):
            assert (x - y).abs().max() < 1e-3 * y.abs().max(), (
                f"{name} differs in {chain.__name__} at n = {n}"
            )
        record[name] = microseconds(call, device)
    return record


def step(F: Any, P: Any, x: Any, z: Any, Q: Any, H: Any, R: Any) -> tuple[Any, ...]:
    """The Kalman step, as users write it."""
    x, P = F @ x, F @ P @ F.mT + Q
    G = P @ H.mT
    K = warpmat.solve_spd(H @ G + R, G.mT).mT
    return P - K @ G.mT, x + K @ (z - H @ x)


def small_calls(device: str) -> None:
    given = arguments(kalman, 4, device, 16 * 100)
    times = {
        f"check_errors={check}": microseconds(
            partial(warpmat.fuse(step, check_errors=check), *given), device, 0.05
        )
        for check in (False, True)
    }
    report(case="small", op="kalman", n=4, count=100, **times)


def filtering(device: str, n: int, count: int, steps: int = 100) -> None:
    F, P, x, z, Q, H, R = arguments(kalman, n, device, n * n * count)
    F = F / 3  # So that the filters are stable.
    fused: Chain = warpmat.fuse(step, check_errors=False)
    measurements = torch.randn(steps, *z.shape, device=device)

    def advance(state: Any, z: Any) -> tuple[Any, Any]:
        P, x = fused(F, *state, z, Q, H, R)
        return (P, x), x

    def loop() -> torch.Tensor:
        state, xs = (P, x), []
        for z in measurements:
            state, last = advance(state, z)
            xs.append(last)
        return torch.stack(xs)

    def scan() -> Any:
        return warpmat.scan(advance, (P, x), measurements)[1]

    torch.testing.assert_close(scan(), loop())
    report(
        case="scan",
        n=n,
        count=count,
        steps=steps,
        loop=microseconds(loop, device),
        scan=microseconds(scan, device),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chains", nargs="*", help="by default all, and `small` and `scan`")
    parser.add_argument(
        "--device", choices=("cuda", "cpu"), default="cuda", help="the CPU takes NumPy arrays"
    )
    parser.add_argument("--peers", action="store_true", help="also time torch, torch.compile and JAX")
    options = parser.parse_args()
    chosen = options.chains or [*(chain.__name__ for chain in SIZES), "small", "scan"]
    for chain in (chain for chain in SIZES if chain.__name__ in chosen):
        for n in SIZES[chain]:
            elements = 2**25 if options.device == "cuda" else 2**24
            report(
                case="fused",
                op=chain.__name__,
                n=n,
                **compare(chain, n, options.device, elements, options.peers),
            )
    if "small" in chosen:
        small_calls(options.device)
    for n, count in [(4, 1000), (4, 100_000), (8, 100_000)] * ("scan" in chosen):
        filtering(options.device, n, count if options.device == "cuda" else count // 20)
