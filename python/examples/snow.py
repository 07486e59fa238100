"""A step of snow's plasticity, in a CUDA kernel of your own that calls an exported 3 x 3 SVD. It needs CuPy.

Snow that is squeezed or stretched too far stays so. Each particle's elastic deformation F follows the flow,
and its singular values are then clipped.
"""

from typing import Any

import numpy

import warpmat

KERNEL = """
extern "C" __global__ void deform(float* all_f, const float* gradients, const bool* is_active, int* statuses,
                                  float dt, int count) {
  int particle = blockIdx.x * blockDim.x + threadIdx.x;
  if (particle >= count || !is_active[particle]) return;
  const float* gradient = gradients + 9 * particle;
  float *f = all_f + 9 * particle, trial[9];
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      trial[3 * i + j] = f[3 * i + j];
      for (int k = 0; k < 3; k++) trial[3 * i + j] += dt * gradient[3 * i + k] * f[3 * k + j];
    }
  statuses[particle] = elastic_part(trial, f);
}
"""


def elastic_part(f: Any) -> Any:
    u, stretches, vh = warpmat.svd(f)
    return (u * f.__array_namespace__().clip(stretches, 0.975, 1.0075)[..., None, :]) @ vh


def source() -> str:
    return warpmat.export(elastic_part, numpy.empty((3, 3), "float32"), name="elastic_part") + KERNEL


def main(count: int = 100_000, dt: float = 0.01) -> None:
    import cupy

    rng = numpy.random.default_rng(0)
    before = (numpy.eye(3) + 0.005 * rng.standard_normal((count, 3, 3))).astype("float32")
    gradients, is_active = rng.standard_normal((count, 3, 3), "float32"), rng.random(count) < 0.7

    f, statuses = cupy.asarray(before), cupy.zeros(count, "int32")
    arrays = f, cupy.asarray(gradients), cupy.asarray(is_active), statuses
    deform = cupy.RawKernel(source(), "deform")
    deform((-(-count // 128),), (128,), (*arrays, numpy.float32(dt), numpy.int32(count)))

    expected = numpy.where(is_active[:, None, None], elastic_part(before + dt * gradients @ before), before)
    error = abs(f.get() - expected).max()
    print(f"Deformed {is_active.sum()} particles; the largest difference from the CPU is {error:.1e}")
    assert not statuses.get().any()
    assert error < 1e-5


if __name__ == "__main__":
    main()
