#include "levels/check.h"

#include <lamina/operators/reduce.h>

namespace lamina::detail {

Tensors Check::evaluate(Tensors inputs) const {
  if (!any(inputs[0])) return {};
  Shape index = inputs[0].shape();
  Dim position = argmax(inputs[0].to(int32)).item<std::int64_t>();
  for (int axis = inputs[0].dim(); axis-- > 0;) {
    const Dim extent = index[axis];
    index[axis] = position % extent;
    position = position / extent;
  }
  raise_(index);
  return {};
}

std::optional<BatchedValues> Check::batch(const BatchedValues& inputs) const {
  return as_items<BatchedValue>(call(shared_from_this(), values_of(inputs)));
}

}  // namespace lamina::detail
