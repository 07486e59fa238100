import inspect
from itertools import product

import numpy as np
import pytest
from cases import CASES, columns, general, triangles

import warpmat

every_case = pytest.mark.parametrize("case", CASES, ids=str)


def test_every_function_has_a_case():
    functions = {value for value in map(vars(warpmat).get, warpmat.__all__) if inspect.isfunction(value)}
    others = {warpmat.explain, warpmat.fuse, warpmat.scan, warpmat.inv_mixed, warpmat.matvec_mixed}
    others |= {warpmat.export, warpmat.eig, warpmat.eigvals, warpmat.hermitian_function}
    assert functions - {case.function for case in CASES} == others


@every_case
def test_results_are_right_and_of_the_inputs_kind(xp, case, rng):
    # At n = 130 a GPU needs a workspace.
    for leading, n, dtype in (((2, 3), 5, np.float32), ((), 3, np.float64), ((2,), 130, np.float64)):
        arrays = case.make(rng, leading, n, dtype)
        inputs = [xp.put(a) for a in arrays]
        results = case(*inputs)
        assert all(
            type(result) is type(inputs[0]) and result.device == inputs[0].device for result in results
        )
        case.check([xp.get(result) for result in results], arrays)
        assert all(
            np.array_equal(xp.get(after), before) for after, before in zip(inputs, arrays, strict=True)
        )


@every_case
def test_empty_batches_and_matrices(case, writable, rng):
    for leading, n in (((0,), 3), ((2, 0), 1), ((2,), 0)):
        arrays = case.make(rng, leading, n)
        results = [writable.get(result) for result in case(*map(writable.put, arrays))]
        if "rcond" in str(case):
            assert results[1].shape == leading
        else:
            case.check(results, arrays)


def test_a_vector_is_one_right_hand_side(xp, rng):
    a, b = triangles(rng, (2,), 3), rng.random(3)
    lower = np.tril(a)
    x = warpmat.solve_triangular(xp.put(a), xp.put(b), upper=False, left=False)
    np.testing.assert_allclose(xp.get(x), np.linalg.solve(lower.mT, b))
    np.testing.assert_allclose(xp.get(warpmat.solve(xp.put(a), xp.put(b))), np.linalg.solve(a, b))
    for first, second in ((a, b), (b, a), (b, b)):
        product = xp.get(warpmat.matmul(xp.put(first), xp.put(second)))
        np.testing.assert_allclose(product, first @ second, strict=True)


def test_a_deficient_rank_is_found_or_fails(xp):
    a, b = xp.put(np.diag([1, 1e-3, 0])), xp.put(np.ones(3))
    for cutoff, solution, rank in ((None, [1, 1000, 0], 2), (0.01, [1, 0, 0], 1)):
        fit = warpmat.lstsq(a, b, cutoff)
        assert xp.get(fit.rank) == rank
        np.testing.assert_allclose(xp.get(fit.solution), solution, atol=1e-12)
        np.testing.assert_allclose(xp.get(warpmat.pinv(a, rtol=cutoff)), np.diag(solution), atol=1e-12)
    with pytest.raises(warpmat.LinAlgError):
        warpmat.lstsq(a, b, driver="gels")


def test_the_nearest_rotation_is_no_mirror(xp):
    a = xp.put(np.diag([3.0, 2.0, -1.0]))
    np.testing.assert_allclose(xp.get(warpmat.polar(a).U), np.diag([1, 1, -1]), atol=1e-15)
    np.testing.assert_allclose(xp.get(warpmat.polar(a, rotation=True).U), np.eye(3), atol=1e-15)


def test_half_precision(xp, rng):
    a = general(rng, (4,), 6).astype(np.float16)
    y = xp.get(warpmat.inv(xp.put(a)))
    assert y.dtype == np.float16
    np.testing.assert_allclose(y, np.linalg.inv(a.astype(float)), atol=2**-11)


def test_bfloat16(device, rng):
    import torch

    a = torch.tensor(general(rng, (4,), 6), dtype=torch.bfloat16, device=device)
    torch.testing.assert_close(warpmat.inv(a), torch.linalg.inv(a.double()).bfloat16())
    torch.testing.assert_close(warpmat.matmul(a, a), (a.double() @ a.double()).bfloat16())


def test_mixed_sizes(xp, rng):
    orders = [3, 1, 0, 40, 3, 7]
    blocks = [general(rng, (), n) for n in orders]
    flat, sizes = np.concatenate([block.ravel() for block in blocks]), warpmat.MixedSizes(orders)
    expected = np.concatenate([np.linalg.inv(block).ravel() for block in blocks])
    for a in (xp.put(flat), xp.put(flat.repeat(2))[::2]):
        np.testing.assert_allclose(xp.get(warpmat.inv_mixed(a, sizes)), expected, atol=1e-14)
    flat[9] = 0
    with pytest.raises(warpmat.LinAlgError, match="1 of 6 matrices failed; the first is matrix 1"):
        warpmat.inv_mixed(xp.put(flat), sizes)


def test_mixed_sizes_times_a_vector(xp, rng):
    orders = [3, 1, 0, 40, 3, 7]
    blocks, parts = [general(rng, (), n) for n in orders], [rng.normal(size=n) for n in orders]
    flat, vector = np.concatenate([block.ravel() for block in blocks]), np.concatenate(parts)
    expected, sizes = np.concatenate(list(map(np.matmul, blocks, parts))), warpmat.MixedSizes(orders)
    for put in (xp.put, lambda values: xp.put(values.repeat(2))[::2]):
        np.testing.assert_allclose(
            xp.get(warpmat.matvec_mixed(put(flat), put(vector), sizes)), expected, atol=1e-12
        )
    with pytest.raises(ValueError, match=r"`x` .* \(54,\)"):
        warpmat.matvec_mixed(xp.put(flat), xp.put(vector[1:]), sizes)
    with pytest.raises(TypeError, match="`x`"):
        warpmat.matvec_mixed(xp.put(flat), xp.put(vector.astype("f4")), sizes)


def test_a_failed_matrix_raises_or_is_reported(xp, rng):
    a, b = general(rng, (2, 2), 3), columns(rng, (), 3)
    a[0, 1, :, 1], a[1, 1, 0, 0] = 0, np.nan
    with pytest.raises(
        np.linalg.LinAlgError, match=r"2 of 4 matrices failed; the first is matrix 1: .* element 2 is zero"
    ):
        warpmat.inv(xp.put(a))
    with pytest.raises(warpmat.LinAlgError):
        warpmat.solve_ex(xp.put(a), xp.put(b), check_errors=True)
    inverse, info = map(xp.get, warpmat.inv_ex(xp.put(a)))
    assert info.tolist() == [[0, 2], [0, -1]]
    assert np.isnan(inverse[:, 1]).all()
    np.testing.assert_allclose(inverse[:, 0], np.linalg.inv(a[:, 0]))
    np.testing.assert_array_equal(xp.get(warpmat.inv(xp.put(a), check_errors=False)), inverse)


def test_lstsq_reads_vectors_and_gives_residuals_as_torch_does(xp, rng):
    import torch

    for rows, sides, driver in product((3, 2), [(), (2,)], ("gels", "gelsy")):
        a, b = rng.normal(size=(3, rows, 2)), rng.normal(size=(3, rows, *sides))
        found = warpmat.lstsq(xp.put(a), xp.put(b), driver=driver)
        expected = torch.linalg.lstsq(torch.tensor(a), torch.tensor(b), driver=driver)
        for ours, theirs in zip(found[:2], expected[:2], strict=True):
            np.testing.assert_allclose(xp.get(ours), theirs.numpy(), rtol=1e-10, strict=True)
    with pytest.raises(ValueError, match="Leave out `rcond` or `driver`"):
        warpmat.lstsq(xp.put(a), xp.put(b), 0.1, driver="gels")


def test_power_raises_low_eigenvalues_to_the_floor(writable):
    a = writable.put(np.diag([16.0, 0, -1]))
    np.testing.assert_allclose(
        writable.get(warpmat.power(a, -0.25, floor=1e-4)), np.diag([0.5, 10, 10]), atol=1e-14
    )
    with pytest.raises(ValueError, match="floor"):
        warpmat.power(a, -0.25, floor=-1)
