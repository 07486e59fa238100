"""`torch.compile` with our back end gives stock torch's results, gradients and failures."""

import math
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
import torch
from random_programs import random_program
from torch import linalg
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._inductor.decomposition import select_decomp_table

import warpmat
from warpmat.torch._compile import regions, runtime

BATCH = 20


@pytest.fixture(autouse=True)
def _fresh():
    torch.compiler.reset()
    warpmat.torch.report()


def without_inductor(reports):
    """Inductor's graphs, fused and then interpreted, as its compiler takes seconds for each."""

    def interpret(graph, _):
        fused, report = regions.fuse_regions(graph)
        reports.append(report)
        return make_boxed_func(lambda *arguments, fused=fused: graph(*arguments))

    return aot_autograd(fw_compiler=interpret, decompositions=select_decomp_table())


def outcome(function, arguments):
    """The results, and the gradients for random ones of theirs."""
    own = [x.detach().requires_grad_(x.is_floating_point()) for x in arguments]
    results = function(*own)
    results = [results] if isinstance(results, torch.Tensor) else list(results)
    torch.manual_seed(1)
    terms = [
        (y * torch.randn(y.shape, dtype=y.dtype, device=y.device)).sum().real
        for y in results
        if y.requires_grad
    ]
    moving = [x for x in own if x.requires_grad]
    return results, torch.autograd.grad(sum(terms), moving, materialize_grads=True) if terms else ()


def compare(function, arguments, compiled=None):
    reports = []
    compiled = compiled or torch.compile(
        function, backend=without_inductor(reports), dynamic=False, fullgraph=True
    )
    torch.testing.assert_close(outcome(compiled, arguments), outcome(function, arguments), equal_nan=True)
    return "\n".join(reports) or warpmat.torch.report()


def matrices(device, *shape, dtype=torch.float64):
    torch.manual_seed(sum(shape))
    return torch.randn(shape, dtype=dtype, device=device) / 8 + 2 * torch.eye(
        *shape[-2:], device=device
    ).flip(0)


def filters(log_noise, measurements, transition):
    process, sensor = (torch.diag_embed(part) for part in log_noise.exp().split([4, 2], -1))
    identity = torch.eye(4, dtype=transition.dtype, device=transition.device)
    state, covariance, observe, loss = (
        log_noise.new_zeros(BATCH, 4, 1),
        identity.repeat(BATCH, 1, 1),
        identity[:2],
        0,
    )
    for measurement in measurements:
        state, covariance = transition @ state, transition @ covariance @ transition.T / 4 + process
        residual, spread = measurement - observe @ state, observe @ covariance @ observe.T + sensor
        gain = linalg.solve(spread, observe @ covariance).mT
        loss = (
            loss
            + (residual.mT @ linalg.solve(spread, residual)).sum()
            + torch.logdet(2 * math.pi * spread).sum()
        )
        state, covariance = state + gain @ residual, covariance - gain @ observe @ covariance
    return loss, state


def density(a, x):
    return torch.distributions.MultivariateNormal(x, a @ a.mT).log_prob(x.flip(-1))


def test_the_package_names_it_for_torch():
    with (Path(__file__).parents[1] / "pyproject.toml").open("rb") as file:
        target = tomllib.load(file)["project"]["entry-points"]["torch_dynamo_backends"]["warpmat"]
    assert EntryPoint("warpmat", target, "torch_dynamo_backends").load() is warpmat.torch.backend


def test_a_distribution_is_one_kernel_each_way(device):
    arguments = matrices(device, BATCH, 5, 5), matrices(device, BATCH, 5)
    compiled = torch.compile(density, backend=warpmat.torch.backend)
    report = compare(density, arguments, compiled)
    assert "forward graph: 1 fused" in report
    assert "backward graph: 1 fused" in report
    assert "not fused" not in report
    assert warpmat.explain(outcome, compiled, arguments).count("fused part") == 2
    arguments[0][3] = 0
    with pytest.raises(linalg.LinAlgError, match=r"linalg.cholesky: \(Batch element 3\)"):
        outcome(compiled, arguments)


def test_a_long_chain_is_cut_into_regions(device):
    arguments = matrices(device, BATCH, 6), matrices(device, 5, BATCH, 2, 1), matrices(device, 4, 4)
    report = compare(filters, arguments, torch.compile(filters, backend=warpmat.torch.backend))
    assert report.count("fused, for 20 items") > 2
    assert "solve" not in "".join(line for line in report.splitlines() if "not fused" in line)


def test_what_it_does_not_understand_is_left_to_torch(device):
    def function(a, large, counter):
        counter += 1
        y = linalg.inv(a @ a + counter)
        return (
            y.cumsum(0) @ y + 1,
            linalg.inv(a.to(torch.complex128) * 1j),
            linalg.inv(large),
            a.half() @ a.half(),
        )

    compiled = torch.compile(function, backend=warpmat.torch.backend, mode="default")
    for count in (BATCH, BATCH + 1, BATCH + 2):
        a, large, counters = (
            matrices(device, count, 3, 3),
            matrices(device, count, 33, 33),
            torch.zeros(2, device=device).double(),
        )
        found, expected = compiled(a, large, counters[0].clone()), function(a, large, counters[1])
        torch.testing.assert_close(found, expected)
        assert "inverse of" in warpmat.explain(compiled, a, large, counter := counters[0].clone())
        assert counter == 1
    assert "nothing" in warpmat.explain(function, a, large, counter)


def test_a_graph_that_computes_nothing():
    a = matrices("cpu", BATCH, 3, 3)
    assert torch.equal(torch.compile(lambda a: a.contiguous(), backend=warpmat.torch.backend)(a), a)
    assert warpmat.torch.report() == "forward graph: 0 fused"


def definite(a):
    return a @ a.mT


CHAINS = {
    "inverse": lambda a, b: linalg.inv_ex(a @ b + a),
    "cholesky": lambda a, b: (
        linalg.cholesky(definite(a), upper=True) @ b,
        linalg.cholesky_ex(definite(b)).info,
    ),
    "from a factor": lambda a, b: (
        torch.cholesky_solve(b, linalg.cholesky(definite(a)))
        + torch.cholesky_inverse(definite(b).triu(), True)
    ),
    "solves": lambda a, b: (
        linalg.solve(a @ a, b[..., 0]),
        linalg.solve(a, b[..., :2, :], left=False),
        linalg.solve(a, b[0, 0, 0]),
    ),
    "shared factors": lambda a, b: linalg.solve(a[0, 0], a @ b * 2 @ b + 1) @ b @ b @ a,
    "lu": lambda a, b: linalg.lu_solve(*linalg.lu_factor(a @ b), b, left=False, adjoint=True),
    "triangles": lambda a, b: linalg.solve_triangular(
        a @ b, b, upper=True, unitriangular=True, left=False
    ).tril(-1),
    "determinants": lambda a, b: (
        linalg.det(a @ b),
        linalg.det(-a.mT),
        *linalg.slogdet(b),
        *linalg.slogdet((a @ b @ a).mT),
    ),
    "spectra": lambda a, b: (
        linalg.eigvalsh(definite(a), "U"),
        linalg.svdvals(a @ b),
        linalg.eigh(definite(b))[1] ** 2,
    ),
    "bases": lambda a, b: (linalg.qr(a @ b[..., :2]).R ** 2, linalg.svd(a @ b).U ** 2),
    "folded": lambda a, b: torch.nn.functional.linear(a @ b, a[0, 0, :2], b[0, 0, 0, :2]).relu(),
    "folded by columns": lambda a, b: b[0, 0] @ (a @ b).movedim(-2, 0).reshape(3, -1) * 2,
    "added": lambda a, b: (
        torch.baddbmm(b[0, 0, 0], (a @ b).flatten(0, 1), b.flatten(0, 1), alpha=2, beta=-3) + 1
    ),
    "truths": lambda a, b: (
        ((y := a @ b) > 1).mT,
        torch.where((y < 0) | (b > 1), y.sigmoid(), y.sign()).clamp(0.1, 0.9),
    ),
    "pieces": lambda a, b: torch.stack((a @ b).unbind(-1)[::-1], -2).flip(-1)[..., 1:, ::2].mean(-1).rsqrt(),
    "across the batch": lambda a, b: (
        ((y := a @ b @ a + 1) - y.mean(0)) @ y.flip(1) @ y.transpose(0, 1).reshape(y.shape) * 2
    ),
    "part of the batch": lambda a, b: (a @ b[0] @ b[:, :1] + a[:, :1, :1]) * b[0, :, :, :1],
    "three axes": lambda a, b: ((a @ b)[..., None] * b[..., None, :, :]).sum(-2) @ a @ b + 1,
}


@pytest.mark.parametrize("name", CHAINS)
def test_each_kind_of_operator(name, device, monkeypatch):
    arguments = matrices(device, 4, 5, 3, 3), matrices(device, 4, 5, 3, 3).mT.flip(0)
    monkeypatch.setattr(regions, "FEWEST_STEPS", 1)
    monkeypatch.setattr(
        runtime.library, "has_failures", lambda status: status.any() and pytest.fail("it was redone")
    )
    assert "fused, for 20 items" in compare(CHAINS[name], arguments)


@pytest.mark.parametrize("seed", range(15))
def test_random_programs(seed, device):
    program, arrays = random_program(seed, linalg, 8)
    assert "fused, for" in compare(program, [torch.tensor(x, device=device) for x in arrays])


@pytest.mark.parametrize("bad", [0, math.nan, math.inf])
def test_a_failed_matrix_gives_torchs_own_results_and_info(bad, device):
    def function(a):
        return *linalg.inv_ex(2 * a @ a), *linalg.slogdet(a @ a), linalg.cholesky_ex(a @ a.mT).info

    a = matrices(device, BATCH, 3, 3)
    a[7] = bad
    assert "fused, for" in compare(function, [a])


def test_arguments_that_shared_their_memory_need_not_do_so_again(device):
    def function(a, b):
        return a @ b @ a + b

    a, compiled = matrices(device, BATCH, 3, 3), torch.compile(function, backend=without_inductor([]))
    for b in (a.mT, (a + 1).mT):
        torch.testing.assert_close(compiled(a, b), function(a, b))


def test_under_cuda_graphs(cuda):
    arguments = matrices(cuda, BATCH, 5, 5), matrices(cuda, BATCH, 5)

    def function(a, x, large):
        return density(a, x), 2 * linalg.cholesky(large @ large.mT)

    arguments += (matrices(cuda, BATCH, 40, 40),)
    compiled = torch.compile(function, backend=warpmat.torch.backend, mode="reduce-overhead")
    for _ in range(3):
        compare(function, arguments, compiled)
    arguments[2][3] = 0
    with pytest.raises(linalg.LinAlgError, match="Batch element 3"):
        outcome(compiled, arguments)
