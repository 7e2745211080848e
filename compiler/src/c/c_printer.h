// The loop IR as C. For a target with one lane it is standard C99; with more it uses the vector
// extensions of GCC and Clang. Nothing in it comes from the user but numbers.
#pragma once

#include "codegen/target.h"
#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// It defines the EntryPoint, which is static unless it is exported.
std::string print_c(const Module& module, const Target& target, bool exports_entry = true);

}  // namespace lamina::detail::codegen
