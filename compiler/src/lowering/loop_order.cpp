// Which of a nest's loops is outermost, and which runs on vectors.
#include <algorithm>
#include <set>

#include "lowering/frame.h"

namespace lamina::detail::compiler {

// Whether computing the value reads a tensor of at least so many elements.
bool Frame::reads_as_many_as(ValueId id, double count, std::set<ValueId>& seen) {
  if (!seen.insert(id).second) return false;
  const Instruction* call = at(id).array ? nullptr : inlined_maker(id);
  if (!call) return static_cast<double>(likely_value(type(id).shape.numel())) >= count;
  return std::ranges::any_of(program_.operands(*call), [&](ValueId operand) {
    return reads_as_many_as(operand, count, seen);
  });
}

// A table that is computed from its margins, such as the distances between two sets of points, and
// reduced along a short side. With a row in each lane, no row's total has to be gathered from the
// lanes.
std::optional<int> Frame::short_reduced_side(const std::vector<Task>& tasks) {
  constexpr std::int64_t longest_side = 512, fewest_rows = 32;
  const Shape& shape = type(tasks[0].value).shape;
  const Axes loops = out_.tiling.long_axes(shape);
  if (loops.size() != 2) return std::nullopt;
  std::set<ValueId> seen;
  for (const int side : {loops[1], loops[0]}) {
    const int other = loops[0] + loops[1] - side;
    const std::int64_t length = likely_value(shape[side]), rows = likely_value(shape[other]);
    const auto reduces_only_it = [&](const Task& task) {
      if (task.kind != Task::Kind::reduce) return false;
      const Shape& own = type(task.value).shape;
      const Axes reduced = axes_attribute(program_.attributes(*task.call)),
                 own_loops = out_.tiling.long_axes(own);
      const int position = side == loops[0] ? 0 : 1;
      return identical(own[own_loops[position]], shape[side]) &&
             contains(reduced, own_loops[position]) &&
             !contains(reduced, own_loops[1 - position]) &&
             !reads_as_many_as(task.value, 0.5 * static_cast<double>(length * rows), seen);
    };
    if (length <= longest_side && rows >= fewest_rows &&
        std::ranges::all_of(tasks, reduces_only_it))
      return side;
    seen.clear();
  }
  return std::nullopt;
}

LoopOrder Frame::loop_order(const std::vector<Task>& tasks) {
  const Shape& shape = type(tasks[0].value).shape;
  Axes order = out_.tiling.long_axes(shape);
  if (order.empty()) return {};
  if (const std::optional<int> side = short_reduced_side(tasks))
    return {{order[0] + order[1] - *side, *side}, 0};
  // The last axis is contiguous, so it gives way only if it fills few vectors.
  const auto length = [&](int axis) { return likely_value(shape[axis]); };
  if (length(order.back()) < 24 && length(order.back()) % costs.fewest_in_a_loop != 0 &&
      !tasks[0].is_search()) {
    int* const longest = std::ranges::max_element(order, {}, length);
    if (length(*longest) > 2 * length(order.back())) std::rotate(longest, longest + 1, order.end());
  }
  return {order, order.size() - 1};
}

}  // namespace lamina::detail::compiler
