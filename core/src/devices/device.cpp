#include <ostream>

#include "devices/backend.h"
#include "support/messages.h"

namespace lamina {

Device detail::cuda_device(int index) {
  if (index < 0 || index >= most_cuda_devices)
    detail::fail_in<DeviceError>("Device::cuda", "there is no device of index ", index, ".");
  Device device;
  device.ordinal_ = static_cast<std::int8_t>(index);
  return device;
}

std::string to_string(Device device) {
  return device.is_cpu() ? "cpu" : "cuda:" + std::to_string(device.index());
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

void synchronize(Device device) {
  const detail::OperatorScope scope("synchronize");
  detail::backend_of(device).synchronize();
}

}  // namespace lamina
