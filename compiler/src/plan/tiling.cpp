#include "plan/tiling.h"

#include <algorithm>

namespace lamina::detail::compiler {
namespace {

double estimate(Dim extent) {
  return extent.is_symbolic() ? 0x1p40 : static_cast<double>(extent.value());
}

bool is_short(const Shape& shape) {
  double count = 1;
  for (const Dim extent : shape) {
    if (!is_at_most(extent, costs.longest_scalar_axis)) return false;
    count *= std::max(estimate(extent), 1.0);
  }
  return count <= costs.most_scalars;
}

// Whether all of these axes are unrolled, though they are more than `most_unrolled` elements. That
// is for the derivatives of small matrices: a loop over any of their axes would keep the zeros of a
// Jacobian's basis from folding away.
bool is_small_block(const Shape& shape) {
  double count = 1;
  int not_tiny = 0;
  for (const Dim extent : shape) {
    if (!is_at_most(extent, costs.longest_scalar_axis)) return false;
    count *= estimate(extent);
    not_tiny += is_at_most(extent, costs.tiny_extent) ? 0 : 1;
  }
  return count <= (not_tiny <= 1 ? costs.most_in_tiny_axes : costs.most_scalars);
}

// With each looped extent made long, unless all the elements together would fill no vector.
Shape stretched(Shape shape, const Tiling& tiling) {
  if (tiling.looped.none() || (is_short(shape) && shape.numel().value() < costs.fewest_in_a_loop))
    return shape;
  for (int axis = 0; axis < rank_of(shape); ++axis)
    if (is_at_most(shape[axis], Costs::longest_unrolled_axis) && tiling.looped[shape[axis].value()])
      shape[axis] = Costs::longest_unrolled_axis + 1;
  return shape;
}

Axes long_by_extents(const Shape& shape) {
  if (is_short(shape)) return {};
  Axes order = axis_range(0, rank_of(shape));
  std::ranges::sort(order, {}, [&](int axis) { return std::pair{estimate(shape[axis]), -axis}; });
  const int longest = order.back();
  if (!is_at_most(shape[longest], Costs::longest_unrolled_axis) &&
      is_small_block(spliced(shape, longest, longest + 1, {})))
    return {longest};
  std::size_t unrolled = 0;
  for (std::int64_t count = 1; unrolled + 1 < order.size(); ++unrolled) {
    const Dim extent = shape[order[unrolled]];
    if (!is_at_most(extent, Costs::longest_unrolled_axis)) break;
    count *= std::max<std::int64_t>(extent.value(), 1);
    if (count > costs.most_unrolled) break;
  }
  Axes rest(order.begin() + unrolled, order.end());
  std::ranges::sort(rest);
  return rest;
}

}  // namespace

Axes Tiling::long_axes(const Shape& shape) const {
  return long_by_extents(stretched(shape, *this));
}

bool Tiling::is_scalars(const TensorType& type) const {
  return codegen::is_native(type.dtype) && is_short(stretched(type.shape, *this));
}

Domain Tiling::domain_of(const Shape& shape) const {
  Domain domain;
  for (const int axis : long_axes(shape)) domain.push_back(SizeAccess::bits(shape[axis]));
  std::ranges::sort(domain);
  return domain;
}

std::vector<AxisGroup> groups_of(const Shape& from, const Shape& to) {
  struct Side {
    const Shape& shape;
    int next = 0;
    Dim count = 1;
    double size = 1;

    bool has_more() {
      while (next < rank_of(shape) && is_one(shape[next])) ++next;
      return next < rank_of(shape);
    }
    void take(Axes& axes) {
      count = count * shape[next];
      size *= estimate(shape[next]);
      axes.push_back(next++);
    }
  } source{from}, target{to};
  std::vector<AxisGroup> groups;
  for (bool is_closed = true; source.has_more() || target.has_more();) {
    if (is_closed) groups.emplace_back();
    if (source.has_more() && (!target.has_more() || source.size <= target.size))
      source.take(groups.back().from);
    else target.take(groups.back().to);
    is_closed = identical(source.count, target.count) && !identical(source.count, 0);
    if (!is_closed) continue;
    source.count = target.count = 1;
    source.size = target.size = 1;
  }
  return groups;
}

}  // namespace lamina::detail::compiler
