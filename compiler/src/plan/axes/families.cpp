#include "plan/axes/families.h"

#include <algorithm>
#include <numeric>

#include "operations/loop.h"
#include "plan/costs.h"

namespace lamina::detail::compiler {
namespace {

// It can be unrolled, and it can fill a vector. A range of such an axis is treated as the axis is.
bool may_be_either(Dim extent) {
  return !is_at_most(extent, costs.longest_scalar_axis) &&
         is_at_most(extent, Costs::longest_unrolled_axis);
}

class FamilyFinder {
 public:
  explicit FamilyFinder(const Stages& stages) : parents_(stages.axis_count()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    add(stages);
  }

  std::vector<std::uint32_t> families() {
    for (std::uint32_t axis = 0; axis < parents_.size(); ++axis) parents_[axis] = root_of(axis);
    return std::move(parents_);
  }

 private:
  std::uint32_t root_of(std::uint32_t axis) {
    while (parents_[axis] != axis) axis = parents_[axis] = parents_[parents_[axis]];
    return axis;
  }
  void join(std::uint32_t a, std::uint32_t b) {
    const std::uint32_t first = root_of(a), second = root_of(b);
    parents_[std::max(first, second)] = std::min(first, second);
  }

  // A stack has one axis more than its slices.
  void join_values(const Stages& outer, ValueId whole, const Stages& inner, ValueId part) {
    const int rank = rank_of(inner.program.type(part).shape),
              extra = rank_of(outer.program.type(whole).shape) - rank;
    for (int axis = 0; axis < rank; ++axis)
      join(outer.axis_number(whole, axis + extra), inner.axis_number(part, axis));
  }

  void add_control(const Stages& stages, const Instruction& call) {
    const ValueIds operands = stages.program.operands(call);
    const auto* loop = dynamic_cast<const Loop*>(stages.program.operation(call).get());
    for (const Stages& body : stages.bodies_of(call)) {
      add(body);
      for (std::size_t i = 1; i < operands.size(); ++i)
        join_values(stages, operands[i], body, body.program.inputs[loop ? i : i - 1]);
      for (std::uint32_t i = 0; i < call.result_count; ++i) {
        join_values(stages, call.first_result + i, body, body.program.outputs[i]);
        if (loop && i < loop->carry_count())
          join_values(stages, call.first_result + i, stages, operands[1 + i]);
      }
    }
  }

  // Short axes that a reshape mixes must be unrolled together, or it would go through memory.
  void add_reshape(const Stages& stages, ValueId source, ValueId result) {
    const Shape &from = stages.program.type(source).shape, &to = stages.program.type(result).shape;
    for (const auto& [merged, split] : groups_of(from, to)) {
      const Shape sides = merged.size() > 1 ? extents_at(from, merged) : extents_at(to, split);
      const bool are_tiny =
          std::ranges::all_of(sides, [](Dim side) { return is_at_most(side, costs.tiny_extent); });
      if (split.empty() || !is_at_most(sides.numel(), are_tiny ? Costs::longest_unrolled_axis
                                                               : costs.longest_scalar_axis))
        continue;
      const std::uint32_t first = stages.axis_number(result, split[0]);
      for (const int axis : merged) join(first, stages.axis_number(source, axis));
      for (const int axis : split) join(first, stages.axis_number(result, axis));
    }
  }

  void add_stage(const Stages& stages, const Instruction& call) {
    const Stage& stage = stages.of(call);
    const ValueIds operands = stages.program.operands(call);
    if (stage.extents.empty() || operands.empty()) return;
    const auto number_of = [&](int axis) {
      const std::optional<int> kept = stage.result_axis(axis);
      return kept ? stages.axis_number(call.first_result, *kept)
                  : stages.axis_number(operands[0], axis);
    };
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Shape& shape = stages.program.type(operands[i]).shape;
      for (int axis = 0; axis < rank_of(shape); ++axis) {
        const Position& position = stage.reads[i][axis];
        if (position.terms.size() != 1 || !is_one(position.terms[0].step)) continue;
        const int own = position.terms[0].axis;
        if ((position.lone_axis() && identical(shape[axis], stage.extents[own])) ||
            (may_be_either(shape[axis]) && may_be_either(stage.extents[own])))
          join(stages.axis_number(operands[i], axis), number_of(own));
      }
    }
    if (call.primitive == Primitive::reshape) add_reshape(stages, operands[0], call.first_result);
  }

  void add(const Stages& stages) {
    for (const Instruction& call : stages.program.instructions())
      if (stages.bodies().contains(&call)) add_control(stages, call);
      else add_stage(stages, call);
  }

  std::vector<std::uint32_t> parents_;
};

}  // namespace

std::vector<std::uint32_t> families_of(const Stages& stages) {
  return FamilyFinder(stages).families();
}

}  // namespace lamina::detail::compiler
