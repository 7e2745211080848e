// Instruction sets, threads, memory and devices.
#include <cstdlib>
#include <thread>

#include "kernels/cpu/variations.h"
#include "support/sanitizer.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace lamina::test {
namespace {

TEST_CASE("LAMINA_ISA picks the instruction set") {
  const std::string chosen(instruction_set());
  CHECK((chosen == "baseline" || chosen == "avx2" || chosen == "avx512"));
  const char* wanted = std::getenv("LAMINA_ISA");
  if (wanted && *wanted) CHECK(chosen == std::string(wanted));
}

TEST_CASE("a thread count must make sense") {
  const int before = num_threads();
  CHECK(before >= 1);
  CHECK_FAILS(ValueError, set_num_threads(0), "set_num_threads", "not 0");
  CHECK_FAILS(ValueError, set_num_threads(1'000'000), "not 1000000");
  CHECK(num_threads() == before);
}

#ifdef _OPENMP
TEST_CASE("the host's OpenMP settings are left alone") {
  const int hosts = omp_get_max_threads();
  const ThreadCount threads(hosts + 1);
  CHECK(num_threads() == hosts + 1);
  CHECK(sum(ones({500'000})).item() == 500'000);
  CHECK(omp_get_max_threads() == hosts);
}

TEST_CASE("kernels use one thread inside the host's parallel regions") {
  const ThreadCount threads(3);
  int counts[2] = {};
  double totals[2] = {};
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; ++i) {
    counts[i] = num_threads();
    totals[i] = sum(ones({500'000})).item();
  }
  for (int i = 0; i < 2; ++i) {
    CHECK(counts[i] == 1);
    CHECK(totals[i] == 500'000);
  }
}
#endif

TEST_CASE("the host's threads can run kernels at once") {
  bool right[3] = {};
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&right, i] {
      right[i] = true;
      for (int round = 0; round < 100; ++round)
        right[i] = right[i] && sum(ones({10'000}) * (i + round)).item() == 10'000.0 * (i + round);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const bool each : right) CHECK(each);
}

TEST_CASE("a buffer is reused only after it is freed") {
  const double* freed = nullptr;
  {
    const Tensor x = zeros({100'000});
    freed = x.data();
  }
  const Tensor first = full({100'000}, 1.0), second = full({100'000}, 2.0);
  if (!detail::sanitizes_addresses) CHECK(first.data() == freed);
  CHECK(sum(first).item() == 100'000);
  CHECK(sum(second).item() == 200'000);
}

TEST_CASE("more buffers can be freed than are kept") {
  for (int round = 0; round < 2; ++round) {
    Tensors held;
    for (int i = 0; i < 1200; ++i) held.push_back(full({4096 + i}, i));
    for (int i = 0; i < 1200; ++i) CHECK(sum(held[i]).item<int>() == (4096 + i) * i);
  }
}

TEST_CASE("running out of memory is an error, and work goes on") {
  CHECK_FAILS(DeviceError, zeros({std::int64_t{1} << 55}), "zeros", "out of memory",
              "288230376151711744 bytes");
  CHECK(sum(ones({100'000})).item() == 100'000);
}

TEST_CASE("a device that is absent is an error") {
  CHECK_FAILS(DeviceError, ones({2}).to(Device::cuda(1)), "cuda:1");
  CHECK_FAILS(DeviceError, synchronize(Device::cuda()), "synchronize", "cuda:0");
  synchronize(Device::cpu());
}

}  // namespace
}  // namespace lamina::test
