#include "levels/check.h"

#include <lamina/operators/reduce.h>

namespace lamina::detail {

Tensors Check::evaluate(Tensors inputs) const {
  if (any(inputs[0])) raise_();
  return {};
}

std::optional<BatchedValues> Check::batch(const BatchedValues& inputs) const {
  return as_items<BatchedValue>(call(shared_from_this(), values_of(inputs)));
}

}  // namespace lamina::detail
