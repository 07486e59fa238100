"""Our functions on tensors: derivatives, torch's transforms, and its lazy bits."""

from functools import partial

import pytest
import torch
from cases import CASES, PRODUCTS, adjoint, definite, general, tall
from torch.autograd import gradcheck, gradgradcheck
from torch.func import grad, jacfwd, jacrev, vmap

import warpmat

every_case = pytest.mark.parametrize("case", CASES, ids=str)
ONE_MATRIX = [getattr(warpmat, name) for name in ("det", "eigh", "svd", "qr", "pinv", "polar", "power")]


def tensors(case, rng, device, leading=(2,), n=3):
    return [torch.tensor(a, device=device) for a in case.make(rng, leading, n)]


def varying(case):
    """The case's differentiable results, as a function of matrices that need not be symmetric."""

    def function(*arrays):
        pairs = zip(arrays, case.inputs, strict=True)
        results = case(*((x + adjoint(x)) / 2 if make is definite else x for x, make in pairs))
        if case.function in PRODUCTS:
            return (
                tuple(result * result.conj() for result in results) + PRODUCTS[case.function](*results)[1:2]
            )
        return results if case.function in (warpmat.qr, warpmat.polar, warpmat.slogdet) else results[0]

    return function


@every_case
def test_first_and_second_derivatives_in_both_modes(case, rng, device):
    leading = [(2,), (), (2, 1)][: len(case.inputs)]
    inputs = [x.requires_grad_(x.is_floating_point()) for x in tensors(case, rng, device, leading)]
    assert gradcheck(varying(case), inputs, check_forward_ad=True, check_batched_grad=True, fast_mode=True)
    assert gradgradcheck(varying(case), inputs, check_fwd_over_rev=True, fast_mode=True)


@every_case
def test_vmap_is_one_batched_call(case, rng, device):
    inputs = tensors(case, rng, device, [(4, 5), (), (4, 1)])
    dims = (1, None, 0, 1)[: len(inputs)]
    mapped = [x.movedim(0, 1) if dim == 1 else x for x, dim in zip(inputs, dims, strict=True)]
    torch.testing.assert_close(vmap(case, dims)(*mapped), case(*inputs), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["inv", "det", "cholesky"])
@pytest.mark.parametrize("outer", [jacfwd, jacrev])
@pytest.mark.parametrize("inner", [jacfwd, jacrev])
def test_nested_transforms_agree_with_torch(name, outer, inner, rng, device):
    def loss(module):
        return lambda a: getattr(module, name)(a + a.mT).square().sum()

    a = torch.tensor(definite(rng, (), 3), device=device)
    # In some releases, torch's own forward mode gets the determinant's Hessian wrong.
    torch.testing.assert_close(outer(inner(loss(warpmat)))(a), jacrev(jacrev(loss(torch.linalg)))(a))


def test_the_inverses_backward_pass_is_the_fused_gradient(rng, device):
    a = torch.tensor(general(rng, (5,), 4), device=device, requires_grad=True)
    y, g = warpmat.inv(a), torch.randn_like(a)
    assert torch.equal(torch.autograd.grad(y, a, g)[0], warpmat.inv_gradient(y.detach(), g))


@pytest.mark.parametrize(
    "function",
    [
        warpmat.det,
        lambda a: warpmat.polar(a).U,
        lambda a: warpmat.power(a + a.mT + torch.arange(4, device=a.device).diag(), 0.5),
    ],
)
def test_third_derivatives(function, device):
    a = torch.eye(4, dtype=torch.float64, device=device, requires_grad=True)
    assert gradgradcheck(grad(lambda a: function(a).exp().sum()), a, fast_mode=True)


@pytest.mark.parametrize("case", [case for case in CASES if case.function in ONE_MATRIX], ids=str)
@pytest.mark.parametrize(("leading", "n"), [((0,), 3), ((2,), 0), ((2,), 1)])
def test_the_smallest_shapes_have_derivatives(case, leading, n, rng, device):
    (a,) = tensors(case, rng, device, leading, n)
    gradient = grad(lambda a: sum(x.square().sum() for x in case(a)))
    assert all(x.shape == a.shape and x.isfinite().all() for x in torch.func.jvp(gradient, (a,), (a,)))


@pytest.mark.parametrize("function", [warpmat.inv, lambda a: warpmat.power(a @ a.mT, 0.5)])
def test_a_vectorized_jacobian_has_derivatives(function, rng, device):
    a = torch.tensor(general(rng, (), 3), device=device, requires_grad=True)
    jacobian = partial(torch.autograd.functional.jacobian, function, vectorize=True, create_graph=True)
    assert gradcheck(jacobian, a, fast_mode=True)


@pytest.mark.parametrize("vectors", [lambda a: warpmat.eigh(a)[1].flip(-1), lambda a: warpmat.svd(a).U])
def test_tangents_from_two_backward_passes_are_nan_for_repeated_values(vectors, device):
    a = torch.tensor([3.0, 1, 1], device=device).diag()
    _, tangent = torch.autograd.functional.jvp(vectors, a, torch.ones_like(a))
    assert tangent[:, 0].isfinite().all()
    assert tangent[:, 1:].isnan().any(0).all()


@pytest.mark.parametrize("name", ["det", "eigh", "svd", "qr", "pinv", "polar"])
def test_an_unchecked_calls_backward_pass_does_not_wait(name, rng, cuda):
    a = torch.tensor(general(rng, (2,), 4) * (1 + 1j), device=cuda, requires_grad=True)
    results = warpmat.det(a) if name == "det" else getattr(warpmat, name)(a, check_errors=False)
    loss = sum(result.abs().sum() for result in results)
    torch.cuda.set_sync_debug_mode("error")
    try:
        (gradient,) = torch.autograd.grad(loss, a)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert gradient.isfinite().all()


def test_choleskys_gradient_is_symmetric_as_torchs_is(rng, device):
    a = torch.tensor(definite(rng, (), 3), device=device)
    torch.testing.assert_close(jacrev(warpmat.cholesky)(a), jacrev(torch.linalg.cholesky)(a))


@pytest.mark.parametrize("complete", [partial(warpmat.qr, mode="complete"), warpmat.svd])
def test_the_space_that_completes_a_basis_has_derivatives(complete, rng, device):
    def projector(a):
        rest = complete(a)[0][..., 3:]
        return rest @ rest.mT

    a = torch.tensor(tall(rng, (2,), 3), device=device, requires_grad=True)
    torch.testing.assert_close(projector(a), torch.eye(5, device=device) - a @ torch.linalg.pinv(a))
    assert gradcheck(projector, a, check_forward_ad=True, fast_mode=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: warpmat.power(a + a.mT, 0.5),
        lambda a: warpmat.polar(a).U,
        lambda a: warpmat.eigh(a + a.mT).eigenvalues.sum(),
        lambda a: warpmat.svd(a).S.sum(),
        warpmat.pinv,
    ],
)
def test_repeated_values_have_first_derivatives_where_no_vector_is_used(function, device):
    assert gradcheck(function, torch.eye(3, dtype=torch.float64, device=device, requires_grad=True))


def test_mixed_sizes_have_derivatives(rng, device):
    sizes = warpmat.MixedSizes([2, 3, 0, 2])
    a = torch.cat([torch.tensor(general(rng, (), n), device=device).flatten() for n in (2, 3, 2)])
    plain = warpmat.inv_mixed(a, sizes)
    assert torch.equal(warpmat.inv_mixed(a.requires_grad_(), sizes), plain)
    assert gradcheck(lambda a: warpmat.inv_mixed(a, sizes), a, check_forward_ad=True, fast_mode=True)
    x = torch.tensor(rng.normal(size=sizes.rows), device=device)
    plain = warpmat.matvec_mixed(a.detach(), x, sizes)
    torch.testing.assert_close(warpmat.matvec_mixed(a, x.requires_grad_(), sizes), plain)
    assert gradcheck(lambda a, x: warpmat.matvec_mixed(a, x, sizes), (a, x), check_forward_ad=True)


def test_failures_raise_under_transforms(device):
    a = torch.zeros(2, 3, 3, device=device)
    for call in (vmap(warpmat.inv), grad(lambda a: warpmat.inv(a).sum())):
        with pytest.raises(warpmat.LinAlgError):
            call(a)
    with pytest.raises(ValueError, match="fewer than 2 axes"):
        vmap(warpmat.inv)(a[0])


def test_lazy_sign_bits_are_never_dropped(rng, device):
    z = torch.tensor(general(rng, (2,), 3) * (1 + 1j), device=device)
    negated = z.conj().imag
    assert negated.is_neg()
    assert torch.equal(warpmat.inv(negated), warpmat.inv(negated.resolve_neg()))
    assert torch.equal(warpmat.solve(z.real, negated), warpmat.solve(z.real, negated.resolve_neg()))
    assert torch.equal(warpmat.inv(z.real, out=torch.zeros_like(z).conj().imag), warpmat.inv(z.real))


def test_autograd_notices_a_write_to_out(device):
    a = torch.eye(2, device=device, requires_grad=True)
    out = torch.ones(2, 2, device=device)
    product = a * out
    warpmat.inv(a.detach(), out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_meta_tensors_give_shapes():
    factors, pivots = warpmat.lu_factor(torch.empty(7, 5, 3, device="meta"))
    assert (factors.shape, pivots.shape, pivots.dtype) == ((7, 5, 3), (7, 3), torch.int32)
