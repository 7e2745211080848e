// The operation behind cond.
#pragma once

#include "control/forms.h"
#include "tracing/graph_operation.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

// Its operands are a 0-d boolean, and then the inputs of both branches. The first is for true.
class Cond final : public GraphOperation {
 public:
  explicit Cond(std::vector<ProgramPtr> branches) : GraphOperation(std::move(branches)) {}

  Traits traits() const override { return {.name = "cond", .effects = effects()}; }
  Types body_types(Types operands) const override { return sublist(operands, 1); }
  OperationPtr with_bodies(std::vector<ProgramPtr> branches) const override {
    return std::make_shared<Cond>(std::move(branches));
  }
  std::optional<Pruned> pruned(const Flags& wanted) const override;

  Degrees degrees(const Degrees& inputs) const override;
  Tensors evaluate(Tensors inputs) const override;
  DualValues jvp(const DualValues& inputs) const override;
  Recorded vjp(const WatchedValues& inputs) const override;
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override;
};

// The branches' outputs must have the same types.
Tensors call_cond(const Tensor& predicate, const Tensors& operands, Closure on_true,
                  Closure on_false);

// A cond on items of any form. `side(true)` and `side(false)` capture what they need.
template <class Item>
std::vector<Item> branch(const Tensor& predicate, FunctionRef<std::vector<Item>(bool)> side) {
  std::optional<Layout<Item>> layout;
  bool grew = false;
  const auto trace_side = [&](bool which) {
    return trace({}, [&](const Tensors&) {
      const std::vector<Item> outputs = side(which);
      if (layout) grew = layout->widen(outputs);
      else layout.emplace(outputs);
      return layout->pack(outputs);
    });
  };
  // The side that is traced first may have to be traced again, and the false one is often cheap.
  Closure on_false = trace_side(false), on_true = trace_side(true);
  if (grew) on_false = trace_side(false);
  const Tensors flat = call_cond(predicate, {}, std::move(on_true), std::move(on_false));
  return layout->unpack(flat);  // NOLINT(bugprone-unchecked-optional-access): tracing set it
}

}  // namespace lamina::detail
