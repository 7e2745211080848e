// The loop IR as text, for people and tests to read.
#pragma once

#include <string>

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// A statement a line, with its blocks indented below it:
//
//     %5 = vector_loop 1000:
//       %6: float64 = load %1[%5]
std::string to_string(const Module& module);
// One line, without its blocks.
std::string to_string(const Module& module, Reg reg);

// For a module that is wrong, which no input should cause. So that nothing takes it for a refusal
// of bad input, it is a std::logic_error and no lamina::Error. `reg` may be 0.
[[noreturn]] void throw_compiler_fault(const Module& module, Reg reg, const std::string& problem);

}  // namespace lamina::detail::codegen
