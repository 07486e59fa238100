import os
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy
import pytest

# JAX would take three quarters of a GPU, and narrow float64.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "1")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")


def need_gpu():
    import torch

    if not torch.cuda.is_available():
        refuse = pytest.fail if os.environ.get("WARPMAT_REQUIRE_GPU") == "1" else pytest.skip
        refuse("torch finds no GPU")


# A T4 has too little shared memory for some programs, and splits them.
ACTS_AS_A_T4 = os.environ.get("WARPMAT_SMALL_CARD") == "1"


def capturing(graph, stream=None):
    """JAX's threads poll its streams, which the default mode forbids to the whole process."""
    import torch

    return torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local")


@dataclass
class Arrays:
    """One library on one device."""

    name: str
    put: Any
    get: Any


def arrays_of(name):
    library, _, device = name.partition("-")
    if device == "cuda":
        need_gpu()
    if library == "torch":
        import torch

        return Arrays(name, lambda a: torch.from_numpy(a.copy()).to(device), lambda a: a.cpu().numpy())
    if library == "cupy":
        import cupy

        return Arrays(name, cupy.asarray, cupy.asnumpy)
    if library == "jax":
        import jax

        return Arrays(name, lambda a: jax.device_put(a.copy(), jax.devices(device)[0]), numpy.asarray)
    return Arrays(name, numpy.array, numpy.asarray)


WRITABLE = ["numpy-cpu", "torch-cpu", "torch-cuda", "cupy-cuda"]


@pytest.fixture(params=[*WRITABLE, "jax-cpu", "jax-cuda"])
def xp(request):
    return arrays_of(request.param)


@pytest.fixture(params=WRITABLE)
def writable(request):
    return arrays_of(request.param)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        need_gpu()
    return request.param


@pytest.fixture
def cuda():
    need_gpu()
    return "cuda"


@pytest.fixture
def rng():
    return numpy.random.default_rng(0)


def pytest_terminal_summary(terminalreporter):
    totals = Counter()
    for report in chain.from_iterable(terminalreporter.stats.values()):
        if getattr(report, "when", None) == "teardown":
            totals.update(dict(report.user_properties))
    if totals:
        terminalreporter.write_line(f"Calls from OpInfo's samples: {dict(totals)}")
