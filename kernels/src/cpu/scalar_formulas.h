// The elementwise table on 0-d tensors, where a kernel's set-up would cost more than its work.
#pragma once

#include "primitives/primitive.h"

namespace lamina::detail::cpu {

using ScalarFormula = void (*)(const Operand* inputs, void* result);

struct ScalarFormulas {
  ScalarFormula table[formula_count][dtype_count];
};
extern const ScalarFormulas scalar_formulas;

// Null if the primitive does not compute in that dtype.
inline ScalarFormula scalar_formula(Primitive primitive, DType dtype) {
  return scalar_formulas
      .table[static_cast<std::size_t>(primitive)][static_cast<std::size_t>(dtype)];
}

}  // namespace lamina::detail::cpu
