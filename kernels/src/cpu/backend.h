// The CPU's backend. A reading order:
//
//   kernels.h      one kernel for each family of primitives. A kernel simplifies its operands'
//                  strides (layout.h), splits the work over threads, and calls an inner loop.
//   loop_table.h   those inner loops, by primitive and dtype.
//   loops/         their code, which is compiled once for each instruction set.
//   math/          what is computed for one element.
//   runtime/       threads, memory, and the choice of instruction set.
#pragma once

#include "devices/backend.h"

namespace lamina::detail::cpu {

class CpuBackend final : public Backend {
 public:
  void* allocate(std::size_t bytes) override;
  void deallocate(void* memory, std::size_t bytes) noexcept override;
  void copy(const View& source, const View& target) override;
  void run(const Call& call, const Tensor& result) override;
  void synchronize() override {}
};

}  // namespace lamina::detail::cpu
