// Arithmetic on shapes and dimensions.
#pragma once

#include "sizes/symbols.h"

namespace lamina::detail {

using DimSpan = std::span<const Dim>;
// Dimensions that are known to be in range and not negative.
using Axes = SmallVector<int, 6>;

inline int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }
inline Dim min(Dim a, Dim b) { return b < a ? b : a; }
inline Dim max(Dim a, Dim b) { return a < b ? b : a; }
inline Dim ceil_divide(Dim a, Dim b) { return -(-a / b); }

// See Note [symbolic sizes].
inline bool known_equal(DimSpan a, DimSpan b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i)
    if (!known(a[i] == b[i])) return false;
  return true;
}

// Dimensions [begin, end).
Shape part(const Shape& shape, int begin, int end);
// Dimensions from `begin` on.
Shape tail(const Shape& shape, int begin);
Shape joined(Shape front, const Shape& back);
// The shape with dimensions [begin, end) replaced by `middle`.
Shape spliced(const Shape& shape, int begin, int end, const Shape& middle);
Shape all_ones(int rank);
// The shape with leading extents of 1, up to that rank.
Shape padded(const Shape& shape, int rank);

// Whether an extent that is known to broadcast to another grows in doing so.
bool stretches(Dim from, Dim to);
// What two extents broadcast to, if they do.
std::optional<Dim> broadcast(Dim a, Dim b);
// Widens `shape` to what it and `other` broadcast to.
void broadcast_into(Shape& shape, const Shape& other);
bool broadcasts_to(const Shape& from, const Shape& to);
void check_extents(const Shape& shape);
// `shape` with its -1, if it has one, set so that it holds the elements of `source`.
Shape infer_extent(Shape shape, const Shape& source);

// `dim` as an axis in [0, rank).
int axis_of(int dim, int rank);
// As axis_of, but a 0-d tensor also accepts 0 and -1, as in PyTorch.
inline int lenient_axis_of(int dim, int rank) { return axis_of(dim, rank == 0 ? 1 : rank); }
// The listed dimensions in their order, leniently, or all for `none`. Refuses repeats.
Axes axes_of(const Dims& dims, int rank);
Axes axis_range(int begin, int end);
bool contains(const Axes& axes, int axis);
// The axes in [0, rank) that are not listed.
Axes other_axes(const Axes& axes, int rank);
Axes joined(Axes front, const Axes& back);
Axes inverse_order(const Axes& order);
// The extents of those axes, in that order.
Shape extents_at(const Shape& shape, const Axes& axes);

}  // namespace lamina::detail
