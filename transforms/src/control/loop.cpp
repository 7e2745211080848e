// A loop's rules, but for reverse mode.
#include "control/loop.h"

#include <lamina/operators/reduce.h>

#include <algorithm>

#include "batching/batch_level.h"
#include "control/aliases.h"
#include "control/body_transforms.h"
#include "control/cond.h"
#include "primitives/calls.h"

namespace lamina::detail {
namespace {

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

Tensors call_loop(const LoopPlan& plan, Dim length, Tensors carries, const Tensors& stacks,
                  Closure body) {
  Flags changes;
  for (std::size_t i = 0; i < carries.size(); ++i)
    changes.push_back(long_input_at(body.program, i) != 1 + i);
  if (std::ranges::count(changes, false) > 0 || has_long_twins(body.captures))
    return call_with_captures(plan, length, carries, changes, stacks, body);

  const auto loop = std::make_shared<LoopWithRules>(plan, carries.size(), stacks.size(),
                                                    shared(std::move(body.program)));
  Tensors operands = chained(Tensors{plan.is_conditional ? index_tensor(0) : size_carrier(length)},
                             carries, stacks, body.captures);
  carries.clear();
  return call(loop, std::move(operands));
}

Tensors step_if(const Loop& loop, const Tensor& goes_on, const Tensors& inputs) {
  return branch<Tensor>(goes_on, [&](bool steps) {
    if (steps) return run(loop.body(), inputs);
    return chained(
        loop.carries(inputs),
        zeros_of(sublist(output_types(loop.body(), types_of(inputs)), loop.carry_count())));
  });
}

DualValues LoopWithRules::jvp(const DualValues& inputs) const {
  // A stack's mask must have a slice for each step.
  const auto with_spread_masks = [](DualValues duals, std::size_t first) {
    for (DualValue& dual : std::span(duals).subspan(first))
      if (dual.mask.defined()) dual.mask = spread_mask(dual.mask, dual.value);
    return duals;
  };
  return loop_over<DualValue>(plan(), length(inputs[0].value), carries(inputs),
                              with_spread_masks(stacks(inputs), 0), [&](const DualValues& step) {
                                return with_spread_masks(
                                    push_forward(runner(body()), chained(step, shared(inputs))),
                                    carry_count());
                              });
}

std::optional<BatchedValues> LoopWithRules::batch(const BatchedValues& inputs) const {
  BatchedValues sliced = stacks(inputs);
  swap_batch_and_step(sliced);
  BatchedValues results =
      plan().is_conditional
          ? batch_conditional(inputs)
          : loop_over<BatchedValue>(plan(), length(inputs[0].value), carries(inputs), sliced,
                                    [&](const BatchedValues& step) {
                                      return over_lanes(runner(body()), batch_size(inputs),
                                                        chained(step, shared(inputs)));
                                    });
  swap_batch_and_step(std::span(results).subspan(carry_count()));
  return results;
}

// The loop goes on while any lane does, and a lane that has ended keeps its carries.
BatchedValues LoopWithRules::batch_conditional(const BatchedValues& inputs) const {
  const auto with_any = [](const BatchedValues& values) {
    return chained(BatchedValues{{any(values[0].value)}}, values);
  };
  const BatchedValues results = loop_over<BatchedValue>(
      plan(), 0, with_any(carries(inputs)), {}, [&](const BatchedValues& step) {
        const BatchedValues given = chained(sublist(step, 0, 1), sublist(step, 2), shared(inputs));
        const auto lane = [&](Tensors each) {
          return given[1].is_batched ? step_if(*this, each[1], each) : run(body(), std::move(each));
        };
        return with_any(over_lanes(lane, batch_size(inputs), given));
      });
  return sublist(results, 1);
}

}  // namespace lamina::detail
