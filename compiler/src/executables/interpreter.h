// Runs the loop IR on an array of registers, for scalar programs that a C compiler would take
// minutes over.
#pragma once

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// Whether the module is mostly straight-line code, and too much of it to compile.
bool is_better_interpreted(const Module& module);

// As an EntryPoint. `registers` has room for one for each statement.
int interpret(const Module& module, std::int64_t* registers, Runtime* host, void* const* pointers,
              const std::int64_t* sizes);

}  // namespace lamina::detail::codegen
