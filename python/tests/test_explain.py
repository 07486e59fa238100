"""`explain`, with each library."""

import numpy as np
import pytest

import warpmat


def test_it_lists_each_call_in_order(xp):
    a = xp.put(np.tile(np.eye(4, dtype=np.float32), (3, 1, 1)))
    text = warpmat.explain(lambda a, *, upper: warpmat.cholesky(warpmat.inv(a), upper=upper), a, upper=True)
    assert [line.split()[0] for line in text.splitlines() if line[0] != " "] == ["inverse", "cholesky"]
    assert text.count("workspace: 0 bytes") == 2
    if "on cpu" in text:
        assert text.count("route: on the CPU") == 2
    else:
        assert "route: Gauss-Jordan on chip" in text
        assert text.count("kernel ") == 2


def test_a_failure_passes_through_and_leaves_nothing_behind():
    with pytest.raises(warpmat.LinAlgError):
        warpmat.explain(warpmat.inv, np.zeros((2, 2)))
    assert warpmat.explain(warpmat.inv, np.zeros((0, 2, 2))) == "warpmat had nothing to compute"


def test_it_nests_and_covers_mixed_sizes():
    inner = []
    a, sizes = np.array([2.0, 1, 0, 0, 4]), warpmat.MixedSizes([1, 2])
    outer = warpmat.explain(lambda: inner.append(warpmat.explain(warpmat.inv_mixed, a, sizes)))
    assert [outer] == inner
    assert outer.startswith("inverse_mixed of sizes up to 2")
