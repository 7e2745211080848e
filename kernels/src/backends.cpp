// Which backend serves each device.
#include "cpu/backend.h"
#include "support/messages.h"

namespace lamina::detail {

Backend& backend_of(Device device) {
  static constinit cpu::CpuBackend cpu_backend;
  if (!device.is_cpu())
    fail<DeviceError>("there is no device ", device, ": this build of Lamina has only the CPU.");
  return cpu_backend;
}

}  // namespace lamina::detail
