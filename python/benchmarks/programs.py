"""Three ordinary torch programs, timed whole with and without `enable`. They must give the same answers."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from timing import microseconds, report
from torch import Tensor

import warpmat


def gaussian_processes(count: int, device: str, points: int = 32, steps: int = 20) -> Tensor:
    """Trains independent exact GPs with Adam, and gives their last losses."""
    import gpytorch

    batch = torch.Size([count])
    x = torch.rand(count, points, 1, device=device)
    y = torch.sin(6 * x[..., 0]) + 0.1 * torch.randn(count, points, device=device)

    class Model(gpytorch.models.ExactGP):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch))
            self.mean = gpytorch.means.ConstantMean(batch_shape=batch)
            shape = gpytorch.kernels.RBFKernel(batch_shape=batch)
            self.covariance = gpytorch.kernels.ScaleKernel(shape, batch_shape=batch)

        def forward(self, x: Tensor) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.covariance(x))

    model = Model().to(device).train()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(steps):
        optimiser.zero_grad()
        losses = -likelihood(model(x), y)
        losses.sum().backward()
        optimiser.step()
    return losses.detach()


def normal_densities(count: int, device: str, n: int = 8) -> Tensor:
    """The gradient of `MultivariateNormal`'s log-probability for the covariances."""
    root, (mean, sample) = torch.randn(count, n, n, device=device), torch.randn(2, count, n, device=device)
    covariance = (root @ root.mT / n + torch.eye(n, device=device)).requires_grad_()
    torch.distributions.MultivariateNormal(mean, covariance).log_prob(sample).sum().backward()
    assert covariance.grad is not None
    return covariance.grad


def kalman_filters(count: int, device: str, steps: int = 20) -> Tensor:
    """Tracks positions and velocities in space, and gives the likelihood's gradient for the noise levels."""
    identity = torch.eye(6, device=device)
    transition, observe = identity + 0.1 * identity.roll(3, 1).triu(), identity[:3]
    log_noise = identity.new_zeros(count, 9, requires_grad=True)
    process, sensor = (torch.diag_embed(part) for part in log_noise.exp().split([6, 3], -1))
    state, covariance, loss = (
        identity.new_zeros(count, 6, 1),
        identity.repeat(count, 1, 1),
        identity.new_zeros(()),
    )
    for measurement in torch.randn(steps, count, 3, 1, device=device):
        state, covariance = transition @ state, transition @ covariance @ transition.T + process
        residual, spread = measurement - observe @ state, observe @ covariance @ observe.T + sensor
        gain = torch.linalg.solve(spread, observe @ covariance).mT
        surprise = (residual.mT @ torch.linalg.solve(spread, residual)).sum()
        loss = loss + surprise + torch.linalg.slogdet(2 * math.pi * spread).logabsdet.sum()
        state, covariance = state + gain @ residual, covariance - gain @ observe @ covariance
    return torch.autograd.grad(loss, log_noise)[0]


PROGRAMS: dict[Callable[[int, str], Tensor], tuple[int, ...]] = {
    gaussian_processes: (256, 16_384),
    normal_densities: (1_000, 1_000_000),
    kalman_filters: (1_000, 100_000),
}


def compare(program: Callable[[int, str], Tensor], count: int, device: str) -> dict[str, Any]:
    def run() -> Tensor:
        torch.manual_seed(0)
        return program(count, device)

    time = partial(microseconds, run, device, seconds=0, rounds=3)
    expected, stock = run(), time()
    with warpmat.torch.enable([device]):
        found, counts = run(), warpmat.torch.stats().values()
        enabled = time()
    difference = float((found - expected).abs().max() / expected.abs().max())
    assert difference < 1e-4, f"the answers of {program.__name__} differ by {difference}"
    served, declined = (sum(each[kind] for each in counts) for kind in ("served", "declined"))
    return {
        "stock": stock,
        "enable": enabled,
        "difference": difference,
        "served": served,
        "declined": declined,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    device = parser.parse_args().device
    for program, counts in PROGRAMS.items():
        for count in counts:
            report(case="program", op=program.__name__, count=count, **compare(program, count, device))
