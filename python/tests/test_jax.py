"""JAX's transforms, and batches that are sharded over devices."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cases import CASES, PRODUCTS, columns, definite, general, tall, triangles
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from jax.test_util import check_grads
from test_autograd import varying

import warpmat
from warpmat import jax as ours

pytestmark = pytest.mark.usefixtures("default_device")

FUNCTIONS = {
    "inv": (ours.inv, jnp.linalg.inv, [general]),
    "solve": (ours.solve, jnp.linalg.solve, [general, columns]),
    "cholesky": (ours.cholesky, jnp.linalg.cholesky, [triangles]),
    "solve_triangular": (
        partial(ours.solve_triangular, upper=True),
        jax.scipy.linalg.solve_triangular,
        [triangles, columns],
    ),
    "slogdet": (ours.slogdet, jnp.linalg.slogdet, [general]),
    "det": (ours.det, jnp.linalg.det, [general]),
    "qr": (ours.qr, jnp.linalg.qr, [tall]),
    "eigh": (ours.eigh, jnp.linalg.eigh, [triangles]),
    "eig": (ours.eig, jnp.linalg.eig, [general]),
    "expm": (ours.expm, jax.scipy.linalg.expm, [general]),
    "svd": (partial(ours.svd, full_matrices=False), partial(jnp.linalg.svd, full_matrices=False), [tall]),
}
every_function = pytest.mark.parametrize("name", FUNCTIONS)


@pytest.fixture
def default_device(device):
    with jax.default_device(jax.devices(device)[0]):
        yield


def inputs_of(name, rng, leading):
    return [jnp.asarray(make(rng, leading, 3)) for make in FUNCTIONS[name][2]]


def unique(name, function):
    """Without the free signs of vectors."""
    products = PRODUCTS.get(getattr(warpmat, name, None), lambda *results: results)
    return lambda *inputs: products(*jax.tree.leaves(function(*inputs)))[
        : 2 if name in ("eigh", "svd") else None
    ]


def assert_close(found, expected):
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-12, atol=1e-12, strict=True)


def test_all_are_tested():
    assert set(FUNCTIONS) == set(ours.__all__)


@every_function
def test_results_are_jaxs_under_jit_and_scan(name, rng):
    function, theirs = (unique(name, function) for function in FUNCTIONS[name][:2])
    inputs = inputs_of(name, rng, (2, 5))
    assert_close(jax.jit(function)(*inputs), theirs(*inputs))
    assert_close(jax.lax.scan(lambda _, x: (None, function(*x)), None, inputs)[1], theirs(*inputs))


@every_function
def test_derivatives_to_the_second_order(name, rng):
    function = FUNCTIONS[name][0]
    squared = jax.jit(lambda *inputs: [x**2 for x in jax.tree.leaves(function(*inputs))])
    check_grads(squared, inputs_of(name, rng, (2,)), order=2, eps=1e-6)


@pytest.mark.parametrize("case", CASES[::2], ids=str)
def test_the_other_functions_have_derivatives_too(case, rng):
    inputs = [jnp.asarray(a) for a in case.make(rng, [(2,), (), (2, 1)], 3)]

    @jax.jit
    def function(*floats):
        floats = list(floats)
        return varying(case)(*(floats.pop(0) if x.dtype.kind == "f" else x for x in inputs))

    check_grads(function, [x for x in inputs if x.dtype.kind == "f"], order=1, eps=1e-6)


@every_function
def test_vmap_is_one_batched_call(name, rng):
    function, inputs = FUNCTIONS[name][0], inputs_of(name, rng, (4, 5))
    mapped = jax.jit(jax.vmap(jax.vmap(function), in_axes=1, out_axes=1))
    assert_close(mapped(*inputs), function(*inputs))
    program = mapped.lower(*inputs).as_text()
    assert (program.count("custom_call @warpmat"), "while" in program) == (1, False)


@pytest.mark.parametrize("axes", [(0, None), (None, 0), (1, 0)])
def test_vmap_over_some_operands(axes, rng):
    a, b = general(rng, (4, 4), 3), columns(rng, (4,), 3)
    b = b if axes[1] == 0 else b[0]
    assert_close(jax.vmap(ours.solve, axes)(a, b), jax.vmap(jnp.linalg.solve, axes)(a, b))


def test_a_failed_matrix_gives_nan_and_spares_the_others():
    a = jnp.stack([jnp.eye(2), jnp.zeros((2, 2))])
    for function in (ours.inv, jax.jit(ours.inv), jax.jit(warpmat.inv), ours.cholesky):
        assert_close(function(a), [jnp.stack([jnp.eye(2), jnp.full((2, 2), jnp.nan)])])


def test_inputs_are_promoted_and_bad_ones_are_named_while_tracing():
    assert ours.solve(np.eye(2, dtype=int), np.ones(2, "f4")).dtype == jnp.float32
    with pytest.raises(ValueError, match="`a` must hold square"):
        jax.eval_shape(ours.cholesky, np.ones((2, 3)))


def test_mixed_sizes_under_jit():
    invert = jax.jit(partial(lambda sizes, a: warpmat.inv_mixed(a, sizes), warpmat.MixedSizes([1, 2])))
    assert invert(jnp.array([2.0, 1, 0, 0, 4])).tolist() == [0.5, 1, 0, 0, 0.25]
    multiply = jax.jit(lambda a, x: warpmat.matvec_mixed(a, x, warpmat.MixedSizes([1, 2])))
    assert multiply(jnp.array([2.0, 1, 3, 0, 4]), jnp.array([1.0, 2, 3])).tolist() == [2, 11, 12]


def mesh_of(kind):
    return jax.make_mesh((4,), ("batch",), (kind,), devices=jax.devices("cpu"))


@every_function
@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_a_sharded_batch_stays_sharded(name, kind, rng):
    function, inputs = FUNCTIONS[name][0], inputs_of(name, rng, (8,))
    sharded = jax.device_put(inputs, NamedSharding(mesh_of(kind), PartitionSpec("batch")))
    expected = function(*jax.device_put(inputs, jax.devices("cpu")[0]))
    gradient = jax.grad(lambda *inputs: jax.tree.leaves(function(*inputs))[-1].real.sum())
    with jax.set_mesh(mesh_of(kind)):
        for compiled in (jax.jit(gradient), jax.jit(function)):
            results = jax.tree.leaves(compiled(*sharded))
            assert all(shard.data.shape[0] == 2 for x in results for shard in x.addressable_shards)
            assert "all-gather" not in compiled.lower(*sharded).compile().as_text()
    assert_close(results, expected)


def test_sharded_matrices_shared_operands_and_shard_map(rng):
    mesh, a, b = mesh_of(AxisType.Auto), definite(rng, (8,), 4), columns(rng, (8,), 4)
    batch = PartitionSpec("batch")
    by_rows = jax.device_put(a, NamedSharding(mesh, PartitionSpec(None, "batch")))
    assert_close(jax.jit(ours.inv)(by_rows), np.linalg.inv(a))
    assert_close(ours.solve(a[0], jax.device_put(b, NamedSharding(mesh, batch))), np.linalg.solve(a[0], b))
    mapped = jax.shard_map(ours.solve, mesh=mesh, in_specs=(PartitionSpec(), batch), out_specs=batch)
    found, expected = (
        jax.jit(jax.grad(lambda a, b, f=f: f(a, b).sum(), (0, 1)))(a[0], b)
        for f in (mapped, jnp.linalg.solve)
    )
    assert_close(found, expected)
