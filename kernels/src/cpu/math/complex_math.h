// The functions that the elementwise table names, for complex numbers, where <complex> has none.
#pragma once

#include <complex>
#include <numbers>

#include "cpu/math/scalar_math.h"

namespace lamina::detail::cpu {
namespace {  // to overload those of scalar_math.h

template <class T>
std::complex<T> make_complex(T real, T imag) {
  return {real, imag};
}

template <class T>
bool is_infinite(std::complex<T> z) {
  return is_infinite(z.real()) || is_infinite(z.imag());
}

template <class T>
std::complex<T> exp2(std::complex<T> z) {
  if (z.imag() == 0) return {exp2(z.real()), z.imag()};
  return std::exp(z * std::numbers::ln2_v<T>);
}

template <class T>
std::complex<T> log2(std::complex<T> z) {
  return std::log(z) / std::numbers::ln2_v<T>;
}

// e^x cos y - 1 = expm1(x) cos y - 2 sin²(y / 2), which does not cancel near 0.
template <class T>
std::complex<T> expm1(std::complex<T> z) {
  const T x = z.real(), y = z.imag();
  if (!(abs(x) < 1)) return std::exp(z) - T(1);
  const T half_sine = sin(y / 2);
  return {expm1(x) * cos(y) - 2 * half_sine * half_sine, exp(x) * sin(y)};
}

// |1 + z|² = 1 + x (2 + x) + y², so near 0 the 1 need never be added.
template <class T>
std::complex<T> log1p(std::complex<T> z) {
  const T x = z.real(), y = z.imag();
  if (!(abs(x) < T(0.5) && abs(y) < T(0.5))) return std::log(z + T(1));
  return {log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x)};
}

// std::pow goes through log 0 for 0^0. These are not templates, so that they are preferred to it.
inline std::complex<float> pow(std::complex<float> z, std::complex<float> exponent) {
  return exponent == 0.0F ? 1.0F : std::pow(z, exponent);
}
inline std::complex<double> pow(std::complex<double> z, std::complex<double> exponent) {
  return exponent == 0.0 ? 1.0 : std::pow(z, exponent);
}

}  // namespace
}  // namespace lamina::detail::cpu
