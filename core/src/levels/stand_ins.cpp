#include "levels/stand_ins.h"

#include <algorithm>

#include "support/messages.h"

namespace lamina::detail {
namespace {

// Operators take sizes from the captured tensor itself, and its symbols may have ended too.
bool has_same_sizes(const Tensor& captured, const Tensor& value) {
  const Dim size = wrapper_of(captured)->size;
  if (size.is_symbolic() && !(wrapper_of(value) && identical(size, wrapper_of(value)->size)))
    return false;
  return std::ranges::equal(shape_of(captured), shape_of(value),
                            [](Dim a, Dim b) { return identical(a, b); });
}

}  // namespace

constinit thread_local const StandIns* StandIns::innermost_ = nullptr;

StandIns::StandIns(Leaves captured, Leaves values) : captured_(captured) {
  if (captured.empty()) return;
  for (const Tensor& value : values.first(captured.size()))
    values_.push_back(without_closed_levels(value));
  innermost_ = this;
}

// Once a call has gone below these levels, its tensors are no longer the user's.
bool StandIns::applies() const {
  const Level* level = VisibleLevels::innermost;
  while (level && level != top_) level = level->below();
  return level == top_;
}

const Tensor* StandIns::search(const Tensor& tensor) {
  for (const StandIns* scope = innermost_; scope; scope = scope->outer_) {
    for (std::size_t i = 0; i < scope->values_.size(); ++i) {
      if (!is_same_node(scope->captured_[i], tensor) || !scope->applies()) continue;
      const Tensor& value = scope->values_[i];
      if (is_same_node(value, tensor)) return nullptr;
      if (!has_same_sizes(tensor, value))
        fail<TransformError>(
            "a custom function or one of its rules captured a tensor with symbolic sizes, which "
            "hold only in its own trace. Pass it as an argument.");
      return &value;
    }
  }
  return nullptr;
}

Tensors StandIns::replaced() {
  Tensors all;
  for (const StandIns* scope = innermost_; scope; scope = scope->outer_)
    if (scope->applies()) all.insert(all.end(), scope->captured_.begin(), scope->captured_.end());
  return all;
}

}  // namespace lamina::detail
