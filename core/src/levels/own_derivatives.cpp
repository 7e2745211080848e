// See Note [a scope's own derivatives].
#include <lamina/operators/elementwise.h>

#include <algorithm>

#include "primitives/calls.h"

namespace lamina::detail {

Tensor Level::as_own_derivative(const Tensor& derivative, FunctionRef<Tensor(Tensor)> mark) const {
  if (!is_inexact(derivative.dtype())) return derivative;
  for (const Level* level = VisibleLevels::innermost; level && level != this;
       level = level->below_) {
    if (!level->own_wrapper(derivative)) continue;
    const auto zero = [&] {
      const VisibleLevels hidden(below_);
      return prim::zeros({{}, derivative.dtype(), Device::cpu()});
    };
    return derivative - mark(zero());
  }
  return mark(derivative);
}

bool Level::has_only_derivatives(Leaves tensors) const {
  return std::ranges::all_of(tensors, [&](const Tensor& tensor) {
    const Wrapper* wrapper = own_wrapper(tensor);
    return !wrapper || wrapper->is_derivative;
  });
}

}  // namespace lamina::detail
