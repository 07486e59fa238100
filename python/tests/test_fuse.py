"""`fuse` and `scan`: the same results as the plain function, with each library."""

import math
import threading
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
from cases import definite, general
from conftest import capturing

import warpmat
from warpmat._fusion import elementwise, function


def kalman(F, P, x, z, Q, H, R):
    x, P = F @ x, F @ P @ F.mT + Q
    G = P @ H.mT
    K = warpmat.solve_spd(H @ G + R, G.mT).mT
    return P - K @ G.mT, x + K @ (z - H @ x)


def filters(rng, batch, n, m=2):
    own = [
        general(rng, batch, n),
        definite(rng, batch, n),
        rng.random((*batch, n, 1)),
        rng.random((*batch, m, 1)),
    ]
    return [*own, definite(rng, (), n), rng.random((m, n)), definite(rng, (), m)]


def assert_agrees(xp, plain, *arguments, is_fused=True, tolerance=1e-10):
    """With what NumPy gives for the plain function."""
    fused, given = warpmat.fuse(plain), [xp.put(np.asarray(x)) for x in arguments]
    with np.errstate(all="ignore"):
        expected, found = plain(*arguments), fused(*given)
        assert ("not fused" not in warpmat.explain(fused, *given)) == is_fused
    for x, y in zip(*((x if isinstance(x, tuple) else (x,)) for x in (found, expected)), strict=True):
        np.testing.assert_allclose(xp.get(x), y, tolerance, tolerance, strict=True)


@pytest.mark.parametrize(("n", "dtype"), [(4, np.float32), (7, np.float64), (40, np.float64)])
def test_a_kalman_step(n, dtype, xp, rng):
    arguments = [x.astype(dtype) for x in filters(rng, (3, 11), n)]
    assert_agrees(xp, kalman, *arguments, tolerance=1e4 * np.finfo(dtype).eps)
    plan = warpmat.explain(warpmat.fuse(kalman), *map(xp.put, arguments))
    assert plan.count("fused part") == 1 if n <= 32 else "because a matrix has over 32 rows" in plan


def spaces(x):
    return x.__array_namespace__()


CHAINS = {
    "slices": lambda a, b: (a[..., 1:, ::2] * b[..., :1, 1, None], a[..., 0] - b[..., -1, :], a[:, 2, 3]),
    "sums": lambda a, b: (a.sum(-1), a.sum(-2, keepdims=True) * b, (a * b).sum((-2, -1)), a.mean(axis=-1)),
    "diagonals": lambda a, b: (a.diagonal(0, -2, -1), b.diagonal(1, -2, -1), a.diagonal(-2, -1, -2).sum(-1)),
    "truths": lambda a, b: (a < b, (a > 0) & ~(b >= 0.5) | (a == a.mT), (a != b) * a),
    "where": lambda a, b: spaces(a).where(a > b, 0.1, spaces(a).clip(b, 0.25, 0.5)),
    "triangles": lambda a, b: (
        spaces(a).tril(a, -1) + spaces(a).triu(b) + spaces(a).eye(4) + spaces(a).eye(4, k=1)
    ),
    "joins": lambda a, b: (
        spaces(a).concat([a, b[..., :1, :]], axis=-2),
        spaces(a).stack([a[..., 0], b[..., 1]], -1),
    ),
    "constants": lambda a, b: (
        a @ spaces(a).asarray([[1.0], [2.5], [0], [-1]]) / 3,
        2 - a**2,
        spaces(a).ones_like(b),
    ),
    "an argument": lambda a, b: (a, b.mT),
    "inverses": lambda a, b: (
        warpmat.inv(a),
        *warpmat.inv_ex(a),
        *warpmat.inv_rcond(b),
        warpmat.inv_spd(a @ a.mT),
    ),
    "factors": lambda a, b: (warpmat.lu_solve(*warpmat.lu_factor(a), b), *warpmat.slogdet(a), warpmat.det(b)),
    "packed": lambda a, b: warpmat.cholesky_solve(
        b, warpmat.cholesky(warpmat.pack(a @ a.mT), packed=True), packed=True
    ),
    "from the right": lambda a, b: warpmat.solve_triangular(a, b[..., :2, :], upper=True, left=False),
    "spectra": lambda a, b: (
        warpmat.eigvalsh(a),
        warpmat.svdvals(a),
        *warpmat.polar(b),
        *warpmat.qr(b[..., :2]),
    ),
    "least squares": lambda a, b: (
        *warpmat.lstsq(a[..., :2], b)[::2],
        warpmat.pinv(a),
        warpmat.power(a @ a.mT, 0.5),
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_each_kind_of_step(name, xp, rng):
    assert_agrees(xp, CHAINS[name], general(rng, (5,), 4), general(rng, (5,), 4))


@pytest.mark.parametrize("name", sorted(elementwise.NAMES - {"where"}))
def test_each_elementwise_function(name, writable):
    sizes = np.array([0, 1e-300, 1e-9, 0.3, 0.5, 1, 1.5, 2, 7, 710, 1e10, np.inf, np.nan])
    x = np.concatenate([sizes, -sizes])
    operands = [x[:, None, None, None], x[:, None, None]][: getattr(getattr(np, name), "nin", 1)]
    fused = warpmat.fuse(lambda *operands: getattr(spaces(operands[0]), name)(*operands))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*operands)
    np.testing.assert_allclose(
        writable.get(fused(*map(writable.put, operands))), expected, 1e-13, strict=True
    )


def test_leading_axes_broadcast_and_each_result_keeps_its_own(xp, rng):
    arguments = (
        general(rng, (3, 1), 2),
        general(rng, (4,), 2),
        general(rng, (), 2),
        rng.random(2),
        rng.random((4, 1, 1)) < 0.5,
    )
    assert_agrees(
        xp,
        lambda a, b, c, v, m: (a @ b, b + c, warpmat.inv(c), a @ v, spaces(a).where(m, a, 2.0)),
        *arguments,
    )


def test_a_new_first_axis_of_a_shared_matrix_is_the_batchs(xp, rng):
    assert_agrees(xp, lambda a, q: (a @ q[None], q[None] + 1), general(rng, (3,), 2), general(rng, (), 2))


def test_any_strides(writable, rng):
    a, b = rng.random((6, 5, 3, 8)), rng.random((3, 3, 5, 3))
    views = lambda a, b: (a[::2, :, :, 1:7:2].mT, b.swapaxes(0, 2).swapaxes(0, 1))  # noqa: E731
    plain = lambda a, b: warpmat.solve(a @ a.mT, b) + a  # noqa: E731
    found = warpmat.fuse(plain)(*views(writable.put(a), writable.put(b)))
    np.testing.assert_allclose(writable.get(found), plain(*views(a, b)), 1e-7)


def test_what_the_engine_lacks_runs_as_separate_calls(xp, rng):
    a = general(rng, (5,), 3)
    assert_agrees(xp, lambda a: warpmat.inv(a @ a.conj().mT + 1j).real, a + 0.5j, is_fused=False)
    assert_agrees(xp, lambda a: (a[..., None] * a[..., None, :, :]).sum(-2), a, is_fused=False)
    assert_agrees(xp, lambda a, b: a + b, a, a.astype(np.float32), is_fused=False)
    assert_agrees(xp, lambda a: (a > 0.5).sum(-1), a, is_fused=False)
    assert_agrees(xp, lambda a: warpmat.inv(a) + 1, a[:0], is_fused=False)


def test_a_program_past_the_limit_is_not_compiled():
    def long(a):
        for _ in range(5000):
            a = a + 1
        return a

    assert "more than 4096 operations" in warpmat.explain(warpmat.fuse(long), np.zeros((2, 1, 1)))
    assert (warpmat.fuse(long)(np.zeros((2, 1, 1))) == 5000).all()


def test_structures_and_keywords_pass_through():
    Pair = namedtuple("Pair", "a b")
    fused = warpmat.fuse(lambda pair, *, scale, label: {"sum": [pair.a + scale * pair.b], "label": label})
    found = fused(Pair(np.ones((1, 1)), np.ones((2, 1, 1))), scale=2, label="x")
    assert (found["sum"][0].tolist(), found["label"]) == ([[[3]], [[3]]], "x")


def test_a_failure_names_its_item_and_its_line(xp):
    def root(a):
        inverse = warpmat.inv(a)
        return warpmat.cholesky(inverse)

    a, line = xp.put(np.array([4.0, 1, -1, 0]).reshape(4, 1, 1)), root.__code__.co_firstlineno + 2
    with pytest.raises(
        warpmat.LinAlgError, match=rf"2 of 4 items.*item 2, in `cholesky` at .*test_fuse.py', line {line}:"
    ):
        warpmat.fuse(root)(a)
    np.testing.assert_equal(
        xp.get(warpmat.fuse(root, check_errors=False)(a)).ravel(), [0.5, 1, np.nan, np.nan]
    )


MISTAKES = [
    (lambda a: a if a.sum((-2, -1)) > 0 else -a, TypeError, "cannot branch"),
    (lambda a: a.sum(), ValueError, "axis of the batch"),
    (lambda a: a.sum(0), ValueError, "axis of the batch"),
    (lambda a: a[0], IndexError, "axis of the batch"),
    (lambda a: a / a.shape[0], TypeError, "fuse"),
    (lambda a: a.T, ValueError, "Use `.mT`"),
    (lambda a: a @ a, ValueError, r"\(..., 2, 3\) and \(..., 2, 3\) do not fit"),
    (lambda a: a + a.mT, ValueError, "shape"),
    (lambda a: a * a[..., 0], ValueError, "against one of a matrix"),
    (lambda a: warpmat.inv(a), ValueError, "square"),
    (lambda a: np.exp(a), TypeError, "__array_namespace__"),
    (lambda a: np.linalg.norm(a), TypeError, "__array_namespace__"),
    (lambda a: math.sqrt(a[..., 0, 0]), TypeError, "__array_namespace__"),
    (lambda a: a.__iadd__(1), TypeError, "in place"),
    (lambda a: a[..., a > 0], TypeError, "constant"),
]


@pytest.mark.parametrize(("mistake", "kind", "words"), MISTAKES)
def test_a_mistake_raises_at_the_users_line(mistake, kind, words):
    with pytest.raises(kind, match=words) as caught:
        warpmat.fuse(mistake)(np.ones((4, 2, 3)))
    assert any(entry.frame.code.raw is mistake.__code__ for entry in caught.traceback)


SCALE = 2.0


def scaled(a):
    return SCALE * a


def test_it_is_traced_once_and_is_never_stale(monkeypatch):
    traces, trace = [], function.Trace
    monkeypatch.setattr(function, "Trace", lambda *arguments: traces.append(1) or trace(*arguments))
    offset, one = 1.0, np.ones((1, 1, 1))
    fused = warpmat.fuse(lambda a, power=1: scaled(a) ** power + offset * math.e / np.e)
    assert [fused(np.ones((count, 1, 1))).sum() for count in (1, 5, 9, 1)] == [3, 15, 27, 3]
    assert len(traces) == 1
    offset = 0.5
    assert fused(one) == 2.5
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert (fused(one), fused(one, 2), fused(one, power=3), fused(one)) == (3.5, 9.5, 27.5, 3.5)

    model, table = SimpleNamespace(weight=np.ones((1, 1))), [1.0]
    fused = warpmat.fuse(lambda a: a @ (2 * model.weight) + table[0])
    assert fused(one) == 3
    model.weight[...], table[0] = 5, 7
    assert fused(one) == 17


def test_captured_arrays_of_each_library(xp, rng):
    a, b = general(rng, (3,), 2), general(rng, (), 2)
    captured = xp.put(b)
    found = warpmat.fuse(lambda a: captured @ a - warpmat.solve(captured, a) + (captured * a))(xp.put(a))
    np.testing.assert_allclose(xp.get(found), b @ a - np.linalg.solve(b, a) + b * a)


def test_threads_share_a_function(rng):
    fused, wrong = warpmat.fuse(lambda a, k: warpmat.inv(a) * k), []

    def work(n):
        for k in range(100):
            wrong.extend([n] * (not np.allclose(fused(np.tile(np.eye(n), (k + 1, 1, 1)), k), k * np.eye(n))))

    threads = [threading.Thread(target=work, args=(n,)) for n in (1, 2, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong


@pytest.mark.parametrize("n", [3, 34])
def test_a_scan_is_the_loop(n, xp, rng):
    F, P, x, _, Q, H, R = filters(rng, (5,), n)
    F, measurements = F / n, rng.random((6, 5, 2, 1))

    def run(scan, put):
        model = [put(a) for a in (F, Q, H, R)]

        def step(state, z):
            P, x = kalman(model[0], *state["filter"], z, *model[1:])
            return {"filter": (P, x), "sum": state["sum"] + x[..., 0, 0]}, x

        return scan(step, {"filter": (put(P[0]), put(x)), "sum": 0.0}, put(measurements))

    def loop(step, state, inputs):
        ys = []
        for z in inputs:
            state, y = step(state, z)
            ys.append(y)
        return state, np.stack(ys)

    (state, ys), (expected, expected_ys) = run(warpmat.scan, xp.put), run(loop, np.asarray)
    for found, wanted in zip(
        [*state["filter"], state["sum"], ys], [*expected["filter"], expected["sum"], expected_ys], strict=True
    ):
        np.testing.assert_allclose(xp.get(found), wanted, 1e-8, strict=True)
    assert ("fused scan" in warpmat.explain(run, warpmat.scan, xp.put)) == (n <= 32)


def test_a_scan_keeps_the_first_failure_and_refuses_a_changing_state(xp):
    inputs = xp.put(np.array([[1.0, 1], [1, 0], [1, 1]]).reshape(3, 2, 1, 1))
    with pytest.raises(warpmat.LinAlgError, match=r"item 1, in `inverse`"):
        warpmat.scan(lambda state, a: (state, warpmat.inv(a)), inputs[0], inputs)
    with pytest.raises(ValueError, match="becomes one of"):
        warpmat.scan(lambda state, a: (state[..., 0], None), inputs[0], inputs)


def test_torch_differentiates_and_compiles_around_it(rng, device):
    import torch

    given = [torch.tensor(x, device=device, requires_grad=True) for x in filters(rng, (2,), 3)]
    fused = warpmat.fuse(kalman)
    found, expected = (
        torch.autograd.grad(sum(y.square().sum() for y in f(*given)), given) for f in (fused, kalman)
    )
    torch.testing.assert_close(found, expected)
    scanned = lambda P, inputs: warpmat.scan(lambda P, a: (warpmat.inv(P + a), P[..., 0]), P, inputs)  # noqa: E731
    assert torch.autograd.gradcheck(scanned, (given[4], given[1]), fast_mode=True)
    plain = [x.detach() for x in given]
    torch.testing.assert_close(torch.vmap(fused, (0, 0, 0, 0, None, None, None))(*plain), kalman(*plain))
    torch.testing.assert_close(
        torch.compile(lambda *x: fused(*x)[1] + 1, backend="eager")(*plain), kalman(*plain)[1] + 1
    )


def test_jax_transforms(rng, device):
    import jax

    given = [jax.device_put(x, jax.devices(device)[0]) for x in filters(rng, (2, 3), 3)]
    fused, axes = warpmat.fuse(kalman), (0, 0, None, 1, None, None, None)
    assert "fused part" in warpmat.explain(jax.jit(fused), *given)
    mapped = [given[0], given[1], given[2][0], given[3].swapaxes(0, 1), *given[4:]]
    loss = lambda f: lambda *x: sum((y * y).sum() for y in f(*x))  # noqa: E731
    for transform, arguments in [
        (jax.jit, given),
        (lambda f: jax.vmap(f, axes), mapped),
        (lambda f: jax.grad(loss(f), (1, 5)), given),
    ]:
        jax.tree.map(np.testing.assert_allclose, transform(fused)(*arguments), transform(kalman)(*arguments))

    def scanned(scan):
        return lambda P, inputs: scan(lambda P, a: (warpmat.inv(P + a), P[..., 0]), P, inputs)

    arguments = given[1], jax.numpy.stack([given[1]] * 4, 1)
    for transform in (jax.vmap, lambda f: jax.grad(loss(jax.vmap(f)), 1)):
        found, expected = (transform(scanned(scan))(*arguments) for scan in (warpmat.scan, jax.lax.scan))
        jax.tree.map(np.testing.assert_allclose, found, expected)


@pytest.mark.parametrize("n", [4, 40])
def test_a_graph_holds_the_first_call_on_its_stream(n, rng, cuda):
    import torch

    given = [torch.tensor(x, device=cuda) for x in filters(rng, (9,), n, 3)]
    graph = torch.cuda.CUDAGraph()
    with capturing(graph):
        with pytest.raises(RuntimeError, match="check_errors=False"):
            warpmat.fuse(kalman)(*given)
        found = warpmat.fuse(kalman, check_errors=False)(*given)
    given[2] += 1
    graph.replay()
    torch.testing.assert_close(found, kalman(*given))
