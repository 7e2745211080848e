// Working beside a host's own CUDA code.
#include <thread>

#include "kernels/cuda/host_cuda.h"

namespace lamina::test {
namespace {

using Values = std::vector<double>;

TEST_CASE("in a stream scope, work is in order with the host's own") {
  const Values given = {1, 2, 3, 4, 5, 6}, blank(3);
  Values result(3);
  const Tensor before = on_gpu(tensor(10.0)) + 1;
  HostCuda host;
  const double* input = host.upload(given);
  double* sums = host.upload(blank);
  Tensor kept;
  {
    const CudaStreamScope scope(device(), host.stream);
    kept = borrow(input, {2, 3}, {1, 2}, device()) * before;
    write_into(output(sums + 2, {3}, {-1}, device()), sum(kept, 0));
    host.download(sums, result);
  }
  host.wait();
  CHECK(result == Values{121, 77, 33});
  CHECK(same(sum(kept), tensor(231.0)));
}

TEST_CASE("work after a scope waits for the host's stream, which may be gone by then") {
  const Values given(100, 2.0);
  Tensor doubled;
  {
    HostCuda host;
    const CudaStreamScope scope(device(), host.stream);
    const Tensor matrix = borrow(host.upload(given), {10, 10}, {}, device());
    doubled = matmul(matrix, matrix);
  }
  CHECK(same(doubled + 2, full({10, 10}, 42.0)));
}

TEST_CASE("the host may read a tensor's data on its stream, and then drop the tensor") {
  Values result(3);
  Tensor x = on_gpu(counting({3})) + 1;
  const HostCuda host;
  {
    const CudaStreamScope scope(device(), host.stream);
    host.download(x.data(), result);
  }
  x = Tensor();
  synchronize(device());
  CHECK(result == Values{1, 2, 3});
}

TEST_CASE("another thread may use and free a tensor that was made in a scope") {
  const HostCuda host;
  const CudaStreamScope scope(device(), host.stream);
  Tensor made = on_gpu(counting({3})) * 2, total;
  const Tensor later = made + 1;
  std::thread([&] { total = sum(std::exchange(made, {})); }).join();
  CHECK(same(total + later, tensor({7.0, 9.0, 11.0})));
}

TEST_CASE("the host's current device is left as it was") {
  const HostDriver api;
  const auto current_after_work = [&] {
    CHECK(same(sum(ones({4}, float64, device())), tensor(4.0)));
    CUcontext current = nullptr;
    api.cuCtxGetCurrent(&current);
    return current;
  };
  std::thread([&] { CHECK(current_after_work() == nullptr); }).join();
  const HostCuda host(cuda_device_count() - 1);
  CHECK(current_after_work() == host.context);
}

TEST_CASE("memory that a kernel could not use is refused") {
  const double on_the_cpu[2] = {};
  CHECK_FAILS(DeviceError, borrow(on_the_cpu, {2}, {}, device()), "borrow", "pointer", "cuda:0");
  const Tensor there = zeros({4}, float64, device());
  CHECK_FAILS(ValueError,
              borrow(reinterpret_cast<const Complex*>(there.data() + 1), {1}, {}, device()),
              "aligned");
  CHECK_FAILS(DeviceError, CudaStreamScope(Device::cpu(), nullptr), "CPU");
}

}  // namespace
}  // namespace lamina::test
