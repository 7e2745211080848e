// A loop's types, its evaluation, and its rules but for reverse mode.
#include "control/loop.h"

#include <lamina/operators/reduce.h>

#include <algorithm>

#include "batching/batch_level.h"
#include "control/aliases.h"
#include "control/body_transforms.h"
#include "control/cond.h"
#include "devices/backend.h"
#include "primitives/calls.h"
#include "tensor/views.h"
#include "tracing/extraction.h"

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

Tensor index_tensor(std::int64_t index) {
  Tensor tensor = index;
  unshared(tensor).weak = false;
  return tensor;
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

// Between a batch of stacks and a stack of batches.
void swap_batch_and_step(std::span<BatchedValue> stacks) {
  for (auto& [value, is_batched] : stacks)
    if (is_batched) value = prim::swap_axes(value, 0, 1);
}

// The loop traced again, so that it captures each shared operand once, and also the carries that do
// not change.
Tensors call_with_captures(const LoopPlan& plan, Dim length, const Tensors& carries,
                           const Flags& changes, const Tensors& stacks, const Closure& body) {
  const auto with_the_rest = [&](Leaves values) {
    Tensors all;
    auto next = values.begin();
    for (std::size_t i = 0; i < carries.size(); ++i)
      all.push_back(changes[i] ? *next++ : prim::own(carries[i]));
    all.insert(all.end(), next, values.end());
    return all;
  };
  return with_the_rest(
      loop_over<Tensor>(plan, length, selected(carries, changes), stacks, [&](const Tensors& step) {
        const Tensors after =
            run(body.program,
                chained(Tensors{step[0]}, with_the_rest(Leaves(step).subspan(1)), body.captures));
        return chained(selected(after, changes), sublist(after, carries.size()));
      }));
}

}  // namespace

Types step_types(Leaves carries, Leaves stacks) {
  Types types = chained(Types{index_type}, types_of(carries));
  for (const Tensor& stack : stacks) types.push_back(slice_type(type_of(stack)));
  return types;
}

Tensors call_loop(const LoopPlan& plan, Dim length, Tensors carries, const Tensors& stacks,
                  Closure body) {
  Flags changes;
  for (std::size_t i = 0; i < carries.size(); ++i)
    changes.push_back(long_input_at(body.program, i) != 1 + i);
  if (std::ranges::count(changes, false) > 0 || has_long_twins(body.captures))
    return call_with_captures(plan, length, carries, changes, stacks, body);

  const auto loop =
      std::make_shared<Loop>(plan, carries.size(), stacks.size(), shared(std::move(body.program)));
  Tensors operands = chained(Tensors{plan.is_conditional ? index_tensor(0) : blank(length)},
                             carries, stacks, body.captures);
  carries.clear();
  return call(loop, std::move(operands));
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
  return std::make_shared<Loop>(plan_, carry_count_, stack_count_, std::move(bodies[0]));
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
      const auto loop = std::make_shared<Loop>(
          plan_, std::ranges::count(carried, true), std::ranges::count(sliced, true),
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

Tensors Loop::step_if(const Tensor& goes_on, const Tensors& inputs) const {
  return branch<Tensor>(goes_on, [&](bool steps) {
    if (steps) return run(body(), inputs);
    return chained(carries(inputs),
                   zeros_of(sublist(output_types(body(), types_of(inputs)), carry_count_)));
  });
}

DualValues Loop::jvp(const DualValues& inputs) const {
  // A stack's mask must have a slice for each step.
  const auto with_spread_masks = [](DualValues duals, std::size_t first) {
    for (DualValue& dual : std::span(duals).subspan(first))
      if (dual.mask.defined()) dual.mask = spread_mask(dual.mask, dual.value);
    return duals;
  };
  return loop_over<DualValue>(plan_, length(inputs[0].value), carries(inputs),
                              with_spread_masks(stacks(inputs), 0), [&](const DualValues& step) {
                                return with_spread_masks(
                                    push_forward(runner(body()), chained(step, shared(inputs))),
                                    carry_count_);
                              });
}

std::optional<BatchedValues> Loop::batch(const BatchedValues& inputs) const {
  BatchedValues sliced = stacks(inputs);
  swap_batch_and_step(sliced);
  BatchedValues results =
      plan_.is_conditional
          ? batch_conditional(inputs)
          : loop_over<BatchedValue>(plan_, length(inputs[0].value), carries(inputs), sliced,
                                    [&](const BatchedValues& step) {
                                      return over_lanes(runner(body()), batch_size(inputs),
                                                        chained(step, shared(inputs)));
                                    });
  swap_batch_and_step(std::span(results).subspan(carry_count_));
  return results;
}

// The loop goes on while any lane does, and a lane that has ended keeps its carries.
BatchedValues Loop::batch_conditional(const BatchedValues& inputs) const {
  const auto with_any = [](const BatchedValues& values) {
    return chained(BatchedValues{{any(values[0].value)}}, values);
  };
  const BatchedValues results = loop_over<BatchedValue>(
      plan_, 0, with_any(carries(inputs)), {}, [&](const BatchedValues& step) {
        const BatchedValues given = chained(sublist(step, 0, 1), sublist(step, 2), shared(inputs));
        const auto lane = [&](Tensors each) {
          return given[1].is_batched ? step_if(each[1], each) : run(body(), std::move(each));
        };
        return with_any(over_lanes(lane, batch_size(inputs), given));
      });
  return sublist(results, 1);
}

}  // namespace lamina::detail
