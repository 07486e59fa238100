"""A call that is cut along its leading axes, to copy little or to let Ctrl-C in."""

import math

import numpy as np
import pytest
from cases import general
from conftest import arrays_of
from test_process import python

import warpmat
from warpmat._libraries import library_of


@pytest.fixture
def copies(writable, monkeypatch):
    """The bytes of each copy that a call makes."""
    sizes, library = [], library_of(writable.put(np.ones(1)))
    dense = library.dense
    monkeypatch.setattr(
        library, "dense", lambda x, shape: sizes.append(8 * math.prod(shape)) or dense(x, shape)
    )
    return sizes


def test_a_partly_broadcast_operand_is_not_expanded(writable, copies, rng):
    a, b = rng.random((2, 1, 128, 128)), rng.random((1500, 128, 1))
    product = writable.get(warpmat.matmul(writable.put(a), writable.put(b)))
    np.testing.assert_allclose(product, a @ b)
    assert copies == []


@pytest.mark.parametrize("library", ["jax-cpu", "jax-cuda"])
def test_nor_is_it_in_jax(library, rng):
    import jax

    xp = arrays_of(library)
    a, b = np.eye(64) + rng.random((3, 1, 1, 64, 64)) / 64, rng.random((2, 400, 64, 1))
    a[1, ..., 4, :] = 0
    operands = xp.put(a), xp.put(b)
    product = jax.jit(warpmat.matmul).lower(*operands).compile()
    # Expanded, the matrices would take 75 MiB.
    assert product.memory_analysis().temp_size_in_bytes < 2**23
    np.testing.assert_allclose(xp.get(product(*operands)), a @ b)

    x, info = map(xp.get, warpmat.solve_ex(*operands))
    assert (info.astype(bool) == np.array([False, True, False])[:, None, None]).all()
    np.testing.assert_allclose((a @ x)[::2], [b, b], atol=1e-13)

    # A gradient has the shape of its operand.
    (for_b,) = jax.linear_transpose(lambda b: warpmat.matmul(operands[0], b), operands[1])(xp.put(a @ b))
    np.testing.assert_allclose(xp.get(for_b), (a.mT @ (a @ b)).sum(0))
    for_a = jax.grad(lambda a: warpmat.matmul(a, operands[1]).sum())(operands[0])
    np.testing.assert_allclose(xp.get(for_a), np.broadcast_to(b.sum((0, 1)).T, a.shape))


def test_jax_shards_a_partly_broadcast_operand(rng):
    import jax

    mesh = jax.sharding.Mesh(jax.devices("cpu"), "x")
    a, b = rng.random((4, 1, 64, 64)), rng.random((600, 64, 1))
    sharded = jax.device_put(a, jax.NamedSharding(mesh, jax.P("x")))
    np.testing.assert_allclose(jax.jit(warpmat.matmul)(sharded, b), a @ b)


def test_short_runs_are_copied_a_piece_at_a_time():
    program = """
        import tracemalloc, numpy, warpmat
        a, b = numpy.eye(32) * numpy.arange(1, 501)[:, None, None, None], numpy.ones((20, 32, 1))
        tracemalloc.start()
        x = warpmat.solve_triangular(a, b, upper=True)
        print(tracemalloc.get_traced_memory()[1] - x.nbytes)
        assert (x == 1 / a[..., :1, :1]).all()
    """
    # Expanded, the matrices would take 78 MiB.
    assert int(python(program)) < 5 * 2**20


@pytest.mark.parametrize(("own", "other"), [((3, 1), (2200,)), ((2, 1, 3), (1101, 1)), ((2201, 1), (1, 3))])
def test_each_piece_has_its_results_and_its_status(own, other, writable, rng):
    n = 16 if writable.name.endswith("cpu") else 64
    a, b = general(rng, own, n), rng.random((*other, n, 1))
    a.reshape(-1, n, n)[1, :, 4] = 0
    x, info = map(writable.get, warpmat.solve_ex(writable.put(a), writable.put(b)))
    assert (info == 5 * ~a[..., 4].any(-1)).all()
    assert abs(a @ x - b)[info == 0].max() < 1e-12


def test_no_piece_overwrites_what_a_later_one_reads(writable, rng):
    values, b = rng.random((4000, 2, 16, 16)), rng.random((2, 16, 16))
    out = writable.put(values)
    # Each matrix of `a` lies before the results that come from it.
    a = out.reshape(8000, 1, 16, 16)[:4000]
    expected = values.reshape(8000, 1, 16, 16)[:4000] @ b
    assert warpmat.matmul(a, writable.put(b), out=out) is out
    np.testing.assert_allclose(writable.get(out), expected)


@pytest.mark.parametrize("call", ["det", "eigvalsh"])
def test_ctrl_c_ends_a_long_call(call):
    program = f"""
        import signal, time, numpy, warpmat
        # It would take minutes.
        a = numpy.broadcast_to(numpy.random.default_rng(0).random((100, 100)), (10**6, 100, 100))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        start = time.process_time()
        try:
            warpmat.{call}(a)
        except KeyboardInterrupt:
            print(time.process_time() - start)
    """
    assert float(python(program)) < 3
