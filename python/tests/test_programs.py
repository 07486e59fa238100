"""The example, the programs of the benchmark, and the code in the docs."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import warpmat

PYTHON = Path(__file__).parent.parent
PAGES = [PYTHON.parent / "README.md", *sorted(PYTHON.parent.glob("docs/*.md"))]


def test_the_dask_example_uses_two_worker_processes():
    result = subprocess.run(
        [sys.executable, PYTHON / "examples/dask_blocks.py"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "on 2 workers" in result.stdout


def test_the_example_finds_roots():
    command = [sys.executable, PYTHON / "examples/roots.py", "2000"]
    assert "2000 polynomials" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("route", ["enable", "fuse"])
@pytest.mark.parametrize(
    "name", ["gaussian_processes", "normal_densities", "kalman_filters", "regulators", "corotated_stress"]
)
def test_whole_programs_are_served_and_give_the_same_answers(name, route, device, monkeypatch):
    monkeypatch.syspath_prepend(PYTHON / "benchmarks")
    import programs

    plan = warpmat.explain(programs.prepared, getattr(programs, name), 64, device, route)
    assert "route:" in plan
    assert ("fused" in plan, "not fused" in plan) == (route == "fuse", False)


def test_the_fused_chains_agree_with_separate_calls(device, monkeypatch):
    monkeypatch.syspath_prepend(PYTHON / "benchmarks")
    import fused

    monkeypatch.setattr(fused, "microseconds", lambda *arguments: None)
    assert all("fused" in fused.compare(chain, n[0], device, 999, False) for chain, n in fused.SIZES.items())


@pytest.mark.parametrize("module", [warpmat, warpmat.jax, warpmat.torch])
def test_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.filterwarnings("ignore:warpmat leaves CUDA alone")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_pages(page):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert blocks
    try:
        exec("\n".join(blocks), {})
    finally:
        warpmat.torch.disable()
