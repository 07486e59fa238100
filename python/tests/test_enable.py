import dataclasses
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch
from cases import columns, definite, general, rows, triangles
from test_process import python
from torch import linalg
from torch._subclasses import FakeTensorMode

import warpmat
from warpmat.torch import _catalog, _kernels, disable, enable, stats
from warpmat.torch._operators import Outcome

aten = torch.ops.aten


def total(kind):
    return sum(counts[kind] for counts in stats().values())


def calls(rng, device, leading, n, dtype=torch.float64):
    """A call of each operator, as (name, arguments, keywords)."""
    makers = (general, definite, triangles, columns, rows)
    a, spd, t, b, r = (torch.tensor(make(rng, leading, n), device=device, dtype=dtype) for make in makers)
    factors, pivots = linalg.lu_factor(a)
    a3, b3 = a.reshape(-1, n, n), b.reshape(-1, n, 2)
    yield from (("linalg_inv_ex", (x,), {}) for x in (a, a.mT))
    yield from (("linalg_cholesky_ex", (spd,), {"upper": upper}) for upper in (False, True))
    yield from (("linalg_lu_factor_ex", (x,), {}) for x in (a, b, r))
    yield from ((name, (x / 2,), {}) for name in ("_linalg_det", "_linalg_slogdet") for x in (a, a.mT))
    yield from (("_linalg_solve_ex", (a, x), {}) for x in (b, b[..., 0], b[..., :1], b3[0, :, 0], b3[0]))
    yield "_linalg_solve_ex", (a3[0], b), {}
    yield "_linalg_solve_ex", (a, r), {"left": False}
    for adjoint in (False, True):
        yield "linalg_lu_solve", (factors, pivots, b), {"adjoint": adjoint}
        yield "linalg_lu_solve", (factors, pivots, r), {"adjoint": adjoint, "left": False}
    yield "linalg_solve_triangular", (t, b), {"upper": True}
    yield "linalg_solve_triangular", (t, r), {"upper": False, "left": False, "unitriangular": True}
    yield "_cholesky_solve_helper", (b, t.tril(), False), {}
    yield "cholesky_inverse", (t.triu(), True), {}
    yield from (("linalg_qr", (x, mode), {}) for x in (b, r) for mode in ("reduced", "complete", "r"))
    # Apart, the values fix their vectors.
    spread = torch.diag(2.0 * torch.arange(n, device=device, dtype=dtype)) + spd
    yield from (("_linalg_eigh", (spread, *options), {}) for options in ((), ("U", False)))
    yield from (("_linalg_svd", (x, *options), {}) for x in (b, r) for options in ((), (False, False)))
    yield "bmm", (a3.mT, b3), {}
    yield from (("baddbmm", (b3[0], a3, b3), {"beta": beta, "alpha": 3}) for beta in (0, 2))


@pytest.mark.parametrize(("leading", "n"), [((), 4), ((1,), 1), ((2, 3), 9), ((3,), 33), ((2,), 130)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_and_strides_are_those_of_stock_torch_and_its_meta_device(leading, n, dtype, rng, device):
    for name, arguments, keywords in calls(rng, device, leading, n, dtype):
        operator = getattr(aten, name)
        expected = operator(*arguments, **keywords)
        with enable([device], always=True):
            found = operator(*arguments, **keywords)
        assert stats()[name] == {"served": 1, "declined": 0}
        # An eigenvalue is accurate relative to the largest, which is about 2 n.
        bound = {"rtol": 0, "atol": 8 * n * n * torch.finfo(dtype).eps} if name == "_linalg_eigh" else {}
        torch.testing.assert_close(
            unsigned(name, found),
            unsigned(name, expected),
            msg=lambda text, name=name: f"{name}: {text}",
            **bound,
        )
        # A plain meta tensor would not tell the SVD its device.
        with FakeTensorMode() as fake:
            meta = operator(
                *(fake.from_tensor(x) if torch.is_tensor(x) else x for x in arguments), **keywords
            )
        assert strides(found) == strides(expected) == strides(meta), name


def unsigned(name, results):
    """Without the signs of eigenvectors and singular vectors, which are free."""
    return [x.abs() for x in results] if name.endswith(("eigh", "svd")) else results


def strides(results):
    """Those of axes with one element mean nothing."""
    results = [results] if torch.is_tensor(results) else results
    return [[step for step, extent in zip(x.stride(), x.shape, strict=True) if extent > 1] for x in results]


@pytest.mark.parametrize("empty", [False, True])
def test_out_overloads(empty, rng, device):
    overloads = {operator.name: operator.out_overload for operator in _catalog.OPERATORS}
    for name, arguments, keywords in calls(rng, device, (3,), 4):
        if overloads[name] is None:
            continue
        expected, overload = (
            getattr(aten, name)(*arguments, **keywords),
            getattr(getattr(aten, name), overloads[name]),
        )
        expected = [expected] if torch.is_tensor(expected) else expected
        outputs = [x.new_zeros(0 if empty else x.shape) for x in expected]
        names = [argument.name for argument in overload._schema.arguments if argument.is_out]
        with enable([device], always=True):
            overload(*arguments, **keywords, **dict(zip(names, outputs, strict=True)))
        assert stats()[name]["served"] == 1 or (empty and name == "bmm")
        torch.testing.assert_close(
            unsigned(name, outputs), unsigned(name, list(expected)), check_stride=empty
        )


def outcome(call):
    try:
        return call()
    except RuntimeError as error:
        return f"{type(error)} {error}"


def test_errors_are_those_of_stock_torch(device):
    singular, eye = torch.ones(5, 3, 3, device=device), torch.eye(3, device=device)
    for call in (
        lambda: linalg.inv(singular),
        lambda: linalg.inv(singular[0]),
        lambda: linalg.inv_ex(singular, check_errors=True),
        lambda: linalg.cholesky(singular),
        lambda: linalg.lu_factor(singular),
        lambda: linalg.solve(singular, eye),
        lambda: linalg.inv(singular[..., :2]),
        lambda: linalg.inv(eye.half()),
        lambda: linalg.solve(eye, eye.double()),
        lambda: linalg.solve(eye, eye[0], left=False),
        lambda: linalg.solve_triangular(eye, eye[0], upper=True),
        lambda: linalg.qr(eye, mode="raw"),
        lambda: linalg.eigh(singular[..., :2]),
        lambda: torch.bmm(singular, singular[:1]),
        lambda: torch.baddbmm(eye[:2], singular, singular),
        lambda: linalg.inv(eye, out=eye.int()),
    ):
        expected = outcome(call)
        with enable([device], always=True):
            assert isinstance(expected, str)
            assert outcome(call) == expected


@pytest.mark.parametrize(("n", "k"), [(3, 2), (8, 700), (130, 5)])
@pytest.mark.parametrize("redo", [False, True])
def test_nan_in_a_right_hand_side_stays_in_its_column(redo, n, k, rng, device):
    a, b = (torch.tensor(x, device=device) for x in (definite(rng, (2,), n), rng.random((2, n, k))))
    b[0, 0, 1] = torch.nan
    for call in (
        linalg.solve,
        lambda a, b: linalg.solve_triangular(a, b, upper=False),
        lambda a, b: b.cholesky_solve(a.tril()),
    ):
        expected = call(a, b)
        with enable([device], always=True, redo_failures=redo):
            torch.testing.assert_close(call(a, b), expected, equal_nan=True)
        assert total("served") == 1


def test_a_zero_on_the_diagonal_gives_no_finite_answer(device):
    a = torch.tensor([[1.0, 0.0], [1.0, 0.0]], device=device)
    with enable([device], always=True, redo_failures=False):
        assert not linalg.solve_triangular(a, torch.eye(2, device=device), upper=False)[1].isfinite().any()
    assert total("served") == 1


def test_lazy_sign_bits_are_never_dropped(rng, device):
    negated = torch.tensor(triangles(rng, (2,), 3) * 1j, device=device).conj().imag
    for call in (
        linalg.inv,
        lambda a: linalg.solve_triangular(a, a.abs(), upper=True),
        lambda a: a @ a.abs(),
    ):
        expected = call(negated.resolve_neg())
        with enable([device], always=True):
            torch.testing.assert_close(call(negated), expected)


def test_it_declines_what_it_lacks_or_would_not_win(device):
    batch = torch.eye(3, device=device).repeat(1000, 1, 1)
    with enable([device]):
        linalg.inv(batch), linalg.inv(batch[:0]), linalg.inv(torch.eye(600, device=device))
    assert stats()["linalg_inv_ex"] == {"served": 1, "declined": 2}


def test_backward_passes_are_served(device):
    a = torch.eye(3, device=device).repeat(1000, 1, 1).requires_grad_()
    with enable([device]):
        linalg.inv(a).sum().backward()
    assert stats()["bmm"] == {"served": 2, "declined": 0}


def test_contexts_nest_and_disable_ends_it():
    def is_served():
        before = total("served")
        linalg.inv(torch.eye(2))
        return total("served") > before

    enable(["cpu"], always=True)
    try:
        with enable(["cpu"]):
            assert not is_served()
        assert is_served()
    finally:
        disable()
    assert not is_served()
    with pytest.raises(ValueError, match="`devices`"):
        enable(["mps"])


def test_it_is_quiet_and_draws_no_random_numbers(device):
    program = f"""
        import warnings, torch, warpmat.torch
        state = torch.get_rng_state()
        with warnings.catch_warnings(action="error"), warpmat.torch.enable(["{device}"]):
            print(torch.equal(torch.get_rng_state(), state))
    """
    assert python(program) == "True"


def test_other_threads_may_call_torch_while_it_is_switched():
    a = 2 * torch.eye(3).repeat(20, 1, 1)

    def work():
        for _ in range(1000):
            assert torch.equal(linalg.inv(a) @ a, a / 2)

    with enable(["cpu"]), ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(work) for _ in range(2)]
        while wait(jobs, timeout=1e-4).not_done:
            disable()
            time.sleep(1e-4)
            enable(["cpu"])
        for job in jobs:
            job.result()


def test_a_fault_of_our_own_is_not_taken_for_a_declined_call(monkeypatch):
    run = warpmat._native.run
    with enable(["cpu"], always=True):
        monkeypatch.setattr(warpmat._native, "run", lambda library, _, *rest: run(library, "typo", *rest))
        with pytest.raises(ValueError, match="no task `typo`"):
            linalg.inv(torch.eye(2))


def test_the_kernels_before_ours_may_be_withdrawn():
    program = """
        import torch, warpmat
        other = torch.library.Library("aten", "IMPL")
        for name in ("bmm", "linalg_inv_ex", "_linalg_slogdet"):
            kernel = torch.library.get_kernel(f"aten::{name}", "CPU").call_boxed
            other.impl(name, kernel, "CPU", with_keyset=True)
        warpmat.torch.enable(["cpu"])
        del other
        a = 2 * torch.ones(1, 1, 1)
        print(torch.bmm(a, a).item(), torch.linalg.inv(a).item(), torch.linalg.slogdet(1j * a).sign.item())
    """
    assert python(program) == "4.0 0.5 1j"


def test_without_a_gpu_it_warns_and_goes_on(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="no GPU"), enable():
        assert linalg.inv(torch.eye(2))[0, 0] == 1


def test_an_operator_with_other_conventions_is_left_alone(monkeypatch):
    def _linalg_det(a):
        return Outcome((warpmat.det(a), *linalg.lu_factor(a)), None)

    det = next(operator for operator in _catalog.OPERATORS if operator.name == "_linalg_det")
    changed = dataclasses.replace(det, serve=_linalg_det)
    monkeypatch.setattr(warpmat.torch, "OPERATORS", [changed, _catalog.OPERATORS[0]])
    with pytest.warns(UserWarning, match="leaves _linalg_det on cpu to torch"), enable(["cpu"], always=True):
        linalg.inv(torch.eye(2))
    assert (changed in _kernels._servers, stats()["linalg_inv_ex"]["served"]) == (False, 1)


def test_a_dispatcher_that_refuses_gives_a_warning(monkeypatch):
    monkeypatch.delattr(torch.library, "get_kernel")
    fresh = dataclasses.replace(_catalog.OPERATORS[0])
    monkeypatch.setattr(warpmat.torch, "OPERATORS", [fresh])
    with pytest.warns(UserWarning, match="get_kernel"), enable(["cpu"], always=True):
        assert linalg.inv(2 * torch.eye(2))[0, 0] == 0.5
    assert fresh not in _kernels._servers
