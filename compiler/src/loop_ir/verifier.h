// The rules of the loop IR that can be checked without running it.
#pragma once

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// Checks that each operand is in scope and of the right type, and that each statement stands where
// the printers can take it. See throw_compiler_fault.
void verify(const Module& module);

}  // namespace lamina::detail::codegen
