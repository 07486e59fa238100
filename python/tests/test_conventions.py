"""What users of NumPy and of torch expect of an operand."""

import ctypes

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import torch
from cases import general

import warpmat
from warpmat._libraries import torch_version

A, B = [[4, 1], [2, 3]], [1, 2]


@pytest.mark.parametrize("convert", [list, tuple, np.array, lambda x: np.array(x, "u1")])
def test_lists_and_integers_are_converted_as_by_numpy(convert):
    a, b, x = convert(A), convert(B), np.linalg.solve(A, B)
    for found, expected in (
        (warpmat.inv(a), np.linalg.inv(A)),
        (warpmat.solve(a, b), x),
        (warpmat.solve(np.array(A, "f4"), b), x),
        (warpmat.solve_ex(a, b, left=False).result, np.linalg.solve(np.transpose(A), B)),
        (warpmat.lstsq(a, b).solution, x),
        (warpmat.matmul(b, a), np.array([8.0, 7.0])),
        (warpmat.pack(a, upper=True), np.array([4.0, 1.0, 3.0])),
        (warpmat.lu_solve([[4, 1], [0.5, 2.5]], convert([1, 2]), b), x),
    ):
        np.testing.assert_allclose(found, expected, strict=True)


def test_numpy_operands_take_the_type_that_holds_them_all():
    a = np.array(A, "f4")
    for b in (np.array(B, "f4"), np.array(B, "f8"), [1j, 2]):
        np.testing.assert_allclose(warpmat.solve(a, b), np.linalg.solve(a, b), 1e-6, strict=True)
    factors = [[2, 1j], [0, 1]]
    np.testing.assert_allclose(warpmat.lu_solve(factors, [1, 2], B, adjoint=True), [0.5, 2 + 0.5j])
    with pytest.raises(warpmat.LinAlgError):
        warpmat.lu_solve(factors, [2**32 + 1, 2], B)
    with pytest.raises(TypeError, match="`out`"):
        warpmat.solve(a, B, out=[0, 0])


def test_a_mask_is_never_dropped():
    a = np.ma.array(A, float)
    np.testing.assert_allclose(warpmat.inv(a), np.linalg.inv(A))
    a[0, 1] = np.ma.masked
    for call, name in (
        (lambda: warpmat.inv(a), "a"),
        (lambda: warpmat.solve(A, a[0]), "b"),
        (lambda: warpmat.inv(A, out=a), "out"),
        (lambda: warpmat.inv_mixed(a.ravel(), warpmat.MixedSizes([2])), "a"),
    ):
        with pytest.raises(TypeError, match=f"`{name}` has masked elements.*`filled`"):
            call()


def test_out_may_be_misaligned_or_big_endian():
    for out in (np.zeros((2, 2), ">f8"), np.zeros((2, 2), [("flag", "i1"), ("value", "f8")])["value"]):
        assert warpmat.inv(A, out=out) is out
        np.testing.assert_allclose(out, np.linalg.inv(A))
        out.flags.writeable = False
        with pytest.raises(ValueError, match="`out` is read-only"):
            warpmat.inv(A, out=out)


def test_sparse_matrices_are_refused_with_the_cure():
    eye = torch.eye(2)
    for sparse in (eye.to_sparse(), eye.to_sparse().requires_grad_()):
        with pytest.raises(TypeError, match=r"`b` must be a dense tensor.*`to_dense`"):
            warpmat.solve(eye, sparse)
    with pytest.raises(TypeError, match=r"`a` .*`toarray`"):
        warpmat.inv(scipy.sparse.eye(2))


@pytest.mark.parametrize("a", [A, A[::-1]], ids=["out of range", "in range"])
def test_scipys_pivots_are_refused_with_the_cure(a, xp):
    factors, pivots = scipy.linalg.lu_factor(a)
    factors, b = xp.put(factors), xp.put(np.array(B, float))
    for check in (True, False) if xp.name.startswith("numpy") else (True,):
        with pytest.raises(warpmat.LinAlgError, match=r"`pivots` must count from 1.*add 1"):
            warpmat.lu_solve(factors, xp.put(pivots), b, check_errors=check)
    np.testing.assert_allclose(
        xp.get(warpmat.lu_solve(factors, xp.put(pivots + 1), b)), np.linalg.solve(a, B)
    )


def test_numpy_works_on_managed_memory_with_the_cpu():
    class Managed:
        def __dlpack__(self, **keywords):
            capsule = np.array(A, float).__dlpack__()
            prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            # The device's type follows the data's address.
            ctypes.c_int32.from_address(tensor + 8).value = 13
            return capsule

    a = np.from_dlpack(Managed())
    assert a.__dlpack_device__() == (13, 0)
    np.testing.assert_allclose(warpmat.inv(a), np.linalg.inv(A))


def test_cupy_works_on_managed_memory_with_its_own_gpu(cuda):
    import cupy

    with cupy.cuda.Device(cupy.cuda.runtime.getDeviceCount() - 1):
        with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
            a = cupy.array(A, float)
        np.testing.assert_allclose(warpmat.inv(a).get(), np.linalg.inv(A))


@pytest.mark.parametrize("count", [3, 5])
def test_solve_ex_takes_a_batch_of_vectors_as_torch_does(count, xp, rng):
    a, b = general(rng, (count,), 3), rng.random((count, 3))
    expected = torch.linalg.solve_ex(torch.tensor(a), torch.tensor(b)).result.numpy()
    np.testing.assert_allclose(xp.get(warpmat.solve_ex(xp.put(a), xp.put(b)).result), expected, strict=True)


def test_from_the_right_they_are_a_matrixs_rows(rng):
    a, b = np.eye(2) + rng.random((2, 2, 2)) / 4, rng.random((2, 2))
    np.testing.assert_allclose(warpmat.solve_ex(a, b, left=False).result, b @ np.linalg.inv(a), strict=True)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_an_out_of_another_type_is_refused_and_left_alone(requires_grad, device):
    a = torch.tensor(A, dtype=torch.float64, device=device, requires_grad=requires_grad)
    for dtype in (torch.int32, torch.float32):
        out = torch.ones_like(a, dtype=dtype)
        with pytest.raises(TypeError, match="`out` must hold"):
            warpmat.inv(a, out=out)
        assert (out == 1).all()


@pytest.mark.parametrize("compiled", [False, True])
def test_autocast_widens_what_a_task_cannot_take(compiled, device):
    x = torch.tensor(A, dtype=torch.float32, device=device, requires_grad=True)

    def program(module, x):
        with torch.autocast(device, torch.bfloat16):
            gram = x @ x.mT if module is warpmat else (x @ x.mT).float()
            return module.cholesky(gram), module.solve(gram, x), module.solve(x, gram)

    run = torch.compile(program, fullgraph=True, backend="aot_eager") if compiled else program
    found, expected = run(warpmat, x), program(torch.linalg, x)
    torch.testing.assert_close(found, expected)
    assert torch.autograd.grad(found[0].sum(), x)[0].isfinite().all()
    with torch.autocast(device, torch.bfloat16):
        assert warpmat.inv(x @ x).dtype == torch.bfloat16
    with pytest.raises(TypeError, match="`a` must hold"):
        warpmat.cholesky(x.bfloat16())


@pytest.mark.parametrize("first_use", ["export", "strict export", "grad", "fake"])
def test_mixed_sizes_outlive_the_trace_that_first_used_them(first_use, device):
    sizes, a = warpmat.MixedSizes([1, 2]), torch.tensor([2.0, 1, 0, 0, 4], device=device)

    class Inverse(torch.nn.Module):
        def forward(self, a):
            return warpmat.inv_mixed(a, sizes, check_errors=False)

    for _ in range(2):
        if first_use == "grad":
            torch.func.grad(lambda a: Inverse()(a).sum())(a)
        elif first_use == "fake":
            with torch._subclasses.FakeTensorMode() as mode:
                Inverse()(mode.from_tensor(a))
        else:
            exported = torch.export.export(Inverse(), (a,), strict=first_use != "export")
            assert exported.module()(a).tolist() == [0.5, 1, 0, 0, 0.25]
        assert Inverse()(a).tolist() == [0.5, 1, 0, 0, 0.25]


def test_mixed_sizes_outlive_a_jit_that_first_used_them():
    import jax

    sizes, a = warpmat.MixedSizes([1]), jax.numpy.array([2.0])
    assert jax.jit(lambda: warpmat.inv_mixed(a, sizes))() == 0.5 == warpmat.inv_mixed(a, sizes)


def test_a_constant_may_be_an_operand_under_a_transform(device):
    a, sizes = 2 * torch.eye(2, device=device), warpmat.MixedSizes([2])
    flat = a.flatten()
    gradient = torch.func.grad(
        lambda x: (x * (warpmat.inv(a).flatten() + warpmat.inv_mixed(flat, sizes))).sum()
    )
    assert gradient(flat).tolist() == [1, 0, 0, 1]


def test_a_torch_that_does_not_serve_is_named(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch, "__version__", type(torch.__version__)("2.9.1"))
        with pytest.raises(ImportError, match=r"needs torch 2\.11, not 2\.9\.1"):
            torch_version.check_version()
    monkeypatch.delattr(torch._C, "_is_tracing")
    with pytest.raises(ImportError, match=r"lacks `torch\._C\._is_tracing`"):
        torch_version.check_version()
