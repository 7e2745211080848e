// A lowered program on the interpreter, whose registers are the scratch of each run.
#pragma once

#include "executables/lowered_executable.h"

namespace lamina::detail::compiler {

class InterpretedExecutable final : public LoweredExecutable {
 public:
  // With `checks`, the module is verified, and each run is watched by an AccessChecker.
  InterpretedExecutable(ProgramPtr program, Lowered&& lowered, bool checks);

 private:
  int enter(codegen::Runtime& runtime, const Arguments& arguments) const override;

  bool checks_;
};

}  // namespace lamina::detail::compiler
