"""Compiles C++ for the host, and for a GPU that need not be there."""

import ctypes
import functools
import importlib.metadata
import subprocess


def for_host(source, directory, *options):
    """The shared library, loaded."""
    path = directory / f"{len(list(directory.iterdir()))}.so"
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", "-shared", "-fPIC", *options]
    subprocess.run(["c++", *flags, "-xc++", "-", "-o", path], input=source.encode(), check=True)
    return ctypes.CDLL(path)


@functools.cache
def nvrtc():
    files = importlib.metadata.files("nvidia-cuda-nvrtc")
    # The compiler opens its builtins by name, so they are loaded first.
    names = ["libnvrtc-builtins.so", "libnvrtc.so"]
    return [ctypes.CDLL(next(x for x in files if x.name.startswith(name)).locate()) for name in names][-1]


def for_gpu(source, *options):
    """NVRTC's PTX, and its log with ptxas's report."""
    library, program = nvrtc(), ctypes.c_void_p()

    def text(what):
        size = ctypes.c_size_t()
        getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        getattr(library, f"nvrtcGet{what}")(program, buffer := ctypes.create_string_buffer(size.value))
        return buffer.value.decode()

    assert library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"test.cu", 0, None, None) == 0
    options = [x.encode() for x in ("-arch=sm_90", "--ptxas-options=-v", "--no-cache", *options)]
    status = library.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    ptx, log = text("PTX"), text("ProgramLog")
    library.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, log
    return ptx, log
