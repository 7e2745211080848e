// Note [rare sides]. A `select` computes both of its sides, but the second is often a long, careful
// formula for inputs that seldom come. So if many statements serve only that side, a vector loop
// runs them only when some lane takes it.
#pragma once

#include <map>

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// For each register, how many statements read it.
std::vector<std::uint32_t> count_readers(const Module& module);

// For each such select of the block, the statements that may wait for it, in order.
std::map<Reg, Block> find_rare_sides(const Module& module, const Block& block,
                                     const std::vector<std::uint32_t>& readers);

}  // namespace lamina::detail::codegen
