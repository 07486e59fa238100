"""Tries an installed wheel. On Linux, glibc must have the version given as the argument."""

import doctest
import os
import sys
from pathlib import Path

import warpmat

assert doctest.testmod(warpmat) == (0, 2)
if sys.platform == "linux":
    assert os.confstr("CS_GNU_LIBC_VERSION") == f"glibc {sys.argv[1]}"
    assert "libcuda" not in Path("/proc/self/maps").read_text()
