// Note [loops]. One operation serves map, scan, fori_loop and while_loop.
//
//   operands   control, carries, stacks, shared      body's inputs    index, carries, slices,
//   shared results    carries, stacks                       body's outputs   carries, slices
//
// A counted loop's control is a blank of its length. A conditional one's is 0, it takes no stacks,
// and it runs while its first carry is true; the stacks that it makes have a run-time length. Under
// vmap they are as long as the longest lane's, and are padded with zeros.
#pragma once

#include "control/forms.h"
#include "tracing/graph_operation.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

struct LoopPlan {
  const char* name;
  bool is_conditional = false;
  bool reverse = false;
  // With any value, reverse mode stores no more than the carries.
  std::optional<std::int64_t> checkpoints = {};
  // It stands for a while_loop, and most of its steps may do nothing. See padding.h.
  bool is_padded = false;
};

class Loop final : public GraphOperation {
 public:
  Loop(LoopPlan plan, std::size_t carry_count, std::size_t stack_count, ProgramPtr body)
      : GraphOperation({std::move(body)}),
        plan_(plan),
        carry_count_(carry_count),
        stack_count_(stack_count) {}

  const LoopPlan& plan() const { return plan_; }
  const Program& body() const { return *bodies()[0]; }
  std::size_t carry_count() const { return carry_count_; }
  std::size_t first_stack() const { return 1 + carry_count_; }
  std::size_t first_shared() const { return first_stack() + stack_count_; }

  // The parts of a list that has an item for each operand.
  template <class Item>
  std::vector<Item> carries(const std::vector<Item>& operands) const {
    return sublist(operands, 1, carry_count_);
  }
  template <class Item>
  std::vector<Item> stacks(const std::vector<Item>& operands) const {
    return sublist(operands, first_stack(), stack_count_);
  }
  template <class Item>
  std::vector<Item> shared(const std::vector<Item>& operands) const {
    return sublist(operands, first_shared());
  }
  Dim length(const Tensor& control) const {
    return plan_.is_conditional ? Dim() : shape_of(control)[0];
  }

  // The body, or else the same carries and slices of zeros.
  Tensors step_if(const Tensor& goes_on, const Tensors& inputs) const;

  Traits traits() const override { return {.name = plan_.name, .effects = effects()}; }
  NamedAttributes attributes() const override;
  Types body_types(Types operands) const override;
  Types result_types(const Types& operands, FunctionRef<Dim()> run_time_size) const override;
  OperationPtr with_bodies(std::vector<ProgramPtr> bodies) const override;
  std::optional<Pruned> pruned(const Flags& wanted) const override;

  Degrees degrees(const Degrees& inputs) const override;
  Tensors evaluate(Tensors inputs) const override;
  DualValues jvp(const DualValues& inputs) const override;
  Recorded vjp(const WatchedValues& inputs) const override;
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override;

 private:
  BatchedValues batch_conditional(const BatchedValues& inputs) const;

  LoopPlan plan_;
  std::size_t carry_count_, stack_count_;
};

// The types of a body's inputs, but for the shared ones.
Types step_types(Leaves carries, Leaves stacks);
// `length` means nothing to a conditional loop.
Tensors call_loop(const LoopPlan& plan, Dim length, Tensors carries, const Tensors& stacks,
                  Closure body);

// A loop on items of any form, and the one fixed point for all of the loops' rules. `step` takes
// the index, the carries and the slices, and captures the rest. See Note [forms].
template <class Item>
std::vector<Item> loop_over(const LoopPlan& plan, Dim length, std::vector<Item> carries,
                            const std::vector<Item>& stacks,
                            FunctionRef<std::vector<Item>(const std::vector<Item>&)> step) {
  Layout<Item> carried(carries), stacked;
  const Layout<Item> sliced(stacks);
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
      stacked = Layout<Item>(slices);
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
