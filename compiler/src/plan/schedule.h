// The second pass: decides which values are stored, which are computed where they are used, and
// which share a loop nest. Going from the outputs back, each value sinks to its first use.
#pragma once

#include "plan/tiling.h"
#include "programs/program.h"

namespace lamina::detail::compiler {

enum class Role : std::uint8_t {
  scalars,  // computed into registers
  inlined,  // computed at each use, for the element that is wanted
  stored,   // by a loop nest that it may share
  reduced,  // the same, for a reduction over a long axis
  // Each of the rest is a step of its own.
  write,          // an update_slice or a scatter, in place if it can be
  concatenation,  // along a long axis, or of the parts of complex numbers
  reshaping,      // that merges long axes, and so needs row-major memory
  library,        // the ordinary kernel, or the user's function
  control,        // a cond or a loop
};

// The position of an instruction. The outputs are written at the one after the last.
using Step = std::uint32_t;

struct Schedule {
  Schedule(const Tiling& tiling, const Program& program, bool has_library);

  std::vector<Role> roles;      // by instruction
  std::vector<Step> steps;      // by instruction: when it runs, unless it is inlined
  std::vector<Step> makers;     // by value; `none` for an input
  std::vector<Step> last_uses;  // by value, counting the uses of what inlines it
  Flags is_row_major;           // by value: whether a use prefers that layout
  // The instructions that are not inlined, by step. Within one, the scalars come first.
  std::vector<Step> order;

  static constexpr Step none = UINT32_MAX;
};

// Before scheduling, `inlined` stands for whatever can be computed an element at a time.
Role role_of(const Tiling& tiling, const Program& program, const Instruction& call);
// Whether its result is its operand at other strides.
bool is_strided_view(const Program& program, const Instruction& call);

}  // namespace lamina::detail::compiler
