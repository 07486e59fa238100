"""Exported functions: their values on the host and on a GPU, and what a CUDA compiler makes of them."""

import ctypes
import functools
import re
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from compilers import for_gpu, for_host
from exported_calls import outputs_of, run_on_gpu, run_on_host, source_of

import warpmat

PYTHON = Path(__file__).parent.parent
COUNT = 200

both_types = pytest.mark.parametrize("dtype", ["float32", "float64"])


@pytest.fixture
def run(device, tmp_path):
    return run_on_gpu if device == "cuda" else partial(run_on_host, tmp_path)


def wide(x):
    """Its range holds any product of two doubles."""
    return x.astype(np.longdouble)


def norm(x):
    return abs(wide(x)).sum(-2).max(-1)


def assert_small(residual, scale, dtype):
    """LAPACK's ratio is below 30."""
    assert (norm(residual) <= 30 * residual.shape[-2] * scale * np.finfo(dtype).eps / 2).all()


def dominant(rng, n):
    """Well conditioned, and in need of pivoting."""
    return rng.uniform(-1, 1, (COUNT, n, n)) + 2 * n * np.eye(n)[rng.random((COUNT, n)).argsort()]


def definite(rng, n):
    a = dominant(rng, n)
    return a @ a.mT


def exponents(rng, dtype, *shape, share=1.0):
    """A third are 0. The others reach that share of the type's range."""
    reach = int(share * (np.finfo(dtype).maxexp - 10))
    return rng.integers(-reach, reach, (COUNT, *shape)) * (np.arange(COUNT) % 3 > 0)[:, None, None]


def assert_failed(results, statuses, expected):
    assert statuses.tolist() == expected
    for result in results:
        assert np.isnan(result[statuses != 0]).all()
        assert np.isfinite(result[statuses == 0]).all()


def solve_and_invert(a, b):
    return warpmat.solve(a, b), warpmat.inv(a)


@both_types
@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_general_matrices_meet_the_bounds_at_any_scale(run, rng, n, dtype):
    u, v = np.linalg.qr(rng.standard_normal((2, COUNT, n, n))).Q
    a = u * np.geomspace(1, np.finfo(dtype).eps ** 0.5, n) @ v
    scales = exponents(rng, dtype, 1, 1, share=0.75)
    a, b = (
        np.ldexp(a, scales).astype(dtype),
        np.ldexp(rng.standard_normal((COUNT, n, 2)), scales).astype(dtype),
    )
    x, y, statuses, _ = run(solve_and_invert, a, b)
    assert not statuses.any()
    assert_small(wide(a) @ x - b, norm(a) * norm(x), dtype)
    assert_small(wide(y) @ a - np.eye(n), norm(a) * norm(y), dtype)


@pytest.mark.parametrize(("n", "dtype"), [(6, "float32"), (6, "float64"), (8, "float32")])
def test_graded_rows_and_columns_cost_no_digits(run, rng, n, dtype):
    a, b = dominant(rng, n).astype(dtype), rng.uniform(1, 2, (COUNT, n, 1)).astype(dtype)
    # Graded rows lie so far apart that a plain multiplier would underflow. They make any row the pivot's.
    rows, columns = (
        np.sign(exponents(rng, dtype, n, 1)) * (np.finfo(dtype).maxexp - 27),
        exponents(rng, dtype, 1, n),
    )
    rows[::2], columns[1::2] = 0, 0
    a[1::2] = np.triu(a[1::2], 1) / (4 * n) + np.eye(n) + np.tril(np.ones(n), -1) / 2
    graded, inverse = np.ldexp(a, rows + columns), np.linalg.inv(a.astype(float))
    tolerance = 30 * n * np.finfo(dtype).eps

    x, statuses, _ = run(warpmat.solve, graded, np.ldexp(b, rows))
    assert not statuses.any()
    assert (norm(np.ldexp(x, columns.mT) - inverse @ b) < tolerance * norm(inverse @ b)).all()
    y, statuses, _ = run(warpmat.inv, graded)
    assert not statuses.any()
    assert (norm(np.ldexp(y, columns.mT + rows.mT) - inverse) < tolerance * norm(inverse)).all()
    sign, log, _, _ = run(warpmat.slogdet, graded)
    expected = np.linalg.slogdet(a.astype(float))
    assert (sign == expected.sign).all()
    expected = expected.logabsdet + np.log(2) * (rows.sum((1, 2)) + columns.sum((1, 2)))
    assert (abs(log - expected) < tolerance + 2 * np.finfo(dtype).eps * abs(expected)).all()


@both_types
def test_the_ends_of_the_range_are_solved(run, dtype):
    least, most = np.finfo(dtype).smallest_subnormal, 2.0 ** (np.finfo(dtype).maxexp - 1)
    small = 2.0 ** -round(0.38 * np.finfo(dtype).maxexp)
    systems = [
        ([[least, 2 * least], [3 * least, 4 * least]], [5 * least, 11 * least], [1, 2]),
        ([[most, most], [most, -most]], [most, -most], [0, 1]),
        ([[1, 1], [1, -1]], [most, -most], [0, most]),
        (
            [[2.0**-40, 2.0**-39], [3 * 2.0**-40, 2.0**-38]],
            [5 * least, 11 * least],
            [2.0**40 * least, 2.0**41 * least],
        ),
        ([[most, most], [small, 2 * small]], [0, -small], [1, -1]),
        ([[0, 2], [4, 1]], [0, 0], [0, 0]),
    ]
    a, b, expected = (np.array(each, dtype) for each in zip(*systems, strict=True))
    x, statuses, _ = run(warpmat.solve, a, b[..., None])
    assert not statuses.any()
    np.testing.assert_allclose(x[..., 0], expected, rtol=30 * np.finfo(dtype).eps)


@both_types
@pytest.mark.parametrize("n", [3, 6])
def test_general_matrices_fail_with_a_status_and_nan(run, rng, n, dtype):
    a, b = dominant(rng, n)[: n + 2 * n * n + 3].astype(dtype), np.ones((n + 2 * n * n + 3, n, 1), dtype)
    for k in range(n):
        a[k, :, k] = 0
    for place, bad in enumerate([np.nan] * n * n + [-np.inf] * n * n):
        a[n + place].flat[place % (n * n)] = bad
    a[-3, 0] = a[-3, 1]
    a[-2] = np.eye(n) * np.finfo(dtype).smallest_subnormal
    expected = [*range(1, n + 1), *[-1] * 2 * n * n, n, -1, 0]
    for function, inputs in ((warpmat.solve, (a, b)), (warpmat.inv, (a,))):
        *results, statuses, _ = run(function, *inputs)
        assert_failed(results, statuses, expected)
    det, statuses, _ = run(warpmat.det, a)
    assert not statuses.any()
    expected = [*[0] * n, *[np.nan] * 2 * n * n, 0, 0, np.linalg.det(a[-1].astype(float))]
    np.testing.assert_allclose(det, expected, rtol=30 * np.finfo(dtype).eps)


@both_types
def test_a_determinant_needs_no_partial_product_to_fit(run, rng, dtype):
    a, columns = dominant(rng, 6).astype(dtype), exponents(rng, dtype, 1, 1) * np.repeat([1, -1], 3)
    # No pivot of these is extreme, and yet three of them underflow.
    columns[::3] = np.repeat([-0.4, 0.35], 3) * np.finfo(dtype).maxexp
    det, _, _ = run(warpmat.det, np.ldexp(a, columns))
    expected = np.ldexp(np.linalg.det(a.astype(float)), columns.sum((1, 2)))
    np.testing.assert_allclose(det, expected, rtol=30 * np.finfo(dtype).eps)


@both_types
@pytest.mark.parametrize(("n", "k"), [(1, 1), (3, 3), (6, 1)])
def test_definite_matrices_meet_the_bounds_and_fail_by_their_pivot(run, rng, n, k, dtype):
    scales = exponents(rng, dtype, 1, 1, share=0.9)
    a, b = (np.ldexp(x, scales).astype(dtype) for x in (definite(rng, n), rng.standard_normal((COUNT, n, k))))
    lower = np.where(np.tri(n, dtype=bool), a, np.nan)
    lower[range(n), range(n), range(n)] *= -1
    lower[n, -1, -1] = np.inf
    good = slice(n + 1, None)
    results = []
    for function, *inputs in (
        (warpmat.cholesky, lower),
        (warpmat.inv_spd, lower),
        (warpmat.solve_spd, lower, b),
    ):
        result, statuses, _ = run(function, *inputs)
        assert_failed([result], statuses, [*range(1, n + 1), -1, *[0] * (COUNT - n - 1)])
        results.append(wide(result[good]))
    (factor, y, x), a, b = results, a[good], b[good]
    assert (factor == np.tril(factor)).all()
    assert_small(factor @ factor.mT - a, norm(a), dtype)
    assert_small(y @ a - np.eye(n), norm(a) * norm(y), dtype)
    assert_small(a @ x - b, norm(a) * norm(x), dtype)


@both_types
def test_triangles_are_solved_at_any_scale_and_fail_by_their_diagonal(run, rng, dtype):
    a = np.triu(rng.uniform(-1, 1, (COUNT, 4, 4))) + 4 * np.eye(4)
    scales = exponents(rng, dtype, 1, 1)
    scales[-1] = np.finfo(dtype).minexp - 12
    a, b = (np.ldexp(x, scales).astype(dtype) for x in (a, rng.standard_normal((COUNT, 4, 2))))
    a[0, 2, 2], a[1, 0, 3], a[2, 1, 1], b[3, 0, 1] = 0, np.nan, np.inf, np.inf
    x, statuses, _ = run(partial(warpmat.solve_triangular, upper=True), a, b)
    assert_failed([x], statuses, [3, -1, -1, -1, *[0] * (COUNT - 4)])
    assert_small(wide(a[4:]) @ x[4:] - b[4:], norm(a[4:]) * norm(x[4:]), dtype)
    y, statuses, _ = run(partial(warpmat.inv_triangular, upper=True), a)
    assert_failed([y], statuses, [3, -1, -1, *[0] * (COUNT - 4), -1])
    assert_small(wide(y[3:-1]) @ a[3:-1] - np.eye(4), norm(a[3:-1]) * norm(y[3:-1]), dtype)


def of_a_factor(a, b, packed, upper):
    factor = warpmat.cholesky(packed[..., 0, :], upper=upper, packed=True)
    return factor, warpmat.cholesky(a, upper=upper), warpmat.cholesky_solve(b, a, upper)


def of_a_triangle(a, b, packed, upper):
    return (
        warpmat.inv_triangular(a, upper=upper, unitriangular=True),
        warpmat.solve_triangular(a, b.mT, upper=upper, left=False),
        warpmat.solve_triangular(packed[..., 0, :], b, upper=upper, unitriangular=True, packed=True),
    )


def of_a_spectrum(a, b, packed, upper):
    info = warpmat.inv_ex(a * np.inf).info
    return *warpmat.eigh(a, upper=upper), *warpmat.polar(-a, rotation=upper), info


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("function", [of_a_factor, of_a_triangle, of_a_spectrum])
def test_the_options_mean_what_they_do_in_the_plain_functions(run, rng, function, upper):
    a, b = rng.uniform(-1, 1, (COUNT, 3, 3)) + np.diag([4, 9, 14]), rng.standard_normal((COUNT, 3, 2))
    inputs, function = (a, b, warpmat.pack(definite(rng, 3))[:, None]), partial(function, upper=upper)
    *results, statuses, _ = run(function, *inputs)
    assert not statuses.any()
    for result, expected in zip(results, function(*inputs), strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-13, rtol=0, strict=True)


def spectra(rng, n, dtype):
    """At any scale: dense, of rank one, diagonal with repeats, and zero. The last two are not finite."""
    a = rng.standard_normal((COUNT, n, n))
    a[::4] = a[::4, :, :1] * a[::4, :1]
    a[1::8] = np.round(a[1::8]) * np.eye(n)
    a[2], a[-2, -1, 0], a[-1, 0, 0] = 0, np.nan, np.inf
    return np.ldexp(a, exponents(rng, dtype, 1, 1, share=0.85)).astype(dtype)


def decomposed(run, function, a):
    *results, statuses, _ = run(function, a)
    assert_failed(results, statuses, [0] * (COUNT - 2) + [-1, -1])
    return [wide(x[:-2]) for x in (a, *results)]


@both_types
@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_decompositions_meet_the_bounds_at_any_rank_and_scale(run, rng, n, dtype):
    given = spectra(rng, n, dtype)
    a, u, s, vh = decomposed(run, warpmat.svd, given)
    assert_small(u * s[:, None] @ vh - a, norm(a), dtype)
    assert (np.diff(s, append=0) <= 0).all()

    a, r, p = decomposed(run, partial(warpmat.polar, rotation=True), given)
    assert_small(r @ p - a, norm(a), dtype)
    assert (p == p.mT).all()
    assert (np.linalg.det(r.astype(float)) > 0).all()
    # The nearest rotation gives up only the smallest value.
    assert (np.trace(p, axis1=1, axis2=2) >= (s.sum(-1) - 2 * s[:, -1]) - 1e-5 * s[:, 0]).all()

    a, w, v = decomposed(run, warpmat.eigh, given)
    a = np.tril(a) + np.tril(a, -1).mT
    assert_small(v * w[:, None] @ v.mT - a, norm(a), dtype)
    assert (np.diff(w) >= 0).all()
    for basis in (u, vh, r, v):
        assert_small(basis.mT @ basis - np.eye(n), 1, dtype)


def test_the_small_values_of_graded_matrices_keep_their_digits(run, rng):
    falling, beside = 2.0 ** (-5 * np.arange(4)), np.eye(4, k=-1) * rng.uniform(0.2, 0.4, (COUNT, 4, 4))
    a = (falling[:, None] * (np.eye(4) + beside + beside.mT) * falling).astype("float32")
    a[::4, 1, 0] = a[::4, 0, 1] = 0
    expected, tolerance = np.linalg.eigvalsh(a.astype(float)), 500 * np.finfo("float32").eps
    w, _, _ = run(warpmat.eigvalsh, np.concatenate([a, a[:, ::-1, ::-1]]))
    np.testing.assert_allclose(w, np.concatenate([expected, expected]), rtol=tolerance)
    assert (w[:COUNT] == w[COUNT:]).all(), "a block that rises is turned over"
    a = (dominant(rng, 4) * falling**2).astype("float32")
    s, _, _ = run(warpmat.svdvals, a)
    np.testing.assert_allclose(s, np.linalg.svdvals(a.astype(float)), rtol=tolerance)


def elementwise(x, y):
    xp = x.__array_namespace__()
    unary = xp.abs, xp.atan, xp.ceil, xp.cos, xp.exp, xp.expm1, xp.floor, xp.log, xp.log1p, xp.round, xp.sin
    binary = xp.add, xp.atan2, xp.divide, xp.maximum, xp.minimum, xp.multiply, xp.pow, xp.subtract
    parts = [each(x) for each in (*unary, xp.sqrt, xp.tanh)] + [each(x, y) for each in binary]
    return xp.concat([*parts, xp.where((x <= y) & (x != 0), -x, 0.1), x * np.inf], axis=-1)


@both_types
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_elementwise_functions_agree_with_numpy(run, rng, dtype):
    special = [0, 1, -1, 2.5, np.inf, -np.inf, np.nan, np.finfo(dtype).smallest_subnormal]
    pairs = np.concatenate(
        [rng.uniform(-3, 3, (2, COUNT)), np.reshape(np.meshgrid(special, special), (2, -1))], 1
    )
    x, y = pairs[..., None, None].astype(dtype)
    result, _, _ = run(elementwise, x, y)
    np.testing.assert_allclose(result, elementwise(x, y), rtol=32 * np.finfo(dtype).eps)


@warpmat.fuse(check_errors=False)
def kalman(f, p, x, z, h):
    x, p = f @ x, f @ p @ f.mT + 0.1 * f.__array_namespace__().eye(4, dtype=f.dtype)
    g = p @ h.mT
    k = warpmat.solve_spd(h @ g, g.mT).mT
    return p - k @ g.mT, x + k @ (z - h @ x), warpmat.inv(f[..., ::-1, :]).diagonal(0, -2, -1).sum(-1)


def test_a_fused_chain_names_its_first_failed_step(run, rng):
    h = np.eye(2, 4) + rng.uniform(-0.2, 0.2, (COUNT, 2, 4))
    inputs = [
        dominant(rng, 4) / 8,
        definite(rng, 4) / 64,
        rng.random((COUNT, 4, 1)),
        rng.random((COUNT, 2, 1)),
        h,
    ]
    inputs[0][1:3, :, 2], h[2:4, 1] = 0, 0
    *results, statuses, steps = run(kalman, *inputs)
    assert (statuses.tolist(), steps.tolist()) == (
        [0, 3, 2, 2] + [0] * (COUNT - 4),
        [-1, 1, 0, 0] + [-1] * (COUNT - 4),
    )
    for result, expected in zip(results, kalman(*inputs), strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("function", "dtype", "shapes"),
    [
        *[(warpmat.solve, dtype, [(6, 6), (6, 1)]) for dtype in ("float32", "float64")],
        *[(elementwise, dtype, [(1, 1), (1, 1)]) for dtype in ("float32", "float64")],
        *[(function, "float32", [(8, 8)]) for function in (warpmat.inv, warpmat.slogdet)],
        *[(function, "float64", [(4, 4)]) for function in (warpmat.svd, warpmat.eigh, warpmat.polar)],
        (warpmat.svd, "float32", [(3, 3)]),
        (warpmat.solve, "float32", [(7, 7), (7, 7)]),
        (warpmat.inv, "float64", [(6, 6)]),
        (warpmat.solve_spd, "float64", [(8, 8), (8, 1)]),
        (kalman, "float32", [(4, 4), (4, 4), (4, 1), (2, 1), (2, 4)]),
    ],
)
def test_nvrtc_inlines_it_with_no_stack_whatever_the_flags(function, dtype, shapes):
    inputs = [np.ones((1, *shape), dtype) for shape in shapes]
    source = source_of(function, inputs, outputs_of(function, inputs))
    ptx, log = for_gpu(source)
    assert_inlined(ptx, log)
    assert for_gpu(source, "--use_fast_math", "-std=c++14")[0] == ptx


def assert_inlined(ptx, log):
    assert re.findall(r"(\d+) bytes stack frame", log) == ["0"]
    assert "warning" not in log
    assert not re.search(r"\bcall\b|\.func|\.local|\.shared|\.sync", ptx)


def test_headers_share_a_file_and_results_overlap_inputs(tmp_path):
    headers = [warpmat.export(warpmat.inv, np.eye(2, dtype=dtype), name="w") for dtype in ("f", "d", "f")]
    source = "".join(headers) + 'extern "C" int both(float* a, double* b) { return w(a, a) + w(b, b); }'
    a, b = (np.array([[0, 2], [4, 1]], dtype) for dtype in "fd")
    assert for_host(source, tmp_path, "-O2").both(*(ctypes.c_void_p(x.ctypes.data) for x in (a, b))) == 0
    assert a.tolist() == b.tolist() == [[-0.125, 0.25], [0.5, 0]]


@pytest.mark.parametrize("path", ["a\n#error b.py", "*/ é\r#error ??/", "c:\\users\\"])
def test_a_files_name_stays_in_its_comment(path, tmp_path):
    function = eval(compile("lambda a: inv(a)", path, "eval"), {"inv": warpmat.inv})
    y, _, _ = run_on_host(tmp_path, function, np.full((1, 1, 1), 4.0))
    assert y.item() == 0.25
    assert re.search(
        r"^//   0: `inverse` at .*, line 1\.$", warpmat.export(function, y, name="f"), re.MULTILINE
    )


def test_a_decorator_round_a_fused_function_counts(tmp_path):
    fused = warpmat.fuse(lambda a: a + 1)
    doubled = functools.wraps(fused)(lambda a: 2 * fused(a))
    assert run_on_host(tmp_path, doubled, np.ones((1, 1, 1)))[0].item() == 4


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["", "6solve", "a b", "a::b", "f(){} int g", "a\n", "é"], "not an identifier"),
        (["int", "class", "xor", "co_await", "while"], "keyword"),
        (["main", "threadIdx", "_Solve", "a__b", "warpmat_v1"], "reserved"),
    ],
)
def test_a_bad_name_is_refused(names, cause):
    for name in names:
        with pytest.raises(ValueError, match=cause):
            warpmat.export(warpmat.inv, np.eye(2), name=name)


CAPTURED = np.eye(2)


@pytest.mark.parametrize(
    ("function", "argument", "cause"),
    [
        (warpmat.inv, np.eye(9, dtype="float32"), "`inverse` has n = 9, and the limit is 8"),
        (warpmat.inv, np.eye(7), r"does not fit one thread \(it keeps \d+ registers"),
        (warpmat.svd, np.eye(5), "`svd` has n = 5, and the limit is 4"),
        (warpmat.svd, np.eye(3, 2), "not square"),
        (warpmat.qr, np.eye(3), "`qr`.* no form for one thread"),
        (lambda a: a + 1, np.eye(100), "a matrix of 100 by 100"),
        (
            lambda a: functools.reduce(lambda a, _: warpmat.inv(a), range(40), a),
            np.eye(5),
            "50000 operations",
        ),
        (warpmat.inv, np.eye(2, dtype=complex), "complex128"),
        (lambda a: a @ CAPTURED, np.eye(2), "not among its arguments"),
        (lambda a: (a, 1.0), np.eye(2), "must return arrays"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_its_cause(function, argument, cause):
    with pytest.raises(ValueError, match=cause):
        warpmat.export(function, argument, name="f")


def test_arguments_of_the_wrong_kind_are_refused():
    with pytest.raises(TypeError, match="no argument is an array"):
        warpmat.export(warpmat.inv, (2, 2), name="f")
    with pytest.raises(TypeError, match="must be a string"):
        warpmat.export(warpmat.inv, np.eye(2), name=None)


def test_the_kernels_of_the_page_the_example_and_the_benchmark_compile():
    page, benchmark = {}, runpy.run_path(PYTHON / "benchmarks/exported.py")
    exec(
        re.search("```python\n(.*?)```", (PYTHON.parent / "docs/device-functions.md").read_text(), re.S)[1],
        page,
    )
    sources = [page["source"], runpy.run_path(PYTHON / "examples/snow.py")["source"]()]
    sources += [
        benchmark["source"](own, case, "float32") for own in (True, False) for case in benchmark["CASES"]
    ]
    for source in sources:
        assert_inlined(*for_gpu(source))


def test_the_example_and_the_benchmark_check_themselves(cuda):
    runpy.run_path(PYTHON / "examples/snow.py")["main"](1000)
    assert (
        runpy.run_path(PYTHON / "benchmarks/exported.py")["compare"]("row-major", "float32", 2000)["ratio"]
        > 0
    )
