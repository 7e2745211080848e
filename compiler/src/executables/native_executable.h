// A program as jit runs it: as machine code if it can, and otherwise simplified, on the ordinary
// kernels. On a GPU, generated kernels run between those.
#pragma once

#include <mutex>

#include "codegen/native_code.h"
#include "lowering/lowering.h"
#include "programs/executable.h"

namespace lamina::detail::compiler {

using Outputs = SmallVector<Tensor, 4>;

class NativeExecutable final : public Executable {
 public:
  NativeExecutable(ProgramPtr program, bool is_strict);
  ~NativeExecutable() override;

  bool ran_compiler() const { return code_.ran_compiler; }

  Tensors run(Tensors inputs) const override;
  Outputs run_on(Leaves inputs) const;
  // The targets must have the outputs' types, and may overlap the inputs. If it throws, none is
  // changed.
  void run_into(Leaves inputs, Leaves targets) const;
  SmallVector<TensorType, 4> result_types(Leaves inputs) const;

 private:
  class Workspace;
  struct Block {
    void* memory;
    std::size_t bytes;
  };

  bool has_code() const { return code_.entry || is_interpreted_; }
  SizeBindings sizes_for(Leaves inputs) const;
  // With `writes_last`, the outputs are touched only after the code has succeeded.
  void run_code(Leaves inputs, Leaves outputs, bool writes_last) const;

  ProgramPtr program_;
  Program simplified_;  // if it has no code
  Lowered lowered_;
  codegen::NativeCode code_;
  bool is_interpreted_ = false, can_fail_ = true;
  std::size_t workspace_bytes_ = 0;
  mutable std::mutex lock_;
  mutable std::vector<Block> idle_workspaces_;
};

// Whether all of it can be generated C.
bool is_on_cpu(const Program& program);

}  // namespace lamina::detail::compiler
