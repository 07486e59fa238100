"""`warpmat.numpy` beside `numpy.linalg`, and under the tests that NumPy installs."""

import doctest
import inspect
import json
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy
import pytest
from conftest import arrays_of

import warpmat
import warpmat.numpy as ours
from warpmat.numpy import _choice

stock = numpy.linalg

COUNT = 6000
NORMS = (None, "fro", "nuc", 1, -1, 2, -2, numpy.inf, -numpy.inf)


def definite(a):
    return a @ a.conj().mT + numpy.eye(a.shape[-1], dtype=a.dtype)


def indefinite(a):
    """Its triangles differ, and each gives a well-conditioned matrix."""
    return a * (1 - 2 * (numpy.arange(a.shape[-1]) % 2)).astype(a.dtype)


def deficient(a):
    return numpy.concatenate([a[..., 1:2], a[..., 1:]], -1)


# A function, what makes its arguments from a well-conditioned batch, and its keywords.
CALLS = [
    ("inv", lambda a: [a], {}),
    ("solve", lambda a: [a, a[..., :2] + 1], {}),
    ("solve", lambda a: [a, a[0, 0]], {}),
    ("solve", lambda a: [a[:, None], a[:2].astype(numpy.result_type(a, "d"))], {}),
    ("det", lambda a: [a], {}),
    ("slogdet", lambda a: [indefinite(a)], {}),
    ("cholesky", lambda a: [numpy.tril(definite(a))], {}),
    ("cholesky", lambda a: [numpy.triu(definite(a))], {"upper": True}),
    # A reflection takes its sign from the diagonal, which must not be a rounding error.
    *[("qr", lambda a: [indefinite(a)[..., :2]], {"mode": mode}) for mode in ("reduced", "complete", "r")],
    *[(name, lambda a: [a], {"UPLO": side}) for name in ("eigh", "eigvalsh") for side in "Lu"],
    *[("svd", lambda a: [a[..., 1:]], {"full_matrices": full}) for full in (True, False)],
    *[("svd", lambda a: [indefinite(a)], {"hermitian": True, "compute_uv": uv}) for uv in (True, False)],
    ("svd", lambda a: [a], {"compute_uv": False}),
    ("svdvals", lambda a: [a[..., 1:, :]], {}),
    ("pinv", lambda a: [a[..., 1:]], {}),
    ("pinv", lambda a: [deficient(a)], {"rtol": 1e-4}),
    ("pinv", lambda a: [deficient(a), numpy.resize([1e-4, 2], len(a))], {}),
    ("pinv", lambda a: [indefinite(a)], {"hermitian": True}),
    ("matrix_rank", lambda a: [deficient(a)], {}),
    ("matrix_rank", lambda a: [a, numpy.resize([1e-4, 1e4], len(a))], {}),
    ("matrix_rank", lambda a: [indefinite(a)], {"hermitian": True, "rtol": 1e-4}),
    *[("cond", lambda a: [a], {"p": p}) for p in NORMS],
    *[("matrix_norm", lambda a: [a], {"ord": order, "keepdims": True}) for order in ("nuc", 2, -2)],
    ("norm", lambda a: [a.transpose(1, 0, 2)], {"ord": 2, "axis": (-1, 0), "keepdims": True}),
    ("norm", lambda a: [a], {"ord": "nuc", "axis": (1, 2)}),
    *[("matrix_power", lambda a: [a], {"n": n}) for n in (-3, -1)],
]
PRODUCTS = [
    ("matmul", lambda a: [a, a[0]], {}),
    *[("matrix_power", lambda a: [a], {"n": n}) for n in (2, 5, 6)],
]


def each(calls):
    names = ["-".join([name, *map(str, keywords.values())]) for name, _, keywords in calls]
    return pytest.mark.parametrize(("name", "make", "keywords"), calls, ids=names)


@pytest.fixture(params=["numpy-cpu", "cupy-cuda"])
def xp(request):
    return arrays_of(request.param)


def batch(rng, dtype, count=COUNT, n=3):
    a = rng.uniform(-3, 3, (count, n, n)) + 6 * n * numpy.eye(n)
    return (a + 1j * rng.uniform(-1, 1, a.shape) if numpy.dtype(dtype).kind == "c" else a).astype(dtype)


def unique(result):
    """In place of vectors, whose signs are free, their products."""
    if hasattr(result, "eigenvectors"):
        w, v = result
        return w, v * w[..., None, :] @ v.conj().mT
    if hasattr(result, "Vh"):
        u, s, vh = result
        return s, u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :], u.conj().mT @ u
    return result if isinstance(result, tuple) else [result]


def compare(xp, name, arguments, keywords):
    """Gives the plans of our call, which must match NumPy's and leave its arguments alone."""
    expected, given, results = getattr(stock, name)(*arguments, **keywords), list(map(xp.put, arguments)), []
    plans = warpmat.explain(lambda: results.append(getattr(ours, name)(*given, **keywords)))
    (result,) = results
    is_tuple = isinstance(expected, tuple)
    assert not is_tuple or type(result) is type(expected)
    parts = list(result) if is_tuple else [result]
    for part, wanted in zip(parts, expected if is_tuple else [expected], strict=True):
        assert type(part) is (type(wanted) if xp.name == "numpy-cpu" else type(given[0]))
        assert (part.dtype, part.shape) == (wanted.dtype, wanted.shape)
    parts = list(map(xp.get, parts))
    found = getattr(type(expected), "_make", tuple)(parts) if is_tuple else parts[0]
    for part, wanted in zip(unique(found), unique(expected), strict=True):
        bound = 30 * arguments[0].shape[-1] * numpy.finfo(part.dtype).eps if part.dtype.kind in "fc" else 0
        largest = abs(wanted[numpy.isfinite(wanted)]).max(initial=0)
        numpy.testing.assert_allclose(part, wanted, rtol=0, atol=bound * largest)
    for before, after in zip(arguments, given, strict=True):
        numpy.testing.assert_array_equal(xp.get(after), before)
    return plans


def test_it_has_every_name_and_signature():
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [
            (p.name, p.kind, "..." if (function.__name__, p.name) == ("pinv", "rtol") else p.default)
            for p in parameters
        ]

    assert sorted(ours.__all__) == sorted(stock.__all__)
    assert ours.LinAlgError is stock.LinAlgError
    for name in set(ours.__all__) - {"LinAlgError"}:
        assert described(getattr(ours, name)) == described(getattr(stock, name))
        assert pickle.loads(pickle.dumps(getattr(ours, name))) is getattr(ours, name)


def test_the_docstring():
    assert doctest.testmod(ours) == (0, 2)


@pytest.mark.parametrize("dtype", ["float32", ">f8", "complex64", "complex128", "int16"])
@each(CALLS)
def test_batches_reach_the_kernels_and_match(name, make, keywords, dtype, xp, rng):
    dtype = dtype if xp.name == "numpy-cpu" else numpy.dtype(dtype).newbyteorder("=")
    is_left = (name, numpy.dtype(dtype).kind, xp.name) == ("solve", "c", "numpy-cpu")
    assert ("route:" not in compare(xp, name, make(batch(rng, dtype)), keywords)) == is_left


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "int64"])
@each(PRODUCTS)
def test_products_match_and_keep_integers(name, make, keywords, dtype, xp, rng):
    assert ("route:" in compare(xp, name, make(batch(rng, dtype)), keywords)) == (dtype != "int64")


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@each(CALLS + PRODUCTS)
def test_large_matrices_go_to_their_own_library(name, make, keywords, dtype, xp, rng):
    assert "route:" not in compare(xp, name, make(batch(rng, dtype, 2, 140) / 840), keywords)


@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "eigh", "svd", "matrix_rank", "cond", "norm"])
@pytest.mark.parametrize("shape", [(3, 3), (0, 3, 3), (COUNT, 1, 1)])
def test_single_empty_and_scalar_matrices(name, shape, xp, rng):
    compare(xp, name, [rng.uniform(1, 2, shape) + 9 * numpy.eye(shape[-1])], {})


def test_single_precision_is_computed_in_double_on_the_cpu(rng):
    a = rng.normal(size=(COUNT, 4, 4)).astype(numpy.float32)
    assert "route:" in warpmat.explain(ours.inv, a)
    numpy.testing.assert_array_max_ulp(ours.inv(a), stock.inv(a), 1)


def spoiled(value):
    def make(a):
        a[7] = value
        return [a]

    return make


@each(
    [
        ("inv", spoiled(0), {}),
        ("inv", lambda a: [a[..., 1:]], {}),
        ("inv", lambda a: [a[0, 0]], {}),
        ("inv", lambda a: [a.astype(numpy.float16)], {}),
        ("solve", lambda a: [*spoiled(1)(a), a], {}),
        ("solve", lambda a: [a, a[:, 1:]], {}),
        ("solve", lambda a: [a, a[:5]], {}),
        ("solve", lambda a: [a, a[..., 0]], {}),
        ("cholesky", spoiled(-1), {}),
        ("svd", spoiled(numpy.nan), {}),
        ("qr", lambda a: [a], {"mode": "thin"}),
        ("eigh", lambda a: [a], {"UPLO": "X"}),
        ("pinv", lambda a: [a], {"rcond": 0.1, "rtol": 0.1}),
        ("matrix_rank", lambda a: [a], {"tol": 0.1, "rtol": 0.1}),
        ("cond", lambda a: [a[..., 1:]], {"p": 1}),
        ("norm", lambda a: [a], {"ord": 2, "axis": (1, -2)}),
        ("norm", lambda a: [a], {"ord": 2, "axis": (1, 3)}),
        ("matrix_power", lambda a: [a], {"n": 1.5}),
        ("matrix_power", spoiled(0), {"n": -2}),
        ("matmul", lambda a: [a, a[:, 1:]], {}),
    ]
)
def test_errors_are_numpys_own(name, make, keywords, xp, rng):
    arguments = make(batch(rng, "d"))
    with pytest.raises((ValueError, TypeError)) as expected:
        getattr(stock, name)(*arguments, **keywords)
    with pytest.raises(expected.type) as found:
        getattr(ours, name)(*map(xp.put, arguments), **keywords)
    assert (found.type, str(found.value)) == (expected.type, str(expected.value))


@pytest.mark.parametrize("name", ["inv", "solve"])
def test_a_zero_pivot_that_only_numpy_finds_raises(name, xp, rng):
    singular = 1.0 * rng.integers(-3, 4, (COUNT, 5, 4)) @ rng.integers(-3, 4, (COUNT, 4, 5))
    only_numpy = (stock.slogdet(singular).sign == 0) & (warpmat.inv_ex(singular).info == 0)
    assert only_numpy.sum() >= 20
    a = batch(rng, "d", n=5)
    for a[7] in singular[only_numpy][:20]:
        with pytest.raises(stock.LinAlgError, match="Singular matrix"):
            getattr(ours, name)(*map(xp.put, [a, a[0]] if name == "solve" else [a]))


@each(
    [
        *[(name, spoiled(numpy.nan), {}) for name in ("inv", "det", "slogdet", "qr")],
        ("det", spoiled(numpy.diag([numpy.inf, 1, 1])), {}),
        ("slogdet", spoiled(0), {}),
        ("matrix_rank", spoiled(0), {}),
        ("pinv", spoiled(0), {}),
        ("cond", spoiled(numpy.nan), {"p": 1}),
        *[("cond", spoiled(0), {"p": p}) for p in (None, 1, -2, "fro")],
        ("qr", lambda a: [a], {"mode": "raw"}),
    ]
)
def test_what_numpy_accepts_gives_its_results(name, make, keywords, xp, rng):
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        compare(xp, name, make(batch(rng, "d")), keywords)


def test_lists_are_served_and_subclasses_are_kept(rng):
    class Tagged(numpy.ndarray):
        pass

    a = batch(rng, "d")
    assert "route:" in warpmat.explain(ours.inv, list(a))
    assert type(ours.inv(a.view(Tagged))) is Tagged


def test_a_cupy_operand_beside_numpys_is_refused(cuda, rng):
    a = batch(rng, "d")
    with pytest.raises(TypeError, match="CuPy"):
        ours.solve(a, arrays_of("cupy-cuda").put(a))


@pytest.mark.parametrize("always", [False, True])
def test_numpys_own_tests(always, tmp_path):
    """Their batches are too small for us to win, so they reach the kernels only with `--always`."""
    record = tmp_path / "record.json"
    options = ["-p", "numpy_plugin", f"--record={record}", *["--always"] * always]
    # NumPy's conftest.py needs Hypothesis, which these tests do not use.
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--noconftest",
        *options,
        "--pyargs",
        "numpy.linalg.tests",
    ]
    path = os.pathsep.join([str(Path(__file__).parent), str(Path(warpmat.__file__).parents[1])])
    result = subprocess.run(
        command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    found = json.loads(record.read_text())
    assert found["passed"] > 400
    if always:
        solves = {"inverse", "solve_with_rcond"}
        assert set(found["calls"]) == (_choice.RANGES.keys() - {"inv", "solve"}) | solves | {"qr_r"}
