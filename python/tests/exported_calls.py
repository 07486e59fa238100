"""Calls an exported function for each item of a batch: on the host, or from a GPU's divergent threads."""

import ctypes

import numpy as np
from compilers import for_host

import warpmat

TYPES = {"float32": "float", "float64": "double", "int32": "int"}


def source_of(function, inputs, outputs):
    """The header, and `kernel` or `on_host`, of the inputs, the outputs, the statuses and the steps."""
    arrays = list(enumerate([*inputs, *outputs]))
    parameters = "".join(f"{TYPES[x.dtype.name]}* all{k}, " for k, x in arrays)
    parameters += "int* statuses, int* steps, int count"
    call = "".join(f"all{k} + item * {x[0].size}, " for k, x in arrays)
    call = f"statuses[item] = exported({call}steps + item);"
    return f"""{warpmat.export(function, *inputs, name="exported")}
#ifdef __CUDACC__
// A third of the threads leave at once. The others take one item or two, by their own turns.
extern "C" __global__ void kernel({parameters}) {{
  int thread = blockIdx.x * blockDim.x + threadIdx.x, turns = thread % 3, first = thread - turns + turns / 2;
  #pragma unroll 1
  for (int item = first; item < first + turns && item < count; item++) {call}
}}
#else
extern "C" void on_host({parameters}) {{
  for (int item = 0; item < count; item++) {call}
}}
#endif
"""


def outputs_of(function, inputs):
    """Arrays for the results, whose shapes the plain function gives for an empty batch."""
    results = function(*(x[:0] for x in inputs))
    results = results if isinstance(results, tuple) else [results]
    return [np.full((len(inputs[0]), *x.shape[1:]), 77, x.dtype) for x in results]


def run_on_host(directory, function, *inputs):
    """Gives the results, the statuses, and the failed steps or -1."""
    inputs, count = [np.ascontiguousarray(x) for x in inputs], len(inputs[0])
    outputs = outputs_of(function, inputs)
    library = for_host(source_of(function, inputs, outputs), directory)
    outputs += [np.full(count, 77, np.int32), np.full(count, -1, np.int32)]
    library.on_host(*(ctypes.c_void_p(x.ctypes.data) for x in inputs + outputs), count)
    return outputs


def run_on_gpu(function, *inputs):
    import cupy

    inputs, count = [np.ascontiguousarray(x) for x in inputs], len(inputs[0])
    outputs = outputs_of(function, inputs)
    kernel = cupy.RawKernel(source_of(function, inputs, outputs), "kernel")
    outputs += [np.full(count, 77, np.int32), np.full(count, -1, np.int32)]
    arrays = [cupy.asarray(x) for x in inputs + outputs]
    kernel(((count + 2) // 64 + 1,), (64,), (*arrays, np.int32(count)))
    return [x.get() for x in arrays[len(inputs) :]]
