// A function of matrices that is differentiated by its own rule, not through its algorithm.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// The rules run long after the call, so they capture no tensor.
struct MatrixRules {
  const char* name;
  std::function<Tensors(Leaves inputs)> evaluate;
  // The outputs' tangents, for one of the first input. Those left out are zero. The other inputs
  // are settings, or factors that were made from a detached copy.
  std::function<Tensors(Leaves inputs, Leaves outputs, const Tensor& tangent)> push;
};

// Reverse mode transposes `push`, so an output that is not used takes no part.
Tensors call_with_rules(MatrixRules rules, Tensors inputs);

}  // namespace lamina::detail
