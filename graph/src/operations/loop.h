// Note [loops]. One operation serves map, scan, fori_loop and while_loop.
//
//   operands   control, carries, stacks, shared      body's inputs    index, carries, slices,
//   shared results    carries, stacks                       body's outputs   carries, slices
//
// A counted loop's control is a size carrier of its length. A conditional one's is 0, it takes no
// stacks, and it runs while its first carry is true; the stacks that it makes have a run-time
// length. Under vmap they are as long as the longest lane's, and are padded with zeros.
#pragma once

#include "operations/graph_operation.h"

namespace lamina::detail {

struct LoopPlan {
  const char* name;
  bool is_conditional = false;
  bool reverse = false;
  // With any value, reverse mode stores no more than the carries.
  std::optional<std::int64_t> checkpoints = {};
  // It stands for a while_loop, and most of its steps may do nothing. See transforms' padding.h.
  bool is_padded = false;
};

// What a loop is and computes. The transforms give it its rules.
class Loop : public GraphOperation {
 public:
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

  Traits traits() const final { return {.name = plan_.name, .effects = effects()}; }
  NamedAttributes attributes() const final;
  Types body_types(Types operands) const final;
  Types result_types(const Types& operands, FunctionRef<Dim()> run_time_size) const final;
  OperationPtr with_bodies(std::vector<ProgramPtr> bodies) const final;
  std::optional<Pruned> pruned(const Flags& wanted) const final;
  Degrees degrees(const Degrees& inputs) const final;
  Tensors evaluate(Tensors inputs) const final;

 protected:
  Loop(LoopPlan plan, std::size_t carry_count, std::size_t stack_count, ProgramPtr body)
      : GraphOperation({std::move(body)}),
        plan_(plan),
        carry_count_(carry_count),
        stack_count_(stack_count) {}

 private:
  // A loop of the same class and plan.
  virtual OperationPtr rebuilt(std::size_t carry_count, std::size_t stack_count,
                               ProgramPtr body) const = 0;

  LoopPlan plan_;
  std::size_t carry_count_, stack_count_;
};

// The types of a body's inputs, but for the shared ones.
Types step_types(Leaves carries, Leaves stacks);
// A step's index, as the body takes it.
Tensor index_tensor(std::int64_t index);

}  // namespace lamina::detail
