#include "linalg/rules.h"

#include "custom/masked_rule.h"
#include "custom/transposition.h"
#include "support/provenance.h"

namespace lamina::detail {
namespace {

class MatrixFunction final : public Operation {
 public:
  explicit MatrixFunction(MatrixRules rules) : rules_(std::move(rules)) {}

  Traits traits() const override { return {.name = rules_.name}; }
  Tensors evaluate(Tensors inputs) const override { return rules_.evaluate(inputs); }

  DualValues jvp(const DualValues& duals) const override {
    const Tensors inputs = values_of(duals), outputs = call(shared_from_this(), inputs);
    if (!duals[0].tangent.defined()) return as_items<DualValue>(outputs);
    return pushed_with_masks(
        [&](Leaves tangents) { return rules_.push(inputs, outputs, tangents[0]); },
        std::span(duals).first(1), outputs);
  }

  Recorded vjp(const WatchedValues& watched) const override {
    Tensors saved = values_of(watched);
    const Tensors outputs = call(shared_from_this(), saved);
    saved.insert(saved.end(), outputs.begin(), outputs.end());
    return {as_items<WatchedValue>(outputs, watched[0].varies), std::move(saved),
            [push = rules_.push, count = watched.size()](Leaves all, const Cotangents& seeds) {
              const auto linear = [&](Leaves tangents) {
                return push(all.first(count), all.subspan(count), tangents[0]);
              };
              Cotangents pulled = transposed(linear, all.first(1), seeds);
              pulled.resize(count);
              return pulled;
            }};
  }

  // The rules take batches as they are.
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override {
    if (inputs.size() != 1) return {};
    return as_items<BatchedValue>(call(shared_from_this(), values_of(inputs)), true);
  }

 private:
  MatrixRules rules_;
};

}  // namespace

Tensors call_with_rules(MatrixRules rules, Tensors inputs) {
  return call(std::make_shared<MatrixFunction>(std::move(rules)), std::move(inputs));
}

}  // namespace lamina::detail
