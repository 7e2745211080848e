#include "plan/plan.h"

#include <algorithm>

#include "plan/axes/unrolling.h"
#include "plan/steps/steps.h"

namespace lamina::detail::compiler {
namespace {

// The inputs and the outputs are row-major.
Body plan_whole(Plan& plan) {
  const auto argument = [&](Buffer::Kind kind, std::size_t number, ValueId id) {
    plan.buffers.push_back({kind, 0, number});
    return row_major_place(static_cast<BufferId>(plan.buffers.size() - 1), plan.program.type(id));
  };
  std::vector<Given> inputs;
  std::vector<Destination> outputs;
  inputs.reserve(plan.program.inputs.size());
  outputs.reserve(plan.program.outputs.size());
  for (const ValueId id : plan.program.inputs)
    inputs.push_back({argument(Buffer::Kind::input, inputs.size(), id)});
  for (const ValueId id : plan.program.outputs)
    outputs.push_back({argument(Buffer::Kind::output, outputs.size(), id)});
  return plan_body(plan, {plan.stages, plan.unrolling}, inputs, outputs).body;
}

}  // namespace

Plan::Plan(Program simplified, Goal chosen_goal)
    : goal(chosen_goal),
      program(std::move(simplified)),
      stages(program),
      unrolling(choose_unrolling(stages, goal)),
      body(plan_whole(*this)) {}

bool Place::is_at(const Place& other) const {
  for (int axis = 0; axis < rank_of(shape); ++axis)
    if (!is_one(shape[axis]) && !identical(strides[axis], other.strides[axis])) return false;
  return buffer == other.buffer && identical(offset, other.offset);
}

Place Place::viewed(const IndexMap& at, const Shape& view) const {
  Place made{buffer, offset, std::vector<int>(view.size(), 0), view, dtype};
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    made.offset = made.offset + at[axis].start * strides[axis];
    for (const Term& term : at[axis].terms)
      made.strides[term.axis] = made.strides[term.axis] + term.step * strides[axis];
  }
  return made;
}

Place dense_place(BufferId buffer, const TensorType& type, const Axes& order, const Shape& room) {
  Place place{buffer, 0, type.shape, type.shape, type.dtype};
  Dim stride = 1;
  for (std::size_t i = order.size(); i-- > 0; stride = stride * room[order[i]])
    place.strides[order[i]] = stride;
  return place;
}

Place row_major_place(BufferId buffer, const TensorType& type) {
  return dense_place(buffer, type, row_major_order(type), type.shape);
}

const Cut* cut_along(const Cuts& cuts, int axis) {
  const auto found = std::ranges::find(cuts, axis, &Cut::axis);
  return found != cuts.end() ? &*found : nullptr;
}

bool Job::crosses(const Cuts& cuts) const {
  return std::ranges::any_of(cuts, [&](const Cut& cut) { return reduces(cut.axis); });
}

std::size_t Job::first_reducing_loop() const {
  std::size_t first = axis_of_loop.size();
  while (first > 0 && reduces(first - 1)) --first;
  return first;
}

bool is_in_the_code(const Tiling& tiling, ValueId constant) {
  return tiling.in_registers(constant) && !node_of(tiling.program.constant(constant)).borrowed;
}

codegen::Combine combine_of(Primitive reduction) {
  switch (reduction) {
    case Primitive::prod:
    case Primitive::cumprod: return codegen::Combine::product;
    case Primitive::argmax:
    case Primitive::max: return codegen::Combine::maximum;
    case Primitive::argmin:
    case Primitive::min: return codegen::Combine::minimum;
    default: return codegen::Combine::sum;
  }
}

}  // namespace lamina::detail::compiler
