// The order of a nest's loops, and which of them has the lanes. Both follow from the strides at
// which the loops walk through memory.
#pragma once

#include "plan/tasks/footprint.h"

namespace lamina::detail::compiler {

// What a nest reads or writes of one tensor.
struct Stream {
  SmallVector<std::optional<Dim>, 3> strides;  // by loop; none where it is irregular
  double copies;                               // in the unrolled body
  bool is_cached;
  const Job* writer = nullptr;
  // Its layout can follow the lanes: it is yet to be made, or is worth a copy.
  bool is_free = false;

  bool follows(int loop) const { return !identical(strides[loop].value_or(1), 0); }
};

Stream stream_of(const Place& place, const IndexMap& at, const Nest& nest);

// All that the choices weigh.
struct Traffic {
  Footprint footprint;
  std::vector<Stream> streams;
  Integers counts;  // of the loops, as they will run

  // In additions, for one step of all the loops.
  double work() const;
  // Whether one loop could do for both.
  bool can_merge(const Nest& nest, int outer, int inner) const;
};

struct LoopOrder {
  Axes loops;               // outermost first
  std::size_t vector_loop;  // its position among them

  int on_lanes() const { return loops[vector_loop]; }
};

LoopOrder plain_order(const Nest& nest);
LoopOrder choose_order(const Nest& nest, const Traffic& traffic);
// Puts the loops in that order, and merges the neighbours that every stream walks as one.
void arrange_loops(Nest& nest, const LoopOrder& order, const Traffic& traffic);

}  // namespace lamina::detail::compiler
