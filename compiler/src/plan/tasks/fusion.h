// Which values are stored, which are computed where they are used, and which share a loop nest.
// Going from the outputs back, each value sinks to its first use.
#pragma once

#include "plan/plan.h"
#include "plan/tasks/roles.h"

namespace lamina::detail::compiler {

// A step whose memory is not planned yet.
struct Task {
  Role role;  // `stored` for any nest that values may share
  // The one call; or for `scalars`, several.
  std::vector<const Instruction*> calls = {};
  Nest nest = {};
  // The values in memory or registers that it reads, through whatever it inlines.
  std::vector<ValueId> reads = {};

  std::vector<ValueId> results() const;
};

struct Fusion {
  Fusion(const Tiling& chosen, Goal goal);

  Role role(const Instruction& call) const { return roles[tiling.stages.position_of(call)]; }
  const Instruction* inlined_maker(ValueId id) const;
  // What the value is a view of, or else itself.
  ValueId viewed_value(ValueId id) const;
  // The values in memory or registers that these need, each once.
  std::vector<ValueId> sources_of(std::vector<ValueId> ids) const;
  // Whether they are the two ends of x[range] += y, which reads only the element that it writes.
  bool is_added_to(const Instruction& old, const Instruction& write) const;

  Tiling tiling;
  std::vector<Role> roles;  // by instruction
  Flags is_row_major;       // by value: whether a use prefers that layout
  std::vector<Task> tasks;  // in an order in which they can run

 private:
  void make_addition(Job& write) const;
  void find_reads(Task& task) const;
};

}  // namespace lamina::detail::compiler
