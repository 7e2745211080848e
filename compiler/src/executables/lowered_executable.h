// What machine code and the interpreter share: the arguments and the memory of a lowered program.
#pragma once

#include <mutex>

#include "executables/jit_executable.h"
#include "lowering/lowering.h"

namespace lamina::detail::compiler {

class LoweredExecutable : public JitExecutable {
 public:
  ~LoweredExecutable() override;

  Outputs run_on(Leaves inputs) const final;
  void run_into(Leaves inputs, Leaves targets) const final;

 protected:
  struct Arguments {
    Leaves inputs, outputs;
    void* const* pointers;  // see Lowered
    const std::int64_t* sizes;
    std::byte* scratch;  // the bytes that the constructor asked for
  };

  LoweredExecutable(ProgramPtr program, Lowered&& lowered, std::size_t scratch_per_statement);

  // As an EntryPoint.
  virtual int enter(codegen::Runtime& runtime, const Arguments& arguments) const = 0;

  Lowered lowered_;

 private:
  class Workspace;
  struct Block {
    void* memory;
    std::size_t bytes;
  };

  // With `writes_last`, the outputs are touched only after the code has succeeded.
  void run_code(Leaves inputs, Leaves outputs, bool writes_last) const;

  bool can_fail_;
  std::size_t workspace_bytes_;
  mutable std::mutex lock_;
  mutable std::vector<Block> idle_workspaces_;
};

}  // namespace lamina::detail::compiler
