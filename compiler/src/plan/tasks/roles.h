// What generated code can do with each call.
#pragma once

#include "plan/axes/tiling.h"
#include "plan/goal.h"

namespace lamina::detail::compiler {

enum class Role : std::uint8_t {
  scalars,  // computed into registers
  inlined,  // computed at each use, for the element that is wanted
  stored,   // by a loop nest that it may share
  reduced,  // the same, for a reduction over a loop
  // Each of the rest is a task of its own.
  write,          // an update_slice or a scatter, in place if it can be
  concatenation,  // along a loop, or of the parts of complex numbers
  reshaping,      // that merges loops, and so needs row-major memory
  library,        // the ordinary kernel, or the user's function
  control,        // a cond or a loop
};

// Before fusion, `inlined` stands for whatever can be computed an element at a time.
Role role_of(const Tiling& tiling, const Instruction& call, Goal goal);

// Whether a product is too thin for the library's kernel to beat code that fuses.
bool is_generated_product(Goal goal, const Shape& left, const TensorType& result);
bool is_generated_product(Goal goal, const Program& program, const Instruction& call);

// The statements that a loop's body needs for it.
std::uint32_t unrolled_cost(const Instruction& call, const Space& space);

}  // namespace lamina::detail::compiler
