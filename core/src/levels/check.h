// Errors that depend on values, and so must wait in a graph until it runs.
#pragma once

#include <string>

#include "levels/operation.h"

namespace lamina::detail {

// Its first input is boolean, and it throws if that is true anywhere, in any of vmap's lanes.
class Check final : public Operation {
 public:
  // It is given the index of the first true element, with vmap's lanes in front, and throws.
  using Raise = std::function<void(const Shape& index)>;

  // A guard's text says what the graph assumes; other checks have none.
  explicit Check(Raise raise, std::string guard = {})
      : raise_(std::move(raise)), guard_(std::move(guard)) {}

  const std::string& guard() const { return guard_; }

  Traits traits() const override {
    return {.name = "check", .is_opaque = true, .effects = Effects::check};
  }
  // What `raise` holds only words the message.
  bool equals(const Operation& operation) const override {
    const auto* other = dynamic_cast<const Check*>(&operation);
    return other && raise_.target_type() == other->raise_.target_type() && guard_ == other->guard_;
  }
  Tensors evaluate(Tensors inputs) const override;
  Tensors like(Leaves) const override { return {}; }
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override;

 private:
  Raise raise_;
  std::string guard_;
};

inline bool is_check(const OperationPtr& operation) {
  return dynamic_cast<const Check*>(operation.get()) != nullptr;
}

inline void raise_if(Tensor is_wrong, Check::Raise raise, std::string guard = {}) {
  call(std::make_shared<Check>(std::move(raise), std::move(guard)), {std::move(is_wrong)});
}

}  // namespace lamina::detail
