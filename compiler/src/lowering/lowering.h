// The third pass: from a simplified program to the loop IR, and a plan of its memory.
#pragma once

#include "loop_ir/ir.h"
#include "plan/tiling.h"
#include "simplify/simplify.h"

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
};

inline constexpr std::int64_t arena_alignment = 64;

// Of the arena's memory, once a value is dead.
enum class Reuse : std::uint8_t { freely, never };

// Whether the code can call Lamina's own kernels.
enum class Library : std::uint8_t { linked, absent };

Lowered lower(const Program& program, const Tiling& tiling, bool is_strict,
              Reuse reuse = Reuse::freely, Library library = Library::linked);
// All the passes up to here, for a program as it was traced.
Lowered lower_for_cpu(const Program& traced, bool is_strict, Library library = Library::linked);

}  // namespace lamina::detail::compiler
