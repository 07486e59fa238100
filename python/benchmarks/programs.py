"""Ordinary torch programs, timed whole by each route. All must give the same answers."""

import argparse
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import torch
from timing import microseconds, report
from torch import Tensor

import warpmat


class Route(NamedTuple):
    compiled: Callable[[Any], Any] = lambda model: model
    enabled: bool = False
    is_rewritten: bool = False
    """Whether the model is written with `fuse` and `scan`."""


ROUTES = {
    "stock": Route(),
    "enable": Route(enabled=True),
    "compile and enable": Route(partial(torch.compile, dynamic=False), enabled=True),
    "backend": Route(partial(torch.compile, backend=warpmat.torch.backend, dynamic=False)),
    "fuse": Route(is_rewritten=True),
}

Run = Callable[[], Any]
"""It gives a tensor, or a list of them."""


def gaussian_processes(count: int, device: str, route: Route, points: int = 32, steps: int = 20) -> Run:
    """Trains independent exact GPs with Adam, and gives their last losses."""
    import gpytorch

    batch = torch.Size([count])

    class Model(gpytorch.models.ExactGP):  # type: ignore[misc]
        def __init__(self, x: Tensor, y: Tensor) -> None:
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch))
            self.mean = gpytorch.means.ConstantMean(batch_shape=batch)
            shape = gpytorch.kernels.RBFKernel(batch_shape=batch)
            self.covariance = gpytorch.kernels.ScaleKernel(shape, batch_shape=batch)

        def forward(self, x: Tensor) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.covariance(x))

    x = torch.rand(count, points, 1, device=device)
    y = torch.sin(6 * x[..., 0]) + 0.1 * torch.randn(count, points, device=device)
    model = Model(x, y).to(device).train()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    losses_of = route.compiled(lambda: -likelihood(model(x), y))

    @warpmat.fuse
    def fused(x: Any, y: Any, mean: Any, length: Any, scale: Any, noise: Any) -> Any:
        xp = x.__array_namespace__()
        root = warpmat.cholesky(scale * xp.exp(-0.5 * ((x - x.mT) / length) ** 2) + noise * xp.eye(points))
        return -log_density(root, y - mean) / points

    def rewritten() -> Tensor:
        kernel = model.covariance
        values = (
            model.mean.constant,
            kernel.base_kernel.lengthscale,
            kernel.outputscale,
            model.likelihood.noise,
        )
        return fused(x, y[..., None], *(value.view(count, 1, 1) for value in values))

    def run() -> Tensor:
        for parameter in model.parameters():
            torch.nn.init.zeros_(parameter)
        optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
        for _ in range(steps):
            optimiser.zero_grad()
            losses = rewritten() if route.is_rewritten else losses_of()
            losses.sum().backward()
            optimiser.step()
        return losses.detach()

    return run


def log_density(root: Any, x: Any) -> Any:
    """Of a normal distribution, from the Cholesky factor of its covariance."""
    whitened, xp = warpmat.solve_triangular(root, x, upper=False), x.__array_namespace__()
    constant = x.shape[-2] * math.log(2 * math.pi)
    return -0.5 * ((whitened**2).sum((-2, -1)) + constant) - xp.log(root.diagonal(0, -2, -1)).sum(-1)


def normal_densities(count: int, device: str, route: Route, n: int = 8) -> Run:
    """The gradient of `MultivariateNormal`'s log-probability for the covariances."""

    def spread(root: Tensor, identity: Tensor) -> Tensor:
        return root @ root.mT / n + identity

    def density(mean: Tensor, covariance: Tensor, sample: Tensor) -> Tensor:
        return torch.distributions.MultivariateNormal(mean, covariance).log_prob(sample)

    fused = warpmat.fuse(lambda mean, covariance, x: log_density(warpmat.cholesky(covariance), x - mean))
    spread_of = warpmat.fuse(spread) if route.is_rewritten else route.compiled(spread)
    density_of = route.compiled(density)

    def run() -> Tensor:
        root, (mean, sample) = (
            torch.randn(count, n, n, device=device),
            torch.randn(2, count, n, device=device),
        )
        covariance = spread_of(root, torch.eye(n, device=device)).requires_grad_()
        if route.is_rewritten:
            return torch.autograd.grad(
                fused(mean[..., None], covariance, sample[..., None]).sum(), covariance
            )[0]
        return torch.autograd.grad(density_of(mean, covariance, sample).sum(), covariance)[0]

    return run


def kalman_filters(count: int, device: str, route: Route, steps: int = 20) -> Run:
    """Tracks positions and velocities in space, and gives the likelihood's gradient for the noise levels."""
    identity = torch.eye(6, device=device)
    transition, observe = identity + 0.1 * identity.roll(3, 1).triu(), identity[:3]

    def advance(linalg: Any, noises: Any, carried: Any, measurement: Any) -> Any:
        (state, covariance), (process, sensor) = carried, noises
        state, covariance = transition @ state, transition @ covariance @ transition.T + process
        residual, spread = measurement - observe @ state, observe @ covariance @ observe.T + sensor
        gain = linalg.solve(spread, observe @ covariance).mT
        surprise = (residual.mT @ linalg.solve(spread, residual))[..., 0, 0]
        loss = surprise + linalg.slogdet(2 * math.pi * spread).logabsdet
        return (state + gain @ residual, covariance - gain @ observe @ covariance), loss

    def model(log_noise: Tensor, measurements: Tensor) -> Any:
        noises = [torch.diag_embed(part) for part in log_noise.exp().split([6, 3], -1)]
        carried, total = (identity.new_zeros(count, 6, 1), identity.repeat(count, 1, 1)), 0
        if route.is_rewritten:
            return warpmat.scan(partial(advance, warpmat, noises), carried, measurements)[1].sum()
        for measurement in measurements:
            carried, loss = advance(torch.linalg, noises, carried, measurement)
            total = total + loss.sum()
        return total

    loss_of = route.compiled(model)

    def run() -> Tensor:
        log_noise = identity.new_zeros(count, 9, requires_grad=True)
        return torch.autograd.grad(
            loss_of(log_noise, torch.randn(steps, count, 3, 1, device=device)), log_noise
        )[0]

    return run


def riccati_step(P: Any, plant: Any, solve: Any = warpmat.solve_spd) -> Any:
    A, B, Q, R = plant
    PB = P @ B
    K = solve(R + B.mT @ PB, PB.mT @ A)
    return Q + A.mT @ (P @ A - PB @ K), K


def regulators(count: int, device: str, route: Route, n: int = 12, steps: int = 10) -> Run:
    """The Riccati recursion of a linear-quadratic regulator with n / 3 controls, which gives every gain."""
    A, B = (torch.randn(count, n, k, device=device) / (2 * n) ** 0.5 for k in (n, n // 3))
    Q, R = torch.eye(n, device=device), torch.eye(n // 3, device=device)

    def model() -> Tensor:
        if route.is_rewritten:
            # As inputs, and not from a closure, they let the step be traced only once.
            return warpmat.scan(riccati_step, Q, [x.expand(steps, *x.shape) for x in (A, B, Q, R)])[1]
        P, gains = Q, []
        for _ in range(steps):
            P, K = riccati_step(P, (A, B, Q, R), torch.linalg.solve)
            gains.append(K)
        return torch.stack(gains)

    return route.compiled(model)


def corotated_stress(count: int, device: str, route: Route) -> Run:
    """The gradient of a weighted sum of the stresses, for the deformations."""
    deformations = torch.diag(torch.tensor([0.7, 1, 1.3], device=device))
    deformations = (deformations + 0.03 * torch.randn(count, 3, 3, device=device)).requires_grad_()
    weights = torch.randn(count, 3, 3, device=device)

    def stress(linalg: Any, F: Any) -> Any:
        if linalg is warpmat:
            rotation = warpmat.polar(F, rotation=True).U
        else:
            U, _, Vh = linalg.svd(F)
            rotation = U @ Vh
        J = linalg.det(F)[..., None, None]
        return 0.8 * (F - rotation) + 0.6 * (J - 1) * J * linalg.inv(F).mT

    model = (
        warpmat.fuse(partial(stress, warpmat))
        if route.is_rewritten
        else route.compiled(partial(stress, torch.linalg))
    )
    return lambda: torch.autograd.grad(model(deformations), deformations, weights)[0]


Program = Callable[[int, str, Route], Run]

PROGRAMS: dict[Program, tuple[int, ...]] = {
    gaussian_processes: (256, 16_384),
    normal_densities: (1_000, 1_000_000),
    kalman_filters: (1_000, 100_000),
    regulators: (65_536,),
    corotated_stress: (2**20,),
}


def prepared(
    program: Program, count: int, device: str, name: str
) -> tuple[Callable[[], float], dict[str, Any]]:
    """Compiles a route and checks its answers. It gives a function that times it, and what it has found."""

    def first_run(route: Route) -> tuple[Run, list[Tensor]]:
        torch.manual_seed(0)
        with context(route):
            results = (run := program(count, device, route))()
        return run, results if isinstance(results, list) else [results]

    def context(route: Route) -> AbstractContextManager[None]:
        return warpmat.torch.enable([device]) if route.enabled else nullcontext()

    def timed() -> float:
        with context(ROUTES[name]):
            return microseconds(run, device, seconds=0.02, rounds=3)

    torch.compiler.reset()
    expected, start = first_run(ROUTES["stock"])[1], time.perf_counter()
    run, found = first_run(ROUTES[name])
    difference = max(float((x - y).abs().max() / y.abs().max()) for x, y in zip(found, expected, strict=True))
    assert difference < 1e-4, f"by {name}, the answers of {program.__name__} differ by {difference}"
    return timed, {"difference": difference, "first_call_s": round(time.perf_counter() - start, 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("routes", nargs="*", help=f"by default all of {list(ROUTES)}")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    options = parser.parse_args()
    for program, counts in PROGRAMS.items():
        for count, name in ((count, name) for count in counts for name in options.routes or ROUTES):
            timed, facts = prepared(program, count, options.device, name)
            report(case="program", op=program.__name__, count=count, route=name, us=timed(), **facts)
