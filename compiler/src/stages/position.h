// Index expressions: which element of a tensor is read, as a function of a stage's axes or a nest's
// loops.
#pragma once

#include <optional>
#include <vector>

#include "tensor/shapes.h"

namespace lamina::detail::compiler {

inline bool is_one(Dim extent) { return identical(extent, 1); }
// Whether the extent is a number, and at most `limit`.
inline bool is_at_most(Dim extent, std::int64_t limit) {
  return !extent.is_symbolic() && extent.value() <= limit;
}

struct Term {
  int axis;
  Dim step;  // 0 if the position follows that axis in another way, as through a table

  bool is_affine() const { return !identical(step, 0); }
};

// Along one axis: start, plus each term's step times its axis, plus something from 0 to `spread`.
struct Position {
  Dim start = 0;
  SmallVector<Term, 1> terms = {};
  Dim spread = 0;
  // It may be out of range, and then another element is read and discarded.
  bool is_partial = false;

  static Position along(int axis) { return {0, {{axis, 1}}}; }
  static Position anywhere(Dim extent, const Axes& follows = {});

  // The axis, if the position is nothing else.
  std::optional<int> lone_axis() const;
  const Term* term_of(int axis) const;
};

// A position for each axis of the tensor.
using IndexMap = std::vector<Position>;

// `read`, with each of its axes at the position that `at` gives.
IndexMap composed(const IndexMap& read, const IndexMap& at);
// An operand's positions, if it broadcasts to so many axes.
IndexMap broadcast_map(const Shape& operand, int rank);
// Those of a slice's operand.
IndexMap sliced_read(DimSpan ranges);
// Whether they have the same starts and terms.
bool meet(const IndexMap& a, const IndexMap& b);

// A reshape is groups of axes on each side that hold the same elements. Extents of 1 are in none.
struct AxisGroup {
  Axes from, to;
};
std::vector<AxisGroup> groups_of(const Shape& from, const Shape& to);

// For comparing extents: a symbolic one counts as very long.
inline double rough_size(Dim extent) {
  return extent.is_symbolic() ? 0x1p40 : static_cast<double>(extent.value());
}

}  // namespace lamina::detail::compiler
