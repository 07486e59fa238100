// From C++: threads share a device, each has its own message, and exceptions still unwind.
#include <warpmat.h>

#include <cstdio>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

static void require(bool holds, const std::string &what) {
    if (!holds) throw std::runtime_error(what);
}

// Inverts multiples of the identity, of which one is zero, and gives the message about that one.
static std::string invert(const warpmat_device *device, int singular) {
    const int count = 2000, n = 5;
    std::vector<float> values(count * n * n);
    std::vector<int32_t> status(count);
    for (int i = 0; i < count * n; i++) values[i * n + i % n] = i / n == singular ? 0 : 4;
    const warpmat_batch a{values.data(), WARPMAT_F32, count, n, n, n * n, n, 1};
    require(warpmat_inverse(device, &a, &a, nullptr, status.data()) == WARPMAT_SUCCESS, "the call failed");
    require(values.back() == 0.25f, "the inverse is wrong");
    try {
        require(warpmat_check(device, status.data(), count) != WARPMAT_MATRIX_FAILED, "expected");
    } catch (const std::runtime_error &) {
        return warpmat_error_message();
    }
    return "";
}

int main() {
    warpmat_device *made = nullptr;
    require(warpmat_cpu_device(&made) == WARPMAT_SUCCESS, "there is no CPU");
    const std::unique_ptr<warpmat_device, decltype(&warpmat_free_device)> device(made, warpmat_free_device);

    std::vector<std::future<std::string>> messages;
    for (int thread = 0; thread < 3; thread++) messages.push_back(std::async(std::launch::async, invert, made, thread));
    for (int thread = 0; thread < 3; thread++) {
        const std::string message = messages[thread].get();
        require(message.find("matrix " + std::to_string(thread) + ":") != std::string::npos, message);
    }
    require(*warpmat_error_message() == 0, "the main thread has another's message");
    std::puts("C++: ok");
}
