// The functions that the elementwise table names, for complex numbers, where <complex> has none.
#pragma once

#include <numbers>

#include "math/elements.h"
#include "math/scalar_math.h"

#ifdef LAMINA_DEVICE_CODE
#include "math/complex_inverses.h"
#endif

namespace lamina::detail::math {
namespace {  // to overload those of scalar_math.h

template <class T>
LAMINA_ANYWHERE ComplexOf<T> make_complex(T real, T imag) {
  return {real, imag};
}

template <class T>
LAMINA_ANYWHERE bool is_infinite(ComplexOf<T> z) {
  return is_infinite(z.real()) || is_infinite(z.imag());
}

template <class T>
LAMINA_ANYWHERE ComplexOf<T> exp2(ComplexOf<T> z) {
  if (z.imag() == 0) return {exp2(z.real()), z.imag()};
  return complex_std::exp(z * T(std::numbers::ln2));
}

template <class T>
LAMINA_ANYWHERE ComplexOf<T> log2(ComplexOf<T> z) {
  return complex_std::log(z) / T(std::numbers::ln2);
}

// e^x cos y - 1 = expm1(x) cos y - 2 sin²(y / 2), which does not cancel near 0.
template <class T>
LAMINA_ANYWHERE ComplexOf<T> expm1(ComplexOf<T> z) {
  const T x = z.real(), y = z.imag();
  if (!(abs(x) < 1)) return complex_std::exp(z) - T(1);
  const T half_sine = sin(y / 2);
  return {expm1(x) * cos(y) - 2 * half_sine * half_sine, exp(x) * sin(y)};
}

// |1 + z|² = 1 + x (2 + x) + y², so near 0 the 1 need never be added.
template <class T>
LAMINA_ANYWHERE ComplexOf<T> log1p(ComplexOf<T> z) {
  const T x = z.real(), y = z.imag();
  if (!(abs(x) < T(0.5) && abs(y) < T(0.5))) return complex_std::log(z + T(1));
  return {log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x)};
}

// std::pow goes through log 0 for 0^0. These are not templates, so that they are preferred to it.
LAMINA_ANYWHERE inline ComplexOf<float> pow(ComplexOf<float> z, ComplexOf<float> exponent) {
  return exponent == 0.0F ? ComplexOf<float>(1) : complex_std::pow(z, exponent);
}
LAMINA_ANYWHERE inline ComplexOf<double> pow(ComplexOf<double> z, ComplexOf<double> exponent) {
  return exponent == 0.0 ? ComplexOf<double>(1) : complex_std::pow(z, exponent);
}

}  // namespace
}  // namespace lamina::detail::math
