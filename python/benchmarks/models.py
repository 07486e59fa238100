"""Models from other packages, through the back end, beside stock torch and Inductor under `enable`."""

import argparse
from collections.abc import Callable, Sequence

import torch
from programs import ROUTES, Program, Route, Run, prepared
from timing import report
from torch import Tensor, distributions


def training(route: Route, loss: Callable[[], Tensor], parameters: Sequence[Tensor]) -> Run:
    compiled = route.compiled(loss)

    def run() -> list[Tensor]:
        value = compiled()
        return [value.detach(), *torch.autograd.grad(value, parameters)]

    return run


def variational_gps(count: int, device: str, route: Route, inducing: int = 16) -> Run:
    """GPyTorch's sparse variational GP, for independent tasks, and its evidence lower bound."""
    import gpytorch

    batch = torch.Size([count])

    class Model(gpytorch.models.ApproximateGP):  # type: ignore[misc]
        def __init__(self) -> None:
            posterior = gpytorch.variational.CholeskyVariationalDistribution(inducing, batch_shape=batch)
            points = 4 * torch.randn(count, inducing, 4)
            super().__init__(gpytorch.variational.VariationalStrategy(self, points, posterior))
            self.mean, self.covariance = (
                gpytorch.means.ZeroMean(),
                gpytorch.kernels.RBFKernel(batch_shape=batch),
            )

        def forward(self, x: Tensor) -> object:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.covariance(x))

    x, y = 4 * torch.randn(count, 32, 4, device=device), torch.randn(count, 32, device=device)
    model, likelihood = Model().to(device), gpytorch.likelihoods.GaussianLikelihood().to(device)
    bound = gpytorch.mlls.VariationalELBO(likelihood, model, num_data=32)
    model(x)  # Its first call draws the posterior's mean.
    return training(route, lambda: -bound(model(x), y).mean(), list(model.parameters()))


def low_rank_posteriors(count: int, device: str, route: Route, n: int = 24, rank: int = 4) -> Run:
    """A VAE's terms in `torch.distributions`: a low-rank normal's divergence, and its density."""
    mean, scales, x = torch.randn(3, count, n, device=device)
    factor, prior = (
        torch.randn(count, n, rank, device=device) / 4,
        torch.randn(count, n, rank, device=device) / 4,
    )
    parameters = [tensor.clone().requires_grad_() for tensor in (mean, factor, scales / 4)]

    def loss() -> Tensor:
        q = distributions.LowRankMultivariateNormal(parameters[0], parameters[1], parameters[2].exp())
        p = distributions.LowRankMultivariateNormal(torch.zeros_like(x), prior, torch.ones_like(x))
        return (distributions.kl_divergence(q, p) - q.log_prob(x)).mean()

    return training(route, loss, parameters)


def rotations(count: int, device: str, route: Route) -> Run:
    """e3nn's rotations: two sets of Euler angles as matrices, composed, and applied to points."""
    from e3nn import o3

    angles, points = (
        torch.randn(6, count, device=device, requires_grad=True),
        torch.randn(count, 3, 8, device=device),
    )

    def loss() -> Tensor:
        rotation = o3.angles_to_matrix(*angles[:3]) @ o3.angles_to_matrix(*angles[3:]).mT
        return (rotation @ points - points).square().mean()

    return training(route, loss, [angles])


MODELS: dict[Program, int] = {variational_gps: 4096, low_rank_posteriors: 65_536, rotations: 262_144}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    device = parser.parse_args().device
    for model, count in MODELS.items():
        for name in (name for name, route in ROUTES.items() if not route.is_rewritten):
            timed, facts = prepared(model, count, device, name)
            report(case="model", op=model.__name__, count=count, route=name, us=timed(), **facts)
