"""On a GPU: whose stream and memory a call uses, and that it does not wait."""

import numpy as np
import pytest
import torch
from conftest import capturing
from test_process import python

import warpmat

pytestmark = pytest.mark.usefixtures("cuda")

MILLISECOND = 2_000_000
"""In the GPU's clock cycles, roughly."""


def identities(count=1000, n=4):
    return torch.eye(n, device="cuda").repeat(count, 1, 1)


def test_torch_work_is_ordered_with_its_stream_and_a_reader_on_another():
    import cupy

    side, third, eye = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True), identities()
    for _ in range(100):
        a = torch.zeros_like(eye)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(MILLISECOND)
            a.add_(eye, alpha=2)
            y = warpmat.inv_ex(a).inverse
            with third:
                assert (cupy.from_dlpack(y).get() == np.eye(4) / 2).all()


def test_cupy_work_is_ordered_with_its_stream():
    import cupy

    side, eye = cupy.cuda.Stream(non_blocking=True), cupy.from_dlpack(identities())
    for _ in range(20):
        a = cupy.zeros_like(eye)
        torch.cuda.synchronize()
        with side, torch.cuda.stream(torch.cuda.ExternalStream(side.ptr)):
            torch.cuda._sleep(10 * MILLISECOND)
            a += 2 * eye
            assert (warpmat.inv_ex(a).inverse.get() == np.eye(4) / 2).all()


@pytest.mark.parametrize("n", [4, 200])
def test_ex_forms_do_not_wait(n):
    a = identities(10, n)
    calls = [warpmat.inv_ex, warpmat.cholesky_ex, warpmat.lu_factor_ex, lambda a: warpmat.solve_ex(a, a)]
    for call in calls:
        call(a)
    torch.cuda._sleep(500 * MILLISECOND)
    for call in calls:
        call(a)
    assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()


def test_enable_does_not_wait_without_redoing_failures():
    a = identities(100)
    calls = [torch.linalg.inv_ex, torch.linalg.cholesky_ex, torch.linalg.det, lambda a: a.cholesky_solve(a)]
    with warpmat.torch.enable(redo_failures=False):
        for call in calls:
            call(a)
        torch.cuda._sleep(500 * MILLISECOND)
        for call in calls:
            call(a)
    assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_mixed_sizes_may_be_dropped_while_another_stream_waits_to_read_them(library):
    import cupy

    count, side = 4096, torch.cuda.Stream()
    xp, a = (torch if library == "torch" else cupy), 2 * identities(count, 2).flatten()
    a, sizes = xp.from_dlpack(a), warpmat.MixedSizes([2] * count)
    warpmat.inv_mixed(a, sizes)
    torch.cuda.synchronize()
    with torch.cuda.stream(side), cupy.cuda.ExternalStream(side.cuda_stream):
        torch.cuda._sleep(200 * MILLISECOND)
        y = warpmat.inv_mixed(a, sizes, check_errors=False)
    del sizes
    # These have the table's size, and so would get its memory.
    _zeros = [xp.zeros_like(a[: 3 * count], dtype=xp.float64) for _ in range(8)]
    torch.cuda.synchronize()
    assert (y == a / 4).all()


def test_the_workspace_comes_from_torch():
    a = identities(10, 300)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    warpmat.det(a)
    assert torch.cuda.max_memory_allocated() - before >= a.nbytes
    assert torch.cuda.memory_allocated() == before


@pytest.mark.parametrize("n", [4, 200])
@pytest.mark.parametrize(
    "invert", [lambda a: warpmat.inv_ex(a).inverse, lambda a: torch.linalg.inv_ex(a).inverse]
)
def test_a_graph_holds_the_call_and_its_backward_pass(invert, n):
    a = identities(10, n).requires_grad_()

    def step():
        y = invert(a)
        return y.detach(), *torch.autograd.grad(y, a, torch.ones_like(y))

    with warpmat.torch.enable(always=True, redo_failures=False):
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            step()
        with capturing(graph, stream=side):
            y, gradient = step()
    for factor in (2, 4):
        a.detach().copy_(factor * identities(10, n))
        graph.replay()
        assert torch.equal(y, identities(10, n) / factor)
        assert (gradient == -(factor**-2)).all()


def test_a_check_is_refused_in_a_graph():
    a, graph = identities(), torch.cuda.CUDAGraph()
    warpmat.inv(a)
    with capturing(graph):
        for operand in (a, a.detach().requires_grad_()):
            with pytest.raises(RuntimeError, match=r"CUDA graph.*`check_errors=False`"):
                warpmat.inv(operand)
        y = warpmat.inv(a, check_errors=False)
    graph.replay()
    assert torch.equal(y, a)


def test_under_enable_a_graph_gives_torchs_results_for_infinity():
    # In a new process, torch has not yet started cuBLAS on the thread of the backward pass.
    program = """
        import torch, warpmat
        a, b = torch.eye(2, device="cuda").repeat(20, 1, 1), torch.ones(20, 2, 1, device="cuda")
        def step():
            sides = b.detach().requires_grad_()
            x = torch.linalg.solve_triangular(torch.linalg.cholesky_ex(a).L, sides, upper=False)
            return x.detach(), *torch.autograd.grad(x, sides, b)
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        with warpmat.torch.enable():
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                step()
            with torch.cuda.graph(graph, stream=side):
                found = step()
        a[0, 1, 1] = torch.inf
        graph.replay()
        torch.testing.assert_close(found, step(), equal_nan=True)
        print(warpmat.torch.stats()["linalg_solve_triangular"])
    """
    assert python(program) == "{'served': 2, 'declined': 2}"
