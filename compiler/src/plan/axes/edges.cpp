#include "plan/axes/edges.h"

#include <algorithm>

namespace lamina::detail::compiler {
namespace {

bool has_short_edges(Dim whole, Dim start, Dim count) {
  const Dim edges = whole - count;
  return is_at_most(start, costs.longest_edge) && is_at_most(edges - start, costs.longest_edge) &&
         known(count >= 1) &&
         !is_at_most(count, std::max(costs.least_interior_ratio * edges.value() - 1,
                                     Costs::longest_unrolled_axis));
}

// Whether each range is all of its axis, is at a known place on an unrolled one, or suits `loop`.
bool all_ranges(const Tiling& tiling, const Instruction& call,
                FunctionRef<bool(const Range&, Dim extent)> suits_loop) {
  const Space space = tiling.space_of(call);
  return std::ranges::all_of(axis_range(0, rank_of(space.extents)), [&](int axis) {
    const Range range = range_at(tiling.program.attributes(call), axis);
    if (identical(range.start, 0) && identical(range.count, space.extents[axis]) &&
        is_one(range.step))
      return true;
    if (contains(space.loops, axis)) return suits_loop(range, space.extents[axis]);
    return !range.start.is_symbolic() && !range.count.is_symbolic() && !range.step.is_symbolic();
  });
}

}  // namespace

bool cuts_no_loop(const Tiling& tiling, const Instruction& call) {
  return all_ranges(tiling, call, [](const Range&, Dim) { return false; });
}

std::optional<std::size_t> main_piece(const Tiling& tiling, const Instruction& call) {
  if (call.operation) return std::nullopt;
  if (call.primitive == Primitive::update_slice) {
    const auto is_interior = [](const Range& range, Dim extent) {
      return is_one(range.step) && has_short_edges(extent, range.start, range.count);
    };
    return all_ranges(tiling, call, is_interior) && !cuts_no_loop(tiling, call)
               ? std::optional<std::size_t>(1)
               : std::nullopt;
  }
  if (call.primitive != Primitive::concatenate) return std::nullopt;
  const Space space = tiling.space_of(call);
  const DimSpan attributes = tiling.program.attributes(call);
  const int axis = static_cast<int>(attributes[0].value());
  if (!contains(space.loops, axis)) return std::nullopt;
  Dim start = 0;
  for (std::size_t piece = 0; piece + 1 < attributes.size(); start = start + attributes[++piece])
    if (has_short_edges(space.extents[axis], start, attributes[piece + 1])) return piece;
  return std::nullopt;
}

}  // namespace lamina::detail::compiler
