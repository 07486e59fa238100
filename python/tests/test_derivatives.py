"""Derivatives at hard points, in torch and JAX, beside finite differences."""

from dataclasses import dataclass
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np
import pytest
from cases import adjoint

import warpmat


@dataclass
class Modes:
    """Derivatives of a function that maps each element of a vector on its own."""

    put: Any
    forward: Any
    reverse: Any
    run: Any

    def derivatives(self, function, count):
        """Of `function(s, t)` at zero: those in s by both modes, and those in s and t by all four."""
        modes = self.forward, self.reverse

        def second(outer, inner, zeros):
            return outer(lambda t: inner(lambda s: function(s, t), zeros), zeros)

        def every(zeros):
            firsts = [mode(lambda s: function(s, zeros), zeros) for mode in modes]
            return firsts, [second(*pair, zeros) for pair in product(modes, modes)]

        return self.run(every, self.put(np.zeros(count)))

    def gradient(self, loss, a):
        return self.run(lambda a: [[self.reverse(loss, a)]], self.put(a))[0][0]


@pytest.fixture(params=["torch", "jax"])
def modes(request, device):
    if request.param == "jax":
        import jax

        return Modes(
            lambda a: jax.device_put(a, jax.devices(device)[0]),
            lambda f, x: jax.jvp(f, (x,), (jax.numpy.ones_like(x),))[1],
            lambda f, x: jax.grad(lambda x: f(x).sum())(x).conj(),
            lambda f, x: jax.tree.map(np.asarray, jax.jit(f, compiler_options=QUICKLY)(x)),
        )
    import torch

    return Modes(
        partial(torch.tensor, device=device),
        lambda f, x: torch.func.jvp(f, (x,), (torch.ones_like(x),))[1],
        lambda f, x: torch.func.grad(lambda x: f(x).sum())(x),
        lambda f, x: [[y.numpy(force=True) for y in group] for group in f(x)],
    )


QUICKLY = {"xla_backend_optimization_level": 0}


def noise(rng, shape, dtype):
    return rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype is complex else 0)


def with_values(rng, spectra, m, n, dtype, hermitian=False):
    """For each spectrum a diagonal matrix, whose ties are exact, and a dense one, whose ties are rounded."""
    k = min(m, n)
    u, v = (np.linalg.qr(noise(rng, (len(spectra), size, size), dtype)).Q for size in (m, n))
    if m == n and dtype is float:
        u, v = (q * np.linalg.det(q)[:, None, None] for q in (u, v))
    diagonal = np.zeros((len(spectra), m, n), dtype)
    diagonal[:, range(k), range(k)] = spectra
    return np.concatenate([diagonal, u @ diagonal @ adjoint(u if hermitian else v)])


def symmetric(a):
    return a / 2 + adjoint(a) / 2


def projector(columns):
    return columns @ adjoint(columns)


def top_term(a, **keywords):
    u, s, vh = warpmat.svd(a, **keywords)
    return u[..., :1] * s[..., None, :1] @ vh[..., :1, :]


def powered(exponent, **keywords):
    return lambda a: warpmat.power(symmetric(a), exponent, **keywords)


def rational(a):
    return warpmat.hermitian_function(symmetric(a), lambda w: w**3 / (1 + w * w))


def pencil(a):
    return symmetric(a), a @ adjoint(a) / 40 + warpmat.matrix_exp(0 * a)


def pencil_term(a):
    w, v = warpmat.eigh(*pencil(a))
    return projector(v[..., :1]) * w[..., None, :1]


def eigenpair_terms(a):
    """It does not depend on the order of the pairs, but does on their phases."""
    w, v = warpmat.eig(a)
    return ((1 + 2j) * (v * v * w[..., None, :]) @ adjoint(v)).real


def fit(a, *cutoff):
    return warpmat.lstsq(a, a[..., :2].conj() ** 2 + 1, *cutoff).solution


def signless_qr(a):
    q, r = warpmat.qr(a)
    return q[..., -1:] @ r[..., -1:, :] + projector(q[..., -1:]) @ a**2


TIED = [(1, 1, 1), (2, 1, 1), (1 + 1e-12, 1, 1 - 1e-9), (1 + 1e-4, 1, 1 - 1e-5), (1.01, 1, 0.99), (3, 2, 1)]
TOP = [(3, 1, 1), (3, 1 + 1e-14, 1), (3, 0, 0), (3, 1, 0), (3, 2, 1)]
SINGULAR = [(3, 2, 1, 0), (2, 2, 0, 0), (1, 0, 0, 0), (0, 0, 0, 0), (1, 1, 1, 1), (1, 1, 1e-9, 1e-18)]
CUT = [(3, 2, 0.5), (2, 2, 0), (3, 0.5, 0.5), (2, 0, 0), (2, 2, 2)]


@dataclass
class Point:
    name: str
    function: Any
    spectra: list
    shape: tuple = (3, 3)
    hermitian: bool = False
    types: tuple = (float, complex)


SMOOTH = [
    Point("det", lambda a: warpmat.det(a)[..., None, None], SINGULAR, (4, 4)),
    Point("det-3", lambda a: warpmat.det(a)[..., None, None], [(2, 1, 0), (1, 0, 0)]),
    Point("det-2", lambda a: warpmat.det(a)[..., None, None], [(1, 0), (0, 0)], (2, 2)),
    Point("slogdet", lambda a: sum(warpmat.slogdet(a))[..., None, None], TIED),
    Point("polar", lambda a: sum(warpmat.polar(a)), TIED),
    Point("polar-tall", lambda a: warpmat.polar(a).U, TIED, (4, 3)),
    Point("polar-wide", lambda a: warpmat.polar(a).P, TIED, (3, 4)),
    Point(
        "rotation",
        lambda a: sum(warpmat.polar(a, rotation=True)),
        [*TIED, (1, 1, 0), (2, 2, -1)],
        types=(float,),
    ),
    Point("root", powered(0.5), TIED, hermitian=True),
    Point("inverse-power", powered(-1.5, upper=True), TIED, hermitian=True),
    Point("floor", powered(-0.25, floor=0.7), [*TOP, (1, 1, 1), (1, 0.5, -1), (0, 0, 0)], hermitian=True),
    Point("root-of-rank-2", lambda a: warpmat.power(projector(a), 1.5), [(1, 1), (2, 1)], (4, 2)),
    Point("log", lambda a: warpmat.log_spd(symmetric(a)), TIED, hermitian=True),
    Point("function", rational, [*TIED, (0, 0, 0), (1, -1, 1e-6)], hermitian=True),
    Point("exp", warpmat.matrix_exp, [*TIED, (0, 0, 0), (1, 0, 0)]),
    Point("pencil", pencil_term, [(2, 1, -1)], hermitian=True),
    Point(
        "pencil-values", lambda a: warpmat.eigvalsh(*pencil(a))[..., None] ** 2, [(2, 1, -1)], hermitian=True
    ),
    Point("eig", eigenpair_terms, [(6, 3, -2)]),
    Point("eigvals", lambda a: (warpmat.eigvals(a) ** 3).real.sum(-1)[..., None, None], [(3, 2, 1)]),
    Point("eigh", lambda a: projector(warpmat.eigh(symmetric(a))[1][..., 2:]), TOP, hermitian=True),
    Point("eigvalsh", lambda a: warpmat.eigvalsh(symmetric(a))[..., None, 2:] ** 2, TOP, hermitian=True),
    Point("svd", top_term, TOP),
    Point("svd-tall", top_term, TOP, (5, 3)),
    Point("svd-wide", partial(top_term, full_matrices=False), TOP, (3, 4)),
    Point("svdvals", lambda a: warpmat.svdvals(a)[..., None, :1] ** 2, TOP, (4, 3)),
    Point("svd-rest", lambda a: projector(warpmat.svd(a).Vh[..., 3:, :].mT), TIED, (3, 5)),
    Point("qr-rest", lambda a: projector(warpmat.qr(a, mode="complete").Q[..., 3:]), TIED, (5, 3)),
    Point("qr", signless_qr, TIED),
    Point("pinv", warpmat.pinv, TIED, (4, 3)),
    Point("pinv-of-rank-2", lambda a: warpmat.pinv(a @ a.mT), [(1, 1), (2, 1)], (4, 2)),
    Point("pinv-cut", partial(warpmat.pinv, rtol=0.3), CUT, (4, 3)),
    Point("lstsq", fit, TIED, (4, 3)),
    Point("lstsq-cut", lambda a: fit(a, 0.3), CUT, (3, 4)),
]


def along(function, a, e, f, weights, put=np.asarray):
    a, e, f, weights = map(put, (a, e, f, weights))
    return lambda s, t: (function(a + s[:, None, None] * e + t[:, None, None] * f) * weights).real.sum((1, 2))


def difference(function, step=2e-3):
    weights = {1: 45, 2: -9, 3: 1}
    return sum(w * (function(k * step) - function(-k * step)) for k, w in weights.items()) / (60 * step)


def problem(function, a, rng, dtype):
    """What `along` takes, and the first and second derivatives by finite differences."""
    parts = function, a, *noise(rng, (2, *a.shape), dtype), noise(rng, function(a).shape, dtype)
    curve, ones = along(*parts), np.ones(len(a))
    first = difference(lambda s: curve(s * ones, 0 * ones))
    return parts, (first, difference(lambda t: difference(lambda s: curve(s * ones, t * ones))))


def assert_derivatives(found, expected, tolerance=1e-7):
    for by_each_mode, wanted in zip(found, expected, strict=True):
        for derivative in by_each_mode:
            np.testing.assert_allclose(derivative, wanted, tolerance, tolerance, equal_nan=False)


every_point = pytest.mark.parametrize(
    ("point", "dtype"),
    [pytest.param(p, dtype, id=f"{p.name}-{dtype.__name__}") for p in SMOOTH for dtype in p.types],
)


@every_point
def test_two_derivatives_by_every_mode(point, dtype, modes, rng):
    a = with_values(rng, point.spectra, *point.shape, dtype, point.hermitian)
    parts, expected = problem(point.function, a, rng, dtype)
    assert_derivatives(modes.derivatives(along(*parts, modes.put), len(a)), expected)


@every_point
def test_two_derivatives_by_plain_backward_passes(point, dtype, device, rng):
    """These skip the work that the matrices at hand do not need."""
    import torch

    a = with_values(rng, point.spectra, *point.shape, dtype, point.hermitian)
    parts, expected = problem(point.function, a, rng, dtype)
    s, t = (torch.zeros(len(a), dtype=torch.float64, device=device, requires_grad=True) for _ in "st")
    loss = along(*parts, partial(torch.tensor, device=device))(s, t).sum()
    firsts = [torch.autograd.grad(loss, s, retain_graph=True, create_graph=more)[0] for more in (False, True)]
    seconds = torch.autograd.grad(firsts[1].sum(), t)
    assert_derivatives([[x.numpy(force=True) for x in group] for group in (firsts, seconds)], expected)


@pytest.mark.parametrize("function", [signless_qr, lambda a: warpmat.lu_factor_ex(a).LU], ids=["qr", "lu"])
def test_factors_are_smooth_where_only_the_last_column_is_dependent(function, modes, rng):
    a = np.array([[[4.0, 0, 4], [2, 2, 4], [1, 1, 2]], [[4, 1, 0], [1, 3, 0], [2, 1, 0]]])
    parts, expected = problem(function, a, rng, float)
    assert_derivatives(modes.derivatives(along(*parts, modes.put), len(a)), expected)


def test_the_root_of_a_singular_matrix_at_a_constant_rank(modes, rng):
    x, e, f = np.array([[2.0, 3, 6], [0, 7, 0]])[..., None], *rng.normal(size=(2, 2, 3, 1))
    curve = along(lambda x: warpmat.power(projector(x), 0.5), x, e, f, np.eye(3), modes.put)
    xe, xf, ef = ((a * b).sum((1, 2)) for a, b in ((x, e), (x, f), (e, f)))
    assert_derivatives(modes.derivatives(curve, 2), (xe / 7, ef / 7 - xe * xf / 7**3), 1e-13)


def minors(a):
    """The cofactors by their definition. Each term is a product, so grading does no harm."""
    n = a.shape[-1]
    result = np.zeros_like(a)
    for columns, i in product(permutations(range(n)), range(n)):
        others = np.delete(a[..., range(n), columns], i, -1).prod(-1)
        result[..., i, columns[i]] += np.linalg.det(np.eye(n)[list(columns)]) * others
    return result


@pytest.mark.parametrize("n", [1, 2, 3, 4, 6])
def test_cofactors_of_singular_and_graded_matrices_at_any_scale(n, modes, rng):
    shift, dense = np.eye(n, k=1), rng.integers(-4, 5, (n, n)) + 8 * np.eye(n)
    integers = [
        shift,
        shift.T,
        np.triu(dense, 1),
        np.ones((n, n)),
        0 * dense,
        dense,
        dense[:, [0, *range(n - 1)]],
    ]
    integers += [dense * (np.arange(n) > 0)[:, None], *rng.integers(-1, 2, (20, n, n)) / 1]
    unit, graded = np.ones(n), 2.0 ** np.rint(np.linspace(20, -20, n))
    # With these the determinant leaves the range, though the cofactors do not.
    extreme = 2.0 ** (108 // max(n - 1, 1)) * unit
    scales = [(unit, unit), (graded, unit), (unit, graded), (extreme, unit), (unit, 1 / extreme)]
    a = np.array([rows[:, None] * integers * columns for rows, columns in scales], "f4")
    sizes = np.array([rows.prod() * columns.prod() / np.outer(rows, columns) for rows, columns in scales])
    exact = minors(np.array(integers))
    errors = abs(modes.gradient(warpmat.det, a) / sizes[:, None] - exact)
    np.testing.assert_array_less(errors / np.maximum(abs(exact).max((1, 2), keepdims=True), 1), 1e-5)


def test_zero_cofactors_are_exact(modes):
    for diagonal in ([1e4, 1e-4, 0], [1e4, 0, 1e-4, 1]):
        a = np.diag(diagonal).astype("f4")
        np.testing.assert_allclose(modes.gradient(warpmat.det, a), minors(a), rtol=1e-6)


DEGREES = {
    "slogdet": 0,
    "polar-tall": 0,
    "root": 0.5,
    "eigh": 0,
    "svd-tall": 1,
    "svd-rest": 0,
    "qr-rest": 0,
    "pinv": -1,
    "pinv-cut": -1,
}
HOMOGENEOUS = [(point, DEGREES[point.name]) for point in SMOOTH if point.name in DEGREES]
HOMOGENEOUS.append((Point("lstsq", lambda a: warpmat.lstsq(a[..., :2], a[..., 2:])[0], TIED, (4, 3)), 0))


@pytest.mark.parametrize(("point", "degree"), HOMOGENEOUS, ids=[point.name for point, _ in HOMOGENEOUS])
def test_gradients_in_single_precision_at_any_scale(point, degree, modes, rng):
    a = with_values(rng, point.spectra, *point.shape, float, point.hermitian)
    (function, a, e, _, weights), (expected, _) = problem(point.function, a, rng, float)
    scales = 2.0 ** np.array([-80, 0, 80])[:, None, None, None]
    weights = modes.put((weights / scales**degree).astype("f4"))
    gradient = modes.gradient(lambda a: function(a) * weights, (a * scales).astype("f4"))
    assert_derivatives([(gradient * scales * e).sum((-2, -1))], [expected], 1e-4)


def test_a_graded_matrixs_small_eigenvalues_are_not_repeated(modes):
    gradient = modes.gradient(lambda a: warpmat.eigh(a)[1][:2, 0].prod(), np.diag([1, 2, 1e9]).astype("f4"))
    np.testing.assert_array_equal(gradient, [[0, -0.5, 0], [-0.5, 0, 0], [0, 0, 0]])


def test_a_null_vector_has_a_gradient(modes, rng):
    def null_space(a):
        return projector(adjoint(warpmat.svd(a).Vh)[..., 2:])

    for m, dtype in ((3, float), (3, complex), (5, float)):
        a = with_values(rng, [(2, 1, 0), (1, 1, 0)], m, 3, dtype)
        parts, (first, second) = problem(null_space, a, rng, dtype)
        firsts, seconds = modes.derivatives(along(*parts, modes.put), len(a))
        assert_derivatives([firsts], [first])
        assert (np.isnan(seconds) | np.isclose(seconds, second)).all()


@pytest.mark.parametrize(
    "function",
    [
        lambda a: warpmat.eigvalsh(symmetric(a))[..., None] ** 2,
        lambda a: (warpmat.eigh(symmetric(a))[0][..., None] - 1) ** 2,
        lambda a: (warpmat.svdvals(a)[..., None] - 1) ** 2,
    ],
)
def test_a_sum_over_repeated_values_has_a_gradient_and_no_false_hessian(function, modes, rng):
    a = with_values(rng, [(1, 1, 1), (2, 1, 1)], 3, 3, float, hermitian=True)
    parts, (first, _) = problem(lambda a: function(a).sum(-2)[..., None], a, rng, float)
    firsts, seconds = modes.derivatives(along(*parts, modes.put), len(a))
    assert_derivatives([firsts], [first])
    assert np.isnan(seconds).all()


ROUGH = [
    Point("eigh", lambda a: warpmat.eigh(symmetric(a))[1][..., :1], [(3, 1, 1), (3, 0, 0)], hermitian=True),
    Point("svd", lambda a: projector(warpmat.svd(a).Vh[..., 1:2, :].mT), [(3, 1, 1), (3, 0, 0)]),
    Point("svd-tall", lambda a: projector(warpmat.svd(a).U[..., 2:3]), [(2, 1, 0)], (4, 3)),
    Point("svd-rest", lambda a: projector(warpmat.svd(a).U[..., 3:]), [(2, 1, 0)], (4, 3)),
    Point("polar", lambda a: warpmat.polar(a).U, [(2, 1, 0), (0, 0, 0)]),
    Point("rotation", lambda a: warpmat.polar(a, rotation=True).U, [(2, 1, -1), (1, 0, 0)]),
    Point("failed-power", powered(0.5, check_errors=False), [(2, 1, -1)], hermitian=True),
]


@pytest.mark.parametrize("point", ROUGH, ids=lambda point: point.name)
def test_where_there_is_no_derivative_every_mode_gives_nan(point, modes, rng):
    a = with_values(rng, point.spectra, *point.shape, float, point.hermitian)
    parts = point.function, a, *rng.normal(size=(2, *a.shape)), rng.normal(size=point.function(a).shape)
    firsts, seconds = modes.derivatives(along(*parts, modes.put), len(a))
    assert np.isnan([*firsts, *seconds]).all()


@pytest.mark.parametrize(
    ("loss", "diagonal"),
    [
        (lambda a: warpmat.eigvalsh(a)[..., 0], [1, 1, 3]),
        (lambda a: warpmat.svdvals(a)[..., 0], [3, 3, 1]),
        (warpmat.svdvals, [2, 1, 0]),
        (powered(0.5, floor=0.25), [2, 1, 0.25]),
        (lambda a: warpmat.slogdet(a).logabsdet, [2, 1, 0]),
    ],
)
def test_a_kink_has_no_gradient_and_spares_the_other_matrices(loss, diagonal, modes):
    kinked, smooth = modes.gradient(loss, np.array([np.diag(diagonal), np.diag([1.0, 2, 3])]))
    assert np.isnan(kinked).all()
    assert np.isfinite(smooth).all()


ARBITRARY = [
    (lambda a, **check: warpmat.eigh(a[:3], **check)[1][0, 0].imag, complex, "phase"),
    (lambda a, **check: warpmat.svd(a, **check).U[1, 0].real, complex, "phase"),
    (lambda a, **check: warpmat.svd(a, **check).U[0, 4], float, "complete the basis"),
    (lambda a, **check: warpmat.svd(a.mT, **check).Vh[4, 0], float, "complete the basis"),
    (lambda a, **check: warpmat.qr(a, mode="complete", **check).Q[0, 4], float, "complete the basis"),
]


@pytest.mark.parametrize(("loss", "dtype", "cause"), ARBITRARY)
def test_a_loss_of_what_is_arbitrary_is_refused(loss, dtype, cause, device, rng):
    import torch

    a = torch.tensor(noise(rng, (5, 3), dtype), device=device, requires_grad=True)
    with pytest.raises(RuntimeError, match=cause):
        loss(a).backward()
    assert torch.autograd.grad(loss(a, check_errors=False), a)[0].isnan().any()


@pytest.mark.parametrize(("loss", "dtype", "_"), ARBITRARY)
def test_under_a_transform_its_gradient_is_nan(loss, dtype, _, modes, rng):
    assert np.isnan(modes.gradient(loss, noise(rng, (5, 3), dtype))).any()


@pytest.mark.parametrize(
    "call",
    [
        lambda a, p: warpmat.power(a, p),
        lambda a, p: warpmat.power(a, 2, floor=p),
        lambda a, p: warpmat.pinv(a, rtol=p),
        lambda a, p: warpmat.lstsq(a, a, p).solution,
    ],
)
def test_an_option_that_needs_a_gradient_is_refused(call, modes):
    a, half = modes.put(4 * np.eye(2)), np.array(0.5)
    assert (call(a, modes.put(half)) == call(a, 0.5)).all()
    with pytest.raises(TypeError, match="Pass a Python number"):
        modes.gradient(partial(call, a), half)
