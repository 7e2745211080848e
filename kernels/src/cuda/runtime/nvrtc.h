// From generated CUDA C++ to kernels on a device, through NVRTC and the disk cache.
#pragma once

#include "codegen/gpu_backend.h"
#include "cuda/runtime/gpu.h"

namespace lamina::detail::cuda {

// A text is loaded once on each device, and stays, since its kernels may still be waiting to run.
codegen::GpuCode compile_with_nvrtc(Gpu& gpu, const std::string& source, std::size_t kernel_count,
                                    bool is_strict);

}  // namespace lamina::detail::cuda
