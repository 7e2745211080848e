// Note [short and long axes]. A short axis is unrolled, so its indices are constants and its
// elements are registers. A long one is a loop. A tensor with no long axis is just scalars. The
// extent decides, so that the tensors of a program agree with each other.
#pragma once

#include <bitset>

#include "loop_ir/ir.h"
#include "plan/costs.h"

namespace lamina::detail::compiler {

inline bool is_one(Dim extent) { return identical(extent, 1); }
// Whether the extent is a number, and at most `limit`.
inline bool is_at_most(Dim extent, std::int64_t limit) {
  return !extent.is_symbolic() && extent.value() <= limit;
}

// The extents of the long axes, in an order of their own. Tensors with one domain can share loops.
using Domain = std::vector<std::int64_t>;

struct Tiling {
  Axes long_axes(const Shape& shape) const;
  bool is_scalars(const TensorType& type) const;
  Domain domain_of(const Shape& shape) const;

  // The extents that count as long, though they could be unrolled. See unrolling.h.
  std::bitset<Costs::longest_unrolled_axis + 1> looped = {};
};

// A reshape is groups of axes on each side that hold the same elements. Extents of 1 are in none.
struct AxisGroup {
  Axes from, to;
};
std::vector<AxisGroup> groups_of(const Shape& from, const Shape& to);

}  // namespace lamina::detail::compiler
