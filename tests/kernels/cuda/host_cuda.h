// The CUDA calls that a host program would make for itself.
#pragma once

#include "cuda/runtime/driver.h"
#include "support/checks.h"
#include "support/device.h"

namespace lamina::test {

struct HostDriver : detail::cuda::Driver {
  LAMINA_IMPORT(cuCtxGetCurrent);
  LAMINA_IMPORT(cuStreamDestroy);
  LAMINA_IMPORT(cuMemAllocAsync);
};

// Makes a device current, with a stream that is ordered with no other.
struct HostCuda : HostDriver {
  explicit HostCuda(int ordinal = 0) {
    CUdevice handle = 0;
    ok(cuDeviceGet(&handle, ordinal));
    ok(cuDevicePrimaryCtxRetain(&context, handle));
    ok(cuCtxPushCurrent(context));
    ok(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  }
  HostCuda(const HostCuda&) = delete;
  HostCuda& operator=(const HostCuda&) = delete;
  ~HostCuda() {
    for (const CUdeviceptr address : buffers) cuMemFreeAsync(address, stream);
    cuStreamDestroy(stream);
    cuCtxPopCurrent(&context);
  }

  void ok(CUresult result) const { check(result, "do what the test asked"); }
  void wait() const { ok(cuStreamSynchronize(stream)); }

  // These only start their work, so the values must live until `wait`.
  double* upload(const std::vector<double>& values) {
    CUdeviceptr& address = buffers.emplace_back();
    ok(cuMemAllocAsync(&address, values.size() * sizeof(double), stream));
    ok(cuMemcpyHtoDAsync(address, values.data(), values.size() * sizeof(double), stream));
    return reinterpret_cast<double*>(address);  // NOLINT(performance-no-int-to-ptr)
  }
  void download(const double* data, std::vector<double>& values) const {
    ok(cuMemcpyDtoHAsync(values.data(), detail::cuda::address_of(data),
                         values.size() * sizeof(double), stream));
  }

  CUcontext context = nullptr;
  CUstream stream = nullptr;
  std::vector<CUdeviceptr> buffers;
};

inline Tensor on_gpu(const Tensor& x) { return x.to(device()); }

}  // namespace lamina::test
