// What the backend of every device but the CPU adds, to run generated code. Only Device::cuda leads
// to one, so jit alone links nothing of CUDA.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "devices/backend.h"

namespace lamina::detail::codegen {

// Kernel i is named with this and its number.
inline constexpr const char* gpu_kernel_prefix = "lamina_fused";

struct GpuCode {
  std::vector<void*> kernels;  // none if it could not be compiled, of which it warns once
  bool ran_compiler = false;
};

class GpuBackend : public Backend {
 public:
  static GpuBackend& of(Device device) { return static_cast<GpuBackend&>(backend_of(device)); }

  // Strict code has no fused multiply-add.
  virtual GpuCode compile(const std::string& source, std::size_t kernel_count, bool is_strict) = 0;
  // Starts each kernel in turn on its number of items. The words are the argument of all of them.
  // If they check indices, it sets the first word to where they report a bad one.
  virtual void start(const GpuCode& code, std::span<const std::int64_t> items,
                     std::span<std::int64_t> words, bool checks_indices) = 0;

 protected:
  ~GpuBackend() = default;
};

}  // namespace lamina::detail::codegen
