// The public CUDA functions, in a build that has no CUDA.
#include <lamina/cuda.h>

#include "backends.h"
#include "support/messages.h"

namespace lamina {

Device Device::cuda(int index) { return detail::cuda_device(index); }

int cuda_device_count() { return 0; }

CudaStreamScope::CudaStreamScope(Device device, CUstream_st* /*stream*/) : device_(device) {
  detail::fail_in<DeviceError>("CudaStreamScope", "there are no streams on ", device_,
                               ": this build of Lamina has no CUDA.");
}

CudaStreamScope::~CudaStreamScope() = default;

}  // namespace lamina
