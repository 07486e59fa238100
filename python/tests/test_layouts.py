import inspect

import numpy as np
import pytest
from cases import CASES, general

import warpmat
from warpmat._libraries import library_of


def scattered(xp, a, rng):
    """The same values, with the axes in any order, gaps, an offset and, where the library can, reversed."""
    order = rng.permutation(a.ndim)
    steps = rng.choice([1, 2] if xp.name.startswith("torch") else [1, 2, -1, -2], a.ndim)
    window = tuple(slice(1, None, step) if step > 0 else slice(-2, None, step) for step in steps.tolist())
    stored = np.zeros(
        [a.shape[axis] * abs(step) + 1 for axis, step in zip(order, steps, strict=True)], a.dtype
    )
    stored[window] = a.transpose(order)
    view, back = xp.put(stored)[window], np.argsort(order).tolist()
    return view.permute(back) if xp.name.startswith("torch") else view.transpose(back)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_any_strides_and_broadcasting(writable, case, rng):
    for _ in range(8):
        leading = rng.integers(1, 4, rng.integers(0, 4))
        own = [
            np.where(rng.random(len(leading)) < 0.7, leading, 1)[rng.integers(0, 2) :] for _ in case.inputs
        ]
        arrays = case.make(rng, [tuple(axes) for axes in own], int(rng.integers(1, 7)))
        inputs = [scattered(writable, a, rng) for a in arrays]
        case.check([writable.get(result) for result in case(*inputs)], arrays)
        if "out" in inspect.signature(case.function).parameters:
            out = scattered(writable, np.zeros_like(case.expected(arrays)[0]), rng)
            assert case(*inputs, out=out)[0] is out
            case.check([writable.get(out)], arrays)


def test_only_unevenly_spaced_matrices_are_copied(writable, rng, monkeypatch):
    a = writable.put(general(rng, (4, 6), 3))
    copied, library = [], library_of(a)
    dense = library.dense
    monkeypatch.setattr(library, "dense", lambda array, shape: copied.append(shape) or dense(array, shape))
    for view in (a, a[:, ::2], a[1:3], a[:, 2], a.swapaxes(-1, -2), a[..., ::2, ::2]):
        warpmat.inv_ex(view)
    warpmat.solve(a[0, 0], a)
    warpmat.inv(a, out=a + 0)
    assert copied == []
    warpmat.inv(a[:, :4])
    assert copied == [(4, 4, 3, 3)]


def test_out_may_overlap_an_input(writable, rng):
    values = general(rng, (5,), 4)
    a = writable.put(values)
    warpmat.inv(a[:4], out=a[1:])
    np.testing.assert_allclose(writable.get(a)[1:], np.linalg.inv(values[:4]))


def test_numpy_arrays_as_files_and_records_give_them(rng):
    a = general(rng, (3,), 4)
    records = np.zeros(a.shape, [("flag", "i1"), ("value", "f8")])
    records["value"] = a
    for view in (a.astype(">f8"), records["value"], np.asfortranarray(a)):
        np.testing.assert_array_equal(warpmat.inv(view), warpmat.inv(a))
