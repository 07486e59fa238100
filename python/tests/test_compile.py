import pytest
import torch
from cases import CASES, definite, general
from test_process import python
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx

import warpmat


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def with_gradients(function, inputs):
    results = function(*inputs)
    loss = sum(result.square().sum() for result in results if result.requires_grad)
    return *results, *torch.autograd.grad(loss, [x for x in inputs if x.requires_grad])


@pytest.mark.parametrize(
    "case", list({(case.function, case.inputs[0]): case for case in CASES}.values()), ids=str
)
def test_each_function_is_one_graph(case, rng, device):
    inputs = [
        torch.tensor(a, device=device, requires_grad=a.dtype.kind == "f") for a in case.make(rng, (2,), 3)
    ]
    compiled = torch.compile(case.__call__, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(with_gradients(compiled, inputs), with_gradients(case, inputs))


def likelihood(module, a, b):
    factor = module.cholesky(a)
    whitened = module.solve_triangular(factor, b, upper=False)
    return (whitened.square().sum((-2, -1)) + module.slogdet(a).logabsdet, module.inv(a) @ module.solve(a, b))


@pytest.mark.parametrize("module", [warpmat, torch.linalg], ids=["functions", "enable"])
def test_inductor_compiles_once_for_any_batch(module, rng, device):
    counter = CompileCounterWithBackend("inductor")
    compiled = torch.compile(
        lambda a, b: likelihood(module, a, b), fullgraph=True, backend=counter, dynamic=True
    )
    for count in (5, 9):
        a = torch.tensor(definite(rng, (count,), 3), device=device, requires_grad=True)
        b = torch.tensor(rng.random((count, 3, 2)), device=device, requires_grad=True)
        expected = with_gradients(lambda a, b: likelihood(torch.linalg, a, b), [a, b])
        with warpmat.torch.enable([device] if module is torch.linalg else [], always=True):
            torch.testing.assert_close(with_gradients(compiled, [a, b]), expected)
        assert (warpmat.torch.stats()["linalg_cholesky_ex"]["served"] > 0) == (module is torch.linalg)
    assert counter.frame_count == 1


def test_transforms_mixed_sizes_and_failures_compile(rng, device):
    a, sizes = torch.tensor(general(rng, (4,), 3), device=device), warpmat.MixedSizes([3] * 4)

    def function(a):
        gradients = torch.vmap(torch.func.grad(lambda a: warpmat.inv(a).sum()))(a)
        return gradients, warpmat.inv_mixed(a.flatten(), sizes)

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(a), function(a))
    with pytest.raises(warpmat.LinAlgError):
        compiled(0 * a)


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_keeps_the_derivatives(strict, rng, device):
    class Loss(torch.nn.Module):
        def forward(self, a):
            return warpmat.inv(a).sum() + warpmat.polar(a, check_errors=False).U.sum() + a.sum()

    a = torch.tensor(general(rng, (2,), 3), device=device)
    exported = torch.export.export(Loss(), (a,), strict=strict).module()
    assert torch.autograd.gradcheck(exported, a.requires_grad_(), check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(exported, a, fast_mode=True)
    torch.testing.assert_close(torch.func.grad(exported)(a), torch.func.grad(Loss())(a))


def test_the_operators_read_the_options_of_saved_programs():
    a = torch.tensor([[4.0, 1.0], [0.0, 9.0]], requires_grad=True)
    factors, pivots = warpmat.lu_factor(a)
    torch.testing.assert_close(torch.ops.warpmat.lu_solve(factors, pivots, a.mT, [1.0])[0], torch.eye(2))
    torch.testing.assert_close(torch.ops.warpmat.power(a, [0.0, 0.5])[0], torch.tensor([2.0, 3.0]).diag())


@pytest.mark.parametrize("check", [False, True])
def test_only_checked_calls_are_marked_as_unfit_for_cuda_graphs(check):
    graph = make_fx(lambda a: warpmat.inv(a, check_errors=check))(torch.eye(2)).graph
    (call,) = [node.target for node in graph.nodes if str(node.target).startswith("warpmat")]
    assert (torch.Tag.cudagraph_unsafe in call.tags) == check


def test_dynamo_leaves_the_replaced_kernels_alone(device):
    a, counter = torch.eye(3, device=device), CompileCounterWithBackend("eager")
    skipped = torch.compiler.disable(lambda a: torch.linalg.inv(a), recursive=False)
    with warpmat.torch.enable([device], always=True):
        assert torch.equal(torch.compile(lambda a: skipped(a), backend=counter)(a), a)
    assert (counter.frame_count, warpmat.torch.stats()["linalg_inv_ex"]["served"]) == (0, 1)


def test_the_first_call_of_a_program_can_be_compiled():
    program = """
        import numpy, torch, warpmat
        warpmat.inv(numpy.eye(1))
        print(torch.compile(warpmat.inv, fullgraph=True, backend="eager")(4 * torch.ones(1, 1)).item())
    """
    assert python(program) == "0.25"


@pytest.mark.parametrize("check", [False, True])
def test_inductors_cuda_graphs(check, rng, cuda):
    compiled = torch.compile(
        lambda a: warpmat.inv(a, check_errors=check) + 1, fullgraph=True, mode="reduce-overhead"
    )
    for _ in range(4):
        a = torch.tensor(general(rng, (50,), 3), device=cuda)
        torch.testing.assert_close(compiled(a), torch.linalg.inv(a) + 1)
    if check:
        with pytest.raises(warpmat.LinAlgError):
            compiled(0 * a)
    else:
        assert compiled(0 * a).isnan().all()
