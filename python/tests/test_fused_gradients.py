"""The derivatives of fused functions and scans are those of separate calls."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
import pytest
from cases import CASES, definite, general
from conftest import ACTS_AS_A_T4
from random_programs import functions_of, random_program
from test_derivatives import ROUGH, SMOOTH, along, assert_derivatives, minors, modes, problem, with_values  # noqa: F401
from test_fuse import CHAINS, filters, kalman

import warpmat
from warpmat._fusion import elementwise


@dataclass
class Reverse:
    """Plain reverse mode, which is what is fused."""

    put: Any
    pull: Any
    scan: Any

    def gradients(self, function, arrays, wanted=None, used=slice(None)):
        """For random gradients of the results that are `used`, and the plan of both passes."""
        given = [self.put(np.asarray(x)) for x in arrays]
        wanted = wanted or [k for k, x in enumerate(arrays) if x.dtype.kind == "f"]

        def loss(*moving):
            own = dict(enumerate(given)) | dict(zip(wanted, moving, strict=True))
            results, rng = function(*own.values()), np.random.default_rng(1)
            results = [
                y for y in (results if isinstance(results, tuple) else (results,)) if "float" in str(y.dtype)
            ]
            return sum(
                (y * self.put(rng.normal(size=y.shape).astype(arrays[0].dtype))).sum() for y in results[used]
            )

        found = []
        plan = warpmat.explain(lambda: found.extend(self.pull(loss, [given[k] for k in wanted])))
        return found, plan

    def compare(self, plain, arrays, *choices, tolerance=1e-9):
        found, plan = self.gradients(warpmat.fuse(plain), arrays, *choices)
        with jax.default_matmul_precision("highest"):  # On a GPU, JAX's own `@` rounds float32 to 10 bits.
            expected, _ = self.gradients(plain, arrays, *choices)
        for x, y in zip(found, expected, strict=True):
            np.testing.assert_allclose(x, y, tolerance, tolerance, strict=True)
        return plan


@pytest.fixture(params=["torch", "jax"])
def reverse(request, device):
    if request.param == "jax":

        def pull(loss, arrays):
            quickly = {"xla_backend_optimization_level": 0}
            return map(
                np.asarray, jax.jit(jax.grad(lambda own: loss(*own)), compiler_options=quickly)(arrays)
            )

        return Reverse(lambda a: jax.device_put(a, jax.devices(device)[0]), pull, jax.lax.scan)
    import torch

    def pull(loss, arrays):
        total = loss(*(x.requires_grad_() for x in arrays)) + 0 * arrays[0].nan_to_num(0, 0, 0).sum()
        return [g.numpy(force=True) for g in torch.autograd.grad(total, arrays, materialize_grads=True)]

    def loop(step, state, inputs):
        ys = []
        for x in inputs:
            state, y = step(state, x)
            ys.append(y)
        return state, torch.stack(torch.broadcast_tensors(*ys))

    return Reverse(lambda a: torch.tensor(a, device=device), pull, loop)


@pytest.mark.parametrize(("n", "dtype"), [(4, np.float32), (7, np.float64), (16, np.float32)])
def test_the_backward_pass_of_a_kalman_step_is_one_kernel(n, dtype, reverse, rng):
    arguments = [x.astype(dtype) for x in filters(rng, (3, 11), n)]
    plan = reverse.compare(kalman, arguments, tolerance=1e4 * np.finfo(dtype).eps)
    # XLA drops a forward pass whose results no gradient needs.
    assert 1 <= plan.count("fused part") <= 2 or ACTS_AS_A_T4
    assert "separate" not in plan
    assert "not fused" not in plan


def test_only_some_gradients_are_wanted_or_given(reverse, rng):
    reverse.compare(kalman, filters(rng, (5,), 3), [3, 4], slice(1))
    reverse.compare(kalman, filters(rng, (), 3), [0], slice(1, None))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_function(case, reverse, rng):
    arrays = case.make(rng, [(5,), (), (5,)], 3)
    if arrays[0].ndim < 3 or any(x.dtype.kind == "i" for x in arrays):
        arrays = case.make(rng, (), 3)
    reverse.compare(lambda *arrays: case(*arrays), arrays)


@pytest.mark.parametrize("name", [name for name in CHAINS if name not in ("where", "triangles", "constants")])
def test_each_kind_of_step(name, reverse, rng, monkeypatch):
    monkeypatch.setitem(CHAINS[name].__globals__, "spaces", functions_of)
    reverse.compare(CHAINS[name], [general(rng, (5,), 4), general(rng, (5,), 4)])


@pytest.mark.parametrize("name", sorted(elementwise.NAMES - {"where", *elementwise.TRUTHS}))
def test_each_elementwise_function(name, reverse):
    x = np.array([-2.5, -1, -0.3, 0, 0.3, 0.7, 1, 2, 30])
    operands = [x[:, None, None, None] + 0 * x[:, None, None], x[:, None, None] + 0 * x[:, None, None, None]]
    operands = operands[: getattr(getattr(np, name), "nin", 1)]
    found, plan = reverse.gradients(warpmat.fuse(lambda *x: getattr(functions_of(x[0]), name)(*x)), operands)
    assert "not fused" not in plan
    expected, _ = reverse.gradients(lambda *x: getattr(functions_of(x[0]), name)(*x), operands)
    with np.errstate(all="ignore"):
        is_defined = np.isfinite(getattr(np, name)(*operands)) & ((len(operands) == 1) | (operands[0] != 0))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours[is_defined], theirs[is_defined], 1e-12, 1e-15)


@pytest.mark.parametrize("seed", range(30))
def test_random_programs(seed, reverse):
    assert "not fused" not in reverse.compare(*random_program(seed))


def test_the_gradient_of_a_shared_operand_has_repeatable_bits(reverse, rng):
    arguments = [x.astype(np.float32) for x in filters(rng, (5000,), 3)]
    first, second = (reverse.gradients(warpmat.fuse(kalman), arguments, [4, 5, 6])[0] for _ in range(2))
    np.testing.assert_equal(first, second)


def rebuilt(a):
    u, s, vh = warpmat.svd(a)
    return (
        u * s[..., None, :] ** 2 @ vh,
        warpmat.det(u @ vh),
        abs(u[..., 0]),
        vh[..., :1, :].mT @ vh[..., :1, :],
    )


@pytest.mark.parametrize(
    ("function", "is_fused"),
    [
        (rebuilt, True),
        (lambda a: warpmat.qr(a).R, False),
        (lambda a: warpmat.eigh(a)[1], False),
        (lambda a: warpmat.svd(a).U.sum(-1) ** 2, False),
        (lambda a: warpmat.lu_factor(a).LU, False),
    ],
)
def test_a_choice_that_the_results_show_is_not_made_twice(function, is_fused, reverse, rng):
    assert ("not fused" not in reverse.compare(function, [general(rng, (5,), 3)])) == is_fused


real_points = [point for point in SMOOTH if float in point.types]


@pytest.mark.parametrize("point", real_points, ids=lambda point: point.name)
def test_hard_points(point, reverse, rng):
    a = with_values(rng, point.spectra, *point.shape, float, point.hermitian)
    reverse.compare(point.function, [a], tolerance=1e-7)


@pytest.mark.parametrize("point", ROUGH, ids=lambda point: point.name)
def test_where_there_is_no_gradient_it_is_nan(point, reverse, rng):
    a = with_values(rng, point.spectra, *point.shape, float, point.hermitian)
    assert np.isnan(reverse.gradients(warpmat.fuse(point.function), [a])[0][0]).any((1, 2)).all()


@pytest.mark.parametrize("n", [2, 3, 4, 6])
def test_cofactors_of_singular_matrices(n, reverse, rng):
    a = rng.integers(-1, 2, (40, n, n)) / 1
    (found,), _ = reverse.gradients(warpmat.fuse(warpmat.det), [a])
    np.testing.assert_allclose(
        found, np.random.default_rng(1).normal(size=(40, 1, 1)) * minors(a), atol=1e-12
    )


@pytest.mark.parametrize("name", ["det", "rotation", "eigh"])
def test_two_derivatives_by_every_mode(name, modes, rng):  # noqa: F811
    point = next(point for point in SMOOTH if point.name == name)
    (_, *parts), expected = problem(
        point.function, with_values(rng, point.spectra, *point.shape, float, point.hermitian), rng, float
    )
    assert_derivatives(
        modes.derivatives(along(warpmat.fuse(point.function), *parts, modes.put), len(parts[0])), expected
    )


def test_jaxs_forward_mode_keeps_all_the_digits_of_a_product(device, rng):
    a = general(rng, (5,), 16)
    x = jax.device_put(a.astype(np.float32), jax.devices(device)[0])
    _, moved = jax.jvp(warpmat.fuse(lambda a: a @ a), (x,), (x,))
    np.testing.assert_allclose(moved, 2 * a @ a, atol=1e-5 * abs(a @ a).max())


def test_torchs_second_derivatives_and_batched_gradients(device, rng):
    import torch

    fused = warpmat.fuse(lambda a, b: (warpmat.solve(a, b) * b, a.sum(-1) > 0, b[..., 0]))
    a = torch.tensor(general(rng, (2,), 2), device=device, requires_grad=True)
    # The second argument follows from the first.
    function = lambda a: fused(a, a[0] ** 2)[::2]  # noqa: E731
    assert torch.autograd.gradcheck(function, a, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, a)
    assert [x.requires_grad for x in fused(a, a.detach())] == [True, False, False]


@pytest.mark.parametrize("n", [3, 34])
@pytest.mark.parametrize(("wanted", "used"), [(None, slice(None)), ([4], slice(2, 3)), ([3], slice(3, None))])
def test_a_scan(n, wanted, used, reverse, rng):
    F, P, x, _, Q, H, R = filters(rng, (5,), n)
    arguments = [F / n, P, x, rng.random((6, 1, 2, 1)), Q, H, R]

    def filtered(scan):
        def run(F, P, x, measurements, Q, H, R):
            def step(state, z):
                P, x = kalman(F, *state[:2], z, Q, H, R)
                return (P, x, state[2] + x[..., :1, :] ** 2), x[..., 0]

            state, track = scan(step, (P, x, x[..., :1, :]), measurements)
            return *state, track

        return run

    found, plan = reverse.gradients(filtered(warpmat.scan), arguments, wanted, used)
    assert "not fused" not in plan
    assert ("fused part" in plan) == (n > 32) or ACTS_AS_A_T4, plan
    for ours, theirs in zip(
        found, reverse.gradients(filtered(reverse.scan), arguments, wanted, used)[0], strict=True
    ):
        np.testing.assert_allclose(ours, theirs, 1e-8, 1e-10, strict=True)


def test_a_scan_without_a_state_or_from_a_number(reverse, rng):
    inputs = [definite(rng, (4, 3), 2)]
    expected, _ = reverse.gradients(warpmat.inv, inputs)
    found, _ = reverse.gradients(
        lambda a: warpmat.scan(lambda _, a: (None, warpmat.inv(a)), None, a)[1], inputs
    )
    np.testing.assert_allclose(found, expected)
    expected, _ = reverse.gradients(lambda a: warpmat.det(a).prod(0), inputs)
    found, _ = reverse.gradients(
        lambda a: warpmat.scan(lambda p, a: (p * warpmat.det(a), None), 1.0, a)[0], inputs
    )
    np.testing.assert_allclose(found, expected)
