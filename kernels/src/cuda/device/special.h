// The special functions, for the elementwise kernel. The second operand is the derivative's order.
#pragma once

#include "cuda/device/arguments.h"
#include "math/special/functions.h"

namespace lamina::detail::cuda {
namespace {

template <Primitive primitive>
struct Special;

#define LAMINA_SPECIAL(name)                                                     \
  template <>                                                                    \
  struct Special<Primitive::name> {                                              \
    static constexpr int arity = 2;                                              \
    using Value = double;                                                        \
    using First = double;                                                        \
    using Result = double;                                                       \
    LAMINA_ON_DEVICE static double apply(double x, double order, double /*z*/) { \
      return name##_derivative(x, static_cast<int>(order));                      \
    }                                                                            \
  };
LAMINA_SPECIAL_PRIMITIVES(LAMINA_SPECIAL)
#undef LAMINA_SPECIAL

}  // namespace
}  // namespace lamina::detail::cuda
