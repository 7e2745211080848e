/// @file
/// Running on CUDA devices, beside the host's own CUDA code. This needs none of CUDA's headers.
#pragma once

#include <lamina/device.h>

struct CUstream_st;  // what a cudaStream_t points to

namespace lamina {

/// How many CUDA devices there are: 0 without a driver, or in a build without CUDA.
int cuda_device_count();

/// While it lives, this thread's work on that device goes to the host's stream, in order with the
/// host's own work there. Lamina's earlier and later work is ordered around it, and nothing waits
/// on the CPU.
class CudaStreamScope {
 public:
  /// `stream` is a cudaStream_t of that device. It must outlive the scope.
  CudaStreamScope(Device device, CUstream_st* stream);
  CudaStreamScope(const CudaStreamScope&) = delete;
  CudaStreamScope& operator=(const CudaStreamScope&) = delete;
  ~CudaStreamScope();

 private:
  Device device_;
};

}  // namespace lamina
