// From a plan to the loop IR.
#pragma once

#include "loop_ir/lifetimes.h"
#include "plan/plan.h"

namespace lamina::detail::compiler {

// Work that generated code hands back to the library, or an index check that may fail. Its words
// are a pointer, the extents and the strides of each operand and each result, and then the
// attributes.
struct HostCall {
  Primitive primitive = Primitive::contiguous;
  OperationPtr operation = nullptr;
  Types operands = {}, results = {};
  std::size_t attribute_count = 0;
  const char* operator_name = nullptr;
  Site site = nullptr;
  ScopePath scope = nullptr;
};

// The pointer arguments are the inputs and the outputs, all row-major; the arena; and the
// constants. Size argument i is the symbol `symbols[i]`.
struct Lowered {
  codegen::Module module;
  std::int64_t arena_bytes = 0;
  Tensors constants;
  std::vector<int> symbols;
  std::vector<HostCall> calls, checks;
  std::int64_t scratch_bytes = 0;  // that each thread takes for itself
};

Lowered lower(const Plan& plan, bool is_strict);

}  // namespace lamina::detail::compiler
