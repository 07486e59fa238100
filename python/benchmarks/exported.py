"""Times the exported 6 x 6 solve beside a plain one in C++, in the same kernels. It needs CuPy and a GPU.

python benchmarks/exported.py [ITEMS]
"""

import json
import statistics
import sys
from typing import Any

import numpy

import warpmat

N = 6

PLAIN = """
// Partial pivoting in registers, with one reciprocal a pivot. It scales nothing, and sees only a zero pivot.
__host__ __device__ __forceinline__ int solve6(const T* in0, const T* in1, T* x) {
  T a[N][N + 1], reciprocals[N];
  int status = 0;
  UNROLLED(i, 0, N) {
    UNROLLED(j, 0, N) a[i][j] = in0[i * N + j];
    a[i][N] = in1[i];
  }
  UNROLLED(k, 0, N) {
    int pivot = k;
    T largest = fabs(a[k][k]);
    UNROLLED(i, k + 1, N) if (fabs(a[i][k]) > largest) { largest = fabs(a[i][k]); pivot = i; }
    UNROLLED(i, k + 1, N) UNROLLED(j, k, N + 1) {
      T upper = a[k][j], lower = a[i][j];
      a[k][j] = pivot == i ? lower : upper;
      a[i][j] = pivot == i ? upper : lower;
    }
    if (status == 0 && largest == 0) status = k + 1;
    reciprocals[k] = 1 / a[k][k];
    UNROLLED(i, k + 1, N) {
      T multiplier = a[i][k] * reciprocals[k];
      UNROLLED(j, k + 1, N + 1) a[i][j] -= multiplier * a[k][j];
    }
  }
  UNROLLED(step, 0, N) {
    int k = N - 1 - step;
    x[k] = a[k][N] * reciprocals[k];
    UNROLLED(i, 0, k) a[i][N] -= a[i][k] * x[k];
  }
  return status;
}
"""

KERNEL = """
extern "C" __global__ void kernel(const T* all_a, const T* all_b, T* all_x, int* statuses, long long count) {
  long long item = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (item >= count) return;
  T a[N * N], b[N], x[N];
  UNROLLED(e, 0, N * N) a[e] = all_a[AT(e, N * N)];
  UNROLLED(e, 0, N) b[e] = all_b[AT(e, N)];
  int status = 0;
  #pragma unroll 1
  for (int turn = 0; turn < TURNS; turn++) {
    status |= solve6(a, b, x);
    a[0] += x[0] / 1024;  // No work can then leave the loop.
  }
  UNROLLED(e, 0, N) all_x[AT(e, N)] = x[e];
  statuses[item] = status;
}
"""

CASES = {"row-major": (False, 1), "structure of arrays": (True, 1), "32 solves in registers": (True, 32)}
"""Whether the items are the last axis, and the solves of each."""


def source(is_exported: bool, case: str, dtype: str) -> str:
    is_interleaved, turns = CASES[case]
    a, b = numpy.empty((N, N), dtype), numpy.empty((N, 1), dtype)
    definitions = f"""
typedef {"float" if dtype == "float32" else "double"} T;
constexpr int N = {N}, TURNS = {turns};
#define AT(e, size) ({"(e) * count + item" if is_interleaved else "item * (size) + (e)"})
#define UNROLLED(i, first, end) _Pragma("unroll") for (int i = first; i < end; i++)
"""
    if is_exported:
        return warpmat.export(warpmat.solve, a, b, name="solve6") + definitions + KERNEL
    return definitions + PLAIN + KERNEL


def compare(case: str, dtype: str, count: int) -> dict[str, Any]:
    import cupy

    # Well conditioned, with the large element of each column in a row of its own choice.
    rng = numpy.random.default_rng(0)
    distinct = rng.uniform(-1, 1, (1021, N, N + 1))
    distinct[..., :N] += 8 * numpy.eye(N)[rng.random((1021, N)).argsort()]
    systems = cupy.asarray(numpy.resize(distinct.astype(dtype), (count, N, N + 1)))
    a, b = systems[..., :N].reshape(count, -1), systems[..., N]
    a, b = (cupy.ascontiguousarray(x.T if CASES[case][0] else x) for x in (a, b))

    kernels = [cupy.RawKernel(source(is_exported, case, dtype), "kernel") for is_exported in (True, False)]
    results = [(cupy.zeros_like(b), cupy.ones(count, "int32")) for _ in kernels]
    times: list[list[float]] = [[], []]
    for _ in range(9):
        for kernel, outputs, own in zip(kernels, results, times, strict=True):
            start, end = cupy.cuda.Event(), cupy.cuda.Event()
            start.record()
            for _ in range(10):
                kernel((-(-count // 128),), (128,), (a, b, *outputs, numpy.int64(count)))
            end.record()
            end.synchronize()
            own.append(1000 * cupy.cuda.get_elapsed_time(start, end) / 10)

    (x, status), (expected, plain_status) = ([array.get() for array in pair] for pair in results)
    error = float(abs(x - expected).max() / abs(expected).max())
    if status.any() or plain_status.any() or not error < 30 * numpy.finfo(dtype).eps:
        raise RuntimeError(f"the two solves disagree, by {error}")
    exported, plain = map(statistics.median, times)
    return {
        "case": case,
        "dtype": dtype,
        "items": count,
        "exported_us": round(exported, 1),
        "plain_us": round(plain, 1),
        "ratio": round(exported / plain, 3),
        "registers": [kernel.num_regs for kernel in kernels],
        "local_bytes": [kernel.local_size_bytes for kernel in kernels],
    }


if __name__ == "__main__":
    for dtype in ("float32", "float64"):
        for case in CASES:
            print(json.dumps(compare(case, dtype, int(sys.argv[1]) if sys.argv[1:] else 1 << 21)), flush=True)
