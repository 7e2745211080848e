// The CUDA driver's API. Lamina does not link CUDA's runtime library, so a host needs no toolkit,
// and may use any version of its own.
#pragma once

#include <cuda.h>

#include "cuda/runtime/shared_library.h"

namespace lamina::detail::cuda {

struct Driver : SharedLibrary {
  // Throws a DeviceError that says why, if there is no driver that works.
  Driver();

  // Throws a DeviceError on failure. `action` completes "CUDA could not ...".
  void check(CUresult result, const char* action) const {
    if (result != CUDA_SUCCESS) throw_failure(result, action);
  }
  [[noreturn]] void throw_failure(CUresult result, const char* action) const;

  LAMINA_IMPORT(cuInit);
  LAMINA_IMPORT(cuDriverGetVersion);
  LAMINA_IMPORT(cuGetErrorString);
  LAMINA_IMPORT(cuDeviceGetCount);
  LAMINA_IMPORT(cuDeviceGet);
  LAMINA_IMPORT(cuDeviceGetAttribute);
  LAMINA_IMPORT(cuDevicePrimaryCtxRetain);
  LAMINA_IMPORT(cuCtxPushCurrent);
  LAMINA_IMPORT(cuCtxPopCurrent);
  LAMINA_IMPORT(cuStreamCreate);
  LAMINA_IMPORT(cuStreamSynchronize);
  LAMINA_IMPORT(cuStreamWaitEvent);
  LAMINA_IMPORT(cuEventCreate);
  LAMINA_IMPORT(cuEventRecord);
  LAMINA_IMPORT(cuMemPoolCreate);
  LAMINA_IMPORT(cuMemPoolSetAttribute);
  LAMINA_IMPORT(cuMemPoolTrimTo);
  LAMINA_IMPORT(cuMemAllocFromPoolAsync);
  LAMINA_IMPORT(cuMemFreeAsync);
  LAMINA_IMPORT(cuMemcpyHtoDAsync);
  LAMINA_IMPORT(cuMemcpyDtoHAsync);
  LAMINA_IMPORT(cuMemcpyDtoDAsync);
  LAMINA_IMPORT(cuMemsetD8Async);
  LAMINA_IMPORT(cuPointerGetAttribute);
  LAMINA_IMPORT(cuModuleLoadData);
  LAMINA_IMPORT(cuModuleGetFunction);
  LAMINA_IMPORT(cuLaunchKernel);

  int device_count = 0;
};

const Driver& driver();

inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace lamina::detail::cuda
