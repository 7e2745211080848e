// Making a loop, which has rules for every transform. See Note [loops].
#pragma once

#include "control/packing.h"
#include "operations/loop.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

class LoopWithRules final : public Loop {
 public:
  LoopWithRules(LoopPlan plan, std::size_t carry_count, std::size_t stack_count, ProgramPtr body)
      : Loop(plan, carry_count, stack_count, std::move(body)) {}

  DualValues jvp(const DualValues& inputs) const override;
  Recorded vjp(const WatchedValues& inputs) const override;
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override;

 private:
  OperationPtr rebuilt(std::size_t carry_count, std::size_t stack_count,
                       ProgramPtr body) const override {
    return std::make_shared<LoopWithRules>(plan(), carry_count, stack_count, std::move(body));
  }
  BatchedValues batch_conditional(const BatchedValues& inputs) const;
};

// The loop's body, or else the same carries and slices of zeros.
Tensors step_if(const Loop& loop, const Tensor& goes_on, const Tensors& inputs);

// `length` means nothing to a conditional loop.
Tensors call_loop(const LoopPlan& plan, Dim length, Tensors carries, const Tensors& stacks,
                  Closure body);

// A loop on items of any packing, and the one fixed point for all of the loops' rules. `step` takes
// the index, the carries and the slices, and captures the rest. See Note [packing].
template <class Item>
std::vector<Item> loop_over(const LoopPlan& plan, Dim length, std::vector<Item> carries,
                            const std::vector<Item>& stacks,
                            FunctionRef<std::vector<Item>(const std::vector<Item>&)> step) {
  Packings<Item> carried(carries), stacked;
  const Packings<Item> sliced(stacks);
  const Tensors flat_stacks = sliced.pack(stacks);
  for (;;) {
    Tensors flat_carries = carried.pack(carries);
    bool grew = false;
    Closure body = trace(step_types(flat_carries, flat_stacks), [&](const Tensors& flat) {
      Leaves rest = Leaves(flat).subspan(1);
      const std::vector<Item> before = carried.take(rest);
      const std::vector<Item> after =
          step(chained(std::vector{Item{flat[0]}}, before, sliced.take(rest)));
      const auto slices = std::span(after).subspan(carries.size());
      grew = carried.widen(after);
      stacked = Packings<Item>(slices);
      return grew ? Tensors() : chained(carried.pack(after), stacked.pack(slices));
    });
    if (grew) continue;
    carries.clear();  // so that the first step can write in place
    const Tensors flat =
        call_loop(plan, length, std::move(flat_carries), flat_stacks, std::move(body));
    Leaves rest = flat;
    const std::vector<Item> last = carried.take(rest);
    return chained(last, stacked.take(rest));
  }
}

}  // namespace lamina::detail
