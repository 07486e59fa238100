"""PyTorch's own samples, under `enable`. The summary says how many calls reached our kernels."""

from functools import partial

import pytest
import torch
from cases import PRODUCTS
from test_enable import strides, total
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

import warpmat
from warpmat.torch import enable

NAMES = """
    linalg.inv linalg.inv_ex linalg.cholesky linalg.cholesky_ex linalg.lu_factor linalg.lu_factor_ex linalg.lu
    linalg.lu_solve linalg.solve linalg.solve_ex linalg.solve_triangular linalg.det linalg.slogdet logdet
    cholesky_solve cholesky_inverse bmm baddbmm
    linalg.qr linalg.eigh linalg.eigvalsh linalg.svd linalg.svdvals linalg.pinv linalg.lstsq
    linalg.eig linalg.eigvals matrix_exp
""".split()  # noqa: SIM905

LU = ("linalg.lu", "linalg.lu_factor", "linalg.lu_factor_ex")

OPERATORS = [op for op in op_db if op.full_name in NAMES]


def each(operators):
    return pytest.mark.parametrize("op", operators, ids=lambda op: op.name)


@pytest.fixture
def served(device, request):
    """Runs a call under `enable`, and adds up what that served. The test must have reached our kernels."""
    counts = {"served": 0, "declined": 0}

    def run(call):
        with enable([device], always=True):
            try:
                return call()
            finally:
                counts.update({kind: counts[kind] + total(kind) for kind in counts})

    torch.manual_seed(0)
    yield run
    request.node.user_properties += [(f"{kind} on {device}", count) for kind, count in counts.items()]
    assert counts["served"] > 0 or "errors" in request.node.name


def unique(op, results):
    """In place of vectors, whose signs are free, their products."""
    if op.name == "linalg.eigh":
        return PRODUCTS[warpmat.eigh](*results)
    if op.name in ("linalg.eig", "linalg.eigvals"):
        w, *v = tree_leaves(results)
        # Their order is free too, so sums of powers stand for the values.
        return [(w**k).sum(-1) for k in (1, 2, 3)] + [x * w[..., None, :] @ x.inverse() for x in v]
    if op.name == "linalg.svd":
        u, s, vh = results
        return s, u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :], u.mH @ u, vh @ vh.mH
    return results


def is_inexact(tensor):
    return tensor.is_floating_point() or tensor.is_complex()


def test_torch_has_them_all():
    assert set(NAMES) == {op.name for op in OPERATORS}


@each(OPERATORS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64, torch.complex128], ids=str)
def test_values_and_strides(op, dtype, device, served):
    tolerance = {torch.float32: 1e-4, torch.float64: 1e-11}[dtype.to_real()]
    for contiguous in op.sample_inputs(device, dtype):
        for sample in (contiguous, contiguous.noncontiguous()):
            call = partial(op, sample.input, *sample.args, **sample.kwargs)
            found, expected = served(call), call()
            assert strides(tree_leaves(found)) == strides(tree_leaves(expected))
            if op.name in LU and dtype.is_complex and sample.kwargs.get("pivot", True):
                # On CUDA torch ranks complex pivots by modulus. Ours are LAPACK's, as its own are on the CPU.
                expected = [x.to(device) for x in op(sample.input.cpu(), *sample.args, **sample.kwargs)]
            found, expected = (tree_leaves(unique(op, results)) for results in (found, expected))
            for ours, theirs in zip(found, expected, strict=True):
                scale = theirs.nan_to_num(0, 0, 0).abs().max().item() if theirs.numel() else 0
                atol = tolerance * scale if is_inexact(theirs) else 0
                torch.testing.assert_close(ours, theirs, rtol=0, atol=atol, equal_nan=True)


@each([op for op in OPERATORS if op.error_inputs_func])
def test_errors(op, device, served):
    for error in op.error_inputs(device):
        sample = error.sample_input
        with pytest.raises(error.error_type, match=error.error_regex):
            served(partial(op, sample.input, *sample.args, **sample.kwargs))


@each(OPERATORS)
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
def test_gradients(op, dtype, device, served):
    for sample in op.sample_inputs(device, dtype, requires_grad=True):
        inputs = (sample.input, *sample.args)
        if any(torch.is_tensor(x) and x.numel() == 0 for x in inputs):
            continue  # These are always declined.

        def function(*inputs, sample=sample):
            results = sample.output_process_fn_grad(op.gradcheck_wrapper(op.op, *inputs, **sample.kwargs))
            return tuple(x for x in tree_leaves(results) if is_inexact(x))

        check = partial(torch.autograd.gradcheck, function, inputs, fast_mode=True)
        assert served(partial(check, check_forward_ad=op.supports_forward_ad))
