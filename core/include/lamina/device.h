/// @file
/// Where a tensor lives.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

namespace lamina {

class Device;
namespace detail {
Device cuda_device(int index);
}

/// The CPU, or one CUDA device.
class Device {
 public:
  /// The CPU.
  constexpr Device() = default;
  /// The CPU.
  static constexpr Device cpu() { return {}; }
  /// The CUDA device of that index. Work on one that is absent is a DeviceError.
  static Device cuda(int index = 0);

  /// Whether this is the CPU.
  constexpr bool is_cpu() const { return ordinal_ < 0; }
  /// The CUDA index, or 0 for the CPU.
  constexpr int index() const { return is_cpu() ? 0 : ordinal_; }
  /// Whether two devices are the same.
  friend constexpr bool operator==(Device, Device) = default;

 private:
  friend Device detail::cuda_device(int index);

  std::int8_t ordinal_ = -1;
};

/// "cpu" or "cuda:0".
std::string to_string(Device device);
/// Prints the device's name.
std::ostream& operator<<(std::ostream& stream, Device device);
/// Waits until the device has finished Lamina's work. Throws an IndexError if that met a bad index.
void synchronize(Device device);

}  // namespace lamina
