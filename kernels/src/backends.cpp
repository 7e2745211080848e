// Which backend serves each device.
#include "backends.h"

#include "cpu/backend.h"
#include "support/messages.h"

namespace lamina::detail {

constinit std::atomic<Backend& (*)(Device)> find_cuda_backend{[](Device device) -> Backend& {
  fail<DeviceError>("there is no device ", device,
                    ": this build of Lamina has no CUDA. Build it with -DLAMINA_CUDA=ON.");
}};

Backend& backend_of(Device device) {
  static constinit cpu::CpuBackend cpu_backend;
  return device.is_cpu() ? cpu_backend : find_cuda_backend.load(std::memory_order_relaxed)(device);
}

}  // namespace lamina::detail
