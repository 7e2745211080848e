// A task as its loops and the elements that they touch, which says where it can be cut into blocks.
#pragma once

#include "plan/tasks/footprint.h"

namespace lamina::detail::compiler {

struct Outline {
  Integers extents;
  Axes cuttable = {};
  std::vector<Reading> readings = {}, results = {};
  // A slot's target is as large as this, and lies elsewhere.
  double other_bytes = 0;
};

// None if the task must run whole.
std::optional<Outline> outline_of(const Fusion& fusion, const Task& task);

// The axis of a tensor of that shape whose blocks are those of the loop, if there is one.
std::optional<int> aligned_axis(const IndexMap& at, const Shape& shape, const Integers& extents,
                                int loop);

}  // namespace lamina::detail::compiler
