// Inverts a batch with cuBLAS's getrfBatched and getriBatched, and then with one call of warpmat's.
//
//   nvcc replace_cublas.cu $(pkg-config --cflags --libs warpmat) -lcublas -o replace_cublas
#include <cublas_v2.h>
#include <thrust/device_vector.h>
#include <warpmat.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

// All three libraries give 0 for success.
#define CHECK(call)                                                                               \
    if (const int code = (call)) {                                                                \
        std::fprintf(stderr, "%s gave %d. %s\n", #call, code, warpmat_error_message());           \
        std::exit(1);                                                                             \
    }

// The median of 15 runs on the default stream, in microseconds. `prepare` is off the clock.
template <class Prepare, class Run> float time(Prepare prepare, Run run) {
    std::vector<float> times(15);
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start) || cudaEventCreate(&end));
    for (float &milliseconds : times) {
        prepare();
        CHECK(cudaEventRecord(start));
        run();
        CHECK(cudaEventRecord(end) || cudaEventSynchronize(end) || cudaEventElapsedTime(&milliseconds, start, end));
    }
    CHECK(cudaEventDestroy(start) || cudaEventDestroy(end));
    std::sort(times.begin(), times.end());
    return 1000 * times[times.size() / 2];
}

static thrust::device_vector<float *> pointers_to(thrust::device_vector<float> &matrices, int n) {
    std::vector<float *> pointers(matrices.size() / (n * n));
    for (size_t b = 0; b < pointers.size(); b++) pointers[b] = matrices.data().get() + b * n * n;
    return pointers;
}

static void compare(cublasHandle_t cublas, const warpmat_device *device, int n) {
    // 128 MiB of column-major matrices, each with its large elements off the diagonal.
    const int count = (1 << 25) / (n * n);
    std::vector<float> values(count * n * n);
    std::minstd_rand random;
    for (size_t at = 0; at < values.size(); at++)
        values[at] = std::uniform_real_distribution<float>(-1, 1)(random) / n + 2 * (at % n == (at / n + 1) % n);
    thrust::device_vector<float> a = values, factors(a.size()), theirs(a.size()), ours(a.size());
    thrust::device_vector<int> pivot_array(count * n), info_array(count);
    int *pivots = pivot_array.data().get(), *info = info_array.data().get();
    const auto restore = [&] { CHECK(cudaMemcpyAsync(factors.data().get(), a.data().get(), 4 * a.size(), cudaMemcpyDefault)); };

    // Before: arrays of pointers, pivots, and a copy for getrf to overwrite.
    auto of_factors = pointers_to(factors, n), of_theirs = pointers_to(theirs, n);
    const float before = time(restore, [&] {
        CHECK(cublasSgetrfBatched(cublas, n, of_factors.data().get(), n, pivots, info, count));
        CHECK(cublasSgetriBatched(cublas, n, of_factors.data().get(), n, pivots, of_theirs.data().get(), n, info, count));
    });

    // After: two descriptors. The copy is not needed, and stays only to keep the GPU busy until the launch.
    const warpmat_batch from{a.data().get(), WARPMAT_F32, count, n, n, n * n, 1, n};
    const warpmat_batch to{ours.data().get(), WARPMAT_F32, count, n, n, n * n, 1, n};
    const float after = time(restore, [&] { CHECK(warpmat_inverse(device, &from, &to, nullptr, info)); });
    CHECK(warpmat_check(device, info, count));

    std::vector<float> expected(values.size());
    thrust::copy(ours.begin(), ours.end(), values.begin());
    thrust::copy(theirs.begin(), theirs.end(), expected.begin());
    const auto agree = [](float x, float y) { return std::abs(x - y) < 1e-6f; };
    CHECK(!std::equal(values.begin(), values.end(), expected.begin(), agree));
    std::printf("n = %2d: cuBLAS %5.0f us, warpmat %4.0f us, and the results agree\n", n, before, after);
}

int main() {
    cublasHandle_t cublas;
    warpmat_device *device;
    CHECK(cublasCreate(&cublas));
    CHECK(warpmat_cuda_device(0, nullptr, &device));
    for (const int n : {4, 16, 32}) compare(cublas, device, n);
    warpmat_free_device(device);
    CHECK(cublasDestroy(cublas));
}
