// The calls that pad a tensor by a few elements, or write to all but its edges. They fuse into a
// stencil. See Note [edges].
#pragma once

#include "plan/axes/tiling.h"

namespace lamina::detail::compiler {

// The operand that is nearly all of a concatenation or an update_slice that cuts a loop.
std::optional<std::size_t> main_piece(const Tiling& tiling, const Instruction& call);

// Whether an update_slice cuts only unrolled axes, at known places.
bool cuts_no_loop(const Tiling& tiling, const Instruction& call);

}  // namespace lamina::detail::compiler
