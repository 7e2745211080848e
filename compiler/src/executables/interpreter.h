// Runs the loop IR on an array of registers: for scalar programs that a C compiler would take
// minutes over, and for checking any program.
#pragma once

#include "loop_ir/ir.h"

namespace lamina::detail::compiler {
class AccessChecker;
}

namespace lamina::detail::codegen {

// Whether the module is mostly straight-line code, and too much of it to compile.
bool is_better_interpreted(const Module& module);

// An EntryPoint's arguments, and a register for each statement.
struct Machine {
  std::int64_t* registers;
  Runtime* runtime;
  void* const* pointers;
  const std::int64_t* sizes;
};

// As an EntryPoint. It takes the same bodies and runs as machine code does, but one lane at a time.
int interpret(const Module& module, const Machine& machine);
int interpret(const Module& module, const Machine& machine, compiler::AccessChecker& checker);

}  // namespace lamina::detail::codegen
