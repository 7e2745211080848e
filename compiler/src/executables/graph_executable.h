// A simplified graph, run a call at a time on the ordinary kernels. On a GPU, some of its calls are
// generated kernels.
#pragma once

#include "executables/jit_executable.h"

namespace lamina::detail::compiler {

class GraphExecutable final : public JitExecutable {
 public:
  GraphExecutable(ProgramPtr original, Program simplified);

  Outputs run_on(Leaves inputs) const override;
  void run_into(Leaves inputs, Leaves targets) const override;

 private:
  Program simplified_;
};

}  // namespace lamina::detail::compiler
