"""Under `enable`, a matrix that fails, or holds NaN or infinity, gets what stock torch gives it."""

import pytest
import torch
from cases import definite, general
from test_enable import outcome, strides, total
from torch import linalg
from torch.distributions import MultivariateNormal
from torch.utils._pytree import tree_leaves

from warpmat.torch import enable

aten = torch.ops.aten


def unchanged_pivots(a):
    return torch.arange(1, a.shape[-1] + 1, dtype=torch.int32, device=a.device).expand(a.shape[:-1])


CALLS = {
    "inv": lambda a, b: linalg.inv_ex(a),
    "cholesky": lambda a, b: linalg.cholesky_ex(a),
    "upper cholesky": lambda a, b: linalg.cholesky_ex(a.mH, upper=True),
    "lu": lambda a, b: linalg.lu_factor_ex(a),
    "det": lambda a, b: aten._linalg_det(a),
    "det by columns": lambda a, b: aten._linalg_det(a.mT),
    "slogdet": lambda a, b: aten._linalg_slogdet(a),
    "qr": lambda a, b: linalg.qr(a),
    "r": lambda a, b: linalg.qr(a, mode="r"),
    "solve": lambda a, b: aten._linalg_solve_ex(a, b),
    "solve a column": lambda a, b: aten._linalg_solve_ex(a, b[..., :1]),
    "solve vectors": lambda a, b: aten._linalg_solve_ex(a, b[..., 0]),
    "solve one vector": lambda a, b: aten._linalg_solve_ex(a, b.flatten()[:3]),
    "solve from the right": lambda a, b: aten._linalg_solve_ex(a, b.mT, left=False),
    "lu_solve": lambda a, b: linalg.lu_solve(a, unchanged_pivots(a), b, adjoint=True),
    "triangular": lambda a, b: linalg.solve_triangular(a, b, upper=False),
    "cholesky_solve": lambda a, b: b.cholesky_solve(a.tril()),
    "cholesky_inverse": lambda a, b: a.tril().cholesky_inverse(),
}


def spoiled(rng, leading, how, dtype, device):
    a, b = (torch.tensor(x).to(dtype) for x in (definite(rng, leading, 3), rng.random((*leading, 3, 2))))
    one, side = a.view(-1, 3, 3)[-1], b.view(-1, 3, 2)[-1]
    match how:
        case "singular":
            one[:, 1] = one[1] = 0
        case "indefinite":
            one[2, 2] = -1
        case "nan":
            one[2, 1] = one[1, 2] = torch.nan
        case "infinity":
            one[2, 2] = torch.inf
        case "nan in b":
            side[2, 0] = torch.nan
        case "infinity in b":
            side[2, 0] = torch.inf
    return a.to(device), b.to(device)


@pytest.mark.parametrize("how", ["singular", "indefinite", "nan", "infinity", "nan in b", "infinity in b"])
@pytest.mark.parametrize("leading", [(), (3,), (2, 2)], ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128], ids=str)
def test_results_are_those_of_stock_torch(how, leading, dtype, rng, device):
    a, b = spoiled(rng, leading, how, dtype, device)
    for name, call in CALLS.items():
        expected = outcome(lambda call=call: call(a, b))
        with enable([device], always=True):
            found = outcome(lambda call=call: call(a, b))
        if isinstance(expected, str):
            assert found == expected
            continue
        found, expected = tree_leaves(found), tree_leaves(expected)
        if (name, how) == ("slogdet", "singular"):
            # torch documents a sign of 0, and can give NaN.
            expected[0] = expected[0].nan_to_num()
        torch.testing.assert_close(
            found, expected, equal_nan=True, msg=lambda text, name=name: f"{name}: {text}"
        )
        assert strides(found) == strides(expected), name
        # The good matrices stay with our kernels.
        assert total("served") == 1 or not leading, name


@pytest.mark.parametrize("how", ["nan", "infinity"])
@pytest.mark.parametrize("call", [linalg.inv, linalg.cholesky, linalg.eigvalsh, linalg.svdvals])
def test_torch_decides_whether_to_raise(call, how, rng, device):
    a, _ = spoiled(rng, (3,), how, torch.float64, device)
    expected = outcome(lambda: call(a))
    with enable([device], always=True):
        found = outcome(lambda: call(a))
    if isinstance(expected, str):
        assert found == expected
    else:
        torch.testing.assert_close(found, expected, equal_nan=True)


def test_a_shared_matrix_with_a_bad_right_hand_side(rng, device):
    a, b = spoiled(rng, (3,), "infinity in b", torch.float64, device)
    for call in (CALLS["solve"], CALLS["triangular"], CALLS["cholesky_solve"], CALLS["lu_solve"]):
        expected = call(a[:1], b)
        with enable([device], always=True):
            torch.testing.assert_close(call(a[:1], b), expected, equal_nan=True)


def test_an_infinite_variance_weighs_nothing(device):
    a = torch.tensor([[2.0, 1.0], [1.0, torch.inf]], device=device).repeat(20, 1, 1)
    with enable([device]):
        assert linalg.solve(a, torch.ones(2, device=device)).tolist() == [[0.5, 0]] * 20
        assert linalg.det(a).isposinf().all()


def test_a_singular_matrix_of_any_scale_has_determinant_zero(device):
    a = torch.diag(torch.tensor([1e30, 1e30, 0], device=device))
    with enable([device], always=True):
        assert (linalg.det(a), linalg.det(a.repeat(2, 1, 1)).tolist()) == (0, [0, 0])


def test_a_tall_singular_matrix_has_lapacks_pivots(device):
    with enable([device], always=True):
        _, pivots, info = linalg.lu_factor_ex(torch.ones(2, 600, 34, device=device))
    assert (pivots.tolist(), info.tolist()) == ([list(range(1, 35))] * 2, [2, 2])


def test_overflow_and_pivot_growth_give_what_torch_gives(device):
    tiny = torch.diag(torch.tensor([1.0, 1e-30], device=device)).repeat(2, 1, 1)
    wilkinson = 2 * torch.eye(40, device=device) - torch.ones(2, 40, 40, device=device).tril()
    wilkinson[..., -1] = 1
    with enable([device], always=True):
        assert linalg.solve(tiny, torch.tensor([[1.0, 1e30]] * 2, device=device))[:, 1].isposinf().all()
        b = torch.linspace(0.1, 1, 80, device=device).view(40, 2)
        for x in (linalg.solve(wilkinson, b), linalg.lu_solve(*linalg.lu_factor(wilkinson), b)):
            assert x.isfinite().all()


def test_a_failed_matrix_that_the_loss_leaves_out_does_torchs_harm_to_gradients(rng, device):
    a, _ = spoiled(rng, (20,), "indefinite", torch.float64, device)

    def gradient():
        x = torch.ones((), dtype=a.dtype, device=device, requires_grad=True)
        factor, info = linalg.cholesky_ex(x * a)
        return torch.autograd.grad(factor[info == 0].sum(), x)[0]

    expected = gradient()
    with enable([device]):
        torch.testing.assert_close(gradient(), expected, equal_nan=True)
    assert total("served") > 0
    assert expected.isfinite() or device == "cuda"


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=str)
def test_cholesky_inverse_is_exactly_hermitian(dtype, rng, device):
    a = torch.tensor(general(rng, (20,), 8) + 1j * general(rng, (20,), 8), device=device)
    a = (a if dtype.is_complex else a.real).to(dtype) / 100
    factor = linalg.cholesky(a @ a.mH)
    with enable([device]):
        inverse = factor.cholesky_inverse()
    assert total("served") == 1
    assert torch.equal(inverse, inverse.mH)
    if not dtype.is_complex:
        MultivariateNormal(inverse[..., 0], inverse, validate_args=True)


def test_without_redoing_a_failed_matrix_is_nan(rng, device):
    a, b = spoiled(rng, (3,), "nan", torch.float64, device)
    a[0] = 0
    for name, info in (("inv", [1, 0, 0]), ("cholesky", [1, 0, 1]), ("solve", [1, 0, 0])):
        expected = CALLS[name](a, b)
        with enable([device], always=True, redo_failures=False):
            found = CALLS[name](a, b)
        assert found[-1].bool().tolist() == [bool(k) for k in info]
        assert not found[0][::2].isfinite().any()
        torch.testing.assert_close(found[0][1], expected[0][1])
