#include "plan/tiling.h"

#include <algorithm>

namespace lamina::detail::compiler {
namespace {

// A longer vector is worth a loop, for the sake of vector instructions.
constexpr std::int64_t longest_scalar_axis = 12, most_scalars = 144;
constexpr std::int64_t most_unrolled = 64;

double estimate(Dim extent) {
  return extent.is_symbolic() ? 0x1p40 : static_cast<double>(extent.value());
}

bool is_short(const Shape& shape) {
  double count = 1;
  for (const Dim extent : shape) {
    if (!is_at_most(extent, longest_scalar_axis)) return false;
    count *= std::max(estimate(extent), 1.0);
  }
  return count <= most_scalars;
}

// Whether all of these axes are unrolled, though they are more than `most_unrolled` elements. That
// is for the derivatives of small matrices: a loop over any of their axes would keep the zeros of a
// Jacobian's basis from folding away.
bool is_small_block(const Shape& shape) {
  constexpr std::int64_t tiny_extent = 4, most_in_tiny_axes = 512;
  double count = 1;
  int not_tiny = 0;
  for (const Dim extent : shape) {
    if (!is_at_most(extent, longest_scalar_axis)) return false;
    count *= estimate(extent);
    not_tiny += is_at_most(extent, tiny_extent) ? 0 : 1;
  }
  return count <= (not_tiny <= 1 ? most_in_tiny_axes : most_scalars);
}

}  // namespace

Axes long_axes(const Shape& shape) {
  if (is_short(shape)) return {};
  Axes order = axis_range(0, rank_of(shape));
  std::ranges::sort(order, {}, [&](int axis) { return std::pair{estimate(shape[axis]), -axis}; });
  const int longest = order.back();
  if (!is_at_most(shape[longest], longest_unrolled_axis) &&
      is_small_block(spliced(shape, longest, longest + 1, {})))
    return {longest};
  std::size_t unrolled = 0;
  for (std::int64_t count = 1; unrolled + 1 < order.size(); ++unrolled) {
    const Dim extent = shape[order[unrolled]];
    if (!is_at_most(extent, longest_unrolled_axis)) break;
    count *= std::max<std::int64_t>(extent.value(), 1);
    if (count > most_unrolled) break;
  }
  Axes rest(order.begin() + unrolled, order.end());
  std::ranges::sort(rest);
  return rest;
}

bool is_scalars(const TensorType& type) {
  return codegen::is_native(type.dtype) && is_short(type.shape);
}

Domain domain_of(const Shape& shape) {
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
