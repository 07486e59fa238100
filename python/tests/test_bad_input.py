import numpy as np
import pytest
import torch
from cases import CASES
from conftest import arrays_of

import warpmat

EYE = np.eye(3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda put: warpmat.inv(put(np.ones((2, 2, 3)))),
            ValueError,
            "`a` must hold square matrices, not 2 by 3",
        ),
        (lambda put: warpmat.inv(put(np.ones(3))), ValueError, r"`a` of shape \[3\], with fewer than 2 axes"),
        (lambda put: warpmat.polar(put(EYE + 0j), rotation=True), TypeError, "f32 or f64, not"),
        (
            lambda put: warpmat.cholesky(put(np.eye(2, dtype="f2"))),
            TypeError,
            "`a` must hold f32 or f64 or c64 or c128, not",
        ),
        (
            lambda put: warpmat.solve(put(EYE), put(np.ones((4, 2)))),
            ValueError,
            "`b` must be 3 by 2, not 4 by 2",
        ),
        (
            lambda put: warpmat.matmul(put(np.ones((2, 3, 3))), put(np.ones((4, 3, 3)))),
            ValueError,
            r"`b` with the leading axes \[4\], beside \[2\]",
        ),
        (
            lambda put: warpmat.lu_solve(put(EYE), put(np.ones(3)), put(EYE)),
            TypeError,
            "`pivots` must hold i32",
        ),
        (lambda put: warpmat.qr(put(EYE), mode="raw"), ValueError, "`mode`"),
        (lambda put: warpmat.lstsq(put(EYE), put(EYE), driver="gelsd"), ValueError, "`driver`"),
        (lambda put: warpmat.svd(put(np.eye(1025))), ValueError, "`a` .* the limit is 1024"),
        (lambda put: warpmat.unpack(put(np.ones(4))), ValueError, "`source`"),
        (
            lambda put: warpmat.inv_mixed(put(np.ones(4)), warpmat.MixedSizes([3])),
            ValueError,
            r"`a` .* \(9,\)",
        ),
        (
            lambda put: warpmat.lu_solve(put(EYE), put(np.array([1, 9, 3], "i4")), put(EYE)),
            warpmat.LinAlgError,
            "1 of 1 matrices failed",
        ),
    ],
)
def test_the_operand_is_named(xp, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.put)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda put: warpmat.inv(put(np.eye(2, dtype=int))), "`a` must hold f32 or f64.*int64"),
        (lambda put: warpmat.solve(put(EYE + 0j), put(EYE)), "`b` must hold c128, not"),
        (lambda put: warpmat.solve(put(EYE), put(np.ones(3, "f4"))), "`b` must hold f64, not"),
        (lambda put: warpmat.solve(put(EYE), [1.0, 2.0, 3.0]), "`b` must be a .*, not <class 'list'>"),
    ],
)
@pytest.mark.parametrize("library", ["torch-cpu", "cupy-cuda", "jax-cpu"])
def test_only_numpys_operands_are_converted(library, call, message):
    with pytest.raises(TypeError, match=message):
        call(arrays_of(library).put)


@pytest.mark.parametrize(
    "value", [[["a"]], None, 1.0, "a", np.float64(1), np.array([["a"]]), np.eye(2, dtype="g")]
)
def test_what_is_no_array_of_floats(value):
    with pytest.raises(TypeError, match="`a`"):
        warpmat.inv(value)


@pytest.mark.parametrize("sizes", [[-1], [1.5], [[1]], [129]])
def test_bad_sizes(sizes):
    with pytest.raises(ValueError, match="`sizes`"):
        warpmat.MixedSizes(sizes)


def test_a_bad_out_is_left_as_it_was(writable):
    for values, error in ((np.ones((2, 3, 3)), ValueError), (np.ones((3, 3), "f4"), TypeError)):
        out = writable.put(values)
        with pytest.raises(error, match="`out`"):
            warpmat.inv(writable.put(EYE), out=out)
        assert (writable.get(out) == 1).all()


def test_read_only_arrays_are_inputs_only():
    frozen = 2 * EYE
    frozen.flags.writeable = False
    for a in (frozen, np.broadcast_to(2 * EYE, (4, 3, 3))):
        assert (warpmat.inv(a) == EYE / 2).all()
        with pytest.raises(ValueError, match="`out` is read-only"):
            warpmat.inv(a.copy(), out=a)
        assert (a == 2 * EYE).all()


def test_libraries_do_not_mix():
    with pytest.raises(TypeError, match=r"`b` must be a .*Tensor"):
        warpmat.solve(torch.eye(3, dtype=torch.float64), EYE)


def test_devices_do_not_mix(cuda):
    for first, second in (("cuda", "cpu"), ("cpu", "cuda")):
        with pytest.raises(ValueError, match=f"`b` must be on {first}.*, not on {second}"):
            warpmat.solve(torch.eye(3, device=first), torch.eye(3, device=second))


def test_jax_has_no_out():
    import jax

    with pytest.raises(TypeError, match="no `out`"):
        warpmat.inv(jax.numpy.eye(3), out=jax.numpy.eye(3))


def test_sizes_past_the_limits():
    with pytest.raises(ValueError, match="`a` has n = 9000, and the limit is 8192"):
        warpmat.det(np.broadcast_to(1.0, (9000, 9000)))
    with pytest.raises((MemoryError, ValueError)):
        warpmat.matmul(np.broadcast_to(1.0, (2**40, 1, 1, 1)), np.broadcast_to(1.0, (2**40, 1, 1)))


def test_random_shapes_never_panic(rng):
    refused = 0
    for case in CASES * 30:
        shapes = [rng.integers(0, 4, rng.integers(0, 5)) for _ in case.inputs]
        dtypes = rng.choice(["f8", "f4", "f2", "i4"], len(shapes), p=[0.7, 0.1, 0.1, 0.1])
        try:
            case(*(np.ones(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)))
        except (TypeError, ValueError):
            refused += 1
    assert 0 < refused < 30 * len(CASES)


@pytest.mark.parametrize("count", [1, 1024, 1025])
def test_a_check_is_the_same_however_long_the_status(xp, count):
    a = np.tile(2 * np.eye(3), (count, 1, 1))
    inverse, info = warpmat.inv_ex(xp.put(a), check_errors=True)
    np.testing.assert_array_equal(xp.get(info), np.zeros(count, "i4"), strict=True)
    singular = a.copy()
    singular[-1, 1, 1] = 0
    with pytest.raises(warpmat.LinAlgError, match=f"1 of {count} matrices failed.* {count - 1}\\b"):
        warpmat.inv(xp.put(singular))
    for found in (inverse, warpmat.inv(xp.put(a))):
        np.testing.assert_array_equal(xp.get(found), a / 4)
