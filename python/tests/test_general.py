"""The exponential, general eigenvalues, Hermitian functions and tridiagonal systems, where they are hard."""

from itertools import permutations

import numpy as np
import pytest
from scipy import linalg
from test_derivatives import assert_derivatives, modes, noise, symmetric  # noqa: F401

import warpmat

TYPES = [np.float32, np.float64, np.complex64, np.complex128]


def norm(a):
    return abs(a).sum(-2).max(-1)


def roundoff(dtype):
    return np.finfo(dtype).eps / 2


def draw(rng, shape, dtype):
    return noise(rng, shape, complex if np.dtype(dtype).kind == "c" else float)


def precise_exp(a):
    """In extended precision, by a series that is summed apart from the identity."""
    a = a.astype(np.clongdouble)
    squarings = int(np.log2(max(norm(a).max(), 1))) + 4
    x = term = a = a / np.longdouble(2) ** squarings
    for k in range(2, 16):
        x = x + (term := term @ a / k)
    for _ in range(squarings):
        x = 2 * x + x @ x
    return x + np.eye(a.shape[-1])


def markov(a):
    rates = abs(a) * (1 - np.eye(a.shape[-1]))
    return rates - rates.sum(-1)[..., None] * np.eye(a.shape[-1])


def graded(a, decades):
    scales = 10.0 ** np.linspace(0, decades, a.shape[-1])
    return a * scales[:, None] / scales


HARD_EXPONENTS = {
    "normal": lambda a: a,
    "nilpotent": lambda a: 1e3 * np.triu(a, 1),
    "huge corner": lambda a: np.triu(a) + 1e12 * np.eye(a.shape[-1], k=a.shape[-1] - 1),
    "stiff": lambda a: np.triu(a) - np.diag(np.geomspace(1, 1e6, a.shape[-1])),
    "markov": lambda a: 1e6 * markov(a) / norm(markov(a))[:, None, None],
    "graded": lambda a: graded(a, 12),
    "spinning": lambda a: 100 * (a - a.conj().mT),
    "growing": lambda a: a + 60 * np.eye(a.shape[-1]),
    "tiny": lambda a: 1e-20 * a,
}


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="the reference needs extended precision")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("kind", HARD_EXPONENTS)
def test_the_exponential_is_as_accurate_as_scipys(kind, dtype, xp, rng):
    for n in (2, 5, 19):
        a = HARD_EXPONENTS[kind](draw(rng, (12, n, n), dtype) / n**0.5).astype(dtype)
        exact = precise_exp(a)
        found = xp.get(warpmat.matrix_exp(xp.put(a))), linalg.expm(a), linalg.expm(a.astype(complex))
        ours, theirs, in_double = (max(norm(y - exact) / norm(exact)) for y in found)
        if np.isnan(theirs):  # SciPy's powers overflow in single precision.
            theirs = in_double * roundoff(dtype) / roundoff(float)
        assert ours <= max(10 * theirs, 30 * n * roundoff(dtype)), n


def test_an_exponential_that_overflows_fails_alone(xp):
    a = np.array([1, 1e300, -1e300, np.inf])[:, None, None] * np.array([[1.0, 0.5], [0.5, 1]])
    y = xp.get(warpmat.matrix_exp(xp.put(a), check_errors=False))
    np.testing.assert_allclose(y, [linalg.expm(a[0]), a[1] * np.nan, a[2] * 0, a[3] * np.nan])
    with pytest.raises(warpmat.LinAlgError, match="does not fit"):
        warpmat.matrix_exp(xp.put(a))


def check_eigenpairs(xp, a):
    w, v = (xp.get(x).astype(complex) for x in warpmat.eig(xp.put(a)))
    assert (norm(a @ v - v * w[:, None]) <= 30 * a.shape[-1] * roundoff(a.dtype) * norm(a)).all()
    np.testing.assert_allclose(np.linalg.norm(v, axis=-2), 1, 30 * roundoff(a.dtype))
    return w


@pytest.mark.parametrize("dtype", TYPES)
def test_every_permutation_and_small_integer_matrix_converges(dtype, xp, rng):
    for n in range(1, 7):
        w = check_eigenpairs(xp, np.eye(n, dtype=dtype)[list(permutations(range(n)))])
        np.testing.assert_allclose(abs(w), 1, 30 * n * roundoff(dtype))
        check_eigenpairs(xp, rng.integers(-1, 2, (2000, n, n)).astype(dtype))


@pytest.mark.parametrize("dtype", TYPES)
def test_balancing_keeps_the_values_of_graded_matrices_and_spoils_no_vector(dtype, xp, rng):
    spectrum, a = np.arange(1.0, 7), draw(rng, (50, 6, 6), dtype)
    basis = np.linalg.qr(a).Q
    w = check_eigenpairs(xp, (basis * spectrum @ basis.conj().mT).astype(dtype))
    values = xp.get(warpmat.eigvals(xp.put(graded(basis * spectrum @ basis.conj().mT, 10).astype(dtype))))
    for found in (w, values):
        np.testing.assert_allclose(np.sort(found.real), np.tile(spectrum, (50, 1)), 180 * roundoff(dtype))
    for below in (1e-3, 1e-8, 1e-20):
        check_eigenpairs(xp, (np.triu(a, 1) + below * np.tril(a)).astype(dtype))
        check_eigenpairs(xp, (np.triu(a) + below * np.eye(6, k=-5)).astype(dtype))


def test_the_values_of_a_triangle_are_its_diagonal(xp, rng):
    a = np.tril(rng.integers(1, 3, (9, 7, 7))).astype(float)
    for own in (a, a.mT):
        np.testing.assert_array_equal(np.sort(check_eigenpairs(xp, own)), np.sort(a.diagonal(0, 1, 2)))


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 1, 1), (2, 0, 0)])
def test_empty_eigenproblems(shape, writable):
    a = writable.put(np.ones(shape, np.float32))
    results = [warpmat.eigvals(a), *warpmat.eig(a), warpmat.hermitian_function(a, abs)]
    expected = [(shape[:-1], "F"), (shape[:-1], "F"), (shape, "F"), (shape, "f")]
    assert [(x.shape, x.dtype.char) for x in map(writable.get, results)] == expected


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_a_function_of_the_values_reads_one_triangle(upper, dtype, xp, rng):
    a = draw(rng, (2, 3, 5, 5), dtype)
    a = (a + a.conj().mT).astype(dtype)
    found = warpmat.hermitian_function(
        xp.put((np.triu if upper else np.tril)(a)), lambda w: w * w, upper=upper
    )
    assert xp.get(found).dtype == dtype
    assert (norm(xp.get(found) - a @ a) <= 150 * roundoff(dtype) * norm(a) ** 2).all()


def test_long_tridiagonal_systems_with_a_zero_diagonal(xp, rng):
    n = 8192
    lower, upper = np.ones((2, 3, n - 1))
    b = rng.integers(-9, 9, n).astype(float)
    x = xp.get(warpmat.solve_tridiagonal(*map(xp.put, (lower, np.zeros(n), upper, b))))
    np.testing.assert_array_equal(
        np.pad(x, [(0, 0), (1, 0)])[:, :-1] + np.pad(x, [(0, 0), (0, 1)])[:, 1:], [b] * 3
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: warpmat.eig(np.eye(65)), "64"),
        (lambda: warpmat.eigh(np.eye(3), np.diag([1.0, -1, 1])), "element 2"),
        (lambda: warpmat.log_spd(np.diag([1.0, 0])), "logarithm"),
        (lambda: warpmat.solve_tridiagonal(*np.ones((4, 3))), "lower"),
        (lambda: warpmat.hermitian_function(np.eye(2), np.sum), "shape and type"),
    ],
)
def test_a_refusal_names_its_cause(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()


def test_a_function_has_derivatives_in_what_it_reads_too(modes, rng):  # noqa: F811
    """f(A + t E) with f(w) = exp((1 + s) w) is the exponential of (1 + s) (A + t E)."""
    a, e, weights = np.array([np.eye(3), np.diag([2, 1, 1 + 1e-7])]), *rng.normal(size=(2, 2, 3, 3))
    a, e, weights = map(modes.put, (a, symmetric(e), weights))

    def ours(s, t):
        f = lambda w: np.e ** ((1 + s[:, None]) * w)  # noqa: E731
        return (warpmat.hermitian_function(a + t[:, None, None] * e, f) * weights).sum((1, 2))

    def reference(s, t):
        return (warpmat.matrix_exp((1 + s[:, None, None]) * (a + t[:, None, None] * e)) * weights).sum((1, 2))

    assert_derivatives(modes.derivatives(ours, 2), [each[0] for each in modes.derivatives(reference, 2)])


def test_a_functions_third_derivative_is_nan():
    import torch

    def loss(t):
        return warpmat.hermitian_function(t * torch.eye(2), torch.exp).sum()

    second = torch.func.grad(torch.func.grad(loss))
    assert second(torch.tensor(0.0)) == 2
    assert torch.func.grad(second)(torch.tensor(0.0)).isnan()


def test_eigenvalues_have_no_derivative_where_they_are_repeated(modes):  # noqa: F811
    basis = np.array([[2.0, 1], [1, 1]])
    a = np.array([np.eye(2), [[1, 1], [0, 1]], basis @ [[0.3, 1], [0, 0.3]] @ np.linalg.inv(basis), basis])
    for function in (warpmat.eigvals, lambda a: warpmat.eig(a).eigenvalues):
        gradient = modes.gradient(lambda a, function=function: function(a).real[..., 0], a)
        assert np.isnan(gradient).all((1, 2)).tolist() == [True, True, True, False]
    # Their sum has one, unless the matrix is defective.
    np.testing.assert_allclose(
        modes.gradient(lambda a: warpmat.eigvals(a).real, a[::3]), [np.eye(2)] * 2, atol=1e-14
    )
