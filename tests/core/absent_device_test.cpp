// A CUDA device that is not there, with or without a driver or a CUDA build.
#include <dlfcn.h>

#include "support/checks.h"

namespace lamina::test {
namespace {

TEST_CASE("there are devices only if there is a driver") {
  CHECK((cuda_device_count() == 0 || dlopen("libcuda.so.1", RTLD_NOW) != nullptr));
}

TEST_CASE("work on an absent device is an error, and the CPU goes on") {
  const Device absent = Device::cuda(cuda_device_count());
  const double value = 1;
  CHECK_FAILS(DeviceError, ones({2}, float64, absent), "ones");
  CHECK_FAILS(DeviceError, tensor(1.0).to(absent), "to");
  CHECK_FAILS(DeviceError, borrow(&value, {}, {}, absent), "borrow");
  CHECK_FAILS(DeviceError, synchronize(absent), "synchronize");
  CHECK_FAILS(DeviceError, CudaStreamScope(absent, nullptr), "CudaStreamScope");
  CHECK(same(ones({2}) + 1, full({2}, 2.0)));
}

}  // namespace
}  // namespace lamina::test
