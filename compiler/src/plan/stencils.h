// The calls that only move a tensor a few places along its long axes: padding it, trimming it, or
// writing to all but its edges. They fuse into a stencil. See Note [edges].
#pragma once

#include "plan/tiling.h"
#include "programs/program.h"

namespace lamina::detail::compiler {

// Where an operand lies in a larger tensor, along each of the long axes. The rest of `starts` are
// 0.
struct Placement {
  std::size_t operand;
  Integers starts;
};

// The operand that is nearly all of a concatenation or an update_slice that cuts a long axis.
std::optional<Placement> main_piece(const Tiling& tiling, const Program& program,
                                    const Instruction& call);

// For such a piece, or a slice that keeps nearly all of its operand: a number that stands for how
// far an element of the operand is from the result's. These numbers add up as the distances do.
std::optional<std::int64_t> shift_of(const Tiling& tiling, const Program& program,
                                     const Instruction& call, std::size_t operand);

inline bool takes_a_part(const Instruction& call) {
  return call.primitive == Primitive::real || call.primitive == Primitive::imag;
}

// Whether each position on a long axis is passed on to the operands, plus a constant at most.
bool only_shifts(const Tiling& tiling, const Program& program, const Instruction& call);

}  // namespace lamina::detail::compiler
