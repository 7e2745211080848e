// A part of a program that runs as generated kernels on one GPU.
#pragma once

#include "codegen/gpu_backend.h"
#include "gpu/cuda_printer.h"
#include "lowering/lowering.h"

namespace lamina::detail::compiler {

// Its operands are the program's inputs, each on the device or a 0-d tensor on the CPU. The last
// inputs are a size carrier for each symbol, in rising order, and for those it takes the sizes
// themselves.
class GpuSegment final : public Operation {
 public:
  // The program computes each value an element at a time. Null if it has no form in CUDA.
  static std::shared_ptr<GpuSegment> make(const Program& program, Device device, bool is_strict);

  const std::string& source() const { return printed_.source; }
  // Whether it can now run.
  bool compile(bool& ran_compiler);

  Traits traits() const override { return {.name = "fused", .is_opaque = true}; }
  Tensors evaluate(Tensors inputs) const override;

 private:
  Device device_;
  bool is_strict_ = false;
  Types results_;
  Lowered lowered_;
  codegen::CudaProgram printed_;
  codegen::GpuCode code_;
};

}  // namespace lamina::detail::compiler
