// The emulated GPU catches the mistakes that it is there to catch.
#include "cuda/runtime/cublas.h"
#include "kernels/cuda/host_cuda.h"

namespace lamina::test {
namespace {

namespace cuda = detail::cuda;

// A fault lasts, as it does on a GPU.
struct Recovery {
  ~Recovery() {
    reinterpret_cast<void (*)()>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), "emulated_gpu_recover"))();
  }
};

TEST_CASE("an empty launch and an oversized grid are refused" * doctest::test_suite("emulator")) {
  const Tensor result = arange(1, int64, device());
  const cuda::Turn turn(cuda::Gpu::of(device()));
  cuda::IotaArguments arguments{1, const_cast<std::int64_t*>(result.data<std::int64_t>())};
  void* parameters[] = {&arguments};
  const auto launch = [&](unsigned x, unsigned y) {
    const cuda::Driver& api = cuda::driver();
    api.check(api.cuLaunchKernel(turn.gpu().kernels.at("lamina_iota_int64"), x, y, 1, 32, 1, 1, 0,
                                 turn.stream(), parameters, nullptr),
              "launch");
  };
  CHECK_NOTHROW(launch(1, 1));
  CHECK_FAILS(DeviceError, launch(0, 1), "empty launch");
  CHECK_FAILS(DeviceError, launch(1U << 31, 1), "oversized grid");
  CHECK_FAILS(DeviceError, launch(1, 65536), "oversized grid");
}

TEST_CASE("a wrong stride is a fault" * doctest::test_suite("emulator")) {
  const Tensor x = ones({6}, float64, device());
  const Tensor beyond = borrow(x.data(), {2, 3}, {4, 1}, device()) * 2;
  const Recovery recovery;
  CHECK_FAILS(DeviceError, synchronize(device()), "outside every live allocation");
  CHECK_FAILS(DeviceError, x + 1, "outside every live allocation");
}

TEST_CASE("a swapped transpose is refused, or gives another answer" *
          doctest::test_suite("emulator")) {
  const auto product = [](const Tensor& a, bool is_transposed, std::int64_t leading,
                          std::int64_t k) {
    const Tensor identity = eye(k, float64, device()), result = zeros({k, 2}, float64, device());
    cuda::multiply_with_cublas(cuda::Turn(cuda::Gpu::of(device())),
                               {float64,
                                2,
                                k,
                                k,
                                1,
                                {a.data(), is_transposed, leading, 0},
                                {identity.data(), false, k, 0},
                                const_cast<double*>(result.data())});
    return result + 0;
  };
  const Tensor wide = on_gpu(counting({3, 2})), square = on_gpu(counting({2, 2}));
  CHECK(same(product(wide, false, 2, 3), wide));
  CHECK_FAILS(DeviceError, product(wide, true, 2, 3), "leading dimension");
  CHECK(same(product(square, true, 2, 2), transpose(square, 0, 1)));
}

TEST_CASE("a missing wait reads what is not yet written" * doctest::test_suite("emulator")) {
  Tensor x = zeros({3}, float64, device());
  synchronize(device());
  x += 1;
  const HostCuda host;
  std::vector<double> seen(3, -1);
  host.download(x.data(), seen);
  host.wait();
  CHECK(seen == std::vector<double>(3, 0));
}

TEST_CASE("memory that is waiting to be freed is used before giving up" *
          doctest::test_suite("emulator")) {
  // Two of these do not fit.
  constexpr std::size_t bytes = std::size_t{1100} << 20;
  const cuda::Turn turn(cuda::Gpu::of(device()));
  turn.free(turn.allocate(bytes));
  void* again = turn.allocate(bytes);
  CHECK(again != nullptr);
  CHECK_FAILS(DeviceError, turn.allocate(bytes), "out of memory");
  turn.free(again);
}

TEST_CASE("a walk reaches positions beyond 2^32") {
  cuda::Walk<1> walk;
  walk.rank = 2;
  walk.axes[0] = {5'000'000'000, {-1}};
  walk.axes[1] = {3, {7}};
  walk.count = 15'000'000'000;
  CHECK(walk.at(14'999'999'999)[0] == 2 * 7 - 4'999'999'999);
}

}  // namespace
}  // namespace lamina::test
