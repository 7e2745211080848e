// The table of special functions as code. See Note [special formulas].
#pragma once

#include "math/special/bessel.h"
#include "math/special/error_functions.h"
#include "math/special/gamma.h"
#include "primitives/primitive.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

template <class T>
using SpecialFormula = T (*)(T x, int order);

template <class T>
constexpr SpecialFormula<T> special_formula(Primitive primitive) {
#define LAMINA_CASE(name) \
  case Primitive::name: return name##_derivative<T>;
  switch (primitive) {
    LAMINA_SPECIAL_PRIMITIVES(LAMINA_CASE)
    default: return nullptr;
  }
#undef LAMINA_CASE
}

}  // namespace
}  // namespace lamina::detail::math
