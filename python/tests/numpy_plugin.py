"""A pytest plugin that puts `warpmat.numpy` in the place of `numpy.linalg`, and counts the kernels' calls."""

import json
from collections import Counter
from pathlib import Path

import numpy

import warpmat.numpy
from warpmat import _native
from warpmat.numpy import _choice

calls = Counter()


def pytest_addoption(parser):
    parser.addoption("--always", action="store_true", help="use the kernels where NumPy is faster too")
    parser.addoption("--record", type=Path, help="where to write the counts")


def pytest_configure(config):
    for name in warpmat.numpy.__all__:
        setattr(numpy.linalg, name, getattr(warpmat.numpy, name))
    if config.option.always:
        _choice.wins = lambda *arguments: True
    run = _native.run

    def counted(library, name, *arguments):
        results = run(library, name, *arguments)
        calls[name] += 1
        return results

    _native.run = counted


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.write_line(f"{calls.total()} calls reached the kernels: {dict(calls)}")
    if config.option.record:
        passed = len(terminalreporter.stats.get("passed", []))
        config.option.record.write_text(json.dumps({"passed": passed, "calls": calls}))
