// What a device implements. The kernels layer defines it: core's only call upward.
#pragma once

#include "primitives/primitive.h"

namespace lamina::detail {

inline constexpr int most_cuda_devices = 128;

class Backend {
 public:
  // Throws a DeviceError when memory is exhausted.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* memory, std::size_t bytes) noexcept = 0;

  // Throws if the device's kernels could not use the caller's memory at that address.
  virtual void check_memory(const void* /*data*/, DType /*dtype*/) {}

  // Copies between views of one shape and dtype that do not overlap. They may be on any devices.
  virtual void copy(const View& source, const View& target) = 0;

  // Computes a primitive that is not of the layout family, on plain inputs, into the contiguous
  // `result`. An elementwise result may be one of the inputs. A scatter's already holds input 0,
  // and is unchanged if the scatter throws. A device that works asynchronously skips a bad index,
  // and throws when a value is next read.
  virtual void run(const Call& call, const Tensor& result) = 0;

  virtual void synchronize() = 0;

 protected:
  ~Backend() = default;
};

// Throws a DeviceError if the device is absent.
Backend& backend_of(Device device);

// Copies on whichever device is not the CPU.
inline void copy_view(const View& source, const View& target) {
  backend_of(source.device.is_cpu() ? target.device : source.device).copy(source, target);
}

}  // namespace lamina::detail
