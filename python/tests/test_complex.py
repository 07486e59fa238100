"""Complex arrays: values, derivatives, and torch's conjugate bit."""

import jax
import numpy as np
import pytest
import torch
from cases import COMPLEX_CASES, general, twisted
from jax.test_util import check_grads
from test_autograd import varying
from test_enable import total
from torch.autograd import gradcheck, gradgradcheck

import warpmat
from warpmat.torch import enable

every_case = pytest.mark.parametrize("case", COMPLEX_CASES, ids=str)


def matrices(rng, leading, n):
    return twisted(rng, general, general(rng, leading, n))


def lazily(tensor):
    """The same values, behind the conjugate bit."""
    return tensor.conj().resolve_conj().conj()


@pytest.fixture
def copies():
    """Runs a call, and counts torch's copies in it."""

    def run(call):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            call()
        return sum(event.name == "aten::copy_" for event in profile.events())

    return run


@every_case
def test_results_are_right(xp, case, rng):
    for leading, n, dtype in (((2, 3), 5, np.complex64), ((2,), 66, np.complex128)):
        arrays = case.make(rng, leading, n, dtype)
        case.check([xp.get(result) for result in case(*map(xp.put, arrays))], arrays)


@every_case
def test_conjugated_tensors_give_the_same_bits(case, rng, device):
    inputs = [torch.tensor(a, device=device) for a in case.make(rng, (2,), 3, complex)]
    torch.testing.assert_close(case(*map(lazily, inputs)), case(*inputs), rtol=0, atol=0)


@every_case
def test_torchs_derivatives(case, rng, device):
    arrays = case.make(rng, [(2,), (), (2, 1)], 3, complex)
    inputs = [torch.tensor(a, device=device, requires_grad=a.dtype.kind == "c") for a in arrays]
    assert gradcheck(varying(case), inputs, check_forward_ad=True, check_batched_grad=True, fast_mode=True)
    assert gradgradcheck(varying(case), inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("case", COMPLEX_CASES[::3], ids=str)
def test_jaxs_derivatives(case, rng, device):
    inputs = jax.device_put(case.make(rng, [(2,), (), (2, 1)], 3, complex), jax.devices(device)[0])

    @jax.jit
    def function(*varied):
        varied = list(varied)
        return varying(case)(*(varied.pop(0) if x.dtype.kind == "c" else x for x in inputs))

    check_grads(function, [x for x in inputs if x.dtype.kind == "c"], order=1, eps=1e-6)


def test_the_conjugate_bit_costs_no_copy(rng, device, copies):
    a = torch.tensor(matrices(rng, (2,), 3), device=device)
    out, tracked = torch.empty_like(a).conj(), a.clone().requires_grad_()
    assert copies(lambda: warpmat.inv(a.mH, check_errors=False, out=out)) == 0
    assert copies(lambda: warpmat.inv_ex(tracked.mH)) == 0
    assert copies(lambda: torch.linalg.inv_ex(a.mH)) > 0
    # A look at the status would be a copy too.
    with enable([device], always=True, redo_failures=False):
        assert copies(lambda: (torch.linalg.inv_ex(a.mH), torch.bmm(a.mH, a))) == 0
        found, served = torch.linalg.inv(a.mH), total("served")
        with pytest.raises(torch.linalg.LinAlgError):
            torch.linalg.inv_ex(torch.zeros_like(a).mH, check_errors=True)
    assert served == 3
    torch.testing.assert_close((found, out), (torch.linalg.inv(a.mH),) * 2)


def test_compiled_programs_keep_the_conjugate_bit(rng, device):
    def loss(a, inv=warpmat.inv):
        return (inv(a.mH) * a).imag.sum()

    a = torch.tensor(matrices(rng, (2,), 3), device=device, requires_grad=True)
    found, expected = torch.compile(loss, fullgraph=True)(a), loss(a, torch.linalg.inv)
    torch.testing.assert_close(*((x, torch.autograd.grad(x, a)) for x in (found, expected)))


def test_mixed_sizes(xp, rng):
    blocks = [matrices(rng, (), n) for n in (3, 1, 20)]
    flat = xp.put(np.concatenate([block.ravel() for block in blocks]))
    expected = np.concatenate([np.linalg.inv(block).ravel() for block in blocks])
    found = warpmat.inv_mixed(flat.conj(), warpmat.MixedSizes([3, 1, 20]))
    np.testing.assert_allclose(xp.get(found), expected.conj(), atol=1e-14)
    firsts = np.concatenate([block[:, 0] for block in blocks])
    units = warpmat.matvec_mixed(found, xp.put(firsts).conj(), warpmat.MixedSizes([3, 1, 20]))
    np.testing.assert_allclose(xp.get(units), np.isin(range(24), [0, 3, 4]), atol=1e-13)


def test_arrays_that_are_aligned_only_to_their_real_part(rng):
    a = matrices(rng, (3,), 4)
    records = np.zeros(a.shape, [("weight", "f8"), ("value", "c16")])
    shifted = np.zeros(2 * a.size + 1)[1:].view(complex).reshape(a.shape)
    records["value"] = shifted[...] = a
    for view in (records["value"], shifted, a.astype(">c16")):
        np.testing.assert_array_equal(warpmat.inv(view), warpmat.inv(a))
