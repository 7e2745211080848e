#include "cuda/runtime/driver.h"

namespace lamina::detail::cuda {

Driver::Driver() : SharedLibrary("the CUDA driver", {"libcuda.so.1"}) {
  check(cuInit(0), "start");
  int version = 0;
  check(cuDriverGetVersion(&version), "report its version");
  if (version / 1000 < CUDA_VERSION / 1000)
    fail<DeviceError>("the driver is for CUDA ", version / 1000,
                      ", but Lamina was built with CUDA ", CUDA_VERSION / 1000,
                      ". Update the driver, or build with an older toolkit.");
  check(cuDeviceGetCount(&device_count), "count its devices");
}

void Driver::throw_failure(CUresult result, const char* action) const {
  const char* reason = nullptr;
  cuGetErrorString(result, &reason);
  fail<DeviceError>("CUDA could not ", action, ": ", reason ? reason : "unknown error", " (code ",
                    static_cast<int>(result), ").",
                    result == CUDA_ERROR_NO_BINARY_FOR_GPU
                        ? " Add this GPU to LAMINA_CUDA_ARCHITECTURES, and build again."
                        : "");
}

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

}  // namespace lamina::detail::cuda
