// Which tasks run a block of rows at a time. See Note [blocks].
#pragma once

#include <set>

#include "plan/tasks/fusion.h"

namespace lamina::detail::compiler {

struct BlockGroup {
  std::size_t first, count;  // of its tasks
  Blocking blocking;
  // What it makes a block at a time. Its other results are totals.
  std::map<ValueId, Cuts> cuts;
  std::set<ValueId> scratch;  // those that nothing else reads
};

// It moves each group's tasks together, and sets the cuts of each one's nest. For a library call
// those are along the axes of its stage, and for a reshaping along its operand's.
std::vector<BlockGroup> group_into_blocks(Fusion& fusion);

}  // namespace lamina::detail::compiler
