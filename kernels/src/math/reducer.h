// The step of a reduction.
#pragma once

#include "math/formulas.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// Folds elements with a row of the elementwise table: add, mul, maximum or minimum.
template <Primitive primitive, DType dtype>
struct Reducer {
  using T = Stored<dtype>;

  // For numbers and for vectors.
  template <class V>
  [[gnu::always_inline]] LAMINA_ANYWHERE static V combine(V a, V b) {
    // In two steps, a choice between numbers is one instruction and a branch that is seldom taken.
    constexpr bool chooses = primitive == Primitive::maximum || primitive == Primitive::minimum;
    if constexpr (chooses && std::floating_point<V>) {
      const V chosen = (primitive == Primitive::maximum ? a > b : a < b) ? a : b;
      return is_nan(a) ? a : chosen;
    } else {
      return static_cast<V>(Formula<primitive>::apply(a, b, b));
    }
  }

  LAMINA_ANYWHERE static T identity() {
    constexpr bool is_max = primitive == Primitive::maximum;
    if constexpr (primitive == Primitive::add) return T(0);
    else if constexpr (primitive == Primitive::mul) return T(1);
    else if constexpr (dtype == boolean) return is_max ? 0 : 1;
    else if constexpr (is_floating(dtype)) return static_cast<T>(is_max ? -HUGE_VAL : HUGE_VAL);
    else return is_max ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
  }
};

}  // namespace
}  // namespace lamina::detail::math
