#include "operations/loop.h"

#include <algorithm>

#include "devices/backend.h"
#include "primitives/calls.h"
#include "programs/execution.h"
#include "programs/extraction.h"
#include "tensor/views.h"

namespace lamina::detail {
namespace {

const TensorType index_type{{}, int64, Device::cpu()};

TensorType slice_type(TensorType stack) {
  stack.shape = tail(stack.shape, 1);
  return stack;
}

TensorType stack_type(const TensorType& slice, Dim length) {
  return {joined(Shape{length}, slice.shape), slice.dtype, slice.device};
}

// A loop's slices, copied into one buffer as they come. It grows if it must.
class Stack {
 public:
  Stack(TensorType slice, std::int64_t room)
      : slice_(std::move(slice)), whole_(allocate(stack_type(slice_, room))) {}

  void write(std::int64_t index, const Tensor& slice) {
    if (index == whole_.size(0)) {
      const Tensor full = std::exchange(whole_, allocate(stack_type(slice_, 2 * index + 1)));
      copy_view(view_of(full), part({0, index}));
    }
    copy_view(view_of(slice), part(Range::at(index)));
  }
  Tensor first(std::int64_t count) const { return prim::slice_along(whole_, 0, {0, count}); }

 private:
  View part(const Range& range) const {
    return sliced(view_of(whole_), prim::ranges_along(shape_of(whole_), 0, range));
  }

  TensorType slice_;
  Tensor whole_;
};

}  // namespace

Tensor index_tensor(std::int64_t index) {
  Tensor tensor = index;
  unshared(tensor).weak = false;
  return tensor;
}

Types step_types(Leaves carries, Leaves stacks) {
  Types types = chained(Types{index_type}, types_of(carries));
  for (const Tensor& stack : stacks) types.push_back(slice_type(type_of(stack)));
  return types;
}

NamedAttributes Loop::attributes() const {
  NamedAttributes named{{"carries", {carry_count_}}, {"stacks", {stack_count_}}};
  if (plan_.is_conditional) named["conditional"] = {1};
  if (plan_.reverse) named["reverse"] = {1};
  if (plan_.checkpoints) named["checkpoints"] = {*plan_.checkpoints};
  return named;
}

Types Loop::body_types(Types operands) const {
  operands[0] = index_type;
  for (std::size_t i = first_stack(); i < first_shared(); ++i)
    operands[i] = slice_type(operands[i]);
  return operands;
}

Types Loop::result_types(const Types& operands, FunctionRef<Dim()> run_time_size) const {
  Types types = carries(operands);
  const Types slices = sublist(output_types(body(), body_types(operands)), carry_count_);
  if (slices.empty()) return types;
  const Dim steps = plan_.is_conditional ? run_time_size() : operands[0].shape[0];
  for (const TensorType& slice : slices) types.push_back(stack_type(slice, steps));
  return types;
}

OperationPtr Loop::with_bodies(std::vector<ProgramPtr> bodies) const {
  return rebuilt(carry_count_, stack_count_, std::move(bodies[0]));
}

std::optional<GraphOperation::Pruned> Loop::pruned(const Flags& wanted) const {
  Flags outputs = wanted, inputs(body().inputs.size());
  inputs[0] = true;
  if (plan_.is_conditional) outputs[0] = true;
  for (;;) {
    Program less = with_outputs(body(), outputs);
    for (std::size_t i = 0; i < carry_count_; ++i) inputs[1 + i] = outputs[i];
    mark_needed_inputs(less, inputs);
    const Flags carried = carries(inputs), sliced = stacks(inputs);
    if (std::ranges::equal(carried, sublist(outputs, 0, carry_count_))) {
      const OperationPtr loop =
          rebuilt(std::ranges::count(carried, true), std::ranges::count(sliced, true),
                  detail::shared(with_inputs(std::move(less), inputs)));
      return Pruned{loop, inputs, outputs};
    }
    std::copy(carried.begin(), carried.end(), outputs.begin());
  }
}

Tensors Loop::evaluate(Tensors inputs) const {
  const std::int64_t count = length(inputs[0]).value();
  std::vector<Stack> made;
  for (const TensorType& slice :
       sublist(output_types(body(), body_types(types_of(inputs))), carry_count_))
    made.emplace_back(slice, count);

  std::int64_t step = 0;
  for (; plan_.is_conditional ? static_cast<bool>(inputs[1]) : step < count; ++step) {
    const std::int64_t index = plan_.reverse ? count - 1 - step : step;
    Tensors given(inputs.size());
    given[0] = index_tensor(index);
    for (std::size_t i = 1; i < inputs.size(); ++i) {
      if (i < first_stack()) given[i] = std::move(inputs[i]);
      else
        given[i] =
            i < first_shared() ? prim::slice_along(inputs[i], 0, Range::at(index)) : inputs[i];
    }
    Tensors results = run(body(), std::move(given));
    std::move(results.begin(), results.begin() + carry_count_, inputs.begin() + 1);
    for (std::size_t i = 0; i < made.size(); ++i) made[i].write(index, results[carry_count_ + i]);
  }
  Tensors outputs = owned(carries(inputs));
  for (const Stack& stack : made) outputs.push_back(stack.first(step));
  return outputs;
}

Degrees Loop::degrees(const Degrees& inputs) const {
  Degrees step = inputs;
  step[0] = Degree::constant;
  for (;;) {
    if (plan_.is_conditional && is_dependent(step[1])) return {Degree::nonlinear};
    Degrees outputs = degrees_of(body(), step);
    bool grew = false;
    for (std::size_t i = 0; i < carry_count_; ++i) {
      outputs[i] = outputs[i] | step[1 + i];
      grew = std::exchange(step[1 + i], outputs[i]) != outputs[i] || grew;
    }
    if (!grew) return outputs;
  }
}

}  // namespace lamina::detail
